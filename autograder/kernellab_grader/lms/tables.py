"""Sheets as spreadsheets save them: any encoding and separator, with titles above and blank rows between."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from kernellab.errors import KernellabError
from kernellab_grader.lms.text import SHEET_ENCODINGS, encoding_of
from kernellab_grader.lms.workbooks import as_csv, is_workbook
from kernellab_grader.records.names import folded

T = TypeVar("T")
MAX_TABLE_BYTES = 20 * 2**20
_MAX_TITLE_ROWS = 30

# What a column may be called, best first. Case, accents, spaces and punctuation don't count.
_HEADINGS = {
    "id": "student id|id|user id|identifier|identifiant|user",
    "canvas": "canvas id|canvas user id",
    "login": "username|user name|login|login id|netid|sis login id|sis user id|id number|student number|student no|"
    "matriculation number|matrikelnummer|matricule|学号",
    "name": "full name|name|student name|student|vollstandiger name|nom complet|nombre completo|nome completo|姓名",
    "first": "first name|given name|first|vorname|prenom|nombre",
    "last": "last name|surname|family name|last|nachname|nom|apellido|apellidos",
    "email": "email|email address|mail|e mail adresse|adresse de courriel|direccion de correo",
    "lesson": "lesson|assignment|assignment id|assignment name|lab",
    "time": "submitted at|submitted|submitted on|submission time|submission date|time submitted|date submitted|"
    "timestamp|date time|time|date",
    "due": "due|due date|due at|deadline",
    "until": "new due date|extended due date|until|extended until|extended to|new deadline",
    "group": "group|group name|team|team name",
    "days": "days|extra days|extension days|days extension|extension",
    "hours": "hours|extra hours|extension hours",
}


_SPELLINGS = {meaning: [folded(name) for name in names.split("|")] for meaning, names in _HEADINGS.items()}
_KNOWN = {spelling for spellings in _SPELLINGS.values() for spelling in spellings}


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]  # each as long as the header
    source: str = ""
    lines: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        return Path(self.source).name

    def columns(self, *meanings: str) -> list[int]:
        headings = [folded(heading) for heading in self.header]
        names = [name for meaning in meanings for name in _SPELLINGS[meaning]]
        return [index for name in names for index, heading in enumerate(headings) if heading == name]

    def column(self, meaning: str) -> int | None:
        return next(iter(self.columns(meaning)), None)

    def values(self, meaning: str) -> list[str]:
        index = self.column(meaning)
        return ["" if index is None else row[index] for row in self.rows]

    def keeping(self, rows: Sequence[int]) -> "Table":
        return replace(self, rows=[self.rows[row] for row in rows], lines=tuple(self.lines[row] for row in rows))

    def parsed(self, row: int, parse: Callable[..., T], *arguments: object) -> T:
        """What `parse` returns for these arguments, with the file and the row's line in any error."""
        try:
            return parse(*arguments)
        except KernellabError as error:
            raise self.error(row, error) from None

    def refuse_rivals(self, columns: Sequence[int], meaning: str) -> None:
        if len(columns) > 1:
            both = " or ".join(repr(self.header[column]) for column in sorted(columns))
            raise KernellabError(f"{self.source}: {both} could give {meaning}. Remove or rename the one that doesn't.")

    def error(self, row: int, cause: object) -> KernellabError:
        return KernellabError(f"{self.source}, line {self.lines[row]}: {cause}")


def read_table(path: Path, encoding: str | None, notices: list[str]) -> Table:
    text = _read_text(path, encoding, notices)
    if not re.search(r"\w", text):
        raise KernellabError(f"{path}: the file is empty")
    try:
        # The separator is the one under which a row looks most like a header.
        score, _, separator, start = max(
            (_header_score(row), -line, separator, line)
            for separator in ",;\t|"
            for _, (line, row) in zip(range(_MAX_TITLE_ROWS), _rows(text, separator), strict=False)
        )
        (_, header), *body = [(line, row) for line, row in _rows(text, separator) if line >= start]
    except csv.Error as error:
        raise KernellabError(f"{path}: not a CSV file ({error})") from error
    if not score:
        raise KernellabError(f"{path}: found no header row. It needs a column such as student_id, email or name.")
    _check_quotes(path, text, separator)

    while not header[-1]:
        header.pop()
    body = [(line, row) for line, row in body if row[: len(header)] != header and not _is_footer(row)]
    for line, row in body:
        if any(row[len(header) :]):
            raise KernellabError(f"{path}, line {line}: more cells than the header has. Quote text with {separator!r}.")
    rows = [(row + [""] * len(header))[: len(header)] for _, row in body]
    return Table(header, rows, str(path), tuple(line for line, _ in body))


def number(text: str) -> float | None:
    """12.5 or 12,5."""
    text = unicodedata.normalize("NFKC", text).replace(",", ".")
    return float(text) if re.fullmatch(r"\+?(\d{1,9}(\.\d*)?|\.\d+)([eE][+-]?0?\d)?", text) else None


def _read_text(path: Path, encoding: str | None, notices: list[str]) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_TABLE_BYTES + 1)
    except OSError as error:
        raise KernellabError(f"{path}: {error.strerror}") from error
    if len(data) > MAX_TABLE_BYTES:
        raise KernellabError(f"{path}: a sheet may be {MAX_TABLE_BYTES // 2**20} MiB at most")
    if is_workbook(data):
        return as_csv(path, data, notices)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise KernellabError(f"{path}: this kind of file can't be read. Save the sheet as CSV or .xlsx, and give that.")
    data = data.removesuffix(b"\x1a")  # the mark with which old programs end a text file
    return data.decode(encoding_of(data, str(path), encoding, SHEET_ENCODINGS, notices), "replace").replace(
        "\ufeff", ""
    )


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [_clean(cell) for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _clean(cell: str) -> str:
    """Less the padding, and the marks by which spreadsheets keep a cell as text."""
    cell = unicodedata.normalize("NFC", re.sub("[\u200b\0]", "", cell).replace("\xa0", " ")).strip()
    return re.sub(r"""^="(.*)"$|^' ?([\d=+@-].*)$""", lambda match: match[1] or match[2] or "", cell)


def _header_score(row: list[str]) -> int:
    # In a language that isn't listed, Moodle's header still has two columns like "Last modified (grade)".
    bracketed = sum(cell.endswith((")", "）")) for cell in row)
    return sum(folded(cell) in _KNOWN for cell in row) + (bracketed if bracketed > 1 and len(row) > 4 else 0)


def _is_footer(row: list[str]) -> bool:
    first = next(cell for cell in row if cell)
    return folded(first) in {"total", "totals", "sum", "average"} or (
        first.startswith(("# ", "```")) and not any(row[1:])
    )


def _check_quotes(path: Path, text: str, separator: str) -> None:
    """A quote that is never closed would swallow every later student."""
    last = list(csv.reader(io.StringIO(text + "\n\nend", newline=""), delimiter=separator, skipinitialspace=True))[-1]
    if last != ["end"]:
        raise KernellabError(f"{path}: a quotation mark is never closed, before {last[-1][:30]!r}")
