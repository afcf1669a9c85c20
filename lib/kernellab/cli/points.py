"""`kernellab points`."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kernellab.errors import KernellabError

if TYPE_CHECKING:
    from kernellab.questions.tally import EarnedPoints


@click.command(short_help="Show the points that your notebooks earn so far.")
@click.argument("path", metavar="[NOTEBOOK|FOLDER]", type=click.Path(exists=True, path_type=Path), default=".")
def points(path: Path) -> None:
    """Run a saved notebook's tests, and show each one's points, with the reason for any that are lost.

    For a folder, by default this one, show the points of each lesson in it. No file is changed.
    """
    if path.is_dir():
        _folder(path)
    else:
        _notebook(path)


def _notebook(path: Path) -> None:
    from kernellab.questions.tally import Tally, read

    cells = read(path)
    if not (names := [cell.name for cell in cells if cell.points]):
        raise KernellabError(f"{path}: none of its cells carries points. Is it one of the course's lessons?")
    tally, marks = Tally(cells, path.parent), []
    for mark in tally:
        marks.append(mark)
        line = f"{mark.name:{max(map(len, names))}}  {_number(mark.earned):>5} of {mark.points:g}"
        click.echo(f"{line}  {mark.reason}" if mark.earned is None else line)
        if mark.earned is not None and mark.earned < mark.points and mark.reason:
            click.echo(textwrap.indent(mark.reason, "    ") + "\n")
    for problem in tally.problems:
        click.echo(f"In {problem}")
    click.echo(f"\n{path.stem}: {_total(marks)}")


def _folder(folder: Path) -> None:
    from kernellab.questions.tally import Tally, read

    found = sorted([*folder.glob("[!.]*.ipynb"), *folder.glob("[!.]*/[!.]*.ipynb")])
    width, lessons = max((len(str(path.relative_to(folder))) for path in found), default=0), []
    for path in found:
        try:
            marks = list(Tally(read(path), path.parent))
            total = _total(marks) if marks else ""
        except KernellabError as error:
            marks, total = [], f"no points: {str(error).removeprefix(f'{path}: ')}"
        if total:
            lessons.append(marks)
            click.echo(f"{path.relative_to(folder)!s:{width}}  {total}")
    if not lessons:
        raise KernellabError(f"{folder.resolve()}: there is no lesson in this folder, or in those directly inside it")
    click.echo(f"\nIn all: {_total([mark for marks in lessons for mark in marks])}")
    click.echo("For each test's points and the reasons, run: kernellab points NOTEBOOK")


def _total(marks: "Sequence[EarnedPoints]") -> str:
    tested = [mark for mark in marks if mark.earned is not None]
    earned, later = sum(mark.earned or 0 for mark in tested), sum(mark.points for mark in marks if mark.earned is None)
    total = f"{_number(earned)} of {sum(mark.points for mark in tested):g} automatic points"
    return f"{total}, and {later:g} more to be marked after you hand in" if later else total


def _number(points: float | None) -> str:
    return "?" if points is None else f"{round(points, 2):g}"
