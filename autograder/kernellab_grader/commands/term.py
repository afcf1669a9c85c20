"""The commands that change a grade by hand, and that close and reopen a lesson."""

import getpass
from pathlib import Path

import click

from kernellab_grader.commands import runs
from kernellab_grader.commands.options import OUT
from kernellab_grader.course.layout import Course


@click.command()
@click.argument("students", nargs=-1, required=True, metavar="STUDENT...")
@click.option("--lesson", metavar="NAME", required=True, help="The lesson.")
@click.option("--score", type=float, metavar="POINTS", help="Set the score to this.")
@click.option("--add", type=float, metavar="POINTS", help="Add this. Below 0, it takes points off.")
@click.option("--undo", is_flag=True, help="Take the last change back.")
@click.option("--cell", metavar="NAME", help="Change this cell's points, which partners share, as Formgrader would.")
@click.option(
    "--reason", metavar="TEXT", required=True, help="Why. `kernellab explain` shows it; students don't see it."
)
@click.option("--by", metavar="NAME", default=getpass.getuser, help="Who decided. By default, your login.")
@OUT
def adjust(
    students: tuple[str, ...],
    lesson: str,
    score: float | None,
    add: float | None,
    undo: bool,
    cell: str | None,
    reason: str,
    by: str,
    out: Path | None,
) -> None:
    """Change a grade by hand, with a reason.

    The change is to the student's score in the lesson, after any late penalty, unless you give --cell. It survives
    regrading. If other work of theirs comes to count, the grade waits for you.
    """
    from kernellab_grader.grading.adjusting import Adjustment

    if (score is not None) + (add is not None) + undo != 1:
        raise click.UsageError("Give one of --score, --add and --undo.")
    course, asked = Course.find(), Adjustment(reason, by, score, add, cell)
    click.echo("\n".join(runs.adjust(course, students, lesson, asked, out or course.results_folder)))


@click.command()
@click.argument("lesson")
@OUT
def close(lesson: str, out: Path | None) -> None:
    """Give zero for a lesson's missing work. Grade its last download first.

    Nobody gets one who is excused, whose extension still runs, or whose work may have arrived. Close the lesson again
    when the extensions have ended.
    """
    course = Course.find()
    click.echo("\n".join(runs.set_closed(course, lesson, True, out or course.results_folder)))


@click.command()
@click.argument("lesson")
@OUT
def reopen(lesson: str, out: Path | None) -> None:
    """Take back the zeros that closing a lesson gave."""
    course = Course.find()
    click.echo("\n".join(runs.set_closed(course, lesson, False, out or course.results_folder)))
