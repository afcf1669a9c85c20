"""The commands that grade work, and answer for the grades."""

from pathlib import Path

import click

from kernellab_grader.commands import runs
from kernellab_grader.commands.options import JOBS, LESSON, PATH, STUDENTS, class_options, in_course
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.options import Options


@click.command()
@click.argument("source", type=PATH, required=False)
@in_course
@JOBS
@click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask cluster.")
@click.option("--force", is_flag=True, help="Grade the unchanged notebooks again too.")
@class_options
def grade(
    course: Course, out: Path, source: Path | None, jobs: int, scheduler: str | None, force: bool, options: Options
) -> list[str]:
    """Grade a class's work, and write its grades and feedback.

    SOURCE is a Canvas or Moodle download, a folder of <student>/<lesson>/*.ipynb, or one notebook. By default it is
    submitted/, where `nbgrader collect` puts the work. Every attempt is kept, only what changed is graded again, and
    manual grades stay. Due dates, penalties, columns and the time zone are saved in policy.toml.
    """
    return runs.grade(course, source or course.submitted_folder, out, options, jobs, scheduler, force)


@click.command()
@in_course
@class_options
def export(course: Course, out: Path, options: Options) -> list[str]:
    """Write grades and feedback again, after manual marking. Runs no student's code."""
    return runs.export(course, out, options)


@click.command()
@click.argument("student")
@click.option("--lesson", metavar="NAME", help="Only this lesson.")
def explain(student: str, lesson: str | None) -> None:
    """Show how a student's grades came about: attempts, points, marks and penalties.

    STUDENT is an id, a login, an address or a name.
    """
    from kernellab_grader.grading.decisions import grades_of
    from kernellab_grader.records.totals import totals
    from kernellab_grader.reports.explanation import explanation

    course = Course.find()
    with runs.open_run(course, course.results_folder) as run:
        everyone, policy = run.grades(), run.term.policy
        grades = grades_of(run.term, everyone, student, lesson)
    own = (each for each in totals(everyone, policy) if each.person is grades[0].person)
    click.echo("\n".join([*run.term.upgrade_notes, *explanation(grades, policy, None if lesson else next(own, None))]))


@click.command()
@STUDENTS
@LESSON
@click.option("--attempt", type=int, metavar="N", help="Count this attempt, by its number in `kernellab explain`.")
@in_course
@JOBS
def accept(
    course: Course, out: Path, students: tuple[str, ...], lesson: str, attempt: int | None, jobs: int
) -> list[str]:
    """Let a grade that waits for a person stand as it is, or choose the attempt that counts."""
    from kernellab_grader.grading.decisions import choose_attempt, grades_of, lift_holds

    with runs.open_run(course, out) as run:
        everyone = run.grades()
        chosen = [grades_of(run.term, everyone, student, lesson)[0] for student in students]
        if attempt is None:
            return [*(lift_holds(run.term, run.gradebook, each) for each in chosen), *run.write(run.new_grades())]
        lines = [choose_attempt(run.term, each, attempt) for each in chosen]
        run.term.store.commit()
    return [*lines, *runs.grade(course, course.submitted_folder, out, Options(lesson), jobs)]


@click.command()
@click.option("--out", type=PATH, default="kernellab-demo", show_default=True, metavar="DIR", help="Where it all goes.")
@JOBS
def demo(out: Path, jobs: int) -> None:
    """Grade a small sample class for real, and say where the feedback is."""
    from kernellab_grader.commands import sample_class

    click.echo("\n".join(sample_class.demo(out, jobs)))
