"""The child processes, seen from the parent: starting them, keeping one warm, measuring and killing them."""

import atexit
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

from kernellab.runner import wire
from kernellab.runner.forbidden import answer_paths
from kernellab.system import processes

MAX_IDLE = 4  # a network holds a session for each kind of layer


@dataclass(frozen=True)
class Limits:
    """What one call may use. Time is CPU time, so that a verdict doesn't depend on the machine's load."""

    cpu_seconds: float = 10
    compile_seconds: float = 180
    wall_factor: float = 10  # a call that sleeps is stopped after this many times its CPU limit
    memory_bytes: int = 4 << 30
    reply_bytes: int = 1 << 30
    printed_chars: int = 4000


@dataclass(frozen=True)
class Settings:
    wrap: Callable[[list[str]], list[str]] | None = None
    limits: Limits = Limits()
    env: Mapping[str, str] | None = None


class ChildProcess:
    """A warm Python process that serves one session at a time over its stdin and stdout."""

    def __init__(self, extra_env: Mapping[str, str]) -> None:
        self.settings, self.extra_env = _settings, dict(extra_env)
        self.reusable = False
        self.messages: queue.Queue[Any] = queue.Queue(maxsize=64)
        self._tree: list[psutil.Process] = []
        self._killed = False
        answer_paths()  # the child hides these by name, and in a sandbox can't tell whether a name is right
        command = [sys.executable, "-P", "-m", "kernellab.runner.child"]
        env = {**(os.environ if _settings.env is None else _settings.env), **extra_env}
        self.process: subprocess.Popen[bytes] = subprocess.Popen(
            _settings.wrap(command) if _settings.wrap else command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            env=env,
            # In a group of its own, an idle server isn't hit by the notebook's interrupt button.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.complaints = b""
        self._stderr_reader = _start(self._read_stderr)
        _start(self._read_messages)
        _running.add(self)

    def send(self, data: bytes) -> None:
        """Write from a thread, so that a child which has stopped reading can't block the caller."""
        _start(lambda: self._write(data))

    def usage(self, rescan: bool) -> tuple[float, int]:
        """The CPU seconds and the bytes of memory that the server and its descendants have used."""
        if rescan:
            self._tree = self._descendants()
        return processes.cpu_seconds(self._tree), processes.memory_bytes(self._tree)

    def exit_code(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        self._stderr_reader.join(2)
        return self.process.returncode

    def kill(self) -> None:
        if self._killed:
            return
        self._killed = True
        _running.discard(self)
        processes.kill(reversed(self._descendants()))
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        if self.process.stdin:
            self.process.stdin.close()

    def _descendants(self) -> list[psutil.Process]:
        return processes.tree(self.process.pid) if self.process.poll() is None else []

    def _write(self, data: bytes) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # the reader reports a child that has gone
            wire.write_frame(self.process.stdin, data)

    def _read_messages(self) -> None:
        """Queue each message, and last the error that ended them."""
        assert self.process.stdout
        message: Any = None
        with self.process.stdout as stream:
            while not self._killed and not isinstance(message, Exception):
                try:
                    message = wire.decode(wire.read_frame(stream, self.settings.limits.reply_bytes))
                except (EOFError, OSError, wire.WireError) as error:
                    message = error
                while not self._killed:
                    with suppress(queue.Full):
                        self.messages.put(message, timeout=0.5)
                        break

    def _read_stderr(self) -> None:
        assert self.process.stderr
        with self.process.stderr as stream:
            while chunk := stream.read(4096):
                self.complaints = (self.complaints + chunk)[-2000:]


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True, name="kernellab-runner")
    thread.start()
    return thread


_settings = Settings()
_idle: list[ChildProcess] = []
_running: set[ChildProcess] = set()
_lock = threading.RLock()


def configure(
    wrap: Callable[[list[str]], list[str]] | None = None,
    limits: Limits | None = None,
    env: Mapping[str, str] | None = None,
) -> None:
    """Say how children start from now on. `wrap` rewrites their command, and `env` replaces os.environ.

    No process that served an earlier session serves a later one, so call this between two students.
    """
    global _settings
    with _lock:
        _settings = Settings(wrap, limits or Limits(), env)
        while _idle:
            _idle.pop().kill()


def acquire(extra_env: Mapping[str, str]) -> ChildProcess:
    with _lock:
        for server in [server for server in _idle if server.extra_env == extra_env]:
            _idle.remove(server)
            if server.process.poll() is None:
                return server
            server.kill()
        return ChildProcess(extra_env)


def release(server: ChildProcess) -> None:
    """End a healthy session, and have a warm server ready for the next."""
    with _lock:
        if server not in _running:
            return
        if server.settings is not _settings or len(_idle) >= MAX_IDLE:
            server.kill()
        elif server.reusable:
            server._write(wire.encode({"do": "close"}))
            _idle.append(server)
        else:
            server.kill()
            _idle.append(ChildProcess(server.extra_env))


@atexit.register
def _kill_all() -> None:
    for server in list(_running):
        server.kill()


def _disown() -> None:
    """A forked copy of this process must leave the original's servers alone."""
    global _lock
    _lock = threading.RLock()
    for server in _running:
        server._killed = True
        if server.process.stdin:
            server.process.stdin.close()
    _idle.clear()
    _running.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown)
