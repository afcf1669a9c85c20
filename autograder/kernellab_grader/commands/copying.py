"""The command that compares with earlier terms, and writes the answers as files."""

from pathlib import Path

import click

from kernellab_grader.commands import runs
from kernellab_grader.commands.options import in_course
from kernellab_grader.course.layout import Course


@click.command()
@click.option(
    "--earlier",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    multiple=True,
    metavar="DIR",
    help="The course of an earlier term, to compare with from now on. May be repeated.",
)
@in_course
def copying(course: Course, out: Path, earlier: tuple[Path, ...]) -> list[str]:
    """Compare with earlier terms, and write the answers as files for MOSS, JPlag or Dolos.

    The pairs worth a look are in the class report, which `kernellab grade` keeps up to date. No grade is affected.
    """
    from kernellab_grader.copying.comparison import comparisons
    from kernellab_grader.copying.earlier import add_term

    with runs.open_run(course, out) as run:
        added = [add_term(course, folder) for folder in earlier]
        grades = run.new_grades()
        if earlier and not grades:
            return [*run.term.upgrade_notes, *added]
        lines = [*added, *run.write(grades)]
        return [*lines, *(f"Wrote {each.write_files(out / 'copying')}" for each in comparisons(course, grades))]
