"""A plan: the kernel calls that compute a graph, with their tables, constants and scratch memory."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernellab import simd
from kernellab.errors import KernellabError
from kernellab_engine.kernels.driver import ABSOLUTE, ARGUMENTS, SCRATCH
from kernellab_engine.planning.addresses import Buffer, Placement

CACHE_LINE = 64
# Waking the other threads costs about as much as this many vector operations.
WORTH_SHARING = 30_000

Limits = tuple[float, float]
NO_LIMITS = (-np.inf, np.inf)


def lanes_of(dtype: np.dtype) -> int:
    return simd.lanes(np.empty(0, dtype))


def aligned(size: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, and have a spare line after them for vectors that run over."""
    itemsize = np.dtype(dtype).itemsize
    raw = np.zeros(size * itemsize + 2 * CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % CACHE_LINE :][: size * itemsize].view(dtype)


@dataclass(frozen=True)
class KernelCall:
    kernel: Any
    items: int
    work: int
    args: tuple[Placement | int, ...]


class Plan:
    def __init__(self, dtype: np.dtype) -> None:
        self.dtype = dtype
        self.lanes = lanes_of(dtype)
        self.steps: list[KernelCall] = []
        self._kept: list[np.ndarray] = []

    def _keep(self, values: np.ndarray, dtype: Any) -> int:
        kept = aligned(values.size, dtype)
        with np.errstate(over="ignore"):
            kept.reshape(values.shape)[...] = values
        self._kept.append(kept)
        return kept.ctypes.data

    def constant(self, values: Any, order: list[int] | None = None) -> Placement:
        array = np.asarray(values)
        buffer = Buffer(array.size, ABSOLUTE, self._keep(array.transpose(order) if order else array, self.dtype))
        return replace(Placement.new(array.shape, order), buffer=buffer)

    def placed(self, value: Placement | np.ndarray) -> Placement:
        return value if isinstance(value, Placement) else self.constant(value)

    def table(self, offsets: np.ndarray) -> int:
        """The address of a lasting copy."""
        if np.abs(offsets).max(initial=0) >= 2**31:
            raise KernellabError("the engine takes at most 2**31 elements in one sample of a layer")
        return self._keep(offsets, np.int32)

    def call(self, kernel: Any, *args: Placement | np.ndarray | int, items: int, work: int) -> None:
        """Adds a step. An array is a table, and a place is a pointer to its origin. `work` counts vector operations."""
        words = tuple(self.table(arg) if isinstance(arg, np.ndarray) else arg for arg in args)
        self.steps.append(KernelCall(kernel, items, work, words))

    def share_scratch(self) -> int:
        """Gives buffers their offsets, the same to those that are never alive together. Returns the bytes needed."""
        lives: dict[Buffer, list[int]] = {}
        for time, step in enumerate(self.steps):
            for arg in step.args:
                if isinstance(arg, Placement) and arg.buffer.base == SCRATCH:
                    lives.setdefault(arg.buffer, [time, time])[1] = time
        taken: list[tuple[int, int, int]] = []  # start, end, last use
        needed = 0
        for buffer, (born, last_use) in lives.items():
            taken = sorted(span for span in taken if span[2] >= born)
            size = -(-buffer.size * self.dtype.itemsize // CACHE_LINE) * CACHE_LINE
            buffer.offset = 0
            for start, end, _ in taken:
                if buffer.offset + size <= start:
                    break
                buffer.offset = end
            taken.append((buffer.offset, buffer.offset + size, last_use))
            needed = max(needed, buffer.offset + size)
        return needed

    def encoded(self) -> np.ndarray:
        """The steps as the driver reads them. Call `share_scratch` first."""
        rows = []
        for step in self.steps:
            row = [step.kernel.address, step.items, step.items > 1 and step.work > WORTH_SHARING]
            for arg in (*step.args, *[0] * (ARGUMENTS - len(step.args))):
                if isinstance(arg, Placement):
                    row += [arg.buffer.base, arg.buffer.offset + arg.origin * self.dtype.itemsize]
                else:
                    row += [ABSOLUTE, arg]
            rows.append(row)
        return np.array(rows, np.int64).reshape(len(rows), -1 if rows else 0)
