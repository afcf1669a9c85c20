import json
import re

import pytest

from kernellab_grader.notebooks import FORMAT
from kernellab_grader.records.grades import Mark
from kernellab_grader.reports.feedback.page import render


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
    page = render(json.dumps(NOTEBOOK), student="sample-01", lesson="lesson", marks=marks, late_penalty=late)
    assert re.findall(r"/ 12</p>\s*<small>(.*)</small>", page) == reasons
