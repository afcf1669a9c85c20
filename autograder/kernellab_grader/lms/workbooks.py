"""An Excel workbook's open sheet, as the CSV text that saving it would give, but with whole ids and plain dates."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from kernellab.errors import KernellabError

MAX_UNPACKED_BYTES = 50 * 2**20
MAX_ROWS, MAX_CELLS = 100_000, 2_000_000


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in data


def as_csv(path: Path, data: bytes, notices: list[str]) -> str:
    text = io.StringIO()
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which aren't read
            csv.writer(text).writerows(_rows(path, data, notices))
    except KernellabError:
        raise
    except Exception as error:  # a damaged file can fail anywhere in its parser
        raise KernellabError(f"{path}: the workbook is damaged ({error}). Save the sheet as CSV.") from error
    return text.getvalue()


def _rows(path: Path, data: bytes, notices: list[str]) -> Iterator[list[str]]:
    import openpyxl  # slow to import, and most runs have no workbook

    if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_UNPACKED_BYTES:
        raise KernellabError(f"{path}: a workbook may unpack to {MAX_UNPACKED_BYTES >> 20} MiB at most")
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    sheet, cells = book.active, 0
    if len(book.sheetnames) > 1:
        notices.append(f"{path}: only the sheet {sheet.title!r}, which was open when it was saved, was read.")
    sheet.reset_dimensions()  # some programs record a wrong size
    for number, row in enumerate(sheet.iter_rows(), start=1):
        texts, cells = [_text(cell) for cell in row], cells + len(row)
        if cells > MAX_CELLS or (number > MAX_ROWS and any(texts)):
            raise KernellabError(f"{path}: a sheet may have {MAX_ROWS:,} rows and {MAX_CELLS:,} cells at most")
        yield texts


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        # A bare date means something else than midnight: as a deadline, it lasts to the end of the day.
        is_bare = value.time() == datetime.min.time() and "h" not in cell.number_format.lower()
        return value.date().isoformat() if is_bare else value.isoformat(sep=" ")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
