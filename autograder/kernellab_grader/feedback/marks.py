"""What the gradebook says about each cell, after any marking by hand."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from kernellab_grader.intake.lateness import started_days

if TYPE_CHECKING:
    from nbgrader.api import SubmittedNotebook


@dataclass(frozen=True)
class Mark:
    score: float | None  # None: not marked yet, or the cell has no points
    comment: str = ""


def marks_of(notebook: "SubmittedNotebook") -> dict[str, Mark]:
    """By grade_id."""
    comments = {comment.name: comment.manual_comment or "" for comment in notebook.comments}
    scores = {
        grade.name: None if grade.auto_score is None and grade.manual_score is None else grade.score
        for grade in notebook.grades
    }
    return {name: Mark(scores.get(name), comments.get(name, "")) for name in sorted({*scores, *comments})}


def from_gradebook(notebook: "SubmittedNotebook") -> dict[str, Any]:
    """The arguments of `render` that the gradebook holds."""
    student = notebook.student
    name = " ".join(filter(None, [student.first_name, student.last_name]))
    return {
        "name": name,
        "marks": marks_of(notebook),
        "late_penalty": notebook.late_submission_penalty or 0,
        "days_late": started_days(notebook.assignment.total_seconds_late),
    }
