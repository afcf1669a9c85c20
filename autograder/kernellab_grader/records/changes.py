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


def in_force(changes: Iterable[Change], digest: str, max_score: float | None) -> tuple[list[Change], Change | None]:
    """The changes to a lesson's score that apply, from the last that set it; and the newest, if it no longer does.

    A change holds only for the work that it was made for, and a score only for the maximum that it was given out of.
    """
    made = not_undone(changes)
    fitting = [each for each in made if each.digest == digest and (each.score is None or each.max_score == max_score)]
    start = max((index for index, change in enumerate(fitting) if change.score is not None), default=0)
    return fitting[start:], made[-1] if made and made[-1] not in fitting else None


def changed(score: float | None, changes: Sequence[Change]) -> float | None:
    """The score after changes that are in force. None if there was none, and no change sets one."""
    start = changes[0].score if changes and changes[0].score is not None else score
    return None if start is None else max(0.0, start + sum(change.added or 0 for change in changes))
