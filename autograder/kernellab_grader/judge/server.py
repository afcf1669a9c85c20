"""The warm server: imports everything once, forks a judge for each job, watches it, and cleans up after it.

Jobs come pickled on standard input, and results leave on standard output. When the coordinator goes, so does it.
"""

import contextlib
import gc
import importlib
import os
import pickle
import select
import signal
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import numpy as np
import psutil

from kernellab.system.processes import memory_bytes
from kernellab_grader import sandbox
from kernellab_grader.course import quick_start  # noqa: F401
from kernellab_grader.judge import judging, lessons
from kernellab_grader.judge.job import Job, JobLimits, Result
from kernellab_grader.records.status import Status
from kernellab_grader.sandbox import folders, processes

_PRELOADED = (
    *("kernellab.checker", "kernellab.checker.builder", "kernellab.plots"),
    *("numba", "matplotlib.pyplot", "matplotlib_inline.backend_inline", "bs4.dammit"),
    *("kernellab.exercises.conv2d", "kernellab.exercises.linear", "kernellab.exercises.max_pool2d"),
)
_POLL_SECONDS = 0.2


def main() -> None:
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGTERM, _leave)
    processes.adopt_orphans()
    _warm_up()
    gc.freeze()  # or each judge's first collection would copy every page
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(serve(pickle.load(sys.stdin.buffer)), results)
            results.flush()
    _leave()


def _warm_up() -> None:
    """Do once what every judge would do first."""
    for module in _PRELOADED:
        with contextlib.suppress(ImportError):  # a job that needs it will say so
            importlib.import_module(module)
    with contextlib.suppress(Exception):  # likewise
        importlib.import_module("kernellab.plots").gallery({"Fonts load with the first picture": np.eye(2)})


def _leave(*_: object) -> NoReturn:
    """The coordinator closes the pipe and then sends SIGTERM, which mustn't break into the cleaning up."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    sys.exit()


def serve(job: Job) -> Result:
    try:
        return lessons.grade_each(job, _grade_notebook)
    except Exception as error:
        return judging.failure(error)


def _grade_notebook(job: Job) -> Result:
    if len(job.submitted) > job.limits.notebook_mb << 20:
        size = len(job.submitted) / (1 << 20)
        return Result(Status.TOO_LARGE, f"the notebook is {size:.1f} MB; the limit is {job.limits.notebook_mb} MB")
    level = sandbox.choose(job.isolation)
    scratch = Path(tempfile.mkdtemp(prefix="kernellab-"))
    try:
        return replace(_fork_judge(job, level, scratch), isolation=level.value)
    finally:
        folders.remove(scratch)


def _fork_judge(job: Job, level: sandbox.Level, scratch: Path) -> Result:
    homes, folder = scratch / "sandboxes", scratch / "judge"
    homes.mkdir()
    folder.mkdir(mode=0o700)
    if level == sandbox.Level.USER:
        scratch.chmod(0o711)  # on the way to the sandboxes
    reader, writer = os.pipe()
    if (judge := os.fork()) == 0:
        try:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            processes.adopt_orphans()
            confined = sandbox.Sandbox(level, homes, job.limits.memory_mb, job.limits.disk_mb, job.private_folders)
            try:
                result = judging.judge_notebook(job, confined, folder)
            except BaseException as error:
                result = judging.failure(error)
            with os.fdopen(writer, "wb") as pipe:
                pickle.dump(result, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    try:
        with os.fdopen(reader, "rb") as answer:
            return _watch(psutil.Process(judge), reader, job.limits, homes) or pickle.load(answer)
    except (EOFError, pickle.UnpicklingError):
        return Result(Status.GRADER_ERROR, "the judge's process ended before it gave a result")
    finally:
        processes.end_descendants()
        processes.reap_children()


def _watch(judge: psutil.Process, reader: int, limits: JobLimits, homes: Path) -> Result | None:
    """Enforce the limits that hold for all of a job's processes together, until the judge has its result."""
    deadline = time.monotonic() + limits.wall_seconds
    while not (ready := select.select([reader, 0], [], [], _POLL_SECONDS)[0]):
        if time.monotonic() > deadline:
            return Result(Status.GRADER_ERROR, f"grading hadn't finished after {limits.wall_seconds:g} s")
        if memory_bytes([judge]) > limits.memory_mb << 20:
            return Result(Status.GRADER_ERROR, f"the tests themselves used over {limits.memory_mb} MB of memory")
        confined = processes.descendants(spare=[judge.pid])
        if (
            len(confined) > limits.processes
            or memory_bytes(confined) > limits.memory_mb << 20
            or folders.size(homes) > limits.disk_mb << 20
        ):
            judge.suspend()  # it would start a new sandbox at once, into the clearing
            processes.end_descendants(spare=[judge.pid])
            for home in filter(Path.is_dir, homes.iterdir()):
                folders.remove(home)
            judge.resume()
    if 0 in ready:  # nothing is sent during a job, so this is the end of the coordinator
        _leave()
    return None


if __name__ == "__main__":
    main()
