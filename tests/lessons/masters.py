"""Every master in solutions/, and the notebooks that stock nbgrader makes of one."""

import zipfile
from pathlib import Path

import jupytext
from nbformat.v4 import new_code_cell
from nbgrader.preprocessors import ClearHiddenTests, ClearSolutions, ComputeChecksums, LockCells

from kernellab_grader.notebooks.exercises import carrier, used_by

SOLUTIONS = Path(__file__).parents[2] / "solutions"
LESSONS = sorted(path.stem for path in SOLUTIONS.glob("*/*.py") if path.stem == path.parent.name)


def master(lesson):
    return jupytext.read(SOLUTIONS / lesson / f"{lesson}.py")


def stored_text(lesson):
    """The master as commit 37a8004 wrote it into courses, where it must keep working."""
    return zipfile.Path(Path(__file__).with_name("masters_37a8004.zip"), f"{lesson}/{lesson}.py").read_text("utf-8")


def stored_master(lesson):
    return jupytext.reads(stored_text(lesson), "py:percent")


def code_of(notebook):
    return [(cell.source, cell.metadata) for cell in notebook.cells if cell.cell_type == "code"]


def released(lesson):
    return _through(master(lesson), LockCells, ClearSolutions, ClearHiddenTests, ComputeChecksums)


def carrying(notebook):
    """With the first cell that a release adds for the lesson's exercise files, so that it runs outside the course."""
    if used := used_by("\n".join(source for source, _ in code_of(notebook)), SOLUTIONS.parent):
        notebook.cells.insert(0, new_code_cell(carrier(used)))
    return notebook


def _through(notebook, *preprocessors):
    for preprocessor in preprocessors:
        notebook, _ = preprocessor().preprocess(notebook, {})
    return notebook


def grading(cell):
    return cell.metadata.get("nbgrader", {})


def is_answer(cell):
    return cell.cell_type == "code" and grading(cell).get("solution", False)


def is_test(cell):
    return cell.cell_type == "code" and grading(cell).get("grade", False) and not is_answer(cell)


def is_demo(cell):
    return "demo" in cell.metadata.get("tags", [])
