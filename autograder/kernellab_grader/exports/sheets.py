"""Writing CSV in which text stays text, and grades.csv."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from pathlib import Path

from kernellab_grader.course import files
from kernellab_grader.exports.rows import Row
from kernellab_grader.intake.tables import number

# Also after a semicolon, where a spreadsheet in much of Europe starts a new cell.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=\s*[=+\-@＝＋－＠])")
_HARMLESS = re.compile(r"[+-]|[+-]?\d+([.,]\d+)?")


def write_csv(path: Path, rows: Iterable[Sequence[str]]) -> Path:
    text = io.StringIO()
    csv.writer(text).writerows([as_text(cell) for cell in row] for row in rows)
    files.write(path, text.getvalue().encode("utf-8", "replace"))
    return path


def as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    return cell if _HARMLESS.fullmatch(cell) else _FORMULA.sub(r"\1'", cell.replace("\0", ""))


def points(value: float | None, places: int = 4) -> str:
    return "" if value is None else f"{value:.{places}f}".rstrip("0").rstrip(".")


def platform_maximum(cell: str, lesson: str, max_score: float, platform: str, notices: list[str]) -> float:
    """What the platform marks a lesson out of. Any difference from the lesson's own points is said."""
    out_of, own = number(cell), points(max_score)
    if not out_of:
        notices.append(f"{platform}'s maximum for {lesson} isn't known, so its grades are unscaled, out of {own}.")
    elif out_of != max_score:
        notices.append(f"{lesson} was scaled from {own} points to {platform}'s {points(out_of)}.")
    return out_of or max_score


def write_grades(path: Path, rows: list[Row], zone: tzinfo) -> Path:
    def clock(moment: datetime | None) -> str:
        return moment.astimezone(zone).isoformat(sep=" ", timespec="seconds") if moment else ""

    columns = {
        "student_id": lambda row: row.student_id,
        "assignment": lambda row: row.lesson,
        "score": lambda row: points(row.score),
        "max_score": lambda row: points(row.max_score),
        "status": lambda row: row.status,
        "name": lambda row: row.person.name,
        "email": lambda row: row.person.email,
        "final": lambda row: "no" if row.final_score is None else "yes",
        "unmarked_answers": lambda row: str(row.unmarked) if row.marks else "",
        "raw_score": lambda row: points(row.raw_score),
        "late_penalty": lambda row: points(row.lateness.penalty) if row.marks else "",
        "days_late": lambda row: points(row.lateness.days),
        "submitted_at": lambda row: clock(row.lateness.submitted_at),
        "due": lambda row: clock(row.lateness.due),
        "attention": lambda row: row.attention,
        "notes": lambda row: " ".join(row.notes),
        "gradebook_id": lambda row: row.key,
        "file": lambda row: row.entry.file if row.entry else "",
    }
    return write_csv(path, [list(columns), *([cell(row) for cell in columns.values()] for row in rows)])
