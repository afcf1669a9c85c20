"""The commands that change a grade by hand, and that close and reopen a lesson."""

import getpass
from pathlib import Path

import click

from kernellab_grader.commands import runs
from kernellab_grader.commands.options import LESSON, STUDENTS, in_course
from kernellab_grader.course.layout import Course
from kernellab_grader.grading import closing
from kernellab_grader.reports.explanation import outcome


@click.command()
@STUDENTS
@LESSON
@click.option("--score", type=float, metavar="POINTS", help="Set the score to this.")
@click.option("--add", type=float, metavar="POINTS", help="Add this. Below 0, it takes points off.")
@click.option("--undo", is_flag=True, help="Take the last change back.")
@click.option("--cell", metavar="NAME", help="Change this cell's points, which partners share, as Formgrader would.")
@click.option(
    "--reason", metavar="TEXT", required=True, help="Why. `kernellab explain` shows it; students don't see it."
)
@click.option("--by", metavar="NAME", default=getpass.getuser, help="Who decided. By default, your login.")
@in_course
def adjust(
    course: Course,
    out: Path,
    students: tuple[str, ...],
    lesson: str,
    score: float | None,
    add: float | None,
    undo: bool,
    cell: str | None,
    reason: str,
    by: str,
) -> list[str]:
    """Change a grade by hand, with a reason.

    The change is to the student's score in the lesson, after any late penalty, unless you give --cell. It survives
    regrading. If other work of theirs comes to count, the grade waits for you.
    """
    from kernellab_grader.grading import adjusting
    from kernellab_grader.grading.decisions import grades_of

    if (score is not None) + (add is not None) + undo != 1:
        raise click.UsageError("Give one of --score, --add and --undo.")
    with runs.open_run(course, out) as run:
        before = run.grades()
        chosen = [grades_of(run.term, before, student, lesson)[0] for student in students]
        # Once for a student who is named twice, and for a cell that partners share.
        for each in {each.key if cell else each.student_id: each for each in chosen}.values():
            adjusting.adjust(run.term, run.gradebook, each, adjusting.Adjustment(reason, by, score, add, cell))
        grades = run.new_grades()
        ids = {person.id for each in chosen for person in (each.person, *(each.standing.partners if cell else ()))}
        changed = [each for each in grades if each.lesson == lesson and each.student_id in ids]
        return [*run.write(grades), *map(outcome, changed)]


@click.command()
@click.argument("lesson")
@in_course
def close(course: Course, out: Path, lesson: str) -> list[str]:
    """Give zero for a lesson's missing work. Grade its last download first.

    Nobody gets one who is excused, whose extension still runs, or whose work may have arrived. Close the lesson again
    when the extensions have ended.
    """
    return _set_closed(course, out, lesson, is_closed=True)


@click.command()
@click.argument("lesson")
@in_course
def reopen(course: Course, out: Path, lesson: str) -> list[str]:
    """Take back the zeros that closing a lesson gave."""
    return _set_closed(course, out, lesson, is_closed=False)


def _set_closed(course: Course, out: Path, lesson: str, is_closed: bool) -> list[str]:
    with runs.open_run(course, out) as run:
        closing.set_closed(run.term, lesson, is_closed)
        grades = run.new_grades()
        state = f"{lesson} is {'closed' if is_closed else 'open'}."
        return [*run.write(grades), state, *closing.outcome(grades, lesson)]
