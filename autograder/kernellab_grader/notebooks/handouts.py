"""From a master to the notebook that students get, with nbgrader's own preprocessors."""

import copy
import logging
import re
from collections.abc import Iterable

from nbformat import NotebookNode, v4
from nbgrader import preprocessors as steps
from nbgrader.nbgraderformat import MetadataValidator, SchemaTooNewError, SchemaTooOldError, ValidationError

from kernellab.errors import KernellabError
from kernellab_grader.course.layout import Course
from kernellab_grader.notebooks.exercises import carrier, used_by
from kernellab_grader.notebooks.pairs import Master, grade_id

WRITTEN_ANSWER = "This sample answer waits for a person to mark it in Formgrader."
QUIET = logging.Logger(__name__, logging.CRITICAL)  # the steps log whole cells before they raise


def with_hidden_tests(course: Course, master: Master) -> NotebookNode:
    """Stubs in place of the solutions, and hidden tests still in: the version that the gradebook records."""
    notebook = copy.deepcopy(master.notebook)
    for cell in notebook.cells:
        if "nbgrader" not in cell.metadata:
            continue
        try:
            MetadataValidator().validate_cell(cell)
        except (ValidationError, SchemaTooNewError, SchemaTooOldError, KeyError, TypeError) as error:
            raise _fault(course, master, cell, error) from error
    names = [cell.metadata.nbgrader.get("grade_id") for cell in notebook.cells if "nbgrader" in cell.metadata]
    for name in filter(None, names):
        if names.count(name) > 1:
            raise KernellabError(f"{course.master(master.lesson)}: two cells have the grade_id {name!r}")
    return _apply(course, master, notebook, [steps.LockCells, steps.ClearSolutions, steps.ComputeChecksums])


def handout(course: Course, master: Master) -> NotebookNode:
    rest = [steps.ClearHiddenTests, steps.ClearMarkScheme, steps.ComputeChecksums]
    notebook = _apply(course, master, with_hidden_tests(course, master), rest)
    if exercises := carried_exercises(course, notebook):
        folded = {"deletable": False, "editable": False, "jupyter": {"source_hidden": True}}
        first = [cell.cell_type for cell in notebook.cells].index("code")
        notebook.cells.insert(first, v4.new_code_cell(carrier(exercises), id="exercises", metadata=folded))
    return notebook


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


def answer_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if grade_id(cell) and cell.metadata.nbgrader.solution]


def _apply(course: Course, master: Master, notebook: NotebookNode, kinds: Iterable[type]) -> NotebookNode:
    for kind in kinds:
        step = kind(config=course.config, log=QUIET)
        for index, cell in enumerate(notebook.cells):
            try:
                step.preprocess_cell(cell, {"language": "python"}, index)
            except RuntimeError as error:
                raise _fault(course, master, cell, error) from error
    return notebook


def _fault(course: Course, master: Master, cell: NotebookNode, error: Exception) -> KernellabError:
    start = cell.source.strip().partition("\n")[0][:50]
    cause = str(error).strip().splitlines()[0]
    return KernellabError(f"{course.master(master.lesson)}: in the cell that starts {start!r}: {cause}")
