"""A roster is a platform's own sheet, or else a plain class list."""

from dataclasses import replace

from kernellab.errors import KernellabError
from kernellab_grader.lms.platform import platforms, scoped
from kernellab_grader.lms.sheets import read_class_list
from kernellab_grader.lms.tables import Table
from kernellab_grader.records.dates import DateReader
from kernellab_grader.records.facts import Sheet


def platform_sheet(table: Table, dates: DateReader) -> Sheet | None:
    return next(filter(None, (platform.read_roster(table, dates) for platform in platforms())), None)


def read_roster(table: Table, dates: DateReader) -> Sheet:
    sheet = platform_sheet(table, dates) or read_class_list(table)
    if not sheet.rows:
        raise KernellabError(f"{table.source}: it lists no students")
    return sheet


def for_lesson(sheet: Sheet, lesson: str) -> Sheet:
    """One assignment's sheet, once it is known which lesson that is."""
    rows = [
        replace(row, lesson=lesson, handles=tuple(scoped(each, lesson) for each in row.handles)) for row in sheet.rows
    ]
    return replace(sheet, lesson=lesson, rows=tuple(rows))
