"""HTML that can neither run nor fetch anything, from people's Markdown and from what tests show."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any
from urllib.parse import unquote

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

from kernellab_grader.notebooks import formulas

MAX_PICTURES = 20  # one picture can be named any number of times


def to_html(markdown: str, pictures: Mapping[str, str]) -> str:
    """HTML tags and links stay text, and TeX is drawn. Of pictures, only those inside the cell are shown."""
    shown: list[str] = []

    def picture(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
        token = tokens[index]
        name = unquote(str(token.attrs["src"])).removeprefix("attachment:")
        data = name if name.startswith("data:image/") else pictures.get(name)
        if not data or name in shown or len(shown) >= MAX_PICTURES:
            return escape(f"[picture: {token.content or name[:100]}]")
        shown.append(name)
        return f'<img src="{escape(data)}" alt="{escape(token.content)}" style="max-width: 100%">'

    parser = MarkdownIt("js-default").disable(["link", "autolink"])
    parser.use(dollarmath_plugin, allow_labels=False, allow_digits=False, double_inline=True)
    for rule in ("math_inline", "math_inline_double", "math_block"):
        parser.add_render_rule(rule, _formula)
    parser.add_render_rule("image", picture)
    return parser.render(markdown)


def _formula(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    token = tokens[index]
    typed = escape(f"{token.markup}{token.content}{token.markup}")
    drawn = formulas.to_mathml(token.content, display=token.markup == "$$")
    return f'<span title="{typed}">{drawn}</span>' if drawn else typed


def with_tex(html: str) -> str:
    """Each formula as it was typed, in place of its drawing. Marks are stored under a digest of this."""
    return re.sub(r'<span title="([^"]*)"><math.*?</span>', r"\1", html)


def sanitize(html: str) -> str:
    """A test may put a student's text into HTML unescaped. Keep only structure, styles and embedded pictures."""
    return _cleaner.clean(html)


def without_math(html: str) -> str:
    """Keep Formgrader's MathJax away: TeX can make links and load scripts."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _unless_it_fetches(tag: str, attribute: str, value: str) -> str | None:
    return None if attribute == "style" and any(sign in value.lower() for sign in ("url", "image", "\\")) else value


_cleaner = nh3.Cleaner(
    tags=(nh3.ALLOWED_TAGS | {"section", "tfoot"} | formulas.TAGS) - {"a", "area", "map"},
    attributes={
        **nh3.ALLOWED_ATTRIBUTES,
        **dict.fromkeys(formulas.TAGS, formulas.ATTRIBUTES),
        "*": {"class", "style", "title", "role", "aria-label", "aria-hidden"},
        "details": {"open"},
    },
    attribute_filter=_unless_it_fetches,
    url_schemes={"data"},
    url_relative="deny",
)
