"""For Canvas: a CSV for the gradebook's Import, and a zip for each assignment's Re-Upload Submissions."""

import re
from dataclasses import dataclass
from pathlib import Path

from kernellab_grader.exports.feedback import write_feedback_zip
from kernellab_grader.exports.rows import Row
from kernellab_grader.exports.sheets import platform_maximum, points, write_csv
from kernellab_grader.intake.register import Register
from kernellab_grader.intake.rosters import people_in
from kernellab_grader.intake.tables import Table, number
from kernellab_grader.intake.titles import closeness, closest

_ASSIGNMENT = re.compile(r"(.*)[(（]\d+[)）]")
_IDENTITY = ["Student", "LastName", "FirstName", "ID", "SIS User ID", "SIS Login ID", "Integration ID", "Root Account"]


@dataclass(frozen=True)
class _Column:
    lesson: str
    heading: str
    out_of: float
    index: int | None  # in the instructor's gradebook


def write_canvas(out: Path, register: Register, rows: list[Row]) -> list[Path]:
    rows = [row for row in rows if row.max_score]
    sent = [row for row in rows if row.platform == "canvas"]
    written = []
    if any(row.student_id.startswith("anon_") for row in sent):
        register.notices.append(
            "Canvas can't import grades by anonymous id. Enter those from grades.csv in SpeedGrader."
        )
    if register.canvas_gradebook:
        stored = register.canvas_gradebook
        named = [row for row in rows if row.key and not row.student_id.startswith("anon_")]
        table = Table(stored[0], stored[1:])
    else:
        named = [row for row in sent if row.student_id.isdigit()]
        names = {row.student_id: row.person.name for row in named}
        table = Table(["Student", "ID", "Section"], [[name, user, ""] for user, name in names.items()])
    if named:
        written.append(write_csv(out / "canvas" / "gradebook.csv", _gradebook(table, named, register.notices)))

    for lesson in sorted({row.lesson for row in sent}):
        pages = {
            f"{row.entry.label}{lesson}.html": row
            for row in sent
            if row.lesson == lesson and row.entry and row.entry.label
        }
        written += write_feedback_zip(out / "canvas" / f"{lesson}-feedback.zip", out, register, pages)
    return written


def _gradebook(table: Table, rows: list[Row], notices: list[str]) -> list[list[str]]:
    """Only the graded lessons' columns, so that an import can't undo other marks given since the export."""
    folded = [heading.casefold() for heading in table.header]
    identity = {name: folded.index(name.casefold()) for name in [*_IDENTITY, "Section"] if name.casefold() in folded}
    max_scores = {row.lesson: row.max_score or 0.0 for row in rows}
    columns = [_column(table, lesson, max_scores[lesson], notices) for lesson in sorted(max_scores)]
    # The roster's id, which is Canvas's own, comes first among the aliases of a student who is on it.
    by_user = {(next(iter(row.person.aliases), row.student_id), row.lesson): row for row in rows}

    lines = [
        [*identity, *(column.heading for column in columns)],
        ["Points Possible", *[""] * (len(identity) - 1), *(points(column.out_of) for column in columns)],
    ]
    by_user |= {(row.student_id, row.lesson): row for row in rows if row.platform == "canvas"}
    for cells, person in zip(table.rows, people_in(table), strict=True):
        if person is None:
            continue
        grades = [_grade(by_user.get((person.id, column.lesson)), column) for column in columns]
        # An empty cell would erase a grade in Canvas. So keep what was there, or leave the student out.
        if any(grades):
            kept = ["" if column.index is None else cells[column.index] for column in columns]
            who = [person.id if name == "ID" else cells[index] for name, index in identity.items()]
            lines.append(
                [*who, *(old if old.upper() == "EX" else new or old for new, old in zip(grades, kept, strict=True))]
            )
    return lines


def _grade(row: Row | None, column: _Column) -> str:
    if row is None or row.final_score is None or not row.max_score:
        return ""
    return points(row.final_score * column.out_of / row.max_score, places=2)


def _column(table: Table, lesson: str, max_score: float, notices: list[str]) -> _Column:
    index = _find_assignment(table.header, lesson)
    if index is None:
        notices.append(
            f"Canvas will ask which assignment {lesson} is. Its grades are out of {points(max_score)}. "
            "To match and scale them here, give Canvas's gradebook as --roster, with the lesson's name in the title."
        )
        return _Column(lesson, lesson, max_score, None)
    # Points Possible is the one row that is about nobody and has a number.
    unowned = [row[index] for row, person in zip(table.rows[:3], people_in(table), strict=False) if person is None]
    out_of = platform_maximum(next(filter(number, unowned), ""), lesson, max_score, "Canvas", notices)
    return _Column(lesson, table.header[index], out_of, index)


def _find_assignment(header: list[str], lesson: str) -> int | None:
    titles = {index: match[1] for index, cell in enumerate(header) if (match := _ASSIGNMENT.fullmatch(cell))}
    return closest({index: closeness(title, lesson) for index, title in titles.items()})
