"""For Moodle: each assignment's grading worksheet, filled in, and its zip of feedback files."""

from pathlib import Path

from kernellab_grader.exports.feedback import write_feedback_zip
from kernellab_grader.exports.rows import Row
from kernellab_grader.exports.sheets import platform_maximum, points, write_csv
from kernellab_grader.intake.moodle import Worksheet
from kernellab_grader.intake.register import Register
from kernellab_grader.intake.tables import Table


def write_moodle(out: Path, register: Register, rows: list[Row]) -> list[Path]:
    written = []
    sent = [row for row in rows if row.platform == "moodle" and row.max_score]
    for lesson in sorted({row.lesson for row in sent}):
        own = {row.student_id: row for row in sent if row.lesson == lesson}
        stored = register.moodle_worksheets.get(lesson)
        worksheet = Worksheet.recognise(Table(stored[0], stored[1:])) if stored else None
        lines = _filled(worksheet, own, register.notices) if worksheet else _bare(own, register.notices)
        written.append(write_csv(out / "moodle" / f"{lesson}-worksheet.csv", lines))
        pages = {f"{row.entry.label}/{lesson}.html": row for row in own.values() if row.entry}
        written += write_feedback_zip(out / "moodle" / f"{lesson}-feedback.zip", out, register, pages)
    return written


def _filled(worksheet: Worksheet, rows: dict[str, Row], notices: list[str]) -> list[list[str]]:
    """Only the grades change. "Last modified (grade)" stays, since by it Moodle protects grades given later."""
    lines = [worksheet.table.header]
    for participant, original in zip(worksheet.participants, worksheet.table.rows, strict=True):
        cells, row = list(original), rows.get(participant)
        if row and row.final_score is not None and row.max_score:
            maximum = "" if worksheet.maximum is None else cells[worksheet.maximum]
            out_of = platform_maximum(maximum, row.lesson, row.max_score, "Moodle", notices)
            # Moodle refuses more than the maximum.
            grade = f"{min(out_of, row.final_score * out_of / row.max_score):.2f}"
            cells[worksheet.grade] = grade.replace(".", ",") if "," in maximum else grade
        lines.append(cells)
    return lines


def _bare(rows: dict[str, Row], notices: list[str]) -> list[list[str]]:
    first = next(iter(rows.values()))
    notices.append(
        f"The worksheet for {first.lesson} is in English, and out of {points(first.max_score)}. "
        "For your Moodle's language and maximum, give its grading worksheet as --roster."
    )
    return [
        ["Identifier", "Full name", "Grade", "Maximum Grade", "Last modified (grade)"],
        *(
            [f"Participant {participant}", row.person.name, points(row.final_score, 2), points(row.max_score), "-"]
            for participant, row in rows.items()
        ),
    ]
