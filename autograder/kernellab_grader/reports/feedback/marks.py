"""What the gradebook says about each cell, after any marking by hand."""

from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from kernellab_grader.records.timing import started_days

if TYPE_CHECKING:
    from nbgrader.api import SubmittedNotebook


@dataclass(frozen=True)
class Mark:
    score: float | None  # None: not marked yet, or the cell has no points
    comment: str = ""
    is_unanswered: bool = False


def marks_of(notebook: "SubmittedNotebook") -> dict[str, Mark]:
    """By grade_id."""
    comments = {comment.name: comment.manual_comment or "" for comment in notebook.comments}
    scores = {
        grade.name: None if grade.auto_score is None and grade.manual_score is None else grade.score
        for grade in notebook.grades
    }
    blank = {comment.name for comment in notebook.comments if comment.auto_comment}
    return {
        name: Mark(scores.get(name), comments.get(name, ""), name in blank) for name in sorted({*scores, *comments})
    }


def from_gradebook(notebook: "SubmittedNotebook") -> dict[str, Any]:
    """The arguments of `render` that the gradebook holds."""
    student = notebook.student
    name = " ".join(filter(None, [student.first_name, student.last_name]))
    return {
        "name": "" if name == student.id else name,
        "marks": marks_of(notebook),
        "late_penalty": notebook.late_submission_penalty or 0,
        "days_late": started_days(timedelta(seconds=notebook.assignment.total_seconds_late)),
    }
