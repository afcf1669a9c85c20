"""What grading found, as the exports take it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Question:
    """One automatically graded cell of one submission."""

    name: str  # the exercise, or else the cell's grade_id
    score: float
    max_score: float
    diagnosis: str | None = None
    report: str = ""  # the failure report as text, which the class report quotes as an example
    speed: float | None = None  # as a multiple of the reference kernel's, if the kernel passed and was timed


@dataclass(frozen=True)
class Marks:
    """One submission as the gradebook has it."""

    key: str  # the student's id in the gradebook
    lesson: str
    status: str = "ok"
    reason: str = ""  # why the status isn't "ok"
    score: float | None = None  # automatic and manual points, before any late penalty
    unmarked: int = 0  # written answers that still wait for a person
    questions: tuple[Question, ...] = ()
    repairs: tuple[str, ...] = ()
    isolation: str = ""  # "bubblewrap", "landlock", or any other word for no sandbox
    doubts: tuple[str, ...] = ()  # manual grades that a person should look at again
