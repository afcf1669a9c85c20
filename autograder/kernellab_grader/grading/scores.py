"""Storing the judge's result where nbgrader would have: in the gradebook and in autograded/."""

import json
import shutil
from dataclasses import replace

from nbgrader.api import Gradebook, MissingEntry, SubmittedNotebook

from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.records import Record, autograded_digest
from kernellab_grader.judge.job import Result
from kernellab_grader.plugins.folders import EXCHANGE_FILES


def find_notebook(gradebook: Gradebook, key: str, lesson: str) -> SubmittedNotebook | None:
    try:
        return gradebook.find_submission_notebook(lesson, lesson, key)
    except MissingEntry:
        return None


def has_points(gradebook: Gradebook, record: Record) -> bool:
    """False if the gradebook was replaced or edited since the record was made."""
    notebook = find_notebook(gradebook, record.key, record.lesson)
    stored = {grade.name: grade.auto_score for grade in notebook.grades} if notebook else {}
    return all(stored.get(name) == points for name, points in record.points.items())


def store(gradebook: Gradebook, course: Course, record: Record, result: Result) -> None:
    """Manual grades and comments are never touched."""
    key, lesson = record.key, record.lesson
    path = course.autograded(key, lesson)
    if result.notebook is not None:
        gradebook.update_or_create_student(key)
        with gradebook.db.no_autoflush:  # or SQLAlchemy warns about nbgrader's half-built rows
            gradebook.update_or_create_submission(lesson, key)
    if notebook := find_notebook(gradebook, key, lesson):
        before = _sources(path.read_bytes() if path.is_file() else None)
        after = _sources(result.notebook)
        for grade in notebook.grades:
            points = result.points.get(grade.name)
            if grade.manual_score is None:
                grade.needs_manual_grade = points is None
            elif points != grade.auto_score or before.get(grade.name) != after.get(grade.name):
                grade.needs_manual_grade = True  # the mark stands, but it was given to other work
            grade.auto_score = points
        for comment in notebook.comments:
            comment.auto_comment = "No response." if comment.name in result.unanswered else None
        gradebook.db.commit()

    if result.notebook is None:
        shutil.rmtree(path.parent, ignore_errors=True)
    else:
        files.write(path, result.notebook)
        copy_exchange_files(course, key, lesson)
    if result.traceback:
        files.write(course.private / "errors" / key / f"{lesson}.txt", result.traceback)
    replace(
        record,
        autograded=autograded_digest(course, key, lesson),
        status=result.status,
        reason=result.reason,
        repairs=list(result.repairs),
        points=result.points,
        outcomes=list(result.outcomes),
        isolation=result.isolation,
    ).save(course)


def copy_exchange_files(course: Course, key: str, lesson: str) -> None:
    graded = course.autograded(key, lesson)
    for name in EXCHANGE_FILES:
        file = course.submitted(key, lesson).with_name(name)
        if file.is_file() and not file.is_symlink() and graded.is_file():
            files.write(graded.with_name(name), file.read_bytes())


def _sources(notebook: str | bytes | None) -> dict[str, str]:
    """What the student wrote in each answer cell."""
    try:
        cells = json.loads(notebook)["cells"] if notebook else []
    except ValueError:
        return {}
    answers = [cell for cell in cells if cell["metadata"].get("nbgrader", {}).get("solution")]
    return {cell["metadata"]["nbgrader"]["grade_id"]: "".join(cell["source"]) for cell in answers}
