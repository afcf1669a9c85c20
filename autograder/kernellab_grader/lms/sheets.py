"""The sheets that instructors make themselves: class lists, times and extensions."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime

from kernellab.errors import KernellabError
from kernellab_grader.lms.tables import Table, number
from kernellab_grader.records.dates import DateReader
from kernellab_grader.records.facts import Mention, Sheet, SheetKind
from kernellab_grader.records.names import composed

LessonOf = Callable[[str], str]  # from what a row calls its lesson, if anything, to the lesson or ALL_LESSONS

_LENGTH = re.compile(r"(?P<count>[^ dhw]+) ?(?P<unit>d|days?|h|hrs?|hours?|w|weeks?)?", re.IGNORECASE)
_CLOCK = re.compile(r"\d\d?([:.]\d\d){0,2} ?([ap]\.?m\.?)?", re.IGNORECASE)
_HOURS_IN = {"h": 1, "d": 24, "w": 7 * 24}
_MAX_EXTENSION_HOURS = 366 * 24


def handle_of(text: str, kind: str = "id") -> str:
    """With a number as it was before a spreadsheet made it 1001.0 or 1,001."""
    if re.fullmatch(r"\d{1,3}([,. \xa0\u202f'’]\d{3})+", text):
        text = re.sub(r"\D", "", text)
    return f"{kind}:" + composed(re.sub(r"^(\d+)[.,]00?$", r"\1", text))


def people_in(table: Table, untyped: str = "id", typed: Mapping[int, str] | None = None) -> list[Mention | None]:
    """The student of each row, or None where it names nobody.

    `typed` gives the kind of handle in some columns. A column that is just called an id has the kind `untyped`.
    """
    kinds = dict(typed or {})
    for meaning, kind in (("canvas", "canvas"), ("id", untyped), ("login", "id"), ("email", "id")):
        kinds |= {column: kind for column in table.columns(meaning) if column not in kinds}
    if not (kinds or table.columns("name", "last")):
        raise KernellabError(f"{table.source}: no column says who the students are. Add student_id, email or name.")
    people: list[Mention | None] = []
    texts = zip(*(table.values(meaning) for meaning in ("name", "first", "last", "email", "group")), strict=True)
    for index, (row, (name, first, last, email, group)) in enumerate(zip(table.rows, texts, strict=True)):
        for text in (row[column] for column in kinds if re.fullmatch(r"\d[.,]\d+E\+\d+", row[column])):
            raise table.error(index, f"a spreadsheet rounded the id to {text}. Format that column as text.")
        handles = tuple(dict.fromkeys(handle_of(row[column], kind) for column, kind in kinds.items() if row[column]))
        name = " ".join((", ".join(filter(None, [last, first])) if last or not name else name).split())
        people.append(Mention(handles, name, email, group, line=table.lines[index]) if handles or name else None)
    return people


def read_class_list(table: Table) -> Sheet:
    return Sheet(SheetKind.ROSTER, table.name, tuple(filter(None, people_in(table))))


def read_times(table: Table, dates: DateReader, lesson_of: LessonOf) -> Sheet:
    texts = _time_texts(table)
    dates, rows = dates.for_column(texts), []
    for index, (row, title) in enumerate(zip(people_in(table, "any"), table.values("lesson"), strict=True)):
        if row and texts[index] not in {"", "-"}:
            time = table.parsed(index, dates.read, texts[index])
            rows.append(replace(row, time=time, lesson=table.parsed(index, lesson_of, title)))
    return Sheet(SheetKind.TIMES, table.name, tuple(rows))


def _time_texts(table: Table) -> list[str]:
    """From one column, or from a column of days with a column of clock times."""
    columns = {column: [row[column] for row in table.rows] for column in table.columns("time")}
    clocks = [column for column, texts in columns.items() if all(map(_CLOCK.fullmatch, filter(None, texts)))]
    days = [column for column in columns if column not in clocks]
    if not columns or (clocks and not days and any(map(any, columns.values()))):
        raise KernellabError(f"{table.source}: it needs a column of times with their days, such as submitted_at")
    table.refuse_rivals(days, "the time of submission")
    table.refuse_rivals(clocks if days else [], "the time of day")
    return [" ".join(row[column] for column in [*days, *clocks]).strip() for row in table.rows]


def read_extensions(table: Table, dates: DateReader, lesson_of: LessonOf) -> Sheet:
    if not table.columns("days", "hours", "until", "due"):
        raise KernellabError(f"{table.source}: it needs a column days, hours or due_date")
    # Beside "New due date", "Due date" is the old one. Beside a number of days it could be either.
    dated = table.columns("until") or table.columns("due")
    for meaning, columns in (
        ("the new due date", dated),
        ("days", table.columns("days")),
        ("hours", table.columns("hours")),
    ):
        table.refuse_rivals(columns, meaning)
    until = ["" if not dated else row[dated[0]] for row in table.rows]
    cells = list(zip(table.values("days"), table.values("hours"), until, strict=True))
    dates, rows = dates.for_column(cell for row in cells for cell in row), []
    for index, (row, title) in enumerate(zip(people_in(table, "any"), table.values("lesson"), strict=True)):
        days, hours, due = (cell.strip("-") and cell for cell in cells[index])
        if row is None or not (days or hours or due):
            continue
        if due and (days or hours) and not table.columns("until"):
            raise table.error(
                index,
                f"{table.header[dated[0]]!r} could be the new due date, or the one to extend by {days or hours}. "
                "Call that column 'New due date', or remove it.",
            )
        length, date = table.parsed(index, _extension, days, hours, due, dates)
        rows.append(replace(row, hours=length, until=date, lesson=table.parsed(index, lesson_of, title)))
    return Sheet(SheetKind.EXTENSIONS, table.name, tuple(rows))


def _extension(days: str, hours: str, until: str, dates: DateReader) -> tuple[float, datetime | None]:
    """As so many hours, or as a new due date."""
    if until:
        return 0.0, dates.read_due(until)
    total = 0.0
    for text, unit in ((days, "d"), (hours, "h")):
        if not text:
            continue
        match = _LENGTH.fullmatch(text)
        count = number(match["count"]) if match else None
        if match is None or count is None:
            if not re.search(r"\d{4}|\d\D+\d+\D+\d", text):
                raise KernellabError(f"can't read the extension {text!r}. Write it like 2, 36 hours or 2027-03-08.")
            return 0.0, dates.read_due(text)
        total += count * _HOURS_IN[(match["unit"] or unit)[0].lower()]
    if total > _MAX_EXTENSION_HOURS:
        raise KernellabError(f"an extension of {total / 24:g} days is more than a year")
    return total, None
