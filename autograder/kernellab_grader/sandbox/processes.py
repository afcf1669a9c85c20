"""Watches the processes that student code starts, and ends them, at every level of isolation."""

import contextlib
import ctypes
import os
import sys
import time
from collections.abc import Collection

import psutil


def adopt_orphans() -> None:
    """Become the parent of any descendant that loses its own, so that none can slip out of sight."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(36, *map(ctypes.c_ulong, (1, 0, 0, 0)))  # PR_SET_CHILD_SUBREAPER


def descendants(spare: Collection[int] = ()) -> list[psutil.Process]:
    return [process for process in psutil.Process().children(recursive=True) if process.pid not in spare]


def end_descendants(spare: Collection[int] = ()) -> None:
    """Stop them all before killing any, or one that keeps forking could stay ahead."""
    while living := [process for process in descendants(spare) if _status(process) != psutil.STATUS_ZOMBIE]:
        for act in (psutil.Process.suspend, psutil.Process.kill):
            for process in living:
                with contextlib.suppress(psutil.NoSuchProcess):
                    act(process)
        # Without waiting, the next round would find the same processes, still dying.
        time.sleep(0.005)


def reap_children() -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _status(process: psutil.Process) -> str:
    try:
        return process.status()
    except psutil.Error:
        return psutil.STATUS_ZOMBIE
