"""policy.toml: due dates, penalties, partners, weights, the time zone, and each lesson's column on the platform."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import permutations
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from kernellab.errors import KernellabError
from kernellab_grader.course import files
from kernellab_grader.records.dates import END_OF_DAY, ORDERS, DateReader, clock, deadline, find_zone, instant
from kernellab_grader.records.names import is_titled

MAX_BYTES = 100_000
_SETTINGS = ("timezone", "late_penalty", "group_size", "drop_lowest", "date_order", "encoding", "lessons")
_LESSON_SETTINGS = ("due", "late_penalty", "column", "group_size", "weight", "never_drop", "excused", "closed")
BLANK = """\
# This course's rules. Edit them here, or with the options of `kernellab grade` and `kernellab export`. For example:
#
#   timezone = "Europe/Berlin"
#   late_penalty = 10             # percent of a lesson's points, for each started day
#   group_size = 2                # partners, from the roster's group column
#   drop_lowest = 1               # lessons left out of each student's total
#
#   [lessons.01_linear]
#   due = 2027-03-05 23:59:00
#   late_penalty = 5              # in place of the course's
#   column = "Lab 1"              # the lesson's title in Canvas's gradebook, and in your sheets
#   weight = 2                    # in the total; 1 by default
#   excused = ["sample-01"]

"""


@dataclass(frozen=True)
class LessonPolicy:
    due: datetime | None  # the last instant that is on time
    late_penalty: float  # percent of the lesson's points, for each started day
    column: str
    group_size: int | None  # the most students who share one grade; None if the instructor hasn't said
    weight: float
    never_drop: bool
    excused: tuple[str, ...]  # students, as the instructor named them
    closed: datetime | None  # missing work gets zero if it was due by then


class Policy:
    """The file's text, checked. Edits keep the instructor's comments, and reach the disk only by `save`."""

    def __init__(self, path: Path, lessons: Collection[str]) -> None:
        self.path, self.lessons = path, lessons
        try:
            if path.exists() and path.stat().st_size > MAX_BYTES:
                raise KernellabError(f"a policy may have {MAX_BYTES:,} bytes at most")
            self._document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else BLANK)
            self._interpret()
        except (TOMLKitError, UnicodeError, KernellabError) as error:
            raise KernellabError(f"{path}: {error}") from None

    def of(self, lesson: str) -> LessonPolicy:
        return self._by_lesson.get(lesson) or self._usual

    @property
    def weights(self) -> dict[str, float]:
        """Of the lessons that count in the total."""
        return {lesson: self.of(lesson).weight for lesson in self.lessons if self.of(lesson).weight}

    @property
    def dates(self) -> DateReader:
        return DateReader(self.zone, self.date_order)

    def set(self, setting: str, value: object, lesson: str | None = None) -> bool:
        """None removes the setting. Returns whether that changed anything."""
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        stored = self._document.unwrap()
        if (stored.get("lessons", {}).get(lesson, {}) if lesson else stored).get(setting) == value:
            return False
        table: Any = self._document
        if lesson:
            table = table.setdefault("lessons", tomlkit.table(is_super_table=True)).setdefault(lesson, {})
        if value is None:
            del table[setting]
        else:
            table[setting] = tomlkit.value(value.isoformat(sep=" ")) if isinstance(value, datetime) else value
        if tomlkit.parse(tomlkit.dumps(self._document)).unwrap() != self._document.unwrap():
            raise KernellabError(f"{self.path}: options can't edit it as it is laid out. Set {setting} there yourself.")
        self._interpret()
        return True

    def save(self) -> None:
        files.write(self.path, tomlkit.dumps(self._document))

    def describe(self, lessons: Collection[str]) -> Iterator[str]:
        """What holds for these lessons, for the output of a run."""
        zone = self.timezone or f"this machine's zone ({datetime.now(self.zone):%Z}); --timezone sets the course's"
        order = f" Dates are read as {self.date_order}." if self.date_order else ""
        yield f"Policy, from {self.path.name}: times are in {zone}.{order}"
        for lesson in sorted(lessons):
            rules = self.of(lesson)
            parts = [
                f"due {clock(rules.due, self.zone)}" if rules.due else "no due date",
                f"late penalty {rules.late_penalty:g}% a day" if rules.late_penalty else "no late penalty",
                *([f"column {rules.column!r}"] if rules.column else []),
                *([f"groups of up to {rules.group_size}"] if (rules.group_size or 1) > 1 else []),
                *([f"weight {rules.weight:g}"] if set(self.weights.values()) != {1} or not rules.weight else []),
                *([f"closed {clock(rules.closed, self.zone)}"] if rules.closed else []),
            ]
            yield f"  {lesson}: {', '.join(parts)}"

    def _interpret(self) -> None:
        settings = _only(self._document.unwrap(), *_SETTINGS)
        self.drop_lowest = _count(settings, "drop_lowest", 0) or 0
        self.timezone = _text(settings, "timezone")
        self.zone = find_zone(self.timezone)
        self.late_penalty = _number(settings, "late_penalty", 0, 100)
        self.group_size = _count(settings, "group_size", 1)
        self.date_order, self.encoding = _text(settings, "date_order"), _text(settings, "encoding")
        if self.date_order not in (None, *ORDERS):
            raise KernellabError(f"date_order is {' or '.join(map(repr, ORDERS))}, not {self.date_order!r}")
        try:
            b"text".decode(self.encoding or "utf-8", "replace")
        except (LookupError, UnicodeError):
            raise KernellabError(f"{self.encoding!r} is not an encoding. Try cp1252, gbk or shift_jis.") from None
        self._usual, self._by_lesson = self._rules({}), {}
        for lesson, table in _only(settings.get("lessons", {}), *self.lessons).items():
            try:
                self._by_lesson[lesson] = self._rules(_only(table, *_LESSON_SETTINGS))
            except KernellabError as error:
                raise KernellabError(f"[lessons.{lesson}]: {error}") from None
        titles = {lesson: self.of(lesson).column or lesson for lesson in self.lessons}
        for one, other in permutations(titles, 2):
            if self.of(other).column and is_titled(titles[one], titles[other]):
                raise KernellabError(f"{one} and {other} can't both have the column {titles[other]!r}")

    def _rules(self, own: Mapping[str, Any]) -> LessonPolicy:
        if not isinstance(never_drop := own.get("never_drop", False), bool):
            raise KernellabError(f"never_drop is true or false, not {never_drop!r}")
        return LessonPolicy(
            self._due(own.get("due")),
            _number(own, "late_penalty", self.late_penalty, 100),
            _text(own, "column") or "",
            _count(own, "group_size", 1) or self.group_size,
            _number(own, "weight", 1, 10_000),
            never_drop,
            _students(own.get("excused", [])),
            self._closed(own.get("closed")),
        )

    def _closed(self, value: object) -> datetime | None:
        """A time, so that no grade changes with the clock alone, while work may lie undownloaded on the platform."""
        if value is None or value is False:
            return None
        if isinstance(value, datetime) and instant(value, self.zone) <= datetime.now(UTC):
            return deadline(value, self.zone)
        raise KernellabError(f"closed is a past time, not {value}. Remove it, and let `kernellab close` write it.")

    def _due(self, value: object) -> datetime | None:
        if value is None:
            return None
        if not isinstance(value, datetime):
            value = datetime.combine(value, END_OF_DAY) if isinstance(value, date) else self.dates.read_due(str(value))
        return deadline(value, self.zone)


def _only(table: object, *names: str) -> Mapping[str, Any]:
    """A misspelt setting must not pass for one that was left out."""
    if not isinstance(table, dict):
        raise KernellabError(f"{table!r} stands where a table such as [lessons.01_linear] belongs")
    for name in table.keys() - set(names):
        raise KernellabError(f"{name!r} is none of: {', '.join(names)}")
    return table


def _text(table: Mapping[str, Any], name: str) -> str | None:
    if not isinstance(value := table.get(name), str | None):
        raise KernellabError(f"{name} is text in quotation marks, not {value!r}")
    return value


def _number(table: Mapping[str, Any], name: str, default: float, most: float) -> float:
    value = table.get(name, default)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most:
        raise KernellabError(f"{name} is a number from 0 to {most}, not {value!r}")
    return value


def _count(table: Mapping[str, Any], name: str, least: int) -> int | None:
    value = table.get(name)
    if value is not None and (type(value) is not int or value < least):
        raise KernellabError(f"{name} is a whole number, {least} or more, not {value!r}")
    return value


def _students(value: object) -> tuple[str, ...]:
    students = value if isinstance(value, list) else [value]
    if not all(type(each) in (str, int) for each in students):
        raise KernellabError(f'excused is a list of students, such as ["sample-01"], not {value!r}')
    return tuple(str(each).strip() for each in students)
