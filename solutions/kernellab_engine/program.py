"""A plan as the driver runs it, with scratch memory and the threads' shares of the work."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise

import numba
import numpy as np

from kernellab.graph import Node
from kernellab_engine.kernels import driver
from kernellab_engine.planning import scratch
from kernellab_engine.planning.addresses import Buffer, Placement
from kernellab_engine.planning.plan import KernelCall, Plan, aligned

# Fewer vector operations aren't worth waking the other threads.
WORTH_WAKING = 300_000
CHUNK_JOBS_A_THREAD = 32
OWN_BASES = Placement(Buffer(0, driver.OWN_BASES), ())

# Numba's plainest thread pool ends the process if two threads enter it at once.
POOL = threading.Lock()

# It takes the outside arrays, which are contiguous and of the plan's dtype.
Runner = Callable[[Sequence[np.ndarray]], None]


class Program:
    """It runs the plan once for each of some starts. A start moves each outside array on by so many of its `steps`.

    If the plan is for one thread, the threads take whole starts. Otherwise they share the stages of each.
    """

    def __init__(self, plan: Plan, steps: Sequence[int], start_count: int, threads: int) -> None:
        self.plan, self.threads = plan, threads if plan.work * start_count > WORTH_WAKING else 1
        shared, private = scratch.allot(plan)
        self.scratch = [aligned(size) for size in (shared, *[private] * self.threads)]
        self.calls, self.lock = self._rows(plan.calls), threading.Lock()
        self.arrays = self._words([[0, step * plan.dtype.itemsize] for step in steps])
        self.bases = plan.room((self.threads, driver.EXTERNAL + len(steps) + driver.LINE), np.int64)
        for bases, own in zip(self.bases, self.scratch[1:], strict=True):
            bases[driver.OWN_BASES : driver.EXTERNAL] = [each.ctypes.data for each in (bases, self.scratch[0], own)]

    def runner(self, starts: np.ndarray, part: slice = slice(None)) -> Runner:
        """A plan for one thread can run a `part` of its calls."""
        starts, calls, bases = self._words(starts), range(len(self.calls))[part], self.bases.ctypes.data
        alone = self._words(self._jobs(starts, [(range(len(starts)), calls)])).ctypes.data
        together = self._shared(starts, calls) if self.threads > 1 else None

        def run(arrays: Sequence[np.ndarray]) -> None:
            with self.lock:
                self._aim(arrays)
                if together and numba.get_num_threads() > 1:
                    together()
                else:
                    driver.run_alone(alone, bases)

        return run

    def profile(self, arrays: Sequence[np.ndarray], starts: np.ndarray) -> dict[tuple[Node, ...], float]:
        """The seconds that each group of layers takes in one run, on one thread."""
        runs = [list(run) for _, run in groupby(enumerate(self.plan.calls), lambda pair: pair[1].layers)]
        parts = [
            (range(start, start + 1), range(run[0][0], run[-1][0] + 1)) for start in range(len(starts)) for run in runs
        ]
        rows = self._jobs(starts := starts.astype(np.int64), [*parts, (range(0), range(0))])
        *jobs, nothing = (row.ctypes.data for row in rows)
        seconds, bases = defaultdict[tuple[Node, ...], float](float), self.bases.ctypes.data

        def timed(job: int) -> float:
            begin = time.perf_counter()
            driver.run_alone(job, bases)
            return time.perf_counter() - begin

        with self.lock:
            self._aim(arrays)
            overhead = min(timed(nothing) for _ in range(20))
            for run, job in zip(runs * len(starts), jobs, strict=True):
                seconds[run[0][1].layers] += max(timed(job) - overhead, 0)
        return dict(seconds)

    def _aim(self, arrays: Sequence[np.ndarray]) -> None:
        for position, array in enumerate(arrays):
            self.arrays[position, 0] = driver.address(array.ravel())

    def _shared(self, starts: np.ndarray, calls: range) -> Callable[[], None]:
        count, threads = len(starts), self.threads
        if self.plan.threads == 1:
            ends = np.linspace(0, count, min(count, CHUNK_JOBS_A_THREAD * threads) + 1).astype(int)
            sizes, parts = [len(ends) - 1], [(range(*pair), calls) for pair in pairwise(ends)]
        else:
            ends = np.cumsum([0, *(len(job) for stage in self.plan.stages for job in stage)])
            sizes = [len(stage) for stage in self.plan.stages] * count
            parts = [(range(start, start + 1), range(*pair)) for start in range(count) for pair in pairwise(ends)]
        counts = np.array(sizes)[:, None]
        shares = self._words(counts.cumsum(0) - counts * np.arange(threads, -1, -1) // threads)
        counters, kernel = self.plan.room((shares.size, driver.LINE), np.int64), driver.run_stages(self.plan.dtype)
        jobs = self._words(self._jobs(starts, parts))
        args = jobs.ctypes.data, shares.ctypes.data, shares.size, counters.ctypes.data, OWN_BASES
        # In place of its first and last item, each thread is told its number and how many there are.
        rows = self._words(self._rows([KernelCall(kernel, range(each, threads), args, ()) for each in range(threads)]))
        words = rows.ctypes.data, self.bases.ctypes.data, rows.strides[0], self.bases.strides[0], threads

        def together() -> None:
            counters.fill(0)
            with POOL:
                driver.run_together(*words)

        return together

    def _jobs(self, starts: np.ndarray, parts: Sequence[tuple[range, range]]) -> np.ndarray:
        """A call for each part, which takes a range of the starts through a range of the plan's calls."""
        kernel, arrays = driver.run_chunks(self.plan.dtype), (self.arrays.ctypes.data, len(self.arrays))
        origin, first, step = starts.ctypes.data, self.calls.ctypes.data, driver.ROW * self.calls.itemsize
        return self._rows(
            [
                KernelCall(kernel, chunks, (origin, first + calls.start * step, len(calls), OWN_BASES, *arrays), ())
                for chunks, calls in parts
            ]
        )

    def _rows(self, calls: list[KernelCall]) -> np.ndarray:
        rows = np.zeros((len(calls), driver.ROW), np.int64)
        for row, call in zip(rows, calls, strict=True):
            words = [call.kernel.address, call.items.start, call.items.stop]
            for arg in call.args:
                if isinstance(arg, Placement):
                    words += [arg.buffer.base, arg.buffer.offset + arg.origin * self.plan.dtype.itemsize]
                else:
                    words += [driver.ABSOLUTE, arg]
            row[: len(words)] = words
        return rows

    def _words(self, values: np.ndarray | list[list[int]]) -> np.ndarray:
        """A copy that lasts as long as the plan."""
        words = self.plan.room(np.shape(values), np.int64)
        words[...] = values
        return words
