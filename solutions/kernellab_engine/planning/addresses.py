"""Where a tensor's elements are: a buffer, and one table of offsets for each axis.

An element's offset is the sum of its entries in those tables. So transposes, slices, nearest resizes and most reshapes
move no data, and one kernel serves every layout.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernellab.graph.shapes import Shape
from kernellab_engine.kernels.driver import EXTERNAL, SHARED


@dataclass(eq=False)
class Buffer:
    """`size` elements, `offset` bytes beyond one of the driver's bases."""

    size: int
    base: int = SHARED
    offset: int = 0

    @property
    def forgiving(self) -> bool:
        """Whether a vector may read past the end. The caller's own arrays don't allow it."""
        return self.base < EXTERNAL


@dataclass(frozen=True, eq=False)
class AxisOffsets:
    """`reach` also has the offsets of the spare positions `before` and `after` the axis's own."""

    reach: np.ndarray
    before: int = 0
    after: int = 0

    def __len__(self) -> int:
        return len(self.reach) - self.before - self.after

    @property
    def offsets(self) -> np.ndarray:
        return self.reach[self.before : len(self.reach) - self.after]

    @property
    def step(self) -> int | None:
        """The distance between neighbours, if there are any and it never changes."""
        steps = np.diff(self.reach)
        return int(steps[0]) if len(steps) and (steps == steps[0]).all() else None


SINGLE = AxisOffsets(np.zeros(1, np.int64))  # an axis of one element


def grid(*tables: np.ndarray) -> np.ndarray:
    """The sum of one entry from each table, for every combination. The last table varies fastest."""
    offsets = np.zeros(1, np.int64)
    for table in tables:
        offsets = (offsets[:, None] + table).ravel()
    return offsets


def vector_starts(length: int, lanes: int) -> np.ndarray:
    """Where vectors begin along an axis. The last steps back to overlap its neighbour, so none needs a mask."""
    return np.minimum(np.arange(0, length, lanes), max(length - lanes, 0))


def lanes_used(length: int, lanes: int) -> float:
    return length / (-(-length // lanes) * lanes)


@dataclass(frozen=True, eq=False)
class Placement:
    buffer: Buffer
    axes: tuple[AxisOffsets, ...]
    origin: int = 0

    @staticmethod
    def new(
        shape: Shape, order: Sequence[int] | None = None, spare: Sequence[tuple[int, int]] | None = None
    ) -> Placement:
        """Fresh scratch memory, with the axes in `order`, from the slowest to the fastest."""
        axes, size = {}, 1
        for axis in reversed(range(len(shape)) if order is None else order):
            before, after = spare[axis] if spare else (0, 0)
            axes[axis] = AxisOffsets(np.arange(before + shape[axis] + after) * size, before, after)
            size *= len(axes[axis].reach)
        return Placement(Buffer(size), tuple(axes[axis] for axis in range(len(shape))))

    @property
    def shape(self) -> Shape:
        return tuple(map(len, self.axes))

    @property
    def tables(self) -> list[np.ndarray]:
        return [axis.offsets for axis in self.axes]

    @property
    def order(self) -> list[int]:
        """The axes from the slowest in memory to the fastest."""
        spans = [np.ptp(table) / (len(table) - 1) if len(table) > 1 else 0 for table in self.tables]
        return sorted(range(len(spans)), key=lambda axis: -spans[axis] or -math.inf)

    def holds_vectors(self, axis: int, lanes: int) -> bool:
        """Whether whole vectors can be stored along this axis."""
        return self.axes[axis].step == 1 and len(self.axes[axis]) + self.axes[axis].after >= lanes

    def with_axis(self, position: int, axis: AxisOffsets) -> Placement:
        return replace(self, axes=(*self.axes[:position], axis, *self.axes[position + 1 :]))

    def take(self, axis: int, indices: np.ndarray | slice) -> Placement:
        return self.with_axis(axis, AxisOffsets(self.axes[axis].offsets[indices]))

    def transpose(self, order: Iterable[int]) -> Placement:
        return replace(self, axes=tuple(self.axes[axis] for axis in order))

    def collapsed(self, axes: Sequence[int]) -> tuple[Placement, np.ndarray]:
        """This place with these axes cut to one element, and the offsets along them, in the order of memory."""
        kept = tuple(SINGLE if position in axes else axis for position, axis in enumerate(self.axes))
        return replace(self, axes=kept), grid(*(self.tables[axis] for axis in self.order if axis in axes))

    def widened(self, widths: Sequence[tuple[int, int]]) -> Placement | None:
        """This place and the spare elements around it, if it has so many."""
        axes = [
            AxisOffsets(axis.reach, axis.before - before, axis.after - after)
            for axis, (before, after) in zip(self.axes, widths, strict=True)
        ]
        return replace(self, axes=tuple(axes)) if all(min(axis.before, axis.after) >= 0 for axis in axes) else None

    def broadcast(self, shape: Shape) -> Placement:
        axes = [SINGLE] * (len(shape) - len(self.axes)) + list(self.axes)
        pairs = zip(axes, shape, strict=True)
        return replace(
            self, axes=tuple(a if len(a) == size else AxisOffsets(a.offsets.repeat(size)) for a, size in pairs)
        )

    def reshape(self, shape: Shape) -> Placement | None:
        """The same elements under another shape, unless their offsets are then no sum of one table for each axis."""
        old = [axis for axis in self.axes if len(axis) != 1]
        origin = self.origin + sum(int(axis.offsets[0]) for axis in self.axes if len(axis) == 1)
        sizes, axes = [size for size in shape if size != 1], []
        while old:
            merged, split = [old.pop(0)], [sizes.pop(0)]
            while (surplus := math.prod(map(len, merged)) - math.prod(split)) != 0:
                if surplus > 0:
                    split.append(sizes.pop(0))
                else:
                    merged.append(old.pop(0))
            if len(merged) == len(split) == 1:
                axes += merged
                continue
            offsets = grid(*(axis.offsets for axis in merged))
            origin, offsets = origin + int(offsets[0]), offsets - offsets[0]
            tables = [offsets[:: math.prod(split[i + 1 :])][:size] for i, size in enumerate(split)]
            if not np.array_equal(grid(*tables), offsets):
                return None
            axes += map(AxisOffsets, tables)
        return Placement(self.buffer, tuple(SINGLE if size == 1 else axes.pop(0) for size in shape), origin)


# A value is computed when the plan runs, or is a constant that is known already.
Value = Placement | np.ndarray
