"""What an instructor can tell `grade` and `export` about the class."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click


@dataclass(frozen=True)
class Options:
    lesson: str | None = None
    rosters: tuple[Path, ...] = ()
    due: str | None = None
    late_penalty: float | None = None
    times: Path | None = None
    extensions: Path | None = None
    timezone: str | None = None
    date_order: str | None = None
    encoding: str | None = None


_SHEET = click.Path(exists=True, dir_okay=False, path_type=Path)
_OPTIONS = [
    click.option("--lesson", metavar="NAME", help="The lesson that the download and the options below are about."),
    click.option(
        "--roster",
        "rosters",
        type=_SHEET,
        multiple=True,
        help="A class list, Canvas's gradebook or Moodle's grading worksheet, as CSV or .xlsx. May be repeated.",
    ),
    click.option("--due", metavar="TIME", help="The due date, such as '2027-03-05 23:59', or 'none'."),
    click.option(
        "--late-penalty",
        type=click.FloatRange(0, 100),
        metavar="PERCENT",
        help="The share of the lesson's points that each started day of lateness costs.",
    ),
    click.option("--times", type=_SHEET, help="A sheet of students and the times at which they submitted."),
    click.option("--extensions", type=_SHEET, help="A sheet of students and their extra days, or their own due dates."),
    click.option("--timezone", metavar="ZONE", help="The zone of times that name none, such as Europe/Berlin."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 03/04/2027."),
    click.option("--encoding", metavar="NAME", help="The encoding of CSVs and names in zips, where it isn't Unicode."),
]


def options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a click command these options, gathered in its argument `class_options`."""

    @functools.wraps(command)
    def gather(*args: Any, **kwargs: Any) -> Any:
        chosen = Options(**{field.name: kwargs.pop(field.name) for field in fields(Options)})
        return command(*args, class_options=chosen, **kwargs)

    for option in reversed(_OPTIONS):
        option(gather)
    return gather
