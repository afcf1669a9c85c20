"""Late penalties: one rule, for `kernellab grade`, `kernellab export` and `nbgrader autograde`.

Due dates, times and extensions live in nbgrader's gradebook, in UTC with no zone attached.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from kernellab_grader.intake.dates import find_zone
from kernellab_grader.intake.register import Entry, Person, Register
from kernellab_grader.intake.rosters import ClassList

if TYPE_CHECKING:  # nbgrader is slow to import
    from nbgrader.api import Assignment, Gradebook, SubmittedAssignment

_DAY = 24 * 3600


@dataclass(frozen=True)
class Lateness:
    submitted_at: datetime | None = None
    due: datetime | None = None  # with the student's extension
    days: int | None = 0  # None if it can't be told
    penalty: float = 0.0
    doubt: str = ""
    is_undecided: bool = False  # known to be late, but not by how much, so the score isn't final


def started_days(seconds_late: float) -> int:
    return math.ceil(seconds_late / _DAY)


def penalty(score: float, max_score: float, seconds_late: float, percent_a_day: float) -> float:
    """Each started day costs a share of the lesson's points, down to a score of zero."""
    return max(0.0, min(score, started_days(seconds_late) * max_score * percent_a_day / 100))


def settle(gradebook: Gradebook, register: Register) -> dict[tuple[str, str], Lateness]:
    """Bring the gradebook's names, dates and penalties up to date. Returns the lateness by key and lesson."""
    settled = {}
    for assignment in gradebook.assignments:
        if assignment.name in register.new_due_dates:
            assignment.duedate = _stored(register.new_due_dates.pop(assignment.name))
        elif assignment.name in register.restated_due_dates:
            assignment.duedate = _stored(register.due_dates[assignment.name])
        due = _aware(assignment.duedate)
        register.due_dates[assignment.name] = due.isoformat() if due else None
        submissions = list(assignment.submissions)
        class_list = ClassList(register, assignment.name, [submission.student_id for submission in submissions])
        extensions = extensions_of(register, assignment, class_list)
        max_score = assignment.max_score
        for submission in submissions:
            key = submission.student_id
            entry = register.entries.get((key, assignment.name))
            _name(submission, class_list.present[key])
            if entry and (not entry.time_in_gradebook or (key, assignment.name) in register.restated_times):
                submission.timestamp, entry.time_in_gradebook = _stored(entry.submitted_at), True
            if assignment.name in register.extensions or assignment.duedate is None:
                submission.extension = extensions.get(key)
            rate = register.penalty(assignment.name)
            if rate is not None:
                for notebook in submission.notebooks:
                    lost = penalty(notebook.score, max_score, submission.total_seconds_late, rate)
                    notebook.late_submission_penalty = lost or None
            settled[key, assignment.name] = _lateness(submission, entry, bool(rate))
    gradebook.db.commit()
    register.save()
    return settled


def extensions_of(register: Register, assignment: Assignment, class_list: ClassList) -> dict[str, timedelta]:
    due = _aware(assignment.duedate)
    granted: dict[str, timedelta] = {}
    for extension in register.extensions.get(assignment.name, []):
        key = class_list.index.find_text(extension.student)
        if key is None or due is None:
            continue
        # By the wall clock: two days after 23:59 is 23:59, also when the clocks change between.
        until = due.astimezone(find_zone(register.timezone)) + timedelta(hours=extension.hours)
        if extension.until:
            until = datetime.fromisoformat(extension.until)
        granted[key] = max(until.astimezone(UTC) - due, granted.get(key, timedelta()))
    return granted


def _lateness(submission: SubmittedAssignment, entry: Entry | None, is_penalised: bool) -> Lateness:
    submitted_at, due = _aware(submission.timestamp), _aware(submission.duedate)
    lost = sum(notebook.late_submission_penalty or 0.0 for notebook in submission.notebooks)
    marked_late = entry is not None and entry.marked_late
    if submitted_at and due:
        return Lateness(submitted_at, due, started_days(submission.total_seconds_late), lost)
    if marked_late:
        missing = "the due date isn't known. Give --due." if submitted_at else "its time isn't known. Give --times."
        return Lateness(submitted_at, due, None, lost, f"Canvas marks this LATE, but {missing}", is_penalised)
    if due and not (entry and entry.platform == "canvas"):  # Canvas would have marked it
        return Lateness(None, due, None, lost, "Its time isn't known, so it counts as on time.")
    return Lateness(submitted_at, due, 0, lost)


def _name(submission: SubmittedAssignment, person: Person) -> None:
    """Show in Formgrader who a number is. Names that the instructor entered there stay."""
    student = submission.student
    if person.name and not (student.first_name or student.last_name):
        # Formgrader puts names into its pages as they are, and nbgrader's export doesn't quote them.
        last, _, first = person.name.partition(",")
        student.last_name, student.first_name = (_harmless(part) or None for part in (last, first))
    student.email = student.email or _harmless(person.email) or None


def _harmless(text: str) -> str:
    return " ".join(text.translate(dict.fromkeys(map(ord, '<>",'), " ")).split()).lstrip("=+-@ ")[:128]


def _stored(moment: str | None) -> datetime | None:
    return datetime.fromisoformat(moment).astimezone(UTC).replace(tzinfo=None) if moment else None


def _aware(moment: datetime | None) -> datetime | None:
    return moment.replace(tzinfo=UTC) if moment else None
