"""Which answers count as the same, which names are hidden in them, and what is shown of their question."""

import json
import re

import pytest

from kernellab_grader.course import joining
from kernellab_grader.marking.drawing import naming, question_html, without_names
from kernellab_grader.notebooks.autograded import inert
from kernellab_grader.notebooks.master import read_master
from kernellab_grader.notebooks.questions import written_in
from kernellab_grader.records.people import Person
from tests.grader.judge import kit

QUESTION = {"grade_id": "q", "grade": True, "solution": True}


def cell(kind, source, role="answer", nbgrader=QUESTION, **fields):
    metadata = {"kernellab": {"role": role}, "nbgrader": nbgrader}
    return {"cell_type": kind, "source": source, "metadata": metadata, **fields}


def digest(*cells):
    return written_in("lesson", json.dumps({"cells": cells}))["q"].digest


def of_text(text, picture="data:image/png;base64,AAAA"):
    return digest(cell("markdown", inert(text, {"a": picture})))


def test_only_spacing_that_shows_nowhere_is_ignored():
    assert of_text("It is $x^2$,  and\nso on. \n") == of_text("It is $x^2$, and so on.")
    different = ["$x^2$", "$x^3$", "$X^2$", "234", "2*3*4", "```\na\n b\n```", "```\na\nb\n```", "![](attachment:a)"]
    assert len({*map(of_text, different), of_text(different[-1], "data:image/png;base64,BBBB")}) == len(different) + 1


def test_the_digest_under_which_courses_have_stored_marks_stays():
    assert of_text("It is *not* $x^2$.") == "97258a81c6b47b61646a"


def test_code_that_prints_is_the_same_only_after_the_same_code():
    def after(code, outputs):
        return digest(cell("code", code, nbgrader={}), cell("code", "print(x)", outputs=outputs))

    assert after("x = 1", []) == after("x = 2", [])
    assert after("x = 1", ["1.02 s"]) == after("x = 1", ["1.03 s"]) != after("x = 2", ["1.02 s"])


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("by max  SAMPLE (Sample, Max)", "by [name] ([name])"),
        ("s-01, 20271234, s-01@example.edu", "[name], [name], [name]"),
        ("Max pooling over a sample of 1024, in steps-01", "Max pooling over a sample of 1024, in steps-01"),
    ],
)
def test_names_are_hidden_and_words_are_not(text, shown):
    person = Person(["id:s-01", "id:max", "id:20271234", "canvas:1024"], "s-01", "Sample, Max", "s-01@example.edu")
    assert without_names([naming([person], with_ids=True)], text) == shown


def test_each_notebook_of_a_lesson_has_its_own_answers():
    added = cell("markdown", "NAME = ...", role="own", nbgrader={})
    notebooks = {"one": [cell("markdown", "Yes.")], "two": [added, cell("markdown", "No.")]}
    joined = joining.join("ps1", {name: {"cells": cells, "metadata": {}} for name, cells in notebooks.items()})
    answers = written_in("ps1", json.dumps(joined))
    assert {name: len(answer.cells) for name, answer in answers.items()} == {"one/q": 1, "two/q": 2}


def test_a_question_comes_with_its_code_and_what_students_read_before_it(tmp_path):
    master = [
        kit.text("Consider ![this](data:image/png;base64,AAAA)"),
        kit.text("First?"),
        kit.code("between<b"),
        kit.written("first"),
        kit.answer("stub"),
        kit.check("test", "hidden", visible="visible"),
        kit.text("Explore.\n\nBEGIN MARK SCHEME\nSecret.\nEND MARK SCHEME", "task", task=True, points=1),
        kit.text("Second?"),
        kit.written("second"),
    ]
    cells = read_master(kit.notebook(master))
    first, second = (question_html(cells[:end], tmp_path) for end in (4, 9))
    assert "<img" in first and re.sub("<[^>]*>", "", first).split() == ["Consider", "First?", "between&lt;b"]
    folded, shown = (re.sub("<[^>]*>", "", html).split() for html in second.split("</summary>")[1].split("</details>"))
    assert (folded, shown) == (["Consider", "[picture]", "First?", "between&lt;b", "Explore."], ["Second?"])
