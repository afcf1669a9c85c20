"""The clock. Contenders take turns, so that a slow spell of the machine falls on all of them."""

import statistics
import time
from collections.abc import Callable, Mapping

import numpy as np

TURN_SECONDS, TURN_CALLS = 0.05, 5  # at least
# Slower contenders run only once: their noise doesn't matter.
SLOW_SECONDS = 0.5


def settle() -> None:
    """Waits until no thread is busy, or for a second. Idle workers spin for a while, and would slow the next turn."""
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.02)
        if time.process_time() - before < 0.002:
            return


def turn(call: Callable[[], object]) -> float:
    """The median time of a call, over one turn."""
    times, end = list[float](), time.perf_counter() + TURN_SECONDS
    while sum(times[-TURN_CALLS:]) < SLOW_SECONDS and (len(times) < TURN_CALLS or time.perf_counter() < end):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:] or times[-1:])  # The first two find cold caches and sleeping threads.


def interleaved(calls: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each call's time in seconds: that of its best turn, since other work on the machine can only slow it down."""
    turns: dict[str, list[float]] = {key: [] for key in calls}
    for _ in range(rounds):
        for key, call in calls.items():
            if min(turns[key], default=0) < SLOW_SECONDS:
                settle()
                turns[key].append(turn(call))
    return {key: min(times) for key, times in turns.items()}


def fastest(calls: Mapping[str, Callable[[], object]]) -> str:
    """The name of the fastest of some ways to do one thing."""
    if len(calls) == 1:
        return next(iter(calls))
    seconds = interleaved(calls, rounds=3)
    return min(seconds, key=seconds.__getitem__)


def sgemm_flops(size: int = 1536) -> float:
    """Floating-point operations a second of NumPy's float32 matrix product: about the most that this machine does."""
    a, out = np.ones((size, size), np.float32), np.empty((size, size), np.float32)
    return 2 * size**3 / min(turn(lambda: np.matmul(a, a, out=out)) for _ in range(5))
