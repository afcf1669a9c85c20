"""Measuring and ending a child process and whatever it started. Any of them may end at any moment."""

import re
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

COARSEST_STEP_SECONDS = 1e-3


def tree(pid: int) -> list[psutil.Process]:
    """The process, and then its descendants."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    return []


@cache
def cpu_time_is_fine() -> bool:
    """Windows and some sandboxed kernels count CPU time in steps as long as a whole timed call."""
    steps = []
    for _ in range(3):
        start = time.thread_time()
        while (step := time.thread_time() - start) == 0:
            pass
        steps.append(step)
    return min(steps) < COARSEST_STEP_SECONDS


def cpu_seconds(processes: Iterable[psutil.Process], *, exact: bool = False) -> float:
    """The CPU time of these processes, in all their threads, and of their children that have ended.

    Linux rounds it to 10 ms, unless it is asked to be `exact`. Do that only where `cpu_time_is_fine`.
    """
    total = 0.0
    for process in processes:
        with suppress(psutil.Error, OSError):
            user, system, *of_ended_children = process.cpu_times()[:4]
            clock = ~process.pid << 3 | 2  # what clock_getcpuclockid(3) gives, which Python lacks
            own = time.clock_gettime(clock) if exact and sys.platform == "linux" else user + system
            total += own + sum(of_ended_children)
    return total


def memory_bytes(processes: Iterable[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def ended_for_memory() -> int:
    """How many processes Linux has ended since it started, because the machine or a container ran out of memory."""
    with suppress(OSError):
        return sum(map(int, re.findall(r"^oom_kill (\d+)$", Path("/proc/vmstat").read_text("ascii"), re.MULTILINE)))
    return 0


def any_busy(processes: Iterable[psutil.Process]) -> bool:
    """Whether one is running, or waits only for a core or for the disk."""
    for process in processes:
        with suppress(psutil.Error):
            if process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                return True
    return False


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
