import ast
import json
import re
import shutil

import pytest

from kernellab_grader.copying import comparison
from kernellab_grader.copying.answers import AnswerText, read_answers
from kernellab_grader.notebooks.autograded import inert
from tests.grader import tiny
from tests.grader.classroom import LINEAR, write_tree

ESSAY = "Each addition rounds, so <b>small</b> terms vanish beside a large running total, and $x_1$ is lost for good. "
ESSAY += "I sorted my list from the least upwards and got another sum than from the greatest downwards, twice over."


def hand_in(room, roster=(), **notebooks):
    files = {f"{student}/{LINEAR}/{LINEAR}.ipynb": notebook for student, notebook in notebooks.items()}
    room.grade(room.folder(files), **dict(roster))
    return pairs(room)


def pairs(room):
    found = re.findall(r'(?s)class="pair">\s*<summary>(.*?)</summary>', (room.out / "report.html").read_text("utf-8"))
    return [" ".join(re.sub("<.*?>", "", each).split()) for each in found]


def test_the_same_file_is_listed_and_changes_no_grade_or_feedback(room, monkeypatch):
    assert hand_in(room, ann=room.right, cy=room.blank, di=room.blank) == []
    before = tiny.snapshot(room.out / "feedback/ann"), room.rows()["ann"]
    assert hand_in(room, bo=room.right) == ["ann and bo · the same file, byte for byte"]
    assert "Pairs worth a look for copying: 1." in room.said
    assert (tiny.snapshot(room.out / "feedback/ann"), room.rows()["ann"]) == before
    assert room.finals()["bo"] == 4

    monkeypatch.delattr(comparison, "find_leads")  # unchanged work isn't compared again
    room.export()
    assert len(pairs(room)) == 1


def test_partners_are_one_author(room):
    roster = {"roster": "id,group\nann,1\nbo,1\ncy,2\n", "group_size": 2}
    assert hand_in(room, roster, ann=room.right, bo=room.right) == []
    assert hand_in(room, cy=room.right) == ["ann, bo and cy · the same file, byte for byte"]


@pytest.mark.browser
def test_an_earlier_term_is_kept_shown_side_by_side_and_written_as_files(room, tmp_path, page):
    notebook = room.right.replace(b"YOUR ANSWER HERE", ESSAY.encode())
    old = write_tree(tmp_path / "2026/course", {f"autograded/zed/{LINEAR}/{LINEAR}.ipynb": notebook})
    assert hand_in(room, ann=notebook.replace(b"def total", b"%pwd\\ndef total"), bo=room.wrong) == []
    assert "no answers in autograded/" in room.refusal("copying", earlier=tmp_path)
    assert "is this course" in room.refusal("copying", earlier=room.root)
    assert f"1 of {LINEAR}" in room.run("copying", earlier=old)
    shutil.rmtree(old)

    files = {str(path): text.decode() for path, text in tiny.snapshot(room.out / "copying" / LINEAR).items()}
    assert sorted(re.sub(r"2026.*-", "", name) for name in files) == [
        *("code/base/stub.py", "code/class/ann.py", "code/class/bo.py", "code/earlier/zed.py"),
        *("written/base/stub.txt", "written/class/ann.txt", "written/earlier/zed.txt"),
    ]
    assert "running_total" not in files["code/base/stub.py"]
    assert ast.parse(files["code/class/ann.py"]).body[-1].name == "total"
    assert files["written/class/ann.txt"] == ESSAY + "\n"

    room.grade()
    page.goto((room.out / "report.html").as_uri())
    assert page.locator(".pair summary").inner_text().startswith("ann and zed of 2026/course · ")
    page.locator(".pair summary").click(position={"x": 3, "y": 8})
    left, right = page.locator(".sides").last.locator("pre").all()
    assert left.inner_text() == right.inner_text() == ESSAY
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    page.set_viewport_size({"width": 375, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    shutil.rmtree(room.course.earlier_folder)
    room.grade()
    assert pairs(room) == []


def test_each_notebooks_answers_and_added_functions_are_read(tmp_path):
    def notebook(*cells):
        keys = ("cell_type", "source", "metadata")
        return json.dumps({"cells": [dict(zip(keys, cell, strict=True)) for cell in cells]})

    own, answer = {"kernellab": {"role": "own"}}, {"nbgrader": {"solution": True, "grade_id": "a"}}
    one = notebook(("code", "x = 1", answer), ("code", "print(x)", own), ("code", "def helper(): ...", own))
    two = notebook(("markdown", inert("1 < $x^2$ & *so*", {}), answer | {"kernellab": {"role": "answer"}}))
    assert read_answers(write_tree(tmp_path / "ps1", {"one.ipynb": one, "two.ipynb": two})) == (
        AnswerText("one/a", True, "x = 1"),
        AnswerText("added cells", True, "def helper(): ..."),
        AnswerText("two/a", False, "1 < $x^2$ & so"),
    )
