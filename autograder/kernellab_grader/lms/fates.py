"""Whether a student's score may go into a file of grades.

An import overwrites whatever the platform has, and only a later export tells whether a file was imported. So a score is
written only by a command that is given a *fresh* roster, which shows what the student has there now.
"""

from dataclasses import dataclass
from enum import Enum, auto

from kernellab_grader.lms.tables import number


class Fate(Enum):
    WRITTEN = auto()
    THERE = auto()  # the platform has it already
    CHANGED = auto()  # a person entered another grade there, or cleared ours
    UNCLEAR = auto()  # the last file's score isn't there: it wasn't imported, or a person undid it
    WAITING = auto()  # it is new or changed, and no fresh roster shows the student
    UNCONFIRMED = auto()  # the last file had it, and no roster shows whether that was imported


@dataclass(frozen=True)
class Cell:
    """What is known of one student's grade in one lesson on the platform."""

    text: str  # in the newest roster that has them
    is_fresh: bool  # whether a fresh roster has them
    written: list[float]  # their scores in past files, with the latest last
    has_arrived: bool  # whether a roster has shown the latest
    others_arrived: bool  # whether a roster has shown any score of the same file

    @property
    def may_hold_ours(self) -> bool:
        return number(self.text) in self.written if self.text else bool(self.written) and not self.has_arrived

    def fate(self, score: float, is_replaced: bool, not_imported: bool) -> Fate:
        """`is_replaced` and `not_imported` are the instructor's word."""
        there, last = number(self.text), self.written[-1] if self.written else None
        if there == score and (self.is_fresh or last in (None, score)):
            return Fate.THERE
        if is_replaced:
            return Fate.WRITTEN if self.is_fresh else Fate.WAITING
        # A blank cell loses nothing by a new score, but the one that was cleared from it mustn't come back.
        is_undone = there != last if self.text else score == last
        if (self.text and there not in self.written) or (is_undone and self.has_arrived):
            return Fate.CHANGED
        if not self.is_fresh:
            return Fate.UNCONFIRMED if score == last else Fate.WAITING
        return Fate.UNCLEAR if is_undone and (self.text or self.others_arrived) and not not_imported else Fate.WRITTEN
