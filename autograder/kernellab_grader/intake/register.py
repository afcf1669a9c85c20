"""What is known about the class and has no place in nbgrader's gradebook. Kept in `.kernellab/register.json`."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from kernellab.errors import KernellabError
from kernellab_grader.course import files
from kernellab_grader.course.paths import PRIVATE
from kernellab_grader.intake.ids import composed, hashed_key, plain_key

FORMAT = 1
ALL_LESSONS = "*"


@dataclass
class Person:
    id: str
    name: str = ""
    email: str = ""
    aliases: list[str] = field(default_factory=list)  # logins and other ids


@dataclass
class Entry:
    """The latest thing that a student handed in for a lesson."""

    key: str
    lesson: str
    file: str
    digest: str = ""
    problem: str | None = None
    reason: str = ""
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    is_aside: bool = False
    platform: str = "folder"
    label: str = ""
    marked_late: bool = False
    submitted_at: str | None = None  # ISO 8601, in UTC
    time_from_sheet: bool = False
    time_in_gradebook: bool = False


@dataclass
class Extension:
    student: str  # as the sheet names them
    hours: float = 0.0
    until: str | None = None


@dataclass
class Register:
    path: Path
    students: dict[str, Person] = field(default_factory=dict)  # by key: the id in the gradebook
    entries: dict[tuple[str, str], Entry] = field(default_factory=dict)  # by key and lesson
    roster: list[Person] = field(default_factory=list)
    canvas_gradebook: list[list[str]] = field(default_factory=list)
    moodle_worksheets: dict[str, list[list[str]]] = field(default_factory=dict)
    extensions: dict[str, list[Extension]] = field(default_factory=dict)
    penalties: dict[str, float] = field(default_factory=dict)  # percent a day, by lesson or for ALL_LESSONS
    due_dates: dict[str, str | None] = field(default_factory=dict)  # the gradebook's, as last seen
    new_due_dates: dict[str, str | None] = field(default_factory=dict)  # on their way to the gradebook
    timezone: str | None = None
    # The rest is about this run only. A run that repeats the last leaves the file as it was, and so can be skipped.
    notices: list[str] = field(default_factory=list)
    restated_due_dates: set[str] = field(default_factory=set)
    restated_times: set[tuple[str, str]] = field(default_factory=set)

    @classmethod
    def open(cls, course_root: Path) -> "Register":
        path = course_root / PRIVATE / "register.json"
        if not path.exists():
            return cls(path)
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            if stored.pop("format") != FORMAT:
                raise ValueError("another version of kernellab wrote it")
            return cls(path, **_revive(stored))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise KernellabError(f"{path} can't be read: {error}") from error

    def save(self) -> None:
        stored = asdict(self) | {"entries": [asdict(entry) for entry in self.entries.values()]}
        del stored["path"], stored["notices"], stored["restated_due_dates"], stored["restated_times"]
        files.write(self.path, json.dumps({"format": FORMAT, **stored}))

    def enrol(self, people: list[Person]) -> list[str]:
        """Each person's key. A key, once given, never changes, and no two differ by case alone."""
        keys = {key: key for key in self.students} | {composed(p.id): key for key, p in self.students.items()}
        taken = {key.casefold() for key in self.students}
        for person in people:
            if composed(person.id) not in keys:
                key = plain_key(person.id)
                key = hashed_key(person.id) if key.casefold() in taken else key
                while key.casefold() in taken:
                    key += "_"
                keys[composed(person.id)], self.students[key] = key, person
                taken.add(key.casefold())
            student = self.students[keys[composed(person.id)]]
            student.name = person.name or student.name
        return [keys[composed(person.id)] for person in people]

    def set_due_date(self, lesson: str, due: str | None) -> None:
        self.new_due_dates.pop(lesson, None)
        if lesson in self.due_dates and self.due_dates[lesson] == due:
            self.restated_due_dates.add(lesson)
        else:
            self.new_due_dates[lesson] = due

    def set_time(self, entry: Entry, moment: str | None) -> None:
        entry.time_in_gradebook &= entry.submitted_at == moment
        entry.submitted_at = moment
        self.restated_times.add((entry.key, entry.lesson))

    def penalty(self, lesson: str) -> float | None:
        return self.penalties.get(lesson, self.penalties.get(ALL_LESSONS))


def _revive(stored: dict[str, Any]) -> dict[str, Any]:
    return stored | {
        "students": {key: Person(**person) for key, person in stored["students"].items()},
        "entries": {(entry["key"], entry["lesson"]): Entry(**entry) for entry in stored["entries"]},
        "roster": [Person(**person) for person in stored["roster"]],
        "extensions": {lesson: [Extension(**one) for one in all_] for lesson, all_ in stored["extensions"].items()},
    }
