"""The command that compares with earlier terms, and writes the answers as files."""

from pathlib import Path

import click

from kernellab_grader.commands import runs
from kernellab_grader.commands.options import OUT
from kernellab_grader.course.layout import Course


@click.command()
@click.option(
    "--earlier",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    multiple=True,
    metavar="DIR",
    help="The course of an earlier term, to compare with from now on. May be repeated.",
)
@OUT
def copying(earlier: tuple[Path, ...], out: Path | None) -> None:
    """Compare with earlier terms, and write the answers as files for MOSS, JPlag or Dolos.

    The pairs worth a look are in the class report, which `kernellab grade` keeps up to date. No grade is affected.
    """
    course = Course.find()
    click.echo("\n".join(runs.copying(course, earlier, out or course.results_folder)))
