"""Puts the master's answer under the student's as Formgrader draws the page, so that it is never saved with it."""

from datetime import UTC
from html import escape
from pathlib import Path
from typing import Any

from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode, v4
from nbgrader.coursedir import CourseDirectory

from kernellab_grader.course.layout import Course
from kernellab_grader.notebooks.autograded import inert
from kernellab_grader.notebooks.master import read_master
from kernellab_grader.notebooks.questions import is_marked_by_hand, scheme_of
from kernellab_grader.records.store import open_store
from kernellab_grader.reports.history import describe

_BOX = "margin-bottom: 1em; padding: 0.5em 1em; border-left: 4px solid #8a6d3b; background: #fcf8e3"


class MarkingSchemes(Preprocessor):
    def preprocess(self, nb: NotebookNode, resources: dict[str, Any]) -> tuple[NotebookNode, dict[str, Any]]:
        if "submission_id" not in resources:  # not Formgrader's page, so it may be meant for a student
            return nb, resources
        coursedir = CourseDirectory(config=self.config)
        folder = coursedir.format_path(coursedir.source_directory, ".", resources["assignment_id"])
        path = Path(folder, f"{resources['notebook_id']}.ipynb")
        master = read_master(path.read_bytes()) if path.is_file() else []
        schemes = {cell.grade_id: text for cell in master if is_marked_by_hand(cell) and (text := scheme_of(cell))}
        for index, cell in reversed(list(enumerate(nb.cells))):
            if scheme := schemes.get(cell.metadata.get("nbgrader", {}).get("grade_id")):
                nb.cells.insert(index + 1, _box(f"<b>Marking scheme</b> (students don't see it){inert(scheme, {})}"))
        # A lesson is long. Formgrader names each box for a mark by its grade_id.
        if links := [f'<a href="#{escape(name)}">{escape(name)}</a>' for name in schemes]:
            nb.cells.insert(0, _box(f"<b>Go to the answer to mark:</b> {', '.join(links)}"))
        if changes := _changes(Course.find(Path(coursedir.root)), resources["student"], resources["assignment_id"]):
            heading = "<b>Changed by hand.</b> A change to the score is on top of the points on this page."
            nb.cells.insert(0, _box("<br>".join([heading, *map(escape, changes)])))
        return nb, resources


def _changes(course: Course, key: str, lesson: str) -> list[str]:
    if not course.records_file.is_file():
        return []
    with open_store(course.records_file) as store:
        changes = store.changes_to(key, lesson)
    # The page names nobody, since the marker may have chosen to hide names.
    return [("" if each.cell else "For one student, and no partner: ") + describe(each, UTC) for each in changes]


def _box(html: str) -> NotebookNode:
    return v4.new_markdown_cell(f'<div style="{_BOX}">{html}</div>')
