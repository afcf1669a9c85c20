"""Making the judge's jobs, and running them here or on a Dask cluster. Only a few are in memory at a time."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from nbgrader.coursedir import CourseDirectory

from kernellab.errors import KernellabError, import_extra
from kernellab_grader import judge
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.packing import make_job
from kernellab_grader.judge.job import Job, Result
from kernellab_grader.records.status import Status

MAX_BYTES_IN_FLIGHT = 128 * 2**20
Tag = TypeVar("Tag")


def lesson_job(course: Course, lesson: str, private: Iterable[Path] = ()) -> Job:
    """A job that lacks only the student's notebook. nbgrader's route makes its jobs by the same call."""
    course.secret()
    job = make_job(CourseDirectory(config=course.config), lesson, b"")
    return replace(job, private_folders=(*job.private_folders, *(str(path.resolve()) for path in private)))


def rubric_digest(job: Job, graded_by: str | None = None) -> str:
    """Changes with whatever can change a grade, and not with a lesson's prose or demonstrations.

    `graded_by` is a version of kernellab, by default this one.
    """
    cells = graded_cells(json.loads(job.master))
    extra = sorted((job.exercises | job.files | job.private_files).items())
    # Results are stored under this digest, so its text must not follow the name of a class.
    limits = ", ".join(f"{name}={value!r}" for name, value in vars(job.limits).items())
    grader = version("kernellab") if graded_by is None else graded_by
    settings = f"({grader!r}, {job.secret!r}, Limits({limits}), {job.isolation!r})"
    return files.digest(json.dumps(cells), settings, *(part for item in extra for part in item))


def graded_cells(master: dict) -> list:
    """All that the judge reads of a master. It runs a plain code cell as set-up, unless that is tagged `demo`."""
    return [
        ("".join(cell["source"]).rstrip() if cell["cell_type"] == "code" else "", _marking(cell["metadata"]))
        for cell in master["cells"]
        if "nbgrader" in cell["metadata"]
        or (cell["cell_type"] == "code" and "demo" not in cell["metadata"].get("tags", []))
    ]


def _marking(metadata: dict) -> list:
    marks = metadata.get("nbgrader", {})
    roles = [bool(marks.get(role)) for role in ("grade", "solution", "locked", "task")]
    return [marks.get("grade_id"), float(marks.get("points", 0)), roles, metadata.get("tags", [])]


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Job], Future[Result]]
    width: Callable[[], int]  # how many jobs to have out; a cluster grows and shrinks

    def run(self, jobs: Iterable[tuple[Tag, Job]]) -> Iterator[tuple[Tag, Result]]:
        """Results as they finish."""
        waiting = iter(jobs)
        running: dict[Future[Result], tuple[Tag, int]] = {}
        finished: list[tuple[Tag, Result]] = []
        while True:
            width = self.width()
            while len(running) < width and sum(size for _, size in running.values()) < MAX_BYTES_IN_FLIGHT:
                if (entry := next(waiting, None)) is None:
                    break
                running[self.submit(entry[1])] = entry[0], len(entry[1].submitted)
            yield from finished
            if not running:
                return
            done, _ = wait(running, timeout=5, return_when=FIRST_COMPLETED)
            finished = [(running.pop(future)[0], _result(future)) for future in done]


def _result(future: Future[Result]) -> Result:
    try:
        return future.result()
    except Exception as error:
        return Result(Status.GRADER_ERROR, f"the job was lost: {type(error).__name__}: {error}".splitlines()[0])


@contextmanager
def open_pool(jobs: int, scheduler: str | None) -> Iterator[Pool]:
    if scheduler is None:
        yield Pool(_in_thread, lambda: jobs)
        return
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KernellabError(f"{scheduler}: no Dask scheduler answers there ({error})") from error

    def width() -> int:
        try:
            # Twice the threads, so that an adaptive cluster sees a queue and grows.
            return max(jobs, 2 * sum(client.nthreads().values()))
        except Exception as error:
            raise KernellabError(f"{scheduler}: lost the scheduler. Run this again: finished work is kept.") from error

    with client:
        executor = client.get_executor(pure=False)
        yield Pool(lambda job: executor.submit(judge.grade, job), width)


def _in_thread(job: Job) -> Future[Result]:
    """The judge works in a process of its own. A daemon thread, unlike an executor's, doesn't hold up Ctrl-C."""
    future: Future[Result] = Future()

    def work() -> None:
        try:
            future.set_result(judge.grade(job))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future
