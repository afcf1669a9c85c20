"""The commands that make a course and hand it out."""

from pathlib import Path

import click

from kernellab_grader.commands.options import JOBS, PATH
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.term import upgrade


def _upgraded_course() -> Course:
    course = Course.find()
    for note in upgrade(course):
        click.echo(note)
    return course


@click.command()
@click.argument("directory", type=PATH, metavar="DIR")
@click.option("--from", "old", type=PATH, metavar="OLD", help="Copy this nbgrader course, with its work and grades.")
def init(directory: Path, old: Path | None) -> None:
    """Write a course to teach from. Never overwrites anything."""
    from kernellab_grader.authoring import scaffold

    if old:
        from kernellab_grader.authoring.moving import move

        course, notes = move(old, directory)
        click.echo("\n".join([f"Made a course in {course.root} with {', '.join(course.lessons)}.", *notes]))
        click.echo("In it, run `kernellab release` to prove the lessons, and then `kernellab grade`.")
        return
    course = scaffold.init(directory)
    click.echo(f"Made a course in {course.root} with {', '.join(course.lessons)}.")
    click.echo("In it, run `kernellab bundle course.zip` to hand out the work, and `kernellab grade` to grade it.")


@click.command()
@click.argument("name")
@click.option("--lesson", metavar="NAME", help="What to call its lesson, such as 10_leaky. By default, NAME.")
def new(name: str, lesson: str | None) -> None:
    """Start your own exercise and its lesson. Never overwrites anything.

    NAME is the kernel's, such as leaky_relu.
    """
    from kernellab_grader.authoring import new as starting

    course = _upgraded_course()
    exercise, master = (path.relative_to(course.root) for path in starting.new(course, name, lesson))
    click.echo(f"{exercise}: put your golden function, cases and known bugs here.")
    click.echo(f"{master}: put your text and solution here.")
    click.echo(f"They work already. When they are yours, run: kernellab release {master.stem}")


@click.command()
@click.argument("lessons", nargs=-1)
@click.option("--check", is_flag=True, help="Write nothing. Exit 1 if assignments/ differs from the masters.")
@click.option("--drop-marks", is_flag=True, help="Discard the manual grades and comments of cells that you removed.")
@click.option("--no-proof", is_flag=True, help="Release without proving.")
@click.option("--prove-all", is_flag=True, help="Prove the unchanged lessons too.")
@JOBS
def release(
    lessons: tuple[str, ...], check: bool, drop_marks: bool, no_proof: bool, prove_all: bool, jobs: int
) -> None:
    """Prove the lessons that changed, and make the students' notebooks.

    A lesson's solution must get every automatic point, its blank none, and each known bug must lose some. A lesson
    that fails is not released, and the exit status is 1.
    """
    from kernellab_grader.authoring import proof
    from kernellab_grader.authoring import release as releasing
    from kernellab_grader.authoring.declaring import declare_named

    if prove_all and (no_proof or check):
        raise click.UsageError("--prove-all can't go with --no-proof or --check.")
    course = Course.find() if check else _upgraded_course()
    for line in [] if check else declare_named(course, lessons):
        click.echo(line)
    chosen = course.choose(lessons)
    if not check:
        proofs = [] if no_proof else proof.prove(course, chosen, jobs, force=prove_all)
        failed = [each.lesson for each in proofs if each.failures]
        released = releasing.release(course, [lesson for lesson in chosen if lesson not in failed], drop_marks)
        click.echo("\n".join([*(line for each in proofs for line in each.lines), *released]))
        if failed:
            raise SystemExit(1)
    elif problems := releasing.drift(course, chosen):
        click.echo("\n".join([*problems, "Run `kernellab release`, and remove what comes from no master."]))
        raise SystemExit(1)
    else:
        click.echo("assignments/ matches the masters, and leaks nothing.")


@click.command()
@click.argument("out", type=PATH, metavar="OUT.zip")
@click.option("--lesson", "lessons", multiple=True, metavar="NAME", help="Only this lesson. May be repeated.")
def bundle(out: Path, lessons: tuple[str, ...]) -> None:
    """Pack all that a student needs, with no solution or hidden case."""
    from kernellab_grader.authoring import bundle as bundling

    course = _upgraded_course()
    chosen = course.choose(lessons)
    for reminder in bundling.bundle(course, chosen, out):
        click.echo(f"Warning: {reminder}")
    click.echo(f"Wrote {out} with {', '.join(chosen)}.")


@click.command()
@click.argument("lesson")
@click.argument("out", type=PATH, metavar="OUT.zip")
@click.option(
    "--visibility",
    type=click.Choice(["visible", "after_due_date", "after_published", "hidden"]),
    default="visible",
    show_default=True,
    help="When students see each test's result.",
)
def gradescope(lesson: str, out: Path, visibility: str) -> None:
    """Pack one lesson's autograder for Gradescope."""
    from kernellab_grader.authoring.gradescope import pack_autograder

    course = _upgraded_course()
    for reminder in pack_autograder(course, course.choose([lesson])[0], out, visibility):
        click.echo(f"Warning: {reminder}")
    click.echo(f"Wrote {out}. It holds the solutions and the secret, so upload it to Gradescope and nowhere else.")
