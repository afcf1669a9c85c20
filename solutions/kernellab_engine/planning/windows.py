"""The sliding window of a convolution or a pool, as tables of offsets."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kernellab.golden import operators
from kernellab.golden.operators.windows import window_of
from kernellab.graph import Node
from kernellab_engine.kernels.winograd import FINITE_POINTS
from kernellab_engine.planning.addresses import Placement, grid

# Elements (before, after) along each axis.
Widths = Sequence[tuple[int, int]]


class PlannedWindow:
    def __init__(self, node: Node) -> None:
        self.size, self.stride, self.padding, self.dilation = window_of(node)
        self.positions = node.shape[2:]
        self.span = tuple((size - 1) * gap + 1 for size, gap in zip(self.size, self.dilation, strict=True))
        plain = (self.size, self.stride, self.dilation, node.attrs.get("groups", 1)) == ((3, 3), (1, 1), (1, 1), 1)
        self.suits_winograd = plain and node.op is operators.conv2d

    @staticmethod
    def of(node: Node) -> PlannedWindow | None:
        """None for a layer that has no window."""
        slides = node.op in (operators.conv2d, operators.max_pool2d, operators.avg_pool2d)
        return PlannedWindow(node) if slides else None

    def border(self, multiple: int = 1) -> Widths:
        """The padding, with more below and to the right until the positions are a `multiple`."""
        top, left, bottom, right = self.padding
        rows, cols = self.positions
        return [(0, 0), (0, 0), (top, bottom + -rows % multiple), (left, right + -cols % multiple)]

    def margins(self) -> Widths:
        """The most spare elements that this layer can use around its input."""
        return self.border(max(FINITE_POINTS) if self.suits_winograd else 1)

    def corners(self, padded: Placement) -> Placement:
        """The top left element of every window."""
        for axis, count, stride in zip((2, 3), self.positions, self.stride, strict=True):
            padded = padded.take(axis, np.arange(count) * stride)
        return padded

    def taps(self, padded: Placement) -> np.ndarray:
        """From a window's corner to each of its elements."""
        return grid(
            *(t[::gap][:size] - t[0] for t, size, gap in zip(padded.tables[2:], self.size, self.dilation, strict=True))
        )
