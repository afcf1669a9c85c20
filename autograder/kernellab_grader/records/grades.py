"""A student's standing in a lesson, joined with their points. Every report and upload is made from these."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kernellab_grader.records.changes import changed, in_force
from kernellab_grader.records.facts import Change
from kernellab_grader.records.people import Person
from kernellab_grader.records.standing import Standing
from kernellab_grader.records.status import Status
from kernellab_grader.records.wording import points, sentence


@dataclass(frozen=True)
class Mark:
    """What feedback shows beside a cell, after any marking by hand."""

    score: float | None  # None: not marked yet, or the cell has no points
    comment: str = ""
    is_unanswered: bool = False


@dataclass(frozen=True)
class CellScore:
    """The points of one cell."""

    cell: str  # its grade_id
    name: str  # the exercise, or else the grade_id
    is_automatic: bool
    score: float | None  # None until it is marked
    max_score: float
    automatic_score: float | None = None
    manual_score: float | None = None
    marked_by: str = ""  # on the marking page; Formgrader doesn't record who
    extra_credit: float = 0
    diagnosis: str | None = None
    report: str = ""  # the failure report as text, which the class report quotes as an example
    speed: float | None = None  # as a multiple of the reference kernel's, if the kernel passed and was timed


@dataclass(frozen=True)
class Grade:
    standing: Standing
    status: Status
    max_score: float | None
    reason: str = ""  # why the status isn't OK
    key: str = ""  # the id of the work in nbgrader's gradebook and folders; empty if nothing was handed in
    name_in_gradebook: str = ""
    cells: tuple[CellScore, ...] = ()
    marks: Mapping[str, Mark] = field(default_factory=dict)  # by grade_id
    repairs: tuple[str, ...] = ()
    isolation: str = ""
    reviews: tuple[str, ...] = ()  # why a marker must look at the points before they are final

    @property
    def person(self) -> Person:
        return self.standing.person

    @property
    def student_id(self) -> str:
        return self.person.id

    @property
    def lesson(self) -> str:
        return self.standing.lesson

    @property
    def is_graded(self) -> bool:
        return self.status is Status.OK

    @property
    def raw_score(self) -> float | None:
        return sum(cell.score or 0 for cell in self.cells) if self.is_graded else None

    @property
    def penalty(self) -> float:
        """Each started day costs a share of the lesson's points, down to a score of zero."""
        return max(0.0, min(self.raw_score or 0, self.lateness * (self.max_score or 0) / 100))

    @property
    def lateness(self) -> float:
        """The late penalty, in percent of the lesson's points."""
        return (self.standing.days_late or 0) * self.standing.late_penalty

    @property
    def unchanged_score(self) -> float | None:
        """Before the instructor's changes to the lesson's score."""
        if self.status is Status.MISSING and self.standing.is_closed and not self.standing.holds:
            return 0.0
        return None if self.raw_score is None else max(0.0, self.raw_score - self.penalty)

    @property
    def history(self) -> list[Change]:
        """Every change that was made to this score or its cells."""
        return [change for change in self.standing.changes if not change.cell or change.key == self.key]

    @property
    def changes(self) -> list[Change]:
        """Those to the lesson's score that apply."""
        return in_force(self.standing.changes, self.digest, self.max_score, self.lateness)[0]

    @property
    def outgrown(self) -> dict[Change, str]:
        """The changes to the lesson's score that no longer apply, each with what it was made for."""
        old = in_force(self.standing.changes, self.digest, self.max_score, self.lateness)[1]
        same_work = {each: "another late penalty" if each.score is None else "another maximum" for each in old}
        return {each: same_work[each] if each.digest == self.digest else "other work" for each in old}

    @property
    def digest(self) -> str:
        """Of the work that counts. A file that couldn't be read is known by its attempt."""
        counted = self.standing.counted
        return counted.digest or counted.id if counted else ""

    @property
    def is_set_by_hand(self) -> bool:
        """Then no mark can change it."""
        return any(change.score is not None for change in self.changes)

    @property
    def score(self) -> float | None:
        return changed(self.unchanged_score, self.changes)

    @property
    def change(self) -> float:
        """What the instructor's changes to the lesson's score come to."""
        return 0.0 if self.score is None else self.score - (self.unchanged_score or 0)

    @property
    def unmarked(self) -> int:
        return 0 if self.is_set_by_hand else sum(cell.score is None for cell in self.cells)

    @property
    def holds(self) -> tuple[str, ...]:
        if self.is_set_by_hand:
            holds = self.standing.holds if self.is_graded else ()
        else:
            holds = (*self.standing.holds, *self.reviews) if self.is_graded or self.status is Status.MISSING else ()
        for old, what in self.outgrown.items():
            given = f"--add {points(old.added)}" if old.score is None else f"--score {points(old.score)}"
            holds += (f"`kernellab adjust {given}` was for {what} ({old.reason}). Repeat it, or give --undo.",)
        return holds

    @property
    def final_score(self) -> float | None:
        """The score, once nothing is left to mark or to decide. Only this goes to a platform."""
        return None if self.unmarked or self.holds else self.score

    @property
    def is_feedback_ready(self) -> bool:
        return bool(self.key) and (self.final_score is not None or self.status.is_files_fault)

    @property
    def attention(self) -> str:
        """Why a person should look at this submission, besides marking its written answers."""
        if self.status in (Status.MISSING, Status.EXCUSED) or self.is_set_by_hand:
            return " ".join(self.holds)
        parts = [*self.holds] if self.is_graded else [sentence(self.reason or self.status)]
        if self.status.is_files_fault and len({each.digest for each in self.standing.attempts if each.digest}) > 1:
            parts.append("There are other attempts, which `kernellab explain` lists.")
        return " ".join([*parts, *self.standing.remarks])

    @property
    def notes(self) -> tuple[str, ...]:
        counted = self.standing.counted
        notes = [*(counted.notes if counted else ()), *self.repairs]
        if counted and self.standing.is_excused:
            notes.append("Excused, so it isn't in the total or the uploads.")
        if not counted and self.unchanged_score == 0 and not self.changes:
            notes.append("Zero, since the lesson is closed.")
        return tuple(dict.fromkeys(notes))
