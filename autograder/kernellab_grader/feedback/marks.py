"""What the gradebook says about each cell, after any marking by hand."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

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
    return {name: Mark(scores.get(name), comments.get(name, "")) for name in {*scores, *comments}}
