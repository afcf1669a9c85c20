"""A roster is a platform's own sheet, or else a plain class list."""

import time
from dataclasses import replace

from kernellab.errors import KernellabError
from kernellab_grader.lms.platform import platforms, scoped
from kernellab_grader.lms.sheets import read_class_list
from kernellab_grader.lms.tables import Table
from kernellab_grader.records.dates import DateReader
from kernellab_grader.records.facts import Sheet

CLOCKS_DIFFER = 120  # seconds, such as between this machine and a file server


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


def check_date(sheet: Sheet, stored: list[Sheet]) -> None:
    """Refuse a platform's roster whose date may put it in the wrong place among those that are `stored`."""
    if (ahead := sheet.saved - time.time()) > CLOCKS_DIFFER:
        raise KernellabError(
            f"{sheet.source}: its date is {ahead / 60:.0f} minutes in the future, so it would hide later changes. "
            "Check this machine's clock, and export it again."
        )
    # A copy of an old export has a new date, as has the export of a platform that was changed and changed back.
    earlier = [each for each in stored if (each.platform, each.lesson) == (sheet.platform, sheet.lesson)]
    earlier = [each for each in earlier if each.saved <= sheet.saved]
    twins = [each for each in earlier if (each.headers, each.rows) == (sheet.headers, sheet.rows)]
    twin = max(twins, key=lambda each: each.saved, default=None)
    if twin and (between := [each for each in earlier if each.saved > twin.saved and each.contradicts(sheet)]):
        raise KernellabError(
            f"{sheet.source} has a new date, but is the same as the earlier {twin.source}, and {between[-1].source} "
            "showed changes since. If it is a copy of that old export, export again or leave it out. If the platform "
            "really is as it was then, add --reverted."
        )
