"""The instructor's commands. Each imports its work when it runs, so that `--help` and an idle `grade` are quick."""

from pathlib import Path

import click

from kernellab_grader.course.layout import Course

PATH = click.Path(path_type=Path)


@click.command()
@click.argument("directory", type=PATH, metavar="DIR")
def init(directory: Path) -> None:
    """Write a course to teach from. Never overwrites anything."""
    from kernellab_grader.course import scaffold

    course = scaffold.init(directory)
    click.echo(f"Made a course in {course.root} with {', '.join(course.lessons)}.")
    click.echo("In it, run `kernellab bundle course.zip` to hand out the work, and `kernellab grade` to grade it.")


@click.command()
@click.argument("lessons", nargs=-1)
@click.option("--check", is_flag=True, help="Write nothing. Exit 1 if assignments/ differs from the masters.")
@click.option("--drop-marks", is_flag=True, help="Discard the manual grades and comments of cells that you removed.")
def release(lessons: tuple[str, ...], check: bool, drop_marks: bool) -> None:
    """Make the students' notebooks from the masters."""
    from kernellab_grader.course import release as releasing

    course = Course.find()
    if not check:
        click.echo("\n".join(releasing.release(course, course.choose(lessons), drop_marks)))
    elif problems := releasing.drift(course, course.choose(lessons)):
        click.echo("\n".join([*problems, "Run `kernellab release`, and remove what comes from no master."]))
        raise SystemExit(1)
    else:
        click.echo("assignments/ matches the masters, and leaks nothing.")
