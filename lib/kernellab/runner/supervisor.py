"""The parent's end of any process that runs a student's code: talking to it, timing it, and ending it."""

import math
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

from kernellab.faults import Diagnosis, Fault
from kernellab.runner import wire
from kernellab.runner.outcome import CheckerError, KernelError
from kernellab.system import processes

POLL_SECONDS = 0.05  # short waits can be interrupted on Windows too
START_SECONDS = 600


@dataclass
class Budget:
    """A child hangs when it has computed or slept for too long. Waiting for a busy machine is neither."""

    cpu_seconds: float
    idle_seconds: float
    memory_bytes: float = math.inf
    cpu: float = 0.0  # what has been spent
    idle: float = 0.0


class StoppedError(KernelError):
    """The child ended, or must be ended. The message completes "It ..."."""

    def __init__(self, message: str, slug: Diagnosis = Diagnosis.CRASH) -> None:
        super().__init__(Fault(slug, message))


class Child:
    """Runs `command`, whose stdin and stdout carry `wire` frames. A frame over `reply_bytes` is a crash."""

    def __init__(self, command: list[str], reply_bytes: int, **popen: Any) -> None:
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        no_window = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        # In a group of its own, it isn't hit by the notebook's interrupt button.
        self.process = subprocess.Popen(
            command, bufsize=0, start_new_session=True, creationflags=no_window, **pipes, **popen
        )
        self.killed = False
        self._ended_for_memory = processes.ended_for_memory()
        self._messages: queue.Queue[Any] = queue.Queue(maxsize=4)
        self._stderr = b""
        self._restart_clock()
        self._reader, self._stderr_reader = _start(self._read, reply_bytes), _start(self._read_stderr)

    def _restart_clock(self) -> None:
        self._cpu, self._charged_at, self._charges, self._busy = math.inf, time.monotonic(), 0, True

    def greeting(self) -> Any:
        """What the child's first message says under "ready". Without one, it is killed, and CheckerError is raised."""
        with suppress(StoppedError):
            if "ready" in (message := self.receive(Budget(START_SECONDS, START_SECONDS))):
                return message["ready"]
        self.kill()
        self._stderr_reader.join(2)
        last_words = self._stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise CheckerError(f"kernellab's runner didn't start: {last_words or self.process.returncode}")

    def send(self, data: bytes) -> None:
        """Write from a thread, so that a child which has stopped reading can't block the caller."""
        self._restart_clock()
        _start(self.write, data)

    def write(self, data: bytes) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # the reader reports a child that has gone
            wire.write_frame(self.process.stdin, data)

    def receive(self, budget: Budget) -> dict[str, Any]:
        """The next message. The wait is charged to `budget`. Raises StoppedError after a crash or a hang."""
        while True:
            self._enforce(budget)
            try:
                message = self._messages.get(timeout=POLL_SECONDS)
            except queue.Empty:
                if self.process.poll() is not None:
                    self._reader.join(2)
                    if self._messages.empty():  # a process that it started holds the pipe open
                        raise self._ended() from None
                continue
            if isinstance(message, EOFError | OSError):
                raise self._ended()
            if not isinstance(message, dict):
                cause = message if isinstance(message, wire.WireError) else "it is no message"
                raise StoppedError(f"sent something that can't be read ({cause})")
            return message

    def charge(self, budget: Budget) -> None:
        """Add the time since the last charge. The first after `send` only starts the clock."""
        if self._charges % 20 == 0 or not self._busy:  # looking for new processes is slow
            self._watched = self.watched()
        now, cpu = time.monotonic(), processes.cpu_seconds(self._watched)
        used = max(cpu - self._cpu, 0.0)
        # Only Linux tells a process that sleeps from one that waits for a core.
        self._busy = processes.any_busy(self._watched) if sys.platform == "linux" else used > 0
        budget.cpu += used
        if not self._busy:
            budget.idle += max(min(now - self._charged_at, 1.0) - used, 0.0)  # a laptop that slept hasn't hung
        self._cpu, self._charged_at, self._charges = cpu, now, self._charges + 1

    def watched(self) -> list[psutil.Process]:
        return processes.tree(self.process.pid) if self.process.poll() is None else []

    def kill(self) -> None:
        if self.killed:
            return
        self.killed = True
        processes.kill(reversed(self.watched()))
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        if self.process.stdin:
            self.process.stdin.close()

    def _enforce(self, budget: Budget) -> None:
        if time.monotonic() - self._charged_at < POLL_SECONDS / 2:
            return  # so a quick call is never measured, and pays nothing
        self.charge(budget)
        if processes.memory_bytes(self._watched) > budget.memory_bytes:
            raise StoppedError(f"used more than {budget.memory_bytes / 2**30:.3g} GiB of memory")
        if budget.cpu > budget.cpu_seconds:
            raise StoppedError(f"was stopped after {budget.cpu_seconds:g} s of CPU time", Diagnosis.HANG)
        if budget.idle > budget.idle_seconds:
            raise StoppedError(f"was stopped after waiting for {budget.idle_seconds:g} s", Diagnosis.HANG)

    def _ended(self) -> StoppedError:
        try:
            code = self.process.wait(5)
        except subprocess.TimeoutExpired:
            return StoppedError("cut Python off from kernellab")
        # A signal arrives as -N from the process itself, and as 128 + N through a server or a sandbox.
        number = -code if code < 0 else code - 128
        if processes.ended_for_memory() > self._ended_for_memory and number == signal.SIGKILL:
            raise CheckerError("this computer or container ran out of memory, so there is no verdict")
        if number in set(signal.Signals):
            return StoppedError(f"ended Python ({signal.Signals(number).name}: {signal.strsignal(number)})")
        return StoppedError(f"ended Python (exit code {code})")

    def _read(self, limit: int) -> None:
        """Queue each message, and last the error that ended them."""
        assert self.process.stdout
        message: Any = None
        with self.process.stdout as stream:
            while not self.killed and not isinstance(message, Exception):
                try:
                    message = wire.decode(wire.read_frame(stream, limit))
                except (EOFError, OSError, wire.WireError) as error:
                    message = error
                while not self.killed:
                    with suppress(queue.Full):
                        self._messages.put(message, timeout=0.5)
                        break

    def _read_stderr(self) -> None:
        assert self.process.stderr
        with self.process.stderr as stream:
            while chunk := stream.read(4096):
                self._stderr = (self._stderr + chunk)[-2000:]


def _start(work: Callable[..., None], *args: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=args, daemon=True, name="kernellab-runner")
    thread.start()
    return thread
