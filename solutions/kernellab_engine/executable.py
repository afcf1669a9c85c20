"""A planned graph, with its scratch memory, as a function."""

import math
import threading
import time
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

import numba
import numpy as np

from kernellab.graph import Graph, Node
from kernellab_engine.kernels import driver
from kernellab_engine.planning import scratch
from kernellab_engine.planning.addresses import Placement
from kernellab_engine.planning.chunks import Chunks
from kernellab_engine.planning.plan import KernelCall, aligned
from kernellab_engine.planning.planner import plan_graph

# Input of another dtype or order is converted this much at a time.
CONVERTED_BYTES = 8_000_000
# Fewer vector operations aren't worth waking the other threads.
WORTH_WAKING = 300_000
CHUNK_JOBS_A_THREAD = 32

# Numba's plainest thread pool ends the process if two threads enter it at once.
POOL = threading.Lock()


class Executable:
    """Threads take whole chunks of the batch. If those are too few, they share the stages of each."""

    def __init__(self, graph: Graph, dtype: np.dtype, chunks: Chunks, threads: int) -> None:
        self.dtype, self.chunks, self.batch = dtype, chunks, graph.batch or 1
        self.shapes, self.starts = [node.shape for node in graph.outputs], chunks.starts(self.batch)
        chunk = graph.with_batch(chunks.size) if graph.batch else graph
        self.plan = plan_graph(chunk, dtype, chunks.images_in_lanes, threads if len(self.starts) < threads else 1)
        self.threads = threads if self.plan.work * len(self.starts) > WORTH_WAKING else 1

        shared, private = scratch.allot(self.plan)
        self.scratch = [aligned(size) for size in (shared, *[private] * self.threads)]
        self.calls = encoded(self.plan.calls, dtype)
        externals = (*graph.inputs, *graph.outputs)
        self.arrays = np.array([[0, math.prod(node.shape[1:]) * dtype.itemsize] for node in externals], np.int64)
        self.bases = np.zeros((self.threads, driver.EXTERNAL + len(externals) + driver.COUNTER_SIZE), np.int64)
        self.bases[:, driver.SHARED], *self.bases[:, driver.PRIVATE] = (memory.ctypes.data for memory in self.scratch)
        self.own_bases, self.schedule = self.bases[0], self._scheduled(len(self.starts))
        self.lock = threading.Lock()

    def __call__(self, *inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        outputs = [np.empty(shape, self.dtype) for shape in self.shapes]
        for x in inputs:
            if x.dtype != self.dtype or not x.flags.c_contiguous:
                self._run_converted(inputs, outputs)
                break
        else:
            self._run([*inputs, *outputs], self.starts)
        return tuple(outputs)

    def profile(self, *inputs: np.ndarray) -> dict[tuple[Node, ...], float]:
        """The seconds that each group of layers takes in one run, on one thread. The nodes are those of one chunk."""
        arrays = [np.asarray(x, self.dtype, order="C") for x in inputs]
        arrays += [np.empty(shape, self.dtype) for shape in self.shapes]
        runs = [(layers, len(list(calls))) for layers, calls in groupby(call.layers for call in self.plan.calls)]
        *parts, nothing = np.split(self.calls, np.cumsum([count for _, count in runs]))

        def timed(calls: np.ndarray, starts: np.ndarray) -> float:
            begin = time.perf_counter()
            driver.run_chunks(calls, self.own_bases, self.arrays, starts)
            return time.perf_counter() - begin

        seconds = Counter[tuple[Node, ...]]()
        with self.lock:
            self._aim(arrays)
            overhead = min(timed(nothing, self.starts[:1]) for _ in range(20))
            for start in self.starts[:, None]:
                for (layers, _), calls in zip(runs, parts, strict=True):
                    seconds[layers] += max(timed(calls, start) - overhead, 0)
        return dict(seconds)

    def _scheduled(self, chunks: int) -> tuple[np.ndarray, np.ndarray]:
        """The jobs and each thread's share of each stage, as `driver.run_on_threads` reads them."""
        if self.plan.threads == 1:
            ends = np.linspace(0, chunks, min(chunks, CHUNK_JOBS_A_THREAD * self.threads) + 1).astype(int)
            sizes, jobs = [len(ends) - 1], [(0, len(self.calls), *pair) for pair in pairwise(ends)]
        else:
            ends = np.cumsum([0, *(len(job) for stage in self.plan.stages for job in stage)])
            sizes = [len(stage) for stage in self.plan.stages] * chunks
            jobs = [(*pair, chunk, chunk + 1) for chunk in range(chunks) for pair in pairwise(ends)]
        counts = np.array(sizes, np.int64)[:, None]
        shares = counts.cumsum(0) - counts * np.arange(self.threads, -1, -1) // self.threads
        return np.array(jobs, np.int64), shares

    def _run_converted(self, inputs: Sequence[np.ndarray], outputs: list[np.ndarray]) -> None:
        chunk = self.chunks.size
        size = chunk * max(self.threads, CONVERTED_BYTES // max(1, chunk * self.arrays[:, 1].sum()))
        for start in range(0, self.batch, size):
            first, stop = min(start, self.batch - chunk), min(start + size, self.batch)
            part = slice(first, stop) if self.batch > size else ...
            converted = [np.asarray(x[part], self.dtype, order="C") for x in inputs]
            self._run([*converted, *(out[part] for out in outputs)], self.chunks.starts(stop - first))

    def _aim(self, arrays: list[np.ndarray]) -> None:
        for position, array in enumerate(arrays):
            self.arrays[position, 0] = driver.address(array.ravel())

    def _run(self, arrays: list[np.ndarray], starts: np.ndarray) -> None:
        with self.lock:
            self._aim(arrays)
            if self.threads == 1 or numba.get_num_threads() == 1:
                driver.run_chunks(self.calls, self.own_bases, self.arrays, starts)
                return
            jobs, shares = self.schedule if len(starts) == len(self.starts) else self._scheduled(len(starts))
            counters = np.zeros((*shares.shape, driver.COUNTER_SIZE), np.int64)
            with POOL:
                driver.run_on_threads(self.calls, self.bases, self.arrays, jobs, shares, counters, starts)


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
