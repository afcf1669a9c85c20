"""What holds for every lesson. A new master in solutions/ is covered with no change here."""

import re
from dataclasses import replace
from itertools import product

import nbformat
import pytest
from nbclient import NotebookClient
from nbgrader.utils import has_failed
from nbgrader.validator import Validator
from traitlets.config import Config

from kernellab import exercises
from kernellab_grader import judge
from kernellab_grader.authoring import scaffold
from kernellab_grader.authoring.proof import prove
from kernellab_grader.commands.sample_class import sample_notebook
from kernellab_grader.grading.jobs import lesson_job
from tests.lessons.masters import (
    LESSONS,
    carrying,
    code_of,
    grading,
    is_answer,
    is_demo,
    is_test,
    master,
    released,
    stored_master,
    stored_text,
)

pytestmark = pytest.mark.spread
every_lesson = pytest.mark.parametrize("lesson", LESSONS)
# The other stored masters have today's code, so today's tests are theirs too.
CHANGED = [lesson for lesson in LESSONS[:9] if code_of(stored_master(lesson)) != code_of(master(lesson))]
CHECK = re.compile(r"^(\w+ = )?kl\.(check|questions\.(autograd|optimiser|practice|assembly|technique))\(", re.MULTILINE)
ALT_TEXT = r'alt="[^"]{20,}"'


def run(notebook, folder):
    NotebookClient(carrying(notebook), timeout=600, resources={"metadata": {"path": folder}}).execute()
    assert [cell.source for cell in notebook.cells if has_failed(cell)] == []
    return notebook


def shown(cell):
    return [output.data for output in cell.get("outputs", []) if "data" in output]


def test_the_first_four_lessons_are_found():
    assert LESSONS[:4] == ["01_linear", "02_pooling", "03_convolution", "04_mnist"]


@every_lesson
def test_a_lesson_has_every_part(lesson):
    notebook = master(lesson)
    cells = notebook.cells
    tests = [cell for cell in cells if is_test(cell)]
    assert notebook.metadata.kernelspec.name == "python3"
    assert any(is_demo(cell) and CHECK.search(cell.source) for cell in cells)
    assert all("BEGIN HIDDEN TESTS" in cell.source for cell in tests)
    assert any(grading(cell)["points"] > 0 for cell in tests)
    assert any(grading(cell)["points"] == 0 and "kl.plots." in cell.source for cell in tests)
    assert sum(cell.cell_type == "markdown" and grading(cell).get("grade", False) for cell in cells) == 1


@every_lesson
def test_every_code_cell_has_a_role_and_agrees_with_its_metadata(lesson):
    for cell in master(lesson).cells:
        name = grading(cell).get("grade_id")
        if cell.cell_type == "code":
            assert is_demo(cell) or name, cell.source
        if is_test(cell):
            assert {float(points) for points in re.findall(r"points=([\d.]+)", cell.source)} <= {
                grading(cell)["points"]
            }
        if is_answer(cell) and name in exercises.names():
            assert f"def {exercises.get(name).function}(" in cell.source


@pytest.fixture(scope="module")
def visible():
    return {line.strip() for lesson in LESSONS for cell in released(lesson).cells for line in cell.source.splitlines()}


@every_lesson
def test_no_working_line_of_a_solution_is_in_any_release(lesson, visible):
    solutions = re.findall(r"BEGIN SOLUTION(.*?)END SOLUTION", "\n".join(c.source for c in master(lesson).cells), re.S)
    working = {line.strip() for line in "\n".join(solutions).splitlines() if re.search(r"\[.*\]", line)}
    assert working and not working & visible


@pytest.mark.slow
@pytest.mark.takes_turns(4)
@every_lesson
def test_validate_finds_an_untouched_lesson_unanswered_and_nothing_else_wrong(lesson, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # A lesson must run with no network, and no model from an earlier run.
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "models"))
    notebook = released(lesson)
    nbformat.write(carrying(notebook), tmp_path / "lesson.ipynb")
    patient = Config({"Execute": {"timeout": 600}})
    failed = Validator(validate_all=True, config=patient).validate(str(tmp_path / "lesson.ipynb"))["failed"]
    with_points = [cell for cell in notebook.cells if grading(cell).get("points")]
    assert [entry["source"] for entry in failed] == [cell.source.strip() for cell in with_points]
    for entry, cell in zip(failed, with_points, strict=True):
        says = f"0 of {grading(cell)['points']:g} points. " if is_test(cell) else "You did not provide a response."
        assert entry["raw_error"].startswith(says) and "Traceback" not in entry["raw_error"]


@pytest.mark.slow
@every_lesson
def test_the_proof_holds_in_the_judge_and_only_the_solution_gets_pictures(lesson, tmp_path):
    course = scaffold.init(tmp_path, {lesson: scaffold.built_in_masters()[lesson]})
    (proof,) = prove(course, [lesson], jobs=1, force=True)
    assert not proof.failures, "\n".join(proof.lines)
    assert proof.results["solution"].repairs == ()
    for kind, result in proof.results.items():
        for cell in filter(is_test, nbformat.reads(result.notebook, 4).cells):
            if grading(cell)["points"]:
                continue
            figure = shown(cell)[0]
            if kind == "blank":
                assert figure["text/plain"].startswith("No picture yet"), grading(cell)
            else:
                assert re.search(ALT_TEXT, figure.get("text/html", "")), (grading(cell), figure["text/plain"])


@pytest.mark.slow
@pytest.mark.takes_turns(4)
@pytest.mark.parametrize("lesson", CHANGED)
def test_a_stored_masters_solution_gets_every_point(lesson, tmp_path):
    (tmp_path / "master.py").write_text(stored_text(lesson), encoding="utf-8")
    course = scaffold.init(tmp_path / "course", {lesson: tmp_path / "master.py"})
    result = judge.grade(replace(lesson_job(course, lesson), submitted=sample_notebook(course, lesson, []).encode()))
    assert result.outcomes and [each for each in result.outcomes if each.points != each.max_points] == []


@pytest.mark.slow
@pytest.mark.takes_turns(5)
@pytest.mark.parametrize(("edition", "lesson"), [*product([master], LESSONS), *product([stored_master], CHANGED)])
def test_the_solution_passes_every_check_and_draws_every_picture(edition, lesson, tmp_path):
    notebook = edition(lesson)
    notebook.cells = [cell for cell in notebook.cells if not is_test(cell)]
    for cell in notebook.cells:
        if is_demo(cell) and CHECK.search(cell.source):
            *before, last = cell.source.splitlines()
            cell.source = "\n".join([*before, f"verdict = {last}", "assert verdict.passed, verdict.to_text()"])
    for cell in run(notebook, tmp_path).cells:
        for data in shown(cell):
            assert not data.get("text/plain", "").startswith("No picture"), cell.source
            if "image/png" in data:
                assert re.search(ALT_TEXT, data["text/html"]), cell.source
