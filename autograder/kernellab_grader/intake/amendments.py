"""Putting the instructor's options into the register: rosters, due dates, times and extensions."""

import re
from collections import Counter
from datetime import datetime

from kernellab.errors import KernellabError
from kernellab_grader.charsets import check_encoding
from kernellab_grader.intake.dates import DateReader, find_zone
from kernellab_grader.intake.ids import composed
from kernellab_grader.intake.moodle import Worksheet
from kernellab_grader.intake.options import Options
from kernellab_grader.intake.register import ALL_LESSONS, Extension, Person, Register
from kernellab_grader.intake.rosters import ClassList, Index, is_canvas_gradebook, people_in
from kernellab_grader.intake.tables import Table, number, read_table
from kernellab_grader.intake.titles import closeness, closest

_LENGTH = re.compile(r"(?P<count>[^ dhw]+) ?(?P<unit>d|days?|h|hrs?|hours?|w|weeks?)?", re.IGNORECASE)
_HOURS_IN = {"h": 1, "d": 24, "w": 7 * 24}
_MAX_EXTENSION_HOURS = 366 * 24


def amend(register: Register, lessons: list[str], options: Options) -> None:
    """Save what the options say, without a download. Nothing is saved if anything is refused."""
    check_options(register, lessons, options)
    apply_options(register, lessons, options, sorted({lesson for _, lesson in register.entries} & set(lessons)))
    register.save()


def check_options(register: Register, lessons: list[str], options: Options) -> None:
    """What must hold before a download is read."""
    if options.lesson not in (None, *lessons):
        raise KernellabError(f"--lesson: there is no {options.lesson!r}. The lessons are {', '.join(lessons)}.")
    if options.encoding:
        check_encoding(options.encoding)
    if options.timezone:
        find_zone(options.timezone)
        register.timezone = options.timezone


def apply_options(register: Register, lessons: list[str], options: Options, at_hand: list[str]) -> None:
    """`at_hand` are the lessons that an option could be about, if it doesn't say."""
    sheets = _Sheets(register, lessons, options, [options.lesson] if options.lesson else at_hand)
    if options.late_penalty is not None:
        register.penalties[options.lesson or ALL_LESSONS] = options.late_penalty
    if options.due is not None:
        due = None if options.due.lower() == "none" else sheets.dates().deadline(options.due).isoformat()
        register.set_due_date(sheets.the_lesson("--due"), due)
    rosters = [read_table(path, options.encoding, register.notices) for path in options.rosters]
    sheets.take_rosters(rosters)
    if options.times:
        sheets.take_times(read_table(options.times, options.encoding, register.notices))
    if options.extensions:
        sheets.take_extensions(read_table(options.extensions, options.encoding, register.notices))


class _Sheets:
    def __init__(self, register: Register, lessons: list[str], options: Options, at_hand: list[str]):
        self.register, self.lessons, self.options, self.at_hand = register, lessons, options, at_hand

    def dates(self) -> DateReader:
        zone = find_zone(self.register.timezone)
        if self.register.timezone is None:
            self.register.notices.append(
                f"Times that name no zone are taken to be in this machine's ({datetime.now(zone):%Z}). "
                "If the class is elsewhere, give them again with --timezone."
            )
        return DateReader(zone, self.options.date_order)

    def the_lesson(self, what: str) -> str:
        if len(self.at_hand) != 1:
            raise KernellabError(f"{what}: which lesson is it for? Give --lesson.")
        return self.at_hand[0]

    def take_rosters(self, tables: list[Table]) -> None:
        people: dict[str, Person] = {}
        for table in tables:
            if worksheet := Worksheet.recognise(table):
                self._take_worksheet(worksheet)
                continue
            listed = {composed(person.id): person for person in people_in(table) if person}
            if not listed:
                raise KernellabError(f"{table.source}: it lists no students")
            people |= listed
            if is_canvas_gradebook(table):
                self.register.canvas_gradebook = [table.header, *table.rows]
        if people:
            self.register.roster = list(people.values())

    def _take_worksheet(self, worksheet: Worksheet) -> None:
        # Moodle numbers the participants afresh for each assignment, so the numbers tell which one this is.
        table, participants = worksheet.table, set(worksheet.participants)
        entries = [
            entry for entry in self.register.entries.values() if entry.key in participants and not entry.is_aside
        ]
        votes = Counter(entry.lesson for entry in entries if entry.lesson in self.at_hand)
        if not votes and any(lesson in self.at_hand for _, lesson in self.register.entries):
            raise KernellabError(
                f"{table.source}: none of its participants handed anything in. Is it another assignment's worksheet?"
            )
        lesson = votes.most_common(1)[0][0] if votes else self.the_lesson(table.source)
        self.register.moodle_worksheets[lesson] = [table.header, *table.rows]
        dates = self.dates().for_column(worksheet.times)
        for row, (participant, text) in enumerate(zip(worksheet.participants, worksheet.times, strict=True)):
            if text and (participant, lesson) in self.register.entries:
                try:
                    self._set_time(participant, lesson, dates.read(text))
                except KernellabError as error:  # the worksheet is still good for the upload
                    self.register.entries[participant, lesson].doubts.append(str(table.error(row, error)))

    def take_times(self, table: Table) -> None:
        if worksheet := Worksheet.recognise(table):
            return self._take_worksheet(worksheet)
        columns = table.columns("time")
        if not columns:
            raise KernellabError(f"{table.source}: it needs a column of times, such as submitted_at")
        split = sorted(table.header[column].casefold() for column in columns) == ["date", "time"]
        texts = [f"{row[columns[1]]} {row[columns[0]]}".strip() if split else row[columns[0]] for row in table.rows]
        dates, classes = self.dates().for_column(texts), self._classes()
        latest: dict[tuple[str, str], datetime] = {}
        for row, (person, text) in enumerate(zip(people_in(table), texts, strict=True)):
            if person is None or text in {"", "-"}:
                continue
            try:
                moment = dates.read(text)
            except KernellabError as error:
                raise table.error(row, error) from None
            for lesson in self._lessons_of(table, row):
                if key := classes[lesson].index.find(person):
                    latest[key, lesson] = max(moment, latest.get((key, lesson), moment))
                else:
                    self._notice(table, row, f"no one submission of {lesson} is by {person.id}, so its time is unused.")
        for (key, lesson), moment in latest.items():
            self._set_time(key, lesson, moment)
        return None

    def take_extensions(self, table: Table) -> None:
        if not any(map(table.columns, ("days", "hours", "until"))):
            raise KernellabError(f"{table.source}: it needs a column days, hours or due_date")
        cells = list(zip(table.values("days"), table.values("hours"), table.values("until"), strict=True))
        dates, classes = self.dates().for_column(cell for row in cells for cell in row), self._classes()
        absent = {lesson: Index((p.id, p) for p in class_list.absent) for lesson, class_list in classes.items()}
        granted: dict[str, list[Extension]] = {} if table.rows else {self.the_lesson(table.source): []}
        for row, person in enumerate(people_in(table)):
            if person is None:
                continue
            try:
                hours, until = _length(*cells[row], dates)
            except KernellabError as error:
                raise table.error(row, error) from None
            lessons = self._lessons_of(table, row)
            for lesson in lessons:
                key = classes[lesson].index.find(person)
                known = self.register.students[key].id if key else absent[lesson].find(person)
                granted.setdefault(lesson, []).append(Extension(known or person.id, hours, until))
                if known is None and lesson in self.at_hand:
                    self._notice(table, row, f"{person.id} matches no one student of {lesson} so far.")
        self.register.extensions |= granted

    def _classes(self) -> dict[str, ClassList]:
        return {lesson: ClassList(self.register, lesson) for lesson in self.lessons}

    def _lessons_of(self, table: Table, row: int) -> list[str]:
        column = table.column("lesson")
        text = "" if column is None else table.rows[row][column]
        if not text:
            return [self.the_lesson(f"{table.source}, line {table.lines[row]}")]
        if text.casefold() in {"all", ALL_LESSONS}:
            return self.lessons
        for lesson in self.lessons:
            if re.sub(r"[\W_]", "", lesson.casefold()) == re.sub(r"[\W_]", "", text.casefold()):
                return [lesson]
        if titled := closest({lesson: closeness(text, lesson) for lesson in self.lessons}):
            self.register.notices.append(f"{table.source}: {text!r} was taken to be {titled}.")
            return [titled]
        raise table.error(row, f"there is no lesson {text!r}. The lessons are {', '.join(self.lessons)}.")

    def _set_time(self, key: str, lesson: str, moment: datetime) -> None:
        entry = self.register.entries[key, lesson]
        self.register.set_time(entry, moment.isoformat())
        entry.time_from_sheet = True
        entry.doubts = [doubt for doubt in entry.doubts if "can't read the time" not in doubt]

    def _notice(self, table: Table, row: int, text: str) -> None:
        self.register.notices.append(str(table.error(row, text)))


def _length(days: str, hours: str, until: str, dates: DateReader) -> tuple[float, str | None]:
    """An extension, as so many hours or as a new due date."""
    if until:
        return 0.0, dates.deadline(until).isoformat()
    total = 0.0
    for text, unit in ((days, "d"), (hours, "h")):
        if text in {"", "-"}:
            continue
        match = _LENGTH.fullmatch(text)
        count = number(match["count"]) if match else None
        if match is None or count is None:
            if not re.search(r"\d{4}|\d\D+\d+\D+\d", text):
                raise KernellabError(f"can't read the extension {text!r}. Write it like 2, 36 hours or 2027-03-08.")
            return 0.0, dates.deadline(text).isoformat()
        total += count * _HOURS_IN[(match["unit"] or unit)[0].lower()]
    if total > _MAX_EXTENSION_HOURS:
        raise KernellabError(f"an extension of {total / 24:g} days is more than a year")
    return total, None
