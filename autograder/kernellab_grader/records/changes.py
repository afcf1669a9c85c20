"""Manual changes to grades: which still stand, and what they make of a score."""

from collections.abc import Iterable, Sequence

from kernellab_grader.records.facts import Change


def not_undone(changes: Iterable[Change], cell: str = "") -> list[Change]:
    """Of one student's changes in a lesson, oldest first, those to this cell or else to the lesson's score."""
    left: list[Change] = []
    for change in changes:
        if change.cell == cell:
            left = left[:-1] if change.is_undo else [*left, change]
    return left


def in_force(
    changes: Iterable[Change], digest: str, max_score: float | None, lateness: float
) -> tuple[list[Change], list[Change]]:
    """Of the changes to a lesson's score, from the last that set it: those that apply, and those that no longer do.

    A change holds only for the work that it was made for, and a score only for the maximum that it was given out of.
    One that is repeated counts once.
    """
    left: list[Change] = []
    for change in not_undone(changes):
        if change.score is not None:
            left = []
        elif repeated := [each for each in left if _repeats(change, each)]:
            left.remove(repeated[0])
        left.append(change)
    fitting = [each for each in left if each.digest == digest and (each.score is None or each.max_score == max_score)]
    fitting = [each for each in fitting if each.lateness in (None, lateness)]
    return fitting, [each for each in left if each not in fitting]


def _repeats(change: Change, earlier: Change) -> bool:
    return change.added == earlier.added and (change.digest, change.lateness) != (earlier.digest, earlier.lateness)


def changed(score: float | None, changes: Sequence[Change]) -> float | None:
    """The score after changes that are in force. None if there was none, and no change sets one."""
    start = changes[0].score if changes and changes[0].score is not None else score
    return None if start is None else max(0.0, start + sum(change.added or 0 for change in changes))
