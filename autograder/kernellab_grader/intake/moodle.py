"""Moodle's grading worksheet. Its headings are translated but its order is fixed, so columns are told by shape."""

import re
from dataclasses import dataclass

from kernellab_grader.intake.register import Person
from kernellab_grader.intake.tables import Table, number

_PARTICIPANT = re.compile(r"\D+(\d+)")
_BRACKETED = re.compile(r"[(（]\D+[)）]$")  # words, unlike the number that ends a heading of Canvas


@dataclass(frozen=True)
class Worksheet:
    table: Table
    grade: int
    maximum: int | None
    submitted: int | None

    @classmethod
    def recognise(cls, table: Table) -> "Worksheet | None":
        # "Last modified (submission)" and "Last modified (grade)" come last, but for comments and typed text.
        dated = [index for index, heading in enumerate(table.header) if index > 1 and _BRACKETED.search(heading)]
        identifier = _identifier(table)
        kept = [index for index, row in enumerate(table.rows) if _PARTICIPANT.fullmatch(row[identifier])]
        if not dated or 2 * len(kept) <= len(table.rows):
            return None
        lines = tuple(table.lines[index] for index in kept) if table.lines else ()
        table = Table(table.header, [table.rows[index] for index in kept], table.source, lines)
        folded = [heading.casefold() for heading in table.header]
        if "grade" in folded and "last modified (grade)" in folded:
            maximum, submitted = (
                folded.index(heading) if heading in folded else None
                for heading in ("maximum grade", "last modified (submission)")
            )
            return cls(table, folded.index("grade"), maximum, submitted)
        if len(dated) < 2:
            return None
        # The maximum is the last column of one same number, and the grade stands before it.
        for index in reversed(range(2, dated[-2])):
            values = {number(row[index]) for row in table.rows}
            if len(values) == 1 and values.pop():
                return cls(table, index - 1, index, dated[-2])
        return None

    @property
    def participants(self) -> list[str]:
        identifier = _identifier(self.table)
        return [re.sub(r"\D", "", row[identifier]) for row in self.table.rows]

    @property
    def people(self) -> list[Person]:
        """With blind marking there are no names, and the second column is the status."""
        named = self.table.column("name")
        second = {row[1] for row in self.table.rows if "@" not in row[1]}
        if named is None and len(second) > len(self.table.rows) / 2 and self.grade > 2:
            named = 1
        others = [index for index in self.table.columns("id") if index != _identifier(self.table)]
        return [
            Person(
                participant,
                name="" if named is None else row[named],
                email=next((cell for cell in row if re.fullmatch(r"[^@\s]+@[^@\s]+", cell)), ""),
                aliases=[row[index] for index in [_identifier(self.table), *others] if row[index]],
            )
            for participant, row in zip(self.participants, self.table.rows, strict=True)
        ]

    @property
    def times(self) -> list[str]:
        """Moodle writes a dash where there is no time."""
        cells = ["" if self.submitted is None else row[self.submitted] for row in self.table.rows]
        return [cell if re.search(r"\d", cell) else "" for cell in cells]


def _identifier(table: Table) -> int:
    folded = [heading.casefold() for heading in table.header]
    return folded.index("identifier") if "identifier" in folded else 0
