import json
import re

import pytest
from matplotlib.figure import Figure

from kernellab.display.picture import Picture
from kernellab_grader.notebooks import FORMAT
from kernellab_grader.records.grades import Mark
from kernellab_grader.reports.feedback.page import render
from kernellab_grader.reports.feedback.sections import Feedback


def cell(kind, role, name, points):
    metadata = {"kernellab": {"role": role}, "nbgrader": {"grade": True, "grade_id": name, "points": points}}
    return {"cell_type": kind, "source": "", "metadata": metadata}


NOTEBOOK = {
    "metadata": {"kernellab": {"format": FORMAT, "repairs": []}},
    "cells": [cell("code", "test", "test_conv2d", 10), cell("markdown", "answer", "written", 2)],
}


@pytest.mark.parametrize(
    ("test", "written", "late", "reasons"),
    [
        (10, Mark(0, is_unanswered=True), 0, ["Full marks in the tests; 2 lost for a question left blank"]),
        (10, Mark(None), 0, ["Full marks in the tests; 2 still to be marked"]),
        (6.25, Mark(1), 1.2, ["3.75 lost in the tests; 1 lost in marking by hand; 1.2 taken off for lateness"]),
        (10, Mark(2), 0, []),
    ],
)
def test_the_total_has_the_reasons_for_what_it_lacks_beside_it(test, written, late, reasons):
    marks = {"test_conv2d": Mark(test), "written": written}
    page = render(Feedback(json.dumps(NOTEBOOK), "sample-01", "lesson", marks=marks, late_penalty=late))
    assert re.findall(r"/ 12</p>\s*<small>(.*)</small>", page) == reasons


@pytest.mark.browser
def test_the_page_follows_the_theme_and_fits_a_phone(page):
    shown = Picture.of(Figure(figsize=(9, 2)), "wide")._repr_mimebundle_()[0]
    figure = cell("code", "test", "figure_maps", 0) | {"outputs": [{"output_type": "display_data", "data": shown}]}
    cells = [*NOTEBOOK["cells"], cell("code", "test", "test_softmax_cross_entropy_backward", 1), figure]
    page.set_viewport_size({"width": 375, "height": 800})
    page.set_content(render(Feedback(json.dumps(NOTEBOOK | {"cells": cells}), "sample-01", "lesson")))

    def lightness(style):
        colour = page.locator("article").first.evaluate(f"each => getComputedStyle(each).{style}")
        return sum(map(int, re.findall(r"\d+", colour))) / 765

    assert lightness("color") < 0.2 < 0.8 < lightness("backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert lightness("backgroundColor") < 0.2 < 0.8 < lightness("color")
    assert page.locator("img").bounding_box()["width"] < 375
    page.locator("img").click()
    assert page.locator("img").bounding_box()["width"] == 792
    assert page.evaluate("document.documentElement.scrollWidth") == 375
