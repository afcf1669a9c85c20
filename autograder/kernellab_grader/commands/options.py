"""The options that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from kernellab.system.threads import available_threads
from kernellab_grader.commands.runs import checked
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.options import Options

PATH = click.Path(path_type=Path)
JOBS = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1, 1024),
    default=available_threads,
    metavar="N",
    help="Notebooks to grade at once. By default, one for each core.",
)
STUDENTS = click.argument("students", nargs=-1, required=True, metavar="STUDENT...")
LESSON = click.option("--lesson", metavar="NAME", required=True, help="The lesson.")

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
    click.option(
        "--group-size",
        type=click.IntRange(1),
        metavar="N",
        help="The most partners who share a grade, by the roster's group column. 1 if each student works alone.",
    ),
    click.option("--column", metavar="TITLE", help="The lesson's title in Canvas's gradebook, and in your sheets."),
    click.option("--times", type=_SHEET, help="A sheet of students and the times at which they submitted."),
    click.option("--extensions", type=_SHEET, help="A sheet of students and their extra days, or their own due dates."),
    click.option("--timezone", metavar="ZONE", help="The zone of times that name none, such as Europe/Berlin."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 03/04/2027."),
    click.option("--encoding", metavar="NAME", help="The encoding of CSVs and names in zips, where it isn't Unicode."),
    click.option("--reverted", is_flag=True, help="The roster is a new export, though an earlier one was the same."),
    click.option(
        "--replace",
        metavar="STUDENT",
        multiple=True,
        help="Upload this student's score in --lesson, over the grade that the platform has. May be repeated.",
    ),
    click.option("--replace-all", is_flag=True, help="The same, for every student."),
    click.option("--not-imported", is_flag=True, help="The last file of grades for --lesson was never imported."),
]


def in_course(command: Callable[..., list[str]]) -> Callable[..., None]:
    """Give a click command the `course` that it is run in and the folder `out`, and print the lines that it returns."""

    @click.option("--out", type=PATH, metavar="DIR", help="Where grades and feedback go. By default, results/.")
    @functools.wraps(command)
    def run(out: Path | None, **arguments: Any) -> None:
        course = Course.find()
        click.echo("\n".join(command(course, checked(course, out or course.results_folder), **arguments)))

    return run


def class_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a click command these options, gathered in its argument `options`."""

    @functools.wraps(command)
    def gather(*args: Any, **kwargs: Any) -> Any:
        chosen = Options(**{field.name: kwargs.pop(field.name) for field in fields(Options)})
        return command(*args, options=chosen, **kwargs)

    for option in reversed(_OPTIONS):
        option(gather)
    return gather
