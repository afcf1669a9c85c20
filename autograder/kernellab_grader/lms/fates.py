"""Whether a student's score may go into a file of grades.

An import overwrites whatever the platform has, and only a later export tells whether a file was imported. So a score is
written only by a command that is given a *fresh* roster, which shows what the student has there now.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from kernellab_grader.lms.tables import number
from kernellab_grader.records.facts import Written


class Fate(Enum):
    WRITTEN = auto()
    THERE = auto()  # the platform has it already
    CHANGED = auto()  # a person entered another grade there, or cleared ours
    UNCLEAR = auto()  # a file's score isn't there: it wasn't imported, or a person undid it
    WAITING = auto()  # it is new or changed, and no fresh roster shows the student
    UNCONFIRMED = auto()  # a file had it, and no roster shows whether that was imported


class Shown(NamedTuple):
    """A student's grade in one roster."""

    saved: float
    text: str


@dataclass
class Cell:
    """One student's grade in one assignment on the platform, as far as the rosters and our files tell."""

    text: str = ""  # in the newest roster
    is_theirs: bool = False  # whether a person entered or cleared it
    last: Written | None = None
    is_pending: bool = False  # whether the rosters show the cell only as it was before `last`
    is_unseen: bool = False  # whether no roster is newer than `last`
    imported: set[float] = field(default_factory=set)  # the dates of the files whose score a roster has shown

    @classmethod
    def after(cls, events: Iterable[Shown | Written]) -> "Cell":
        """A change from one roster to the next is a person's, unless it is to the score of a file in between."""
        cell = cls()
        for event in sorted(events, key=lambda each: (each.saved, isinstance(each, Written))):
            cell.is_unseen = isinstance(event, Written)
            if isinstance(event, Written):
                cell.last, cell.is_pending = event, True
            elif cell.last and cell.is_pending and number(event.text) == cell.last.score:
                cell.imported.add(cell.last.saved)
                cell.text, cell.is_theirs, cell.is_pending = event.text, False, False
            elif event.text != cell.text and _value(event.text) != _value(cell.text):
                cell.text, cell.is_theirs, cell.is_pending = event.text, True, False
        return cell

    @property
    def may_hold_ours(self) -> bool:
        return self.is_unseen or (bool(self.text) and not self.is_theirs)

    def fate(self, new: Written, is_fresh: bool, is_replaced: bool, was_imported: bool | None) -> Fate:
        """`was_imported` is what else is known of the last file that had the student: None if nothing."""
        if number(self.text) == new.score and (is_fresh or not self.is_unseen):
            return Fate.THERE
        allowed = Fate.WRITTEN if is_fresh else Fate.WAITING
        if is_replaced:
            return allowed
        # A blank cell loses nothing by a new score, but the one that was cleared from it mustn't come back.
        is_repeat = self.last is not None and self.last.share == new.share
        if not self.is_pending:
            return Fate.CHANGED if self.is_theirs and (self.text or is_repeat) else allowed
        if not is_fresh:
            return Fate.UNCONFIRMED if is_repeat else Fate.WAITING
        if self.text:
            return Fate.WRITTEN if was_imported is False else Fate.UNCLEAR
        return Fate.UNCLEAR if was_imported and is_repeat else Fate.WRITTEN


def _value(text: str) -> float | str:
    """A spreadsheet turns 8.00 into 8."""
    return text if (value := number(text)) is None else value
