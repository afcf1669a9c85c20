"""Times a student's kernel in the runner, in turns with a reference loop and with the master's answers.

The runner could lie about anything, so it is charged all the CPU time that it uses from one call to the next, as the
operating system reports it to this process. That includes passing the arrays, so a timed call does much arithmetic
on few elements.
"""

import os
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from kernellab import runner
from kernellab.checker.compare import Trial
from kernellab.errors import KernellabError
from kernellab.exercises import Case, Exercise
from kernellab.faults import Diagnosis, Fault
from kernellab.questions.steps import STEPS, exercise_for
from kernellab.system import processes
from kernellab.system.threads import BLAS_VARIABLES

FEWEST_CALLS, MOST_CALLS, ENOUGH_SECONDS = 3, 25, 0.6
SHORTEST_SECONDS = 1e-9


@dataclass(frozen=True)
class Reading:
    """Operations a second: of the kernel, of the reference loop, and of the master's answers by name."""

    rate: float
    reference_rate: float
    master_rates: Mapping[str, float]


class WrongWhenTimed(Exception):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


class TimingError(KernellabError):
    """There is no speed to record, and that is no verdict on the student's kernel."""


@cache
def reference(name: str) -> Callable[[], int]:
    """One sum after another, in a number (`plain`) or in one vector (`vector`). It returns its operations."""
    from numba import njit

    from kernellab import simd

    @njit
    def plain(a: np.ndarray, b: np.ndarray, repeats: int) -> float:
        total = a[0]
        for _ in range(repeats):
            for element in range(len(a)):
                total += a[element] * b[element]
        return total

    @njit
    def vector(a: np.ndarray, b: np.ndarray, repeats: int) -> float:
        total = simd.zeros(a)
        for _ in range(repeats):
            for element in range(0, len(a), simd.lanes(a)):
                total = simd.fma(simd.load(a, element), simd.load(b, element), total)
        return simd.total(total)

    kernel, ones, repeats = {"plain": plain, "vector": vector}[name], np.ones(2048, np.float32), 1024

    def run() -> int:
        kernel(ones, ones, repeats)
        return 2 * len(ones) * repeats

    run()
    return run


class _Timer:
    """One kernel in a runner of its own."""

    def __init__(self, kernel: Any, exercise: Exercise, threads: int, owner: str) -> None:
        # Runners are reused only where `env` is the same. So none that ran a student's code is sent a master's.
        env = dict.fromkeys(("NUMBA_NUM_THREADS", *BLAS_VARIABLES), str(threads)) | {"KERNELLAB_TIMING": owner}
        self.session = runner.Session(kernel, forks=False, env=env)
        self.exercise = exercise
        # More threads save waiting and no CPU time, so only the wall clock shows what they are worth.
        self.counts_cpu = threads == 1 and processes.cpu_time_is_fine()
        self.total = self.charged = 0.0
        self.tree: list[psutil.Process] = []

    def move_to(self, core: int) -> None:
        for process in self.tree:
            with suppress(OSError):  # it has ended, or is another user's
                os.sched_setaffinity(process.pid, {core})

    def call(self, args: Sequence[Any]) -> runner.Outcome:
        start = time.perf_counter()
        outcome = self.session.call(args, checked=False)
        self.total += time.perf_counter() - start
        return outcome

    def lap(self) -> float:
        """The seconds used since the last lap."""
        if self.counts_cpu and self.session.pid:
            self.tree = processes.tree(self.session.pid)
            self.total = processes.cpu_seconds(self.tree, exact=True)
        seconds, self.charged = self.total - self.charged, self.total
        return max(seconds, SHORTEST_SECONDS)


@contextmanager
def readings(
    kernel: Any, exercise: Exercise, seed: int, against: str, masters: Mapping[str, Any], threads: int = 1
) -> Iterator[Iterator[Reading]]:
    """Endless readings. Each is one call of every kernel on new inputs, and `kernel` is compared with golden.

    masters: the master's kernels by name. Each is an answer to `exercise`, or to the practice step of that name.
    """
    student = _Timer(kernel, exercise, threads, "student")
    rivals = {
        name: _Timer(answer, exercise_for(name) if name in STEPS else exercise, threads, "master")
        for name, answer in masters.items()
    }
    seeds, loop = np.random.default_rng(abs(seed)), reference(against)
    clock = time.thread_time if processes.cpu_time_is_fine() else time.perf_counter
    # Cores differ, by design or by what runs beside them, and a runner tends to stay where it is.
    cores = cycle(os.sched_getaffinity(0) if rivals and hasattr(os, "sched_setaffinity") else ())
    timers = [student, *rivals.values()]

    def read() -> Reading:
        if (core := next(cores, None)) is not None:
            for timer in timers:
                timer.move_to(core)
        turn = int(seeds.integers(1 << 62))
        calls = {each: each.timed(turn) for each in {timer.exercise for timer in timers}}
        outcomes = {timer: timer.call(calls[timer.exercise][0]) for timer in timers}
        random.shuffle(timers)  # the first of a turn is a few percent slower
        outcome = outcomes[student]
        for name, rival in rivals.items():
            # What stops every runner at once, such as a lack of memory, is no fault of the student.
            if fault := outcomes[rival].fault or (outcome.fault and rival.call(calls[rival.exercise][0]).fault):
                raise TimingError(f"the master's {name} failed while it was timed ({fault.slug})")
        case = Case("timed", *calls[exercise][0])
        if outcome.fault or Trial(exercise, case, outcome).flaw:
            wrong = Fault(Diagnosis.OTHER, "It passes the check, but its output for a large input is wrong.")
            raise WrongWhenTimed(outcome.fault or wrong)
        start = clock()
        reference_rate = loop() / (clock() - start)
        master_rates = {name: calls[rival.exercise][1] / rival.lap() for name, rival in rivals.items()}
        return Reading(calls[exercise][1] / student.lap(), reference_rate, master_rates)

    # Golden gets one thread, or its idle ones would spin while the next call is timed.
    with ExitStack() as sessions, threadpool_limits(1, user_api="blas"):
        for timer in timers:
            sessions.enter_context(timer.session)
        read()  # it compiles
        yield iter(read, None)


def best(
    kernel: Any, exercise: Exercise, seed: int, against: str = "plain", threads: int = 1, most_calls: int = MOST_CALLS
) -> Reading:
    """The best of several calls, of the kernel and of the loop: other work on the machine can only add time."""
    taken: list[Reading] = []
    _, operations = exercise.timed(seed)
    with readings(kernel, exercise, seed, against, {}, threads) as source:
        for reading in source:
            taken.append(reading)
            seconds = sum(operations / each.rate for each in taken)
            if len(taken) >= most_calls or (len(taken) >= FEWEST_CALLS and seconds >= ENOUGH_SECONDS):
                break
    return Reading(max(each.rate for each in taken), max(each.reference_rate for each in taken), {})
