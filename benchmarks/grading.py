"""How fast a class is graded.

    python benchmarks/grading.py stock    # beside nbgrader's autograde and generate_feedback, and an unchanged run
    python benchmarks/grading.py scale    # time and the coordinator's memory, for a class and for a tenth of it

Every submission is different code. In turn they are right, have one of the demo's bugs, or are untouched.
"""

import csv
import os
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import click
import psutil

from kernellab.system.threads import available_threads
from kernellab_grader.authoring import scaffold
from kernellab_grader.commands.sample_class import CLASS, LESSON, sample_notebook
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.course.paths import CONFIG

STOCK_CONFIG = """\
c = get_config()
c.CourseDirectory.source_directory = "solutions"
c.CourseDirectory.release_directory = "assignments"
c.Execute.timeout = 600
"""
JOBS = click.option("--jobs", default=available_threads(), show_default=True)


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float  # of the command's own process, without the judges


def run(course: Course, *command: object) -> Run:
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    log, peak, start = course.root / "log.txt", 0, time.perf_counter()
    with log.open("wb") as output:
        process = psutil.Popen(
            list(map(str, command)), cwd=course.root, env=os.environ | {"PATH": path}, stdout=output, stderr=output
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.1)
    seconds = time.perf_counter() - start
    if process.returncode:
        raise click.ClickException(f"{command} failed:\n{log.read_text(encoding='utf-8')[-2000:]}")
    return Run(seconds, peak / 1e6)


@contextmanager
def course_with_class(size: int, secret: str | None = None) -> Iterator[Course]:
    with tempfile.TemporaryDirectory() as scratch:
        course = scaffold.init(Path(scratch), {LESSON: scaffold.built_in_masters()[LESSON]})
        if secret:
            files.write(course.secret_file, secret)
        kinds = [edits for _, edits in CLASS.values()]
        for number in range(size):
            edits = kinds[number % len(kinds)]
            own = None if edits is None else [*edits, ("total", f"total_{number}")]
            notebook = sample_notebook(course, LESSON, own) + " " * number  # or identical ones would be graded once
            files.write(course.submitted(f"sample-{number + 1:03}", LESSON), notebook)
        yield course


def scores(table: Path) -> dict[str, float]:
    """Fails on a row with no score, so that a run which graded nothing can't look fast."""
    with table.open(encoding="utf-8-sig", newline="") as file:
        return {row["student_id"]: round(float(row["score"]), 2) for row in csv.DictReader(file)}


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--submissions", default=30, show_default=True)
@JOBS
def stock(submissions: int, jobs: int) -> None:
    with course_with_class(submissions) as course:
        first = run(course, "kernellab", "grade", "--jobs", jobs)
        second = run(course, "kernellab", "grade", "--jobs", jobs)
        ours, secret = scores(course.root / "results" / "grades.csv"), course.secret()
    with course_with_class(submissions, secret) as course:
        files.write(course.root / CONFIG, STOCK_CONFIG)
        (course.root / "nbgrader_config.json").unlink()  # it would bring the judge back
        theirs = sum(run(course, "nbgrader", step, LESSON).seconds for step in ("autograde", "generate_feedback"))
        run(course, "nbgrader", "export")
        same = sum(score == ours[student] for student, score in scores(course.root / "grades.csv").items())

    print(f"{submissions} submissions of {LESSON}, --jobs {jobs}. Stock gives the same score to {same}.")
    print(f"stock autograde + generate_feedback {theirs:8.1f} s")
    print(f"kernellab grade                     {first.seconds:8.1f} s  {theirs / first.seconds:.1f}× stock's speed")
    print(
        f"again, unchanged                    {second.seconds:8.2f} s  {first.seconds / second.seconds:.0f}× the first"
    )


@main.command()
@click.option("--submissions", default=300, show_default=True)
@JOBS
def scale(submissions: int, jobs: int) -> None:
    print(f"{LESSON}, --jobs {jobs}\nsubmissions   seconds   seconds each   coordinator's peak MB")
    for size in sorted({max(1, submissions // 10), submissions}):
        with course_with_class(size) as course:
            result = run(course, "kernellab", "grade", "--jobs", jobs)
            graded = len(scores(course.root / "results" / "grades.csv"))
        print(f"{graded:11} {result.seconds:9.1f} {result.seconds / size:14.2f} {result.peak_mb:23.0f}", flush=True)


if __name__ == "__main__":
    main()
