"""Times a student's kernel in the runner, on this process's clock, beside a reference kernel.

The clock runs from sending the inputs to having the output, since the other process could cheat on any part of
that. So the timed calls do much arithmetic on few cells.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from kernellab import runner
from kernellab.checker.compare import Trial
from kernellab.errors import KernellabError
from kernellab.exercises import Case, Draw, Exercise
from kernellab.graph.shapes import Shape
from kernellab.system.threads import BLAS_VARIABLES

# By the rank of the weight: the shapes of x and of the weight, and the multiply-adds that they take.
WORK: dict[int, tuple[Shape, Shape, int]] = {
    2: ((320, 512), (320, 512), 320 * 320 * 512),
    4: ((1, 64, 36, 68), (64, 64, 5, 5), 64 * 32 * 64 * 64 * 5 * 5),
}
SETTINGS = {"stride": 1, "padding": 0}

# The best call counts: other work on the machine can only add time.
FEWEST_CALLS, MOST_CALLS, ENOUGH_SECONDS = 3, 25, 0.6
# The computer counts as busy if this process waits for a core half as long as it works, by more than a clock's error.
BUSY_SHARE, BUSY_SECONDS = 0.5, 0.1


@dataclass(frozen=True)
class Reading:
    """Multiply-adds a second. On a `busy` computer the short reference still finds a free moment, and kernels don't."""

    rate: float
    reference_rate: float
    busy: bool = False


class WrongWhenTimed(Exception):
    def __init__(self, fault: runner.Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


@cache
def reference(name: str) -> Callable[[], int]:
    """One sum after another, in a number (`plain`) or in one vector (`vector`). It returns its multiply-adds."""
    from numba import njit

    from kernellab import simd

    @njit
    def plain(a: np.ndarray, b: np.ndarray, repeats: int) -> float:
        total = a[0]
        for _ in range(repeats):
            for cell in range(len(a)):
                total += a[cell] * b[cell]
        return total

    @njit
    def vector(a: np.ndarray, b: np.ndarray, repeats: int) -> float:
        total = simd.zeros(a)
        for _ in range(repeats):
            for cell in range(0, len(a), simd.lanes(a)):
                total = simd.fma(simd.load(a, cell), simd.load(b, cell), total)
        return simd.total(total)

    kernel, ones, repeats = {"plain": plain, "vector": vector}[name], np.ones(2048, np.float32), 1024

    def run() -> int:
        kernel(ones, ones, repeats)
        return len(ones) * repeats

    run()
    return run


@cache
def work_for(exercise: Exercise) -> tuple[Shape, Shape, int]:
    example = dict(zip(exercise.parameters, exercise.cases(0)[0].args, strict=True))
    if (
        "weight" not in example
        or np.ndim(example["weight"]) not in WORK
        or example.keys() - {"x", "weight", "bias", *SETTINGS}
    ):
        raise KernellabError(f"{exercise.name} can't be timed: only convolutions and linear layers can")
    return WORK[np.ndim(example["weight"])]


def timed_case(exercise: Exercise, draw: Draw) -> tuple[Case, int]:
    x, weight, multiply_adds = work_for(exercise)
    arrays = {name: draw.uniform(-1, 1, *shape) for name, shape in (("x", x), ("weight", weight), ("bias", weight[:1]))}
    return Case("timed", *((arrays | SETTINGS)[name] for name in exercise.parameters)), multiply_adds


def measure(
    kernel: Any, exercise: Exercise, seed: int, against: str = "plain", threads: int = 1, most_calls: int = MOST_CALLS
) -> Reading:
    """Every call gets new inputs, and its output is compared with golden."""
    draw, yardstick = Draw(seed, np.float32), reference(against)
    seconds: list[float] = []
    reference_rate = elapsed = worked = 0.0
    env = dict.fromkeys(("NUMBA_NUM_THREADS", *BLAS_VARIABLES), str(threads))
    # Golden gets one thread, or its idle ones would spin while the next call is timed.
    with runner.Session(kernel, env=env) as session, threadpool_limits(1, user_api="blas"):
        # The first call compiles.
        while len(seconds) <= FEWEST_CALLS or (len(seconds) <= most_calls and sum(seconds[1:]) < ENOUGH_SECONDS):
            case, multiply_adds = timed_case(exercise, draw)
            start = time.perf_counter()
            reference_rate = max(reference_rate, yardstick() / (time.perf_counter() - start))
            start = time.perf_counter()
            outcome = session.call(case.args, checked=False)
            seconds.append(time.perf_counter() - start)
            start, start_of_work = time.perf_counter(), time.thread_time()
            if outcome.fault or Trial(exercise, case, outcome).flaw:
                wrong = runner.Fault("other", "It passes the check, but its output for a large input is wrong.")
                raise WrongWhenTimed(outcome.fault or wrong)
            elapsed += time.perf_counter() - start
            worked += time.thread_time() - start_of_work
    busy = elapsed - worked > max(BUSY_SHARE * worked, BUSY_SECONDS)
    return Reading(multiply_adds / min(seconds[1:]), reference_rate, busy)
