"""The manual changes to a grade, in words: each with its reason, when it was made, and by whom."""

from collections.abc import Iterator
from datetime import tzinfo

from kernellab_grader.records.changes import not_undone
from kernellab_grader.records.dates import clock
from kernellab_grader.records.facts import Change
from kernellab_grader.records.grades import CellScore, Grade
from kernellab_grader.records.wording import points


def history(grade: Grade, zone: tzinfo) -> Iterator[str]:
    """A line for each change that `kernellab adjust` made, oldest first, and one for each that Formgrader made."""
    marks = {cell.cell: (cell.manual_score, cell.extra_credit) for cell in grade.cells}
    explained = set()
    for change in grade.history:
        made = not_undone(grade.history, change.cell)
        if change.is_undo:
            state = ""
        elif change not in made:
            state = "taken back"
        elif change.cell:
            last = [each for each in made if each.part == change.part][-1]
            is_current = marks.get(change.cell, (None, 0))[last.part] == last.after[last.part]
            explained |= {(change.cell, change.part)} if is_current else set()
            state = "" if change.digest == grade.digest else "made for other work"
            state = state if is_current else "changed in Formgrader since"
        elif change in grade.outgrown:
            state = f"made for {grade.outgrown[change]}, so not applied"
        else:
            state = "" if change in grade.changes else "replaced"
        yield describe(change, zone) + (f" ({state})" if state else "")
    for cell in grade.cells:
        if typed := " and ".join(text for part, text in _typed(cell) if (cell.cell, part) not in explained):
            comment = grade.marks[cell.cell].comment if cell.cell in grade.marks else ""
            reason = comment or f"no reason given; `kernellab adjust --cell {cell.cell}` records one"
            yield f"In Formgrader, which keeps no time or name: {cell.cell} {typed}. Reason: {reason}"


def describe(change: Change, zone: tzinfo) -> str:
    if change.is_undo:
        what = f"took back the last change to {change.cell or 'the score'}"
    elif change.added is None:
        what = f"set {change.cell or 'the score'} to {points(change.score)}"
    else:
        verb = "added {} to" if change.added >= 0 else "took {} off"
        what = f"{verb.format(points(abs(change.added)))} {change.cell or 'the score'}"
    return f"{clock(change.time, zone)}, {change.by} {what}. Reason: {change.reason}"


def _typed(cell: CellScore) -> Iterator[tuple[int, str]]:
    if cell.is_automatic and cell.manual_score not in (None, cell.automatic_score):
        yield 0, f"was set to {points(cell.manual_score)}"
    if cell.extra_credit:
        yield 1, f"got {points(cell.extra_credit)} extra credit"
