"""From a master to the notebook that students get, with nbgrader's own preprocessors."""

import copy
import json
import logging
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from nbformat import NotebookNode, from_dict, v4
from nbgrader import preprocessors as steps
from nbgrader.nbgraderformat import MetadataValidator, SchemaTooNewError, SchemaTooOldError, ValidationError

from kernellab.errors import KernellabError
from kernellab_grader.course import joining
from kernellab_grader.course.layout import Course
from kernellab_grader.notebooks.exercises import carrier, used_by
from kernellab_grader.notebooks.install_cell import install_cell
from kernellab_grader.notebooks.pairs import Master, as_files, grade_id

WRITTEN_ANSWER = "This sample answer waits for a person to mark it in Formgrader."
_AUTOTEST = re.compile(r"^\s*#.*\bAUTOTEST\b", re.MULTILINE)
_NO_AUTOTEST = "AUTOTEST lines must be written out as tests, which `kernellab init DIR --from NBGRADER_COURSE` does"
QUIET = logging.Logger(__name__, logging.CRITICAL)  # the steps log whole cells before they raise


def with_hidden_tests(course: Course, master: Master) -> dict[str, NotebookNode]:
    """Each notebook with stubs for its solutions, and hidden tests still in: the version that the gradebook records."""
    notebooks = {name: from_dict(each) for name, each in joining.split(master.lesson, master.notebook).items()}
    for name, notebook in notebooks.items():
        path, marked = master.pairs[name].script, [cell for cell in notebook.cells if "nbgrader" in cell.metadata]
        for cell in marked:
            try:
                _validate(json.dumps(cell))
            except (ValidationError, SchemaTooNewError, SchemaTooOldError, KeyError, TypeError) as error:
                raise _fault(path, cell, error) from error
        for cell in (cell for cell in marked if cell.cell_type == "code" and _AUTOTEST.search(cell.source)):
            raise _fault(path, cell, ValueError(_NO_AUTOTEST))
        ids = [grade_id(cell) for cell in marked]
        for repeated in (each for each in ids if each and ids.count(each) > 1):
            raise KernellabError(f"{path}: two cells have the grade_id {repeated!r}")
        _apply(course, path, notebook, [steps.LockCells, steps.ClearSolutions, steps.ComputeChecksums])
    return notebooks


def handout(course: Course, master: Master) -> NotebookNode:
    """All of the lesson's, joined."""
    notebooks = with_hidden_tests(course, master)
    for name, notebook in notebooks.items():
        rest = [steps.ClearHiddenTests, steps.ClearMarkScheme, steps.ComputeChecksums]
        _apply(course, master.pairs[name].script, notebook, rest)
        if exercises := carried_exercises(course, notebook):
            folded = {"deletable": False, "editable": False, "jupyter": {"source_hidden": True}}
            first = [cell.cell_type for cell in notebook.cells].index("code")
            notebook.cells.insert(first, v4.new_code_cell(carrier(exercises), id="exercises", metadata=folded))
        if any(cell.cell_type == "code" and "kernellab" in cell.source for cell in notebook.cells):
            notebook.cells.insert(0, install_cell(master.lesson, str(course.config.Course.get("bundle_url", ""))))
    return from_dict(joining.join(master.lesson, notebooks))


def carried_exercises(course: Course, handout: NotebookNode) -> dict[str, bytes]:
    """The course's own exercises that students need. One that only a hidden test names stays behind."""
    return used_by("\n".join(cell.source for cell in handout.cells if cell.cell_type == "code"), course.root)


def answered(handout: NotebookNode, master: Master) -> NotebookNode:
    """The handout as a student would hand it in, with the master's code in its answer cells."""
    notebook = copy.deepcopy(handout)
    solved = {cell.id: cell.source for cell in master.notebook.cells}
    for cell in answer_cells(notebook):
        code = re.sub(r"^.*(BEGIN|END) SOLUTION.*\n?", "", solved[cell.id], flags=re.MULTILINE).rstrip()
        cell.source = code if cell.cell_type == "code" else WRITTEN_ANSWER
    return notebook


def as_attempt(lesson: str, notebook: NotebookNode) -> bytes:
    """What the judge would get from a student who handed in all of these joined notebooks."""
    return joining.pack(lesson, as_files(lesson, notebook))


def answer_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if grade_id(cell) and cell.metadata.nbgrader.solution]


@lru_cache(maxsize=1024)  # nbgrader checks its whole schema for each cell, and a release asks three times
def _validate(cell: str) -> None:
    MetadataValidator().validate_cell(from_dict(json.loads(cell)))


def _apply(course: Course, path: Path, notebook: NotebookNode, kinds: Iterable[type]) -> None:
    for kind in kinds:
        step = kind(config=course.config, log=QUIET)
        for index, cell in enumerate(notebook.cells):
            try:
                step.preprocess_cell(cell, {"language": "python"}, index)
            except RuntimeError as error:
                raise _fault(path, cell, error) from error


def _fault(path: Path, cell: NotebookNode, error: Exception) -> KernellabError:
    start = cell.source.strip().partition("\n")[0][:50]
    cause = str(error).strip().splitlines()[0]
    return KernellabError(f"{path}: in the cell that starts {start!r}: {cause}")
