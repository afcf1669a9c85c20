"""TeX as MathML, which a browser draws with no script."""

import html
import re
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element

LONGEST = 1000  # characters of one formula
TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mfrac", "msqrt", "mroot", "mpadded"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
}
ATTRIBUTES = {"display", "displaystyle", "mathvariant", "stretchy", "fence", "form", "accent", "linethickness"}
_PARTS = {**dict.fromkeys(("mfrac", "mroot", "msub", "msup", "munder", "mover"), 2), "msubsup": 3, "munderover": 3}
# Macros can grow without end, and a comment would take a percentage's sentence with it.
_LEFT_AS_TYPED = re.compile(r"\\(def|let|\w*command|\w*environment|Declare\w*)\b|(?<!\\)%")


def to_mathml(tex: str, display: bool) -> str | None:
    """None for a formula that is better shown as it was typed."""
    if len(tex) > LONGEST or _LEFT_AS_TYPED.search(tex):
        return None
    try:
        formula = convert_to_element(tex, display="block" if display else "inline")
    except Exception:  # its errors have no common base
        return None
    for element in formula.iter():
        if element.tag not in TAGS or "\\" in (element.text or ""):  # the second is a command that it doesn't know
            return None
        if len(element) != _PARTS.get(element.tag, len(element)):
            return None
        element.text = html.unescape(element.text or "")
        element.attrib = {name: value for name, value in element.attrib.items() if name in ATTRIBUTES}
    return ElementTree.tostring(formula, encoding="unicode", short_empty_elements=False)
