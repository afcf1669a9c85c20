"""`kernellab grade` and `kernellab export`, from top to bottom. The slow imports wait until there is work."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from kernellab.errors import KernellabError
from kernellab_grader import intake
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.course.paths import RELEASE, SOURCE
from kernellab_grader.grading import idle


def grade(
    course: Course,
    source: Path,
    out: Path,
    options: intake.Options,
    jobs: int,
    scheduler: str | None = None,
    force: bool = False,
) -> list[str]:
    """Grade what is new or changed, and export the whole course. Returns the lines to tell the instructor."""
    source, out = source.resolve(), _checked(course, out)
    with _alone(course):
        register = intake.Register.open(course.root)
        masters = {lesson: _master(course, lesson) for lesson in course.choose([])}
        submissions = intake.take_in(register, source, masters, options)
        arrived = [(each.key, each.lesson, each.digest, each.notes, each.problem) for each in submissions]
        request = files.digest(repr((source, out, options, arrived, os.environ.get("KERNELLAB_ISOLATION"))))
        if not force and (lines := idle.recall(course, request)):
            return ["Nothing has changed since the last run.", *lines]

        from kernellab_grader.grading.batch import Batch
        from kernellab_grader.grading.database import open_gradebook
        from kernellab_grader.grading.results import write_results

        out.mkdir(parents=True, exist_ok=True)
        with open_gradebook(course) as gradebook:
            batch = Batch(course, gradebook, private=[source, out])
            usable = [submission for submission in submissions if not submission.problem]
            count = batch.grade(usable, jobs, scheduler, force)
            results = write_results(course, gradebook, register, out)
        if results.final:
            idle.remember(course, request, results.files, results.lines)
        return [
            *batch.notes,
            f"Graded {count} new or changed {'submission' if count == 1 else 'submissions'}.",
            *results.lines,
        ]


def export(course: Course, out: Path, options: intake.Options) -> list[str]:
    from kernellab_grader.grading.database import open_gradebook
    from kernellab_grader.grading.results import write_results

    out = _checked(course, out)
    with _alone(course), open_gradebook(course) as gradebook:
        register = intake.Register.open(course.root)
        intake.amend(register, course.lessons, options)
        return write_results(course, gradebook, register, out).lines


def _checked(course: Course, out: Path) -> Path:
    out = out.resolve()
    if out.exists() and not out.is_dir():
        raise KernellabError(f"{out} is a file. Give --out a folder.")
    for name in (SOURCE, RELEASE, "submitted", "autograded"):
        if out.is_relative_to(course.root / name):
            raise KernellabError(f"{out}: grades don't belong in {name}/. Give --out another folder.")
    return out


@contextmanager
def _alone(course: Course) -> Iterator[None]:
    """The system drops the lock when its holder dies, so a run that was killed blocks nothing."""
    course.private.mkdir(exist_ok=True)
    try:
        held = FileLock(course.private / "lock").acquire(timeout=2)
    except Timeout:
        raise KernellabError(f"{course.root}: another `kernellab grade` or `export` is running here") from None
    with held:
        yield


def _master(course: Course, lesson: str) -> dict[str, Any]:
    """The intake tells lessons apart by their cells, and for that the last released version will do."""
    try:
        return json.loads(course.source(lesson).read_bytes())
    except (FileNotFoundError, ValueError):
        from kernellab_grader.notebooks.pairs import read_master

        return read_master(course, lesson).notebook
