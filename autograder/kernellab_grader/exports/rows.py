"""One row for each student and lesson: the register, the marks and the lateness, joined. Every export reads these."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from kernellab_grader.exports.marks import Marks
from kernellab_grader.intake.lateness import Lateness
from kernellab_grader.intake.register import Entry, Person, Register
from kernellab_grader.intake.rosters import ClassList
from kernellab_grader.wording import sentence

# The file is at fault, and not the grader, so the student is the one who needs to hear.
REFUSED = ("no-notebook", "unreadable", "too-large", "wrong-lesson", "wrong-notebook")


@dataclass(frozen=True)
class Row:
    person: Person
    lesson: str
    status: str
    max_score: float | None
    reason: str = ""
    key: str = ""  # empty if nothing was handed in
    entry: Entry | None = None
    marks: Marks | None = None  # only if the status is "ok"
    lateness: Lateness = Lateness()  # noqa: RUF009
    doubts: tuple[str, ...] = ()

    @property
    def student_id(self) -> str:
        return self.person.id

    @property
    def raw_score(self) -> float | None:
        return self.marks.score if self.marks else None

    @property
    def score(self) -> float | None:
        return None if self.raw_score is None else max(0.0, self.raw_score - self.lateness.penalty)

    @property
    def unmarked(self) -> int:
        return self.marks.unmarked if self.marks else 0

    @property
    def final_score(self) -> float | None:
        """The score, once nothing is left to mark or to decide. Only this goes to a platform."""
        return None if self.unmarked or self.lateness.is_undecided else self.score

    @property
    def is_feedback_ready(self) -> bool:
        return self.final_score is not None or self.status in REFUSED

    @property
    def platform(self) -> str:
        return self.entry.platform if self.entry else "folder"

    @property
    def attention(self) -> str:
        """Why a person should look at this submission, besides marking its written answers."""
        if self.status == "missing":
            return ""
        failure = "" if self.status == "ok" else sentence(self.reason or self.status)
        return " ".join(filter(None, [failure, *self.doubts, self.lateness.doubt]))

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [*(self.entry.notes if self.entry else ()), *(self.marks.repairs if self.marks else ())]
        return tuple(dict.fromkeys(notes))


def build_rows(
    register: Register,
    marks: Iterable[Marks],
    lateness: Mapping[tuple[str, str], Lateness],
    max_scores: Mapping[str, float],
) -> list[Row]:
    found = {(one.key, one.lesson): one for one in marks}
    rows = [
        row
        for lesson in {lesson for _, lesson in [*register.entries, *found]}
        for row in _rows_of(lesson, register, found, lateness, max_scores.get(lesson))
    ]
    return sorted(rows, key=lambda row: (row.lesson, row.student_id.casefold(), row.student_id))


def _rows_of(
    lesson: str,
    register: Register,
    found: Mapping[tuple[str, str], Marks],
    lateness: Mapping[tuple[str, str], Lateness],
    max_score: float | None,
) -> Iterator[Row]:
    class_list = ClassList(register, lesson, [key for key, name in found if name == lesson])
    was_collected = False
    for key, person in class_list.present.items():
        entry, marks = register.entries.get((key, lesson)), found.get((key, lesson))
        was_collected |= not (entry and entry.is_aside)
        if entry and entry.problem:
            status, reason = entry.problem, entry.reason
        elif marks is None or (marks.status == "ok" and marks.score is None):
            status, reason = "not-graded", "Grading hasn't reached it. Run kernellab grade again."
        else:
            status, reason = marks.status, marks.reason
        doubts = list(dict.fromkeys(entry.doubts)) if entry else []
        if key in class_list.unlisted and status != "unknown-student":
            doubts.append("Not on the roster.")
        graded = status == "ok"
        if graded and marks:
            doubts += marks.doubts
        late = lateness.get((key, lesson), Lateness()) if graded else Lateness(days=None)
        yield Row(person, lesson, status, max_score, reason, key, entry, marks if graded else None, late, tuple(doubts))
    if was_collected and max_score is not None:
        for person in class_list.absent:
            yield Row(person, lesson, "missing", max_score, "Nothing was handed in.", lateness=Lateness(days=None))
