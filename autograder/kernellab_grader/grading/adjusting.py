"""`kernellab adjust`: changing a grade by hand, with a reason.

A change to a cell is a mark in the gradebook, as if it were typed in Formgrader, and the records add why. A change to a
lesson's score is in the records alone, since the gradebook has no place for missing work or for one of two partners.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from nbgrader import api

from kernellab.errors import KernellabError
from kernellab_grader.grading import marks
from kernellab_grader.grading.term import Term
from kernellab_grader.records.changes import not_undone
from kernellab_grader.records.facts import Change
from kernellab_grader.records.gradebook import Submission, cell_of
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.wording import points

MAX_REASON = 1000  # characters


@dataclass(frozen=True)
class Adjustment:
    """With neither `score` nor `added`, it takes the last change back."""

    reason: str
    by: str
    score: float | None = None
    added: float | None = None
    cell: str | None = None
    is_for_lateness: bool = False  # then it holds only while the late penalty stays as it is


def adjust(term: Term, gradebook: api.Gradebook, grade: Grade, asked: Adjustment) -> None:
    """Record the change, and make it. It lasts once the records and the gradebook are committed."""
    reason = " ".join(asked.reason.split())
    if not 0 < len(reason) <= MAX_REASON:
        raise KernellabError(f"--reason: say why, in {MAX_REASON} characters at most")
    if grade.max_score is None:
        raise KernellabError(f"{grade.lesson} is no lesson of this course")
    change = Change(
        grade.lesson, grade.person.handles[0], reason, asked.by, datetime.now(UTC), asked.score, asked.added
    )
    change = replace(change, digest=grade.digest, max_score=grade.max_score, key=grade.key)
    change = replace(change, lateness=grade.lateness if asked.is_for_lateness else None)
    if asked.cell:
        cell, entry = _find_cell(gradebook, grade, asked.cell), term.store.entries()[grade.key, grade.lesson]
        change = _mark(cell, marks.by_hand(cell, entry), grade, replace(change, cell=asked.cell))
        if asked.score is not None:
            term.store.set_entry(marks.pinned(entry, asked.cell, asked.score))
    elif change.is_undo and not not_undone(grade.history):
        raise KernellabError(
            f"{grade.student_id} has no change to the score of {grade.lesson}. For a cell's, give --cell."
        )
    else:
        _check(change, grade, grade.score, grade.max_score)
    term.store.add_change(change)


def _check(change: Change, grade: Grade, score: float | None, most: float) -> None:
    if change.score is not None and not 0 <= change.score <= most:
        raise KernellabError(f"--score is from 0 to {points(most)}, not {change.score:g}. For a bonus, give --add.")
    if change.added is not None and not abs(change.added) <= change.max_score:
        raise KernellabError(f"--add is at most the lesson's {points(change.max_score)} points, not {change.added:g}")
    if change.added is not None and score is None:
        raise KernellabError(
            f"{grade.student_id} has no score in {change.cell or grade.lesson} to add to. Give --score."
        )


def _find_cell(gradebook: api.Gradebook, grade: Grade, name: str) -> api.Grade:
    if not grade.is_graded:
        raise KernellabError(f"{grade.student_id} has no graded cells in {grade.lesson}: it is {grade.status}.")
    submission = Submission(gradebook.find_submission(grade.lesson, grade.key).notebooks)
    cells = {cell_of(each): each for each in submission.grades}
    if name not in cells:
        raise KernellabError(f"--cell: {name!r} is none of: {', '.join(sorted(cells))}")
    return cells[name]


def _mark(cell: api.Grade, before: tuple[float | None, ...], grade: Grade, change: Change) -> Change:
    """Give the cell its new mark. Returns the change, with the marks before and after."""
    manual, extra = before
    _check(change, grade, cell.auto_score if cell.manual_score is None else cell.manual_score, cell.max_score)
    if change.added is not None and (extra or 0) + change.added < 0:
        raise KernellabError("--add: a cell's extra credit can't be below 0. Give --score, or leave --cell out.")
    if change.is_undo:
        after = _earlier_mark(cell, before, grade, change)
    else:
        after = (manual, (extra or 0) + change.added) if change.added is not None else (change.score, extra)
    cell.manual_score, cell.extra_credit = cell.manual_score if after[0] == manual else after[0], after[1]
    cell.needs_manual_grade = cell.manual_score is None and cell.auto_score is None
    return replace(change, before=before, after=after)


def _earlier_mark(
    cell: api.Grade, mark: tuple[float | None, ...], grade: Grade, undo: Change
) -> tuple[float | None, ...]:
    """What the last change replaced. One that was typed in Formgrader replaced the test's own points."""
    for last in not_undone(grade.history, undo.cell)[-1:]:
        if last.after[last.part] != mark[last.part]:
            raise KernellabError(f"{undo.cell} was changed in Formgrader since. Change it there, or give --score.")
        if last.before[last.part] != mark[last.part]:
            old = last.before[last.part] if last.digest == undo.digest else None
            return (mark[0], old) if last.part else (old, mark[1])
    earlier = (mark[0] if cell.auto_score is None else None, None)
    if earlier == mark:
        raise KernellabError(f"{grade.student_id} has no change to {undo.cell} in {grade.lesson}")
    return earlier
