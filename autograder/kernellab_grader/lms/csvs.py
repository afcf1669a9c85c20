"""Writing CSV in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from kernellab_grader.course import files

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
