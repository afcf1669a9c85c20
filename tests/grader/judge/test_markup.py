import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernellab_grader.notebooks import formulas
from kernellab_grader.notebooks.markup import sanitize, to_html

TEX = [*"$${}^_&<> ax1", r"\frac", r"\text{", r"\href{", r"\style{", r"\left(", r"\right)", "<script>", "&lt;", "\\\\"]


def page(markdown):
    return sanitize(to_html(markdown, {}))


def read(markup):
    return html.unescape(re.sub("<[^>]*>", "", re.sub('title="[^"]*"', "", markup))).strip()


def test_tex_is_drawn_and_keeps_its_source():
    shown = page(r"It is $\frac{h - k}{s} < 2$, so: $$x^2$$")
    assert "<mfrac>" in shown and '<math display="block">' in shown
    assert r'title="$\frac{h - k}{s}' in shown
    assert read(shown) == "It is h−ks<2, so: x2"


@pytest.mark.parametrize(
    "typed", ["It costs $5, or $10.", r"$\frac{1}$", r"$\unheardof{x}$", r"$\def\a{\a\a}\a$", "$x = 5% of y$", "`$x$`"]
)
def test_what_cannot_be_drawn_stays_as_typed(typed):
    assert read(page(typed)) == typed.strip("`")


def test_text_in_a_formula_stays_text():
    assert read(page(r"$\text{<b>bold</b>}$")) == "<b>bold</b>"


@given(st.lists(st.sampled_from(TEX), max_size=12))
def test_no_formula_gives_more_than_mathml(pieces):
    drawn = formulas.to_mathml("".join(pieces), display=False) or ""
    assert set(re.findall(r"<(\w+)", drawn)) <= formulas.TAGS
    assert set(re.findall(r' ([\w-]+)="', drawn)) <= formulas.ATTRIBUTES
