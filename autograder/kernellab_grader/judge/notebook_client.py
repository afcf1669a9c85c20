"""A student's notebook in a sandbox, with the judge's limits on each cell."""

import select
import signal
from typing import Any

import psutil

from kernellab.runner import wire
from kernellab.runner.notebook import COMMAND, Notebook
from kernellab.runner.supervisor import Budget, StoppedError
from kernellab_grader.judge.job import JobLimits
from kernellab_grader.sandbox import Sandbox, processes

MAX_MESSAGE_BYTES = 64 << 20


class NotebookClient(Notebook):
    def __init__(self, sandbox: Sandbox, limits: JobLimits, *options: str) -> None:
        super().__init__(sandbox.wrap([*COMMAND, *options]), MAX_MESSAGE_BYTES)
        self.limits = limits
        self.spent = 0.0  # seconds on the CPU, or idle
        self.greeting()

    def request(self, action: str, **arguments: Any) -> dict[str, Any]:
        budget = Budget(self.limits.cell_cpu_seconds, self.limits.idle_seconds)
        try:
            return self.ask(budget, action, **arguments)
        except StoppedError:
            if self.process.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL):  # by the judge's server
                raise StoppedError("was stopped for using too much memory or disk, or too many processes") from None
            raise
        finally:
            self.spent += budget.cpu + budget.idle

    def send_quickly(self, message: dict[str, Any]) -> None:
        """`send` starts a thread, which takes longer than most of a test's calls. This one only if it could block."""
        assert self.process.stdin
        data = wire.encode(message)
        if len(data) + 8 <= select.PIPE_BUF and select.select([], [self.process.stdin], [], 0)[1]:
            self._restart_clock()
            self.write(data)
        else:
            self.send(data)

    def watched(self) -> list[psutil.Process]:
        return processes.descendants()  # the judge adopts those that lose their parent

    def close(self) -> None:
        processes.end_descendants()
        self.kill()
