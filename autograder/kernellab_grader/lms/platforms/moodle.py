"""Moodle: Download all submissions, the grading worksheet, and the zip of feedback files.

The formats are those of Moodle's mod/assign: classes/downloader.php, gradingtable.php, and the importers in feedback/.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from kernellab.errors import KernellabError
from kernellab_grader.lms.files import File
from kernellab_grader.lms.platform import THIS_ASSIGNMENT, Platform, Sent
from kernellab_grader.lms.sheets import handle_of
from kernellab_grader.lms.tables import Table, number
from kernellab_grader.lms.upload import Upload
from kernellab_grader.records.dates import DateReader
from kernellab_grader.records.facts import Mention, Sheet, SheetKind
from kernellab_grader.records.names import folded
from kernellab_grader.records.people import value_of

# The number is a participant's or a group's. Students who are in no group hand in as one that has none.
_FOLDER = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)")
_PARTICIPANT = re.compile(r"\D+(\d+)")
_BRACKETED = re.compile(r"[(（]\D+[)）]$")  # words, unlike the number that ends a heading of Canvas
_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)")
_STATUS = {"status", "statut", "estado", "stato", "stan", "stav", "tila", "durum", "статус", "状态", "상태"}
_DRAFT = re.compile(r"draft|entwurf|brouillon|borrador|rascunho|bozza|concept|черновик|草稿|下書き", re.IGNORECASE)


class Moodle(Platform):
    name, order, uploads = "moodle", 1, ("worksheet.csv", "feedback.zip")

    def read_download(self, files: list[File], lessons: Collection[str], rosters: list[Sheet]) -> list[Sent]:
        found = []
        for file in files:
            if match := next(filter(None, map(_FOLDER.fullmatch, file.parts)), None):
                sender = f"moodle/{THIS_ASSIGNMENT}:{match['id'] or match['name']}"
                found.append(
                    Sent(file, sender, match["file"] if match.string == file.name else file.name, match["name"])
                )
        return found

    def read_roster(self, table: Table, dates: DateReader) -> Sheet | None:
        identifier = _identifier(table.header)
        kept = [index for index, row in enumerate(table.rows) if _PARTICIPANT.fullmatch(row[identifier])]
        columns = _Columns.of(table.header, [table.rows[index] for index in kept])
        if columns is None or 2 * len(kept) <= len(table.rows):
            return None
        table = table.keeping(kept)
        rows = tuple(_Worksheet(table, columns, dates).mentions())
        return Sheet(SheetKind.ROSTER, table.name, rows, self.name, THIS_ASSIGNMENT, headers=(tuple(table.header),))

    def write_uploads(self, upload: Upload) -> None:
        worksheets = [sheet for sheet in upload.rosters if sheet.lesson == upload.lesson]
        if not worksheets:
            if upload.sent:
                upload.tell("nothing is written until you give the assignment's grading worksheet as --roster")
            return
        kind = f"moodle/{upload.lesson}"
        _write_worksheet(upload, worksheets, kind)
        # Moodle splits a folder's name at underscores to find the participant, so the name may have none.
        pages = [
            (f"{re.sub('[_/]', ' ', grade.person.name)}_{account}_assignsubmission_file_/{upload.lesson}.html", grade)
            for grade in upload.grades
            if (account := grade.person.account(kind)) and account.isdigit()
        ]
        upload.write_feedback("feedback.zip", [(name, ".html", grade) for name, grade in pages])


@dataclass(frozen=True)
class _Columns:
    """A worksheet's headings are translated, but their order is fixed.

    Identifier, name and ids, status, [three dates, if any student has their own], [group], [marker], grade, maximum or
    scale, ..., "Last modified (submission)", ..., "Last modified (grade)".
    """

    grade: int
    maximum: int | None
    submitted: int | None

    @classmethod
    def of(cls, header: Collection[str], rows: Collection[Collection[str]]) -> "_Columns | None":
        headings = [heading.casefold() for heading in header]
        if "grade" in headings and "last modified (grade)" in headings:
            found = {heading: index for index, heading in enumerate(headings)}
            maximum = found.get("maximum grade", found.get("scale"))
            return cls(found["grade"], maximum, found.get("last modified (submission)"))
        dated = [index for index, heading in enumerate(headings) if index > 1 and _BRACKETED.search(heading)]
        columns = list(zip(*rows, strict=True))
        for index in reversed(range(2, dated[-2]) if len(dated) > 1 and rows else []):
            if len(set(columns[index])) == 1 and (number(columns[index][0]) or "\n" in columns[index][0]):
                return cls(index - 1, index, dated[-2])
        return None


class _Worksheet:
    def __init__(self, table: Table, columns: _Columns, dates: DateReader) -> None:
        self.table, self.columns, self.dates = table, columns, dates
        found = {folded(heading): index for index, heading in enumerate(table.header)}
        self.status = next((found[word] for word in map(folded, _STATUS) if word in found), None)
        between = list(range(self.status + 1, columns.grade)) if self.status is not None else [columns.grade - 1]
        self.due = found.get("duedate", between[1] if len(between) >= 3 else None)
        undated = [index for index in between[3 if len(between) >= 3 else 0 :] if index != self.due]
        self.group = found.get("group", undated[0] if undated and "marker" not in found else None)
        self.name = table.column("name")
        # With blind marking there are no names, and the second column is the status.
        if self.name is None and self.status != 1 and len(set(self._cells(1))) > len(table.rows) / 2:
            self.name = 1
        if self.status is None and any(
            _YEAR.search(row[columns.grade - 2]) for row in table.rows if "@" not in row[columns.grade - 2]
        ):
            raise KernellabError(f"{table.source}: its due dates can't be told apart. Download it in English.")

    def mentions(self) -> list[Mention]:
        table, identifier = self.table, _identifier(self.table.header)
        times, dues = self._times(self._cells(self.columns.submitted)), self._times(self._cells(self.due))
        # "Submitted for grading - Extension granted until: Monday, 8 March 2027, 11:59 PM"
        statuses = [re.split(r" - |\n", cell) for cell in self._cells(self.status)]
        extended = self._times(
            [next((re.split(r": |：", p, maxsplit=1)[-1] for p in parts if _YEAR.search(p)), "") for parts in statuses]
        )
        ids = [index for index in table.columns("id", "login") if index != identifier]
        mentions = []
        for index, (row, name, group) in enumerate(
            zip(table.rows, self._cells(self.name), self._cells(self.group), strict=True)
        ):
            email = next((cell for cell in row[: self.columns.grade] if re.fullmatch(r"[^@\s]+@[^@\s]+", cell)), "")
            lasting = [handle_of(text) for text in (*(row[column] for column in ids), email) if text]
            is_draft = _DRAFT.search(statuses[index][0])
            mentions.append(
                Mention(
                    (f"moodle/{THIS_ASSIGNMENT}:{re.sub(r'[^0-9]', '', row[identifier])}", *lasting),
                    name,
                    email,
                    group,
                    THIS_ASSIGNMENT,
                    time=times[index],
                    until=extended[index],
                    due=dues[index],
                    marked_late=any(part.endswith(" late") for part in statuses[index]),
                    doubt="Moodle has this as a draft, which the student never submitted." if is_draft else "",
                    line=table.lines[index],
                    cells=tuple(row),
                )
            )
        return mentions

    def _cells(self, column: int | None) -> list[str]:
        return ["" if column is None else row[column] for row in self.table.rows]

    def _times(self, texts: list[str]) -> list[datetime | None]:
        """Moodle writes a dash where there is no time."""
        dates = self.dates.for_column(texts)
        return [
            self.table.parsed(row, dates.read, text) if re.search(r"\d", text) else None
            for row, text in enumerate(texts)
        ]


def _identifier(header: Collection[str]) -> int:
    headings = [heading.casefold() for heading in header]
    return headings.index("identifier") if "identifier" in headings else 0


def _columns_of(worksheet: Sheet) -> _Columns:
    columns = _Columns.of(worksheet.headers[0], [row.cells for row in worksheet.rows])
    assert columns is not None
    return columns


def _write_worksheet(upload: Upload, worksheets: list[Sheet], kind: str) -> None:
    """Only grades change. Moodle skips an empty one, and by "Last modified (grade)" it protects those given later."""
    worksheet = worksheets[-1]
    # Each group of a class may have a worksheet of its own. Those of one assignment have the same columns.
    alike = [sheet for sheet in worksheets if sheet.headers == worksheet.headers]
    (header,) = worksheet.headers
    rows = {value_of(row.handles[0]): list(row.cells) for sheet in alike for row in sheet.rows}
    columns = _columns_of(worksheet)
    maximum = "" if columns.maximum is None else worksheet.rows[0].cells[columns.maximum]
    if not (out_of := number(maximum)):
        upload.tell(
            "no grades are written, since the assignment has a scale or no maximum. Set its grade type to Point, and "
            "give its new worksheet as --roster; or enter the grades from grades.csv"
        )
        return
    # An earlier one with other columns still tells what the grades were. Only those that are alike can get new ones.
    shown = [(each, _columns_of(each).grade) for each in worksheets if each in alike or each not in upload.given]
    if not (scores := upload.scores(kind, out_of, shown, most=out_of)):
        return
    for participant, cells in rows.items():
        grade = f"{scores[participant]:.2f}" if participant in scores else ""
        cells[columns.grade] = grade.replace(".", ",") if "," in maximum else grade
    upload.write_csv("worksheet.csv", [header, *rows.values()])


platform = Moodle()
