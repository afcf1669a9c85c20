import pytest

from kernellab.display import html


@pytest.mark.parametrize(("passed", "sign", "colour"), [(True, "✓", html.GREEN), (False, "✗", html.RED)])
def test_a_verdict_shows_its_outcome_by_sign_and_by_colour(passed, sign, colour):
    page = html.verdict(passed, "a < b", "<i>", [])
    assert f"<strong>{sign} a &lt; b</strong> &lt;i&gt;" in page and f"rgb({colour})" in page
