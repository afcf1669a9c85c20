"""A plan: the kernel calls that compute a graph, with their tables and constants.

A job is calls that one thread makes in a row. A stage is jobs that may run at once, and ends before the next begins.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from kernellab import simd
from kernellab.errors import KernellabError
from kernellab.graph import Node
from kernellab_engine.kernels.driver import ABSOLUTE
from kernellab_engine.planning.addresses import Buffer, Placement, Value

CACHE_LINE = 64
# A job of fewer vector operations isn't worth handing to another thread.
SMALLEST_JOB = 4_000
# Several, since cores are seldom equally free, and the one that is ahead can then take from the others.
JOBS_A_THREAD = 6
# Constants lie in blocks that grow. From 4 MB on, NumPy asks for huge pages, which are quicker to read.
SMALLEST_BLOCK, LARGEST_BLOCK = 1 << 16, 1 << 26
# Weights up to the first size stay in the second cache, beside a layer's input and output. Those up to the second are
# quick to pack again for each slice.
CACHED_BYTES, SMALL_BYTES = 700_000, 250_000

Limits = tuple[float, float]
NO_LIMITS = (-np.inf, np.inf)

Part = TypeVar("Part")


def lanes_of(dtype: np.dtype) -> int:
    return simd.lanes(np.empty(0, dtype))


def whole_lines(size: int) -> int:
    return -(-size // CACHE_LINE) * CACHE_LINE


def aligned(size: int, new: Callable[..., np.ndarray] = np.zeros) -> np.ndarray:
    """Bytes that start on a cache line, and have a spare line after them for vectors that run over."""
    raw = new(size + 2 * CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % CACHE_LINE :][:size]


@dataclass(frozen=True)
class KernelCall:
    kernel: Any
    items: range
    args: tuple[Placement | int, ...]
    layers: tuple[Node, ...]


Job = list[KernelCall]


class Plan:
    def __init__(self, dtype: np.dtype, threads: int) -> None:
        self.dtype, self.lanes, self.threads = dtype, lanes_of(dtype), threads
        self.stages: list[list[Job]] = []
        self.work = 0  # vector operations
        self.layers: tuple[Node, ...] = ()  # those that are being planned
        self._job: Job | None = None
        self._blocks, self._free = list[np.ndarray](), aligned(0)
        self._addresses: dict[object, int] = {}

    @property
    def calls(self) -> list[KernelCall]:
        return [call for stage in self.stages for job in stage for call in job]

    @property
    def free_threads(self) -> int:
        """How many threads can share the next call."""
        return self.threads if self._job is None else 1

    def room(self, shape: Sequence[int], dtype: Any) -> np.ndarray:
        """Zeros that last as long as the plan. Each array follows the last, so fetching ahead runs into the next."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if size > len(self._free):
            self._free = aligned(max(size, min(SMALLEST_BLOCK + 4 * sum(map(len, self._blocks)), LARGEST_BLOCK)))
            self._blocks.append(self._free)
        taken, self._free = self._free[:size], self._free[whole_lines(size) :]
        return taken.view(dtype).reshape(shape)

    def constant(self, values: Any, order: list[int] | None = None) -> Placement:
        """The place of a lasting copy, with its axes in this `order` in memory."""
        with np.errstate(over="ignore"):
            array = np.asarray(np.transpose(values, order) if order else values, self.dtype, order="C")
        return replace(Placement.new(np.shape(values), order), buffer=Buffer(array.size, ABSOLUTE, self._keep(array)))

    def _keep(self, array: np.ndarray) -> int:
        """The address of a copy. Slices of a layer have equal weights and tables, so one copy stays in the cache."""
        small = array.nbytes <= 2 * SMALL_BYTES  # Packing fills up a panel, so there is room to spare.
        key = hashlib.sha256(array.tobytes()).digest() if small else object()
        if key not in self._addresses:
            copy = self.room(array.shape, array.dtype)
            copy[...], self._addresses[key] = array, copy.ctypes.data
        return self._addresses[key]

    def placed(self, value: Value) -> Placement:
        return value if isinstance(value, Placement) else self.constant(value)

    def table(self, offsets: np.ndarray) -> int:
        """The address of a lasting copy."""
        if np.abs(offsets).max(initial=0) >= 2**31:
            raise KernellabError("the engine takes at most 2**31 elements in one sample of a layer")
        return self._keep(offsets.astype(np.int32))

    def call(self, kernel: Any, *args: Placement | np.ndarray | int, items: int, work: int) -> None:
        """An array is a table, and a place is a pointer to its origin. `work` counts vector operations."""
        words = tuple(self.table(arg) if isinstance(arg, np.ndarray) else arg for arg in args)
        self.work += work
        threads = self.free_threads
        count = min(items, threads * min(JOBS_A_THREAD, work // (threads * SMALLEST_JOB))) if threads > 1 else 1
        ends = [items * job // count for job in range(1, count)]
        calls = [KernelCall(kernel, range(*pair), words, self.layers) for pair in pairwise([0, *ends, items])]
        if self._job is not None:
            self._job += calls
        elif len(calls) == 1 and self.stages and len(self.stages[-1]) == 1:
            self.stages[-1][0] += calls
        else:
            self.stages.append([[call] for call in calls])

    def jobs(self, parts: Sequence[Part]) -> Iterator[Part]:
        """Loops over independent parts of the work. The calls for each are one job, if there are enough to go round."""
        if not 1 < self.free_threads <= len(parts):
            yield from parts
            return
        self.stages.append([])
        for part in parts:
            self._job = []
            self.stages[-1].append(self._job)
            yield part
        self._job = None
