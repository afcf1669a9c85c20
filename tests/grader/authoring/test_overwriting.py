"""No command loses work that a person has typed."""

import zipfile
from contextlib import chdir
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from nbgrader.apps import NbGraderAPI

from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from tests.grader.tiny import LESSON, edit, kernellab, refusal, snapshot


def change_cells(course, change):
    notebook = nbformat.read(course.handout(LESSON), 4)
    change(notebook.cells)
    nbformat.write(notebook, course.handout(LESSON))


def generate(course):
    """What Formgrader's button calls, as `nbgrader generate_assignment --force` does."""
    with chdir(course.root):
        return NbGraderAPI(config=Course(course.root).config).generate_assignment(LESSON)


WORK = {
    "answer": lambda course: edit(course.handout(LESSON), "raise NotImplementedError()", "return sum(values)"),
    "edited text": lambda course: edit(course.handout(LESSON), "# Sums", "# My notes on sums"),
    "added cell": lambda course: change_cells(course, lambda cells: cells.append(new_code_cell("helper = 1"))),
    "added note": lambda course: change_cells(course, lambda cells: cells.append(new_markdown_cell("Ask why."))),
}


@pytest.mark.parametrize("work", WORK)
def test_neither_release_nor_generate_overwrites_work_in_a_handout(course, work):
    WORK[work](course)
    before = snapshot(course.root / "assignments")
    assert "typed into it" in refusal(course.root, "release", "--no-proof")
    result = generate(course)
    assert not result["success"] and "typed into it" in result["log"]
    assert snapshot(course.root / "assignments") == before


def test_generate_deletes_no_file_beside_a_handout(course):
    files.write(copy := course.handout(LESSON).with_name("sums-Copy1.ipynb"), "mine")
    assert "sums-Copy1.ipynb comes from no master" in generate(course)["log"]
    assert copy.read_text() == "mine"


def test_a_handout_that_was_only_run_follows_its_master(course):
    def run(cells):
        next(cell for cell in cells if cell.cell_type == "code").outputs = [new_output("stream", text="1")]
        cells.append(new_code_cell(""))

    change_cells(course, run)
    edit(course.master(LESSON), "# Sums", "# Totals")
    assert generate(course)["success"]
    assert "# Totals" in course.handout(LESSON).read_text()


def test_the_handouts_of_37a8004_count_as_untouched(course):
    with zipfile.ZipFile(Path(__file__).parents[1] / "grading/format_1/course.zip") as stored:
        handouts = [stored.read(name) for name in stored.namelist() if Path(name).match("assignments/*/*.ipynb")]
    current = course.handout(LESSON).read_bytes()
    assert set(handouts) - {current}
    for content in handouts:
        files.write(course.handout(LESSON), content)
        kernellab(course.root, "release", "--no-proof")
        assert course.handout(LESSON).read_bytes() == current


def test_what_a_handed_out_file_held_is_kept(course):
    files.write(course.folder(LESSON) / "lesson.toml", 'files = ["notes.txt"]')
    files.write(course.folder(LESSON) / "notes.txt", "blank")
    kernellab(course.root, "release", "--no-proof")
    files.write(course.handout(LESSON).with_name("notes.txt"), "mine")
    kept = kernellab(course.root, "release", "--no-proof").partition("kept as ")[2].split()[0]
    assert (course.root / kept).read_text() == "mine"


@pytest.mark.parametrize("command", [["bundle"], ["gradescope", LESSON]])
def test_a_zip_of_students_work_is_not_replaced(course, command):
    with zipfile.ZipFile(course.root / "work.zip", "w") as archive:
        archive.writestr("wheels/kernellab-1.whl", "")
        archive.writestr("sums/sums.ipynb", "mine")
    before = (course.root / "work.zip").read_bytes()
    assert "Give another name" in refusal(course.root, *command, "work.zip")
    assert (course.root / "work.zip").read_bytes() == before
