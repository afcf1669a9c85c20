"""A plan as the driver runs it, with scratch memory and the threads' shares of the work."""

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise

import numba
import numpy as np

from kernellab.graph import Node
from kernellab_engine.kernels import driver
from kernellab_engine.planning import scratch
from kernellab_engine.planning.addresses import Placement
from kernellab_engine.planning.plan import KernelCall, Plan, aligned

# Fewer vector operations aren't worth waking the other threads.
WORTH_WAKING = 300_000
CHUNK_JOBS_A_THREAD = 32

# Numba's plainest thread pool ends the process if two threads enter it at once.
POOL = threading.Lock()


class Program:
    """It runs the plan once for each of some starts, where a start moves each outside array on by so many `steps`.

    If the plan is for one thread, the threads take whole starts. Otherwise they share the stages of each.
    """

    def __init__(self, plan: Plan, steps: Sequence[int], start_count: int, threads: int) -> None:
        self.plan, self.threads = plan, threads if plan.work * start_count > WORTH_WAKING else 1
        shared, private = scratch.allot(plan)
        self.scratch = [aligned(size) for size in (shared, *[private] * self.threads)]
        self.calls = encoded(plan.calls, plan.dtype)
        self.arrays = np.array([[0, step * plan.dtype.itemsize] for step in steps], np.int64)
        self.bases = np.zeros((self.threads, driver.EXTERNAL + len(steps) + driver.COUNTER_SIZE), np.int64)
        self.bases[:, driver.SHARED], *self.bases[:, driver.PRIVATE] = (memory.ctypes.data for memory in self.scratch)
        self.own_bases, self.lock = self.bases[0], threading.Lock()
        self.schedules: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def run(self, arrays: Sequence[np.ndarray], starts: np.ndarray, part: slice | None = None) -> None:
        """`arrays` are contiguous, and of the plan's dtype. A plan for one thread can run a `part` of its calls."""
        calls = self.calls[part] if part else self.calls
        with self.lock:
            self._aim(arrays)
            if self.threads == 1 or numba.get_num_threads() == 1:
                driver.run_chunks(calls, self.own_bases, self.arrays, starts)
                return
            if len(starts) not in self.schedules:
                self.schedules[len(starts)] = self._schedule(len(starts))
            jobs, shares = self.schedules[len(starts)]
            counters = np.zeros((*shares.shape, driver.COUNTER_SIZE), np.int64)
            with POOL:
                driver.run_on_threads(calls, self.bases, self.arrays, jobs, shares, counters, starts)

    def profile(self, arrays: Sequence[np.ndarray], starts: np.ndarray) -> dict[tuple[Node, ...], float]:
        """The seconds that each group of layers takes in one run, on one thread."""
        runs = [(layers, len(list(calls))) for layers, calls in groupby(call.layers for call in self.plan.calls)]
        *parts, nothing = np.split(self.calls, np.cumsum([count for _, count in runs], dtype=int))

        def timed(calls: np.ndarray, start: np.ndarray) -> float:
            begin = time.perf_counter()
            driver.run_chunks(calls, self.own_bases, self.arrays, start)
            return time.perf_counter() - begin

        seconds: dict[tuple[Node, ...], float] = defaultdict(float)
        with self.lock:
            self._aim(arrays)
            overhead = min(timed(nothing, starts[:1]) for _ in range(20))
            for start in starts[:, None]:
                for (layers, _), calls in zip(runs, parts, strict=True):
                    seconds[layers] += max(timed(calls, start) - overhead, 0)
        return dict(seconds)

    def _aim(self, arrays: Sequence[np.ndarray]) -> None:
        for position, array in enumerate(arrays):
            self.arrays[position, 0] = driver.address(array.ravel())

    def _schedule(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The jobs for so many starts, and each thread's share of each stage, as `driver.run_on_threads` reads them."""
        if self.plan.threads == 1:
            ends = np.linspace(0, count, min(count, CHUNK_JOBS_A_THREAD * self.threads) + 1).astype(int)
            sizes, jobs = [len(ends) - 1], [(0, len(self.calls), *pair) for pair in pairwise(ends)]
        else:
            ends = np.cumsum([0, *(len(job) for stage in self.plan.stages for job in stage)])
            sizes = [len(stage) for stage in self.plan.stages] * count
            jobs = [(*pair, start, start + 1) for start in range(count) for pair in pairwise(ends)]
        counts = np.array(sizes, np.int64)[:, None]
        shares = counts.cumsum(0) - counts * np.arange(self.threads, -1, -1) // self.threads
        return np.array(jobs, np.int64), shares


def encoded(calls: list[KernelCall], dtype: np.dtype) -> np.ndarray:
    """The calls as the driver reads them."""
    rows = np.zeros((len(calls), driver.HEADER + 2 * driver.ARGUMENTS), np.int64)
    for row, call in zip(rows, calls, strict=True):
        words = [call.kernel.address, call.items.start, call.items.stop]
        for arg in call.args:
            if isinstance(arg, Placement):
                words += [arg.buffer.base, arg.buffer.offset + arg.origin * dtype.itemsize]
            else:
                words += [driver.ABSOLUTE, arg]
        row[: len(words)] = words
    return rows
