"""The servers that sessions run in: their limits, starting them, and keeping some warm."""

import atexit
import os
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from kernellab.runner import wire
from kernellab.runner.forbidden import answer_paths
from kernellab.runner.supervisor import Child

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
    brief: bool = False


class Server(Child):
    """A warm Python process that serves one session at a time."""

    def __init__(self, extra_env: Mapping[str, str]) -> None:
        self.settings, self.extra_env = _settings, dict(extra_env)
        self.reusable = False
        self.has_worker = False  # that of the last session, which the next may take over
        answer_paths()  # the child hides these by name, and in a sandbox can't tell whether a name is right
        command = [sys.executable, "-P", "-m", "kernellab.runner.child", *(["--brief"] if _settings.brief else [])]
        env = {**(os.environ if _settings.env is None else _settings.env), **extra_env}
        super().__init__(_settings.wrap(command) if _settings.wrap else command, _settings.limits.reply_bytes, env=env)
        _running.add(self)

    def end_worker(self) -> None:
        self.has_worker = False
        self.write(wire.encode({"do": "close"}))

    def kill(self) -> None:
        _running.discard(self)
        super().kill()


_settings = Settings()
_idle: list[Server] = []
_running: set[Server] = set()
_lock = threading.RLock()


def configure(
    wrap: Callable[[list[str]], list[str]] | None = None,
    limits: Limits | None = None,
    env: Mapping[str, str] | None = None,
    brief: bool = False,
) -> None:
    """Say how children start from now on. `wrap` rewrites their command, and `env` replaces os.environ.

    `brief` is for a few sessions in quick succession, as in grading one notebook: nothing is compiled ahead, and a
    session's child waits until the next begins, in case that one may take it over.

    No process that served an earlier session serves a later one, so call this between two students.
    """
    global _settings
    with _lock:
        _settings = Settings(wrap, limits or Limits(), env, brief)
        while _idle:
            _idle.pop().kill()


def acquire(extra_env: Mapping[str, str], fresh: bool) -> Server:
    with _lock:
        for server in [server for server in _idle if server.extra_env == extra_env]:
            _idle.remove(server)
            if server.process.poll() is None:
                if fresh and server.has_worker:
                    server.end_worker()
                return server
            server.kill()
        return Server(extra_env)


def release(server: Server, may_be_taken_over: bool) -> None:
    """End a healthy session, and have a warm server ready for the next."""
    with _lock:
        if server not in _running:
            return
        if server.settings is not _settings or len(_idle) >= MAX_IDLE:
            server.kill()
        elif server.reusable:
            server.has_worker = True
            if not (may_be_taken_over and _settings.brief) or any(other.has_worker for other in _idle):
                server.end_worker()
            _idle.append(server)
        else:
            server.kill()
            _idle.append(Server(server.extra_env))


@atexit.register
def _kill_all() -> None:
    for server in list(_running):
        server.kill()


def _disown() -> None:
    """A forked copy of this process must leave the original's servers alone."""
    global _lock
    _lock = threading.RLock()
    for server in _running:
        server.killed = True
        if server.process.stdin:
            server.process.stdin.close()
    _idle.clear()
    _running.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown)
