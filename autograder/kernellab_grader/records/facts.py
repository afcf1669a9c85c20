"""What a course has been told: attempts, sheets, decisions and changes. They are kept, and all else follows from them.

A *handle* is one way to name a student, written `kind:value`:

| handle | is |
| --- | --- |
| `id:sample-01` | a login, a student number or an address |
| `canvas:101` | a platform's lasting id. A student has one of each kind at most |
| `moodle/01_linear:7` | a platform's id that holds for one assignment alone |
| `any:101` | in a sheet of times or extensions, an id that could be of any of these kinds |
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import cached_property

from kernellab_grader.course.files import digest
from kernellab_grader.records.names import folded
from kernellab_grader.records.status import Status

ALL_LESSONS = "*"


@dataclass(frozen=True)
class Attempt:
    """One file that was handed in for a lesson, or an instructor's mended copy of one."""

    lesson: str
    sender: str  # a handle
    platform: str
    assignment: str  # the lesson whose assignment it came through
    file: str  # its path in the download
    digest: str = ""  # of its bytes; empty if they couldn't be read
    name: str = ""  # what the download calls the sender: a student or a group
    label: str = ""  # the name under which the platform takes feedback on it
    number: int = 0  # where a platform numbers its files in the order in which they arrive
    time: datetime | None = None  # where the download says
    marked_late: bool | None = None  # None where the platform doesn't say
    is_anonymous: bool = False
    beside: str = ""  # if another file of the same submission was taken in its place, that one's id
    problem: Status | None = None
    reason: str = ""
    notes: tuple[str, ...] = ()  # for the student and the instructor
    doubts: tuple[str, ...] = ()  # a person must look before the grade is final
    places: tuple[str, ...] = ()  # of a file in a folder: where it has lain
    saved: float = 0  # its file date, which never makes a grade late
    mend: int = 0  # 1 for the first mended copy, and so on
    original: str = ""  # the id of the attempt that it mends

    @cached_property
    def id(self) -> str:
        """The same in whichever download it comes."""
        known_by = (self.lesson, self.sender, self.assignment, self.digest, self.number, self.mend, self.original)
        return digest(repr(known_by), self.time.isoformat() if self.time else "")[:16]

    @property
    def is_aside(self) -> bool:
        return self.assignment != self.lesson

    @property
    def is_passed_over(self) -> bool:
        return bool(self.beside)

    def seen_again(self, other: "Attempt") -> "Attempt":
        """What two sightings of one attempt say together, whichever came first."""
        taken = min(self, other, key=lambda each: (each.beside, each.file, repr(each.notes), each.name))
        return replace(
            taken,
            marked_late=self.marked_late or other.marked_late,
            doubts=tuple(sorted({*self.doubts, *other.doubts})),
            places=tuple(sorted({*self.places, *other.places})),
            saved=max(self.saved, other.saved),
        )


@dataclass(frozen=True)
class Mention:
    """What one row of a sheet says of one student."""

    handles: tuple[str, ...]
    name: str = ""
    email: str = ""
    group: str = ""
    lesson: str = ""  # or ALL_LESSONS
    time: datetime | None = None  # of the submission
    hours: float | None = None  # of an extension
    until: datetime | None = None  # the end of an extension
    due: datetime | None = None  # the student's due date on the platform
    marked_late: bool = False
    doubt: str = ""
    line: int = 0
    cells: tuple[str, ...] = ()  # of a platform's own sheet, from which its upload is made
    section: str = ""  # in a platform's roster of the course, which may be exported one section at a time


class SheetKind(StrEnum):
    ROSTER = "roster"
    TIMES = "times"
    EXTENSIONS = "extensions"


@dataclass(frozen=True)
class Sheet:
    kind: SheetKind
    source: str  # the file's name
    rows: tuple[Mention, ...]
    platform: str = ""  # that wrote it
    lesson: str = ""  # of a roster that is one assignment's alone
    given_for: str = ""  # the lesson of the command that gave it, if that had one
    saved: float = 0  # of a roster: its file's date
    headers: tuple[tuple[str, ...], ...] = ()  # of a platform's own sheet: the rows that are about no student
    about: tuple[str, ...] = ()  # the ids of the attempts that its times can be of
    spares: tuple[str, ...] = ()  # of a class list with groups: the lessons that keep the partners they had
    only_for: str = ""  # the same: the one past lesson whose partners it corrects
    batch: int = field(default=0, compare=False)  # the sheets of one command share it, and a later command's is higher

    @property
    def lists_groups(self) -> bool:
        """Whether it is a class list with groups. Those in a platform's own sheet are never partners."""
        return self.kind is SheetKind.ROSTER and not self.platform and any(row.group for row in self.rows)

    def contradicts(self, other: "Sheet") -> bool:
        """Whether two of a platform's own sheets differ in their headings, or in a student whom both have."""
        cells = {row.handles[0]: row.cells for row in other.rows}
        return self.headers != other.headers or any(
            cells.get(row.handles[0], row.cells) != row.cells for row in self.rows
        )

    @cached_property
    def dues(self) -> set[datetime]:
        return {row.due for row in self.rows if row.due}

    @cached_property
    def groups(self) -> dict[str, list[Mention]]:
        """The rows of each group, by its folded name."""
        groups = defaultdict(list)
        for row in self.rows:
            groups[folded(row.group)].append(row)
        return dict(groups)


@dataclass(frozen=True)
class Written:
    """One score in a file of grades."""

    account: str  # the student's id on the platform
    saved: float  # the file's date
    score: float  # as the platform counts
    share: float  # of the lesson's points, which stays when the platform's maximum changes


@dataclass(frozen=True)
class Decision:
    """`kernellab accept`."""

    attempt: str  # the id of the one that counts
    is_choice: bool = False
    over: tuple[str, ...] = ()  # the ids of those that it was chosen over
    holds: tuple[str, ...] = ()  # the reasons to wait that a person has seen and accepted


@dataclass(frozen=True)
class Change:
    """`kernellab adjust`. With neither `score` nor `added`, it takes back the last change that stands."""

    lesson: str
    student: str  # a handle
    reason: str
    by: str
    time: datetime
    score: float | None = None
    added: float | None = None
    digest: str = ""  # of the work that counted then; empty if there was none
    max_score: float = 0  # of the lesson, then
    key: str = ""  # of that work in the gradebook, which partners share
    cell: str = ""  # a grade_id; empty for a change to one student's score in the lesson
    before: tuple[float | None, ...] = ()  # the cell's manual score, unless the marking page's, and extra credit
    after: tuple[float | None, ...] = ()
    lateness: float | None = None  # if it corrects a late penalty: that penalty, in percent

    @property
    def is_undo(self) -> bool:
        return self.score is None and self.added is None

    @property
    def part(self) -> int:
        """Which of a cell's two numbers it changed, as an index of `before` and `after`."""
        return int(self.added is not None)
