"""Clocks of CPU time, which stand still while a process waits for a core."""

import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import psutil

COARSEST_STEP_SECONDS = 1e-3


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


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    """The CPU time of these processes, in all their threads, and of their children that have ended."""
    total = 0.0
    for process in processes:
        with suppress(psutil.Error, OSError):
            user, system, *of_ended_children = process.cpu_times()[:4]
            # Linux rounds those to 10 ms. This is the id that clock_getcpuclockid(3) gives, which Python lacks.
            own = time.clock_gettime(~process.pid << 3 | 2) if sys.platform == "linux" else user + system
            total += own + sum(of_ended_children)
    return total
