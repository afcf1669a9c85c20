"""The commands that grade work, and answer for the grades."""

from pathlib import Path

import click

from kernellab_grader.commands import runs
from kernellab_grader.commands.options import JOBS, OUT, PATH, class_options
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.options import Options


@click.command()
@click.argument("source", type=PATH, required=False)
@OUT
@JOBS
@click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask cluster.")
@click.option("--force", is_flag=True, help="Grade the unchanged notebooks again too.")
@class_options
def grade(
    source: Path | None, out: Path | None, jobs: int, scheduler: str | None, force: bool, options: Options
) -> None:
    """Grade a class's work, and write its grades and feedback.

    SOURCE is a Canvas or Moodle download, a folder of <student>/<lesson>/*.ipynb, or one notebook. By default it is
    submitted/, where `nbgrader collect` puts the work. Every attempt is kept, only what changed is graded again, and
    manual grades stay. Due dates, penalties, columns and the time zone are saved in policy.toml.
    """
    course = Course.find()
    source, out = source or course.submitted_folder, out or course.results_folder
    click.echo("\n".join(runs.grade(course, source, out, options, jobs, scheduler, force)))


@click.command()
@OUT
@class_options
def export(out: Path | None, options: Options) -> None:
    """Write grades and feedback again, after manual marking. Runs no student's code."""
    course = Course.find()
    click.echo("\n".join(runs.export(course, out or course.results_folder, options)))


@click.command()
@click.argument("student")
@click.option("--lesson", metavar="NAME", help="Only this lesson.")
def explain(student: str, lesson: str | None) -> None:
    """Show how a student's grades came about: attempts, points, marks and penalties.

    STUDENT is an id, a login, an address or a name.
    """
    click.echo("\n".join(runs.explain(Course.find(), student, lesson)))


@click.command()
@click.argument("students", nargs=-1, required=True, metavar="STUDENT...")
@click.option("--lesson", metavar="NAME", required=True, help="The lesson.")
@click.option("--attempt", type=int, metavar="N", help="Count this attempt, by its number in `kernellab explain`.")
@OUT
@JOBS
def accept(students: tuple[str, ...], lesson: str, attempt: int | None, out: Path | None, jobs: int) -> None:
    """Let a grade that waits for a person stand as it is, or choose the attempt that counts."""
    course = Course.find()
    click.echo("\n".join(runs.accept(course, students, lesson, attempt, out or course.results_folder, jobs)))


@click.command()
@click.option("--out", type=PATH, default="kernellab-demo", show_default=True, metavar="DIR", help="Where it all goes.")
@JOBS
def demo(out: Path, jobs: int) -> None:
    """Grade a small sample class for real, and say where the feedback is."""
    from kernellab_grader.commands import sample_class

    click.echo("\n".join(sample_class.demo(out, jobs)))
