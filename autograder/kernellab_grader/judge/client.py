"""Hands a job to a warm server, which has paid for the imports once and never runs a student's code itself."""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys

from kernellab_grader.judge.job import Job, Result
from kernellab_grader.records.status import Status

_idle: list[subprocess.Popen[bytes]] = []


def grade(job: Job) -> Result:
    """Grade one notebook. It never raises for a bad submission, and threads may call it at the same time."""
    if not hasattr(os, "fork"):
        return Result(Status.GRADER_ERROR, "grading needs Linux or macOS; on Windows, use WSL")
    server = _take_server()
    assert server.stdin and server.stdout
    try:
        pickle.dump(job, server.stdin)
        server.stdin.flush()
        result: Result = pickle.load(server.stdout)
    except (OSError, EOFError, pickle.UnpicklingError):
        _close(server)
        return Result(Status.GRADER_ERROR, "the judge's server stopped before it gave a result")
    except BaseException:
        _close(server)
        raise
    _idle.append(server)
    return result


def _take_server() -> subprocess.Popen[bytes]:
    with contextlib.suppress(IndexError):  # none is idle
        while (server := _idle.pop()).poll() is not None:
            _close(server)
        return server
    # A session of its own lets it outlive a killed coordinator just long enough to clean up.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "kernellab_grader.judge.server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
        start_new_session=True,
    )


def _close(server: subprocess.Popen[bytes]) -> None:
    for pipe in filter(None, (server.stdin, server.stdout)):
        with contextlib.suppress(OSError):
            pipe.close()
    server.terminate()
    server.wait()


@atexit.register
def _close_idle() -> None:
    while _idle:
        _close(_idle.pop())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
