"""The judge's end of a sandboxed Python process: sends requests, and keeps time while it waits."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from importlib import resources
from typing import Any

from kernellab.runner import wire
from kernellab.system.processes import cpu_seconds
from kernellab_grader.judge.job import Limits
from kernellab_grader.sandbox import Sandbox, processes

MAX_MESSAGE_BYTES = 64 << 20
_POLL_SECONDS = 0.1


class StoppedError(Exception):
    """Student code ended the process, or had to be stopped. The message completes "It ..."."""

    def __init__(self, diagnosis: str, message: str) -> None:
        super().__init__(message)
        self.diagnosis = diagnosis


class NotebookClient:
    def __init__(self, sandbox: Sandbox, limits: Limits) -> None:
        self.limits = limits
        self.statement: object = None  # the one that the current request has reached
        self.spent = 0.0  # seconds on the CPU, or idle
        program = resources.files("kernellab_grader.sandbox").joinpath("notebook_process.py").read_bytes()
        sandbox = replace(sandbox, files={**sandbox.files, ".notebook_process.py": program})
        with tempfile.TemporaryFile() as log:
            command = sandbox.wrap([sys.executable, ".notebook_process.py"])
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, bufsize=0, start_new_session=True
            )
            assert self.process.stdin and self.process.stdout
            self._requests, self._replies = self.process.stdin.fileno(), self.process.stdout.fileno()
            os.set_blocking(self._requests, False)
            if not os.read(self._replies, 4096):
                self.close()
                log.seek(0)
                last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise RuntimeError(f"the sandbox didn't start: {last_words or self.process.returncode}")

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        data = wire.encode(request)
        unsent, received = len(data).to_bytes(8) + data, bytearray()
        self.statement = None
        watch = _Stopwatch()
        try:
            while True:
                writers = [self._requests] if unsent else []
                readable, writable, _ = select.select([self._replies], writers, [], _POLL_SECONDS)
                if writable:
                    unsent = unsent[os.write(self._requests, unsent) :]
                if readable:
                    received += (chunk := os.read(self._replies, 1 << 20))
                    if (reply := self._take_reply(received)) is not None:
                        return reply
                    if not chunk:
                        raise self._crash()
                elif self.process.poll() is not None:  # a process that it started holds the pipe open
                    raise self._crash()
                self._keep_time(watch)
        except BrokenPipeError:
            raise self._crash() from None
        finally:
            watch.read()
            self.spent += watch.cpu + watch.idle

    def close(self) -> None:
        processes.end_descendants()
        with self.process:
            pass

    def _take_reply(self, received: bytearray) -> dict[str, Any] | None:
        while len(received) >= 8:
            length = int.from_bytes(received[:8])
            if length > MAX_MESSAGE_BYTES:
                raise StoppedError("crash", f"sent over {MAX_MESSAGE_BYTES >> 20} MB to the grader")
            if len(received) < 8 + length:
                break
            try:
                message = dict(wire.decode(bytes(received[8 : 8 + length])))
            except (ValueError, TypeError):
                raise StoppedError("crash", "sent the grader something that it can't read") from None
            del received[: 8 + length]
            if "at" not in message:
                return message
            self.statement = message["at"]
        return None

    def _keep_time(self, watch: "_Stopwatch") -> None:
        if time.monotonic() - watch.last_read >= _POLL_SECONDS:
            watch.read()
        if watch.cpu > self.limits.cell_cpu_seconds:
            raise StoppedError("hang", f"was stopped after {self.limits.cell_cpu_seconds:g} s of CPU time")
        if watch.idle > self.limits.idle_seconds:
            raise StoppedError("hang", f"was stopped after waiting for {self.limits.idle_seconds:g} s")

    def _crash(self) -> StoppedError:
        try:
            status = self.process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            return StoppedError("crash", "cut Python off from the grader")
        number = -status if status < 0 else status - 128  # bubblewrap reports a signal as a shell does
        if number == signal.SIGKILL:
            return StoppedError("crash", "was stopped for using too much memory or disk, or too many processes")
        cause = signal.strsignal(number) if 0 < number < signal.NSIG else f"exit status {status}"
        return StoppedError("crash", f"ended Python ({cause})")


class _Stopwatch:
    """Counts CPU time, and time asleep. Time spent waiting for a busy machine is neither."""

    def __init__(self) -> None:
        self.cpu = self.idle = 0.0
        self.last_read = time.monotonic()
        self._total = cpu_seconds(processes.descendants())

    def read(self) -> None:
        running = processes.descendants()
        now, total = time.monotonic(), cpu_seconds(running)
        used = max(total - self._total, 0)
        self.cpu += used
        if not processes.any_busy(running):
            self.idle += max(now - self.last_read - used, 0)
        self.last_read, self._total = now, total
