"""The commands for marking by question. The slow imports wait until there is work."""

import getpass
from collections import Counter
from pathlib import Path
from typing import Any

import click

from kernellab.errors import KernellabError
from kernellab_grader.commands import runs
from kernellab_grader.commands.options import in_course
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.options import Options
from kernellab_grader.records.names import can_name_folder


@click.command()
@click.option("--lesson", metavar="NAME", help="Only this lesson. By default, those that have something left to mark.")
@click.option("--question", metavar="ID", help="Only the question in the cell with this id.")
@click.option(
    "--for", "markers", metavar="NAME", multiple=True, help="Write a packet for this marker. May be repeated."
)
@click.option("--as", "marker", metavar="NAME", default=getpass.getuser, help="Your name. By default, your login.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, metavar="N", help="The page's port on this machine."
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@in_course
def mark(
    course: Course,
    out: Path,
    lesson: str | None,
    question: str | None,
    markers: tuple[str, ...],
    marker: str,
    port: int,
    no_browser: bool,
) -> list[str]:
    """Mark all answers to a question on one page, with a rubric.

    The page opens in your browser, and grades and feedback are written when you finish. With --for, the answers are
    shared among markers instead. Each gets a packet: the page as one file, which needs neither kernellab nor a network.
    """
    from kernellab_grader.marking import page, server

    for name in markers or [marker]:
        if not can_name_folder(name):
            raise KernellabError(f"{name!r} can't be a marker's name, which also names their files.")
    if len({name.casefold() for name in markers}) < len(markers):
        raise KernellabError("--for: two markers have the same name.")
    with runs.open_run(course, out) as run:
        questions, edits = _questions(run, lesson, question), run.term.store.edits()

    def announce(address: str) -> None:
        click.echo(f"Marking as {marker} at {address}\nWhen you are done, press Finish there or Ctrl-C here.")
        if not no_browser:
            click.launch(address)

    if not markers:
        server.serve(course.records_file, questions, marker, port, announce)
        return runs.export(course, out, Options())
    shares = Counter(page.marker_of(answer["id"], markers) for each in questions for answer in each["answers"])
    for name in markers:
        files.write(path := out / "marking" / f"{name}.html", page.render(questions, edits, name, markers))
        click.echo(f"Wrote {path}, with a share of {shares[name]} of the {shares.total()} different answers.")
    return ["Each marker sends back the file that Save makes. Then run: kernellab merge FILE..."]


@click.command()
@click.argument(
    "paths", type=click.Path(exists=True, dir_okay=False, path_type=Path), nargs=-1, required=True, metavar="FILE..."
)
@in_course
def merge(course: Course, out: Path, paths: tuple[Path, ...]) -> list[str]:
    """Take in the files that markers saved from their packets, and write grades and feedback again.

    Their order plays no part, and a file may come twice.
    """
    from kernellab_grader.marking import merging

    lines = []
    with runs.open_run(course, out) as run:
        releases = {assignment.name: assignment.id for assignment in run.gradebook.assignments}
        for path in paths:
            with path.open("rb") as file:
                count = merging.merge(run.term.store, file.read(merging.MAX_BYTES + 1), str(path), releases)
            lines.append(f"{path}: {count} new {'edit' if count == 1 else 'edits'}.")
        return [*lines, *run.write(run.new_grades())]


def _questions(run: runs.Run, lesson: str | None, question: str | None) -> list[dict[str, Any]]:
    from kernellab_grader.marking.page import gather

    course, grades = run.term.course, run.grades()
    waiting = {grade.lesson for grade in grades if grade.unmarked or grade.reviews}
    lessons = course.choose([lesson] if lesson else sorted(waiting & set(course.lessons)))
    found = gather(run.term, run.gradebook, [grade for grade in grades if grade.lesson in lessons])
    found = [each for each in found if each["answers"]]
    if not found:
        raise KernellabError(f"{lesson or course.root} has no graded work with an answer for a person to mark.")
    if question not in (None, *(names := sorted({each["name"] for each in found}))):
        raise KernellabError(f"--question: there are no answers to {question!r}. The questions are: {', '.join(names)}")
    return [each for each in found if question in (None, each["name"])]
