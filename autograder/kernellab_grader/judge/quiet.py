"""Lets a timed test have the machine to itself. Every job shares a lock, and a timed test takes it whole."""

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path


class Machine:
    """Held until the job's process ends."""

    def __init__(self) -> None:
        # Whoever waits for the whole lock holds the gate, so that new jobs can't keep it waiting for ever.
        self._gate, self._lock = _open("gate"), _open("lock")
        self._take(fcntl.LOCK_SH)

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        fcntl.flock(self._lock, fcntl.LOCK_UN)
        self._take(fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(self._lock, fcntl.LOCK_SH)

    def _take(self, mode: int) -> None:
        fcntl.flock(self._gate, fcntl.LOCK_EX)
        fcntl.flock(self._lock, mode)
        fcntl.flock(self._gate, fcntl.LOCK_UN)


def _open(name: str) -> int:
    path = Path(tempfile.gettempdir(), f"kernellab-{os.getuid()}.{name}")
    return os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
