"""Hands a job to a warm server, which has paid for the imports once and never runs a student's code itself."""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys

from kernellab_grader.judge.job import Job, Result
from kernellab_grader.records.status import Status

_idle: list["JudgeServer"] = []


def grade(job: Job) -> Result:
    """Grade one notebook. It never raises for a bad submission, and threads may call it at the same time."""
    if not hasattr(os, "fork"):
        return Result(Status.GRADER_ERROR, "grading needs Linux or macOS; on Windows, use WSL")
    server = _take_server()
    try:
        result = server.ask(job)
    except (OSError, EOFError, pickle.UnpicklingError):
        server.close()
        return Result(Status.GRADER_ERROR, "the judge's server stopped before it gave a result")
    except BaseException:
        server.close()
        raise
    _idle.append(server)
    return result


class JudgeServer:
    def __init__(self) -> None:
        # A session of its own lets it outlive a killed coordinator just long enough to clean up.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "kernellab_grader.judge.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
            start_new_session=True,
        )

    def ask(self, job: Job) -> Result:
        assert self.process.stdin and self.process.stdout
        pickle.dump(job, self.process.stdin)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)

    def close(self) -> None:
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()
        self.process.terminate()
        self.process.wait()


def _take_server() -> JudgeServer:
    while True:
        try:
            server = _idle.pop()
        except IndexError:
            return JudgeServer()
        if server.process.poll() is None:
            return server
        server.close()


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
