"""Recording a lesson's cells in the gradebook.

nbgrader refuses to add or remove a cell once there are submissions. This does so in one transaction, and keeps every
manual grade and comment.
"""

import json

from nbformat import NotebookNode
from nbgrader import api, utils

from kernellab.errors import KernellabError
from kernellab_grader.course.layout import Course
from kernellab_grader.notebooks.handouts import with_hidden_tests
from kernellab_grader.notebooks.pairs import Master
from kernellab_grader.records.gradebook import cell_of, is_marked

ROLES = {api.GradeCell: utils.is_grade, api.SolutionCell: utils.is_solution, api.TaskCell: utils.is_task}


def record_lesson(gradebook: api.Gradebook, course: Course, master: Master, drop_marks: bool = False) -> None:
    notebooks = with_hidden_tests(course, master)
    assignment = gradebook.update_or_create_assignment(master.lesson)
    rows = {row.name: row for row in assignment.notebooks}
    try:
        for name in rows.keys() - notebooks.keys():
            _record_cells(gradebook, master, rows[name], [], drop_marks)
            for row in [*rows[name].submissions, rows[name]]:
                gradebook.db.delete(row)
        for name, stubbed in notebooks.items():
            notebook = rows.get(name) or _add_notebook(gradebook, assignment, name)
            notebook.kernelspec = json.dumps(stubbed.metadata.kernelspec)
            _record_cells(gradebook, master, notebook, stubbed.cells, drop_marks)
    except KernellabError:
        gradebook.db.rollback()
        raise
    gradebook.db.commit()


def _add_notebook(gradebook: api.Gradebook, assignment: api.Assignment, name: str) -> api.Notebook:
    """The new notebook, which each submission that there already is gets too."""
    notebook = api.Notebook(id=api.new_uuid(), name=name, assignment_id=assignment.id)
    gradebook.db.add(notebook)
    for submission in assignment.submissions:
        gradebook.db.add(api.SubmittedNotebook(notebook_id=notebook.id, assignment_id=submission.id))
    gradebook.db.flush()
    return notebook


def _record_cells(
    gradebook: api.Gradebook, master: Master, notebook: api.Notebook, stubbed: list[NotebookNode], drop_marks: bool
) -> None:
    cells = {
        cell.metadata.nbgrader.grade_id: cell
        for cell in stubbed
        if utils.is_locked(cell) or any(has_role(cell) for has_role in ROLES.values())
    }
    recorded = {
        (type(row), row.name): row for row in notebook.grade_cells + notebook.solution_cells + notebook.task_cells
    }
    wanted = [(kind, name) for name, cell in cells.items() for kind, has_role in ROLES.items() if has_role(cell)]
    for key in recorded.keys() - wanted:
        if not drop_marks and (count := _manual_marks(recorded[key])):
            raise KernellabError(
                f"{master.path}: the cell {cell_of(recorded[key])!r} is gone, but it has {count} manual grades or "
                "comments. Put it back, or discard them with: kernellab release --drop-marks"
            )
        for row in [*(recorded[key].grades or []), *(recorded[key].comments or []), recorded[key]]:
            gradebook.db.delete(row)
    for kind, name in wanted:
        row = recorded.get((kind, name)) or _add_cell(gradebook, notebook, kind, cells[name])
        if kind is not api.SolutionCell:
            _set_points(row, float(cells[name].metadata.nbgrader.points))
            row.cell_type = cells[name].cell_type
    _record_sources(gradebook, notebook, cells)


def _set_points(cell: api.GradeCell | api.TaskCell, points: float) -> None:
    if points != cell.max_score:
        for grade in cell.grades or []:
            if grade.manual_score is not None:
                grade.needs_manual_grade = True  # the mark stands, but it was given out of another maximum
    cell.max_score = points


def _manual_marks(cell: api.BaseCell) -> int:
    return sum(map(is_marked, cell.grades or [])) + sum(bool(each.manual_comment) for each in cell.comments or [])


def _add_cell(gradebook: api.Gradebook, notebook: api.Notebook, kind: type, cell: NotebookNode) -> api.BaseCell:
    """The new cell, with an empty grade or comment in each submission that there already is."""
    submissions = list(notebook.submissions)
    marks = cell.metadata.nbgrader
    row = kind(id=api.new_uuid(), name=marks.grade_id, notebook_id=notebook.id)
    if kind is not api.SolutionCell:
        row.max_score, row.cell_type = float(marks.points), cell.cell_type
    gradebook.db.add(row)
    gradebook.db.flush()
    for submission in submissions:
        if kind is not api.SolutionCell:
            gradebook.db.add(api.Grade(cell_id=row.id, notebook_id=submission.id))
        if kind is not api.GradeCell:
            gradebook.db.add(api.Comment(cell_id=row.id, notebook_id=submission.id))
    return row


def _record_sources(gradebook: api.Gradebook, notebook: api.Notebook, cells: dict[str, NotebookNode]) -> None:
    recorded = {row.name: row for row in notebook.source_cells}
    for name in recorded.keys() - cells.keys():
        gradebook.db.delete(recorded[name])
    for name, cell in cells.items():
        row = recorded.get(name) or api.SourceCell(name=name, notebook_id=notebook.id)
        row.cell_type, row.locked = cell.cell_type, utils.is_locked(cell)
        row.source, row.checksum = cell.source, cell.metadata.nbgrader.get("checksum")
        gradebook.db.add(row)
