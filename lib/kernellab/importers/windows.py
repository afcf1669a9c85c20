"""Convolutions and pools, on (batch, channels, height, width). A 1-D signal runs as an image of one row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kernellab.errors import KernellabError
from kernellab.golden import operators
from kernellab.graph import Operator
from kernellab.graph.shapes import Shape, require
from kernellab.importers import limits, movement
from kernellab.importers.values import Value, apply, ints, rank


@dataclass(frozen=True)
class Slide:
    """How a window moves along one dimension."""

    size: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def padded(self, total: int, odd_before: bool = False) -> Self:
        before = total - total // 2 if odd_before else total // 2
        return replace(self, before=before, after=total - before)

    def same(self, length: int, odd_before: bool = False) -> Self:
        """Padded to give ceil(length / stride) outputs."""
        return self.padded(max((length - 1) // self.stride * self.stride + self.span - length, 0), odd_before)

    def rounded_up(self, length: int) -> Self:
        """With the end padding that lets a last, partial window in, unless that would start in the padding."""
        spare = self.before + length + self.after - self.span
        last_start = -(-spare // self.stride) * self.stride
        return self if last_start >= self.before + length else replace(self, after=self.after + last_start - spare)

    def spread(self, length: int) -> int:
        """The length of a transposed convolution's output, before its padding is cut off."""
        return (length - 1) * self.stride + self.span


def slides(x: Value, size: Any, stride: Any = None, dilation: Any = None, pads: Any = None) -> list[Slide]:
    """One for each dimension of the image. `pads` has all the beginnings, then all the ends."""
    count = rank(x) - 2
    if count not in (1, 2):
        raise KernellabError(f"windows slide in one or two dimensions only, but the input has shape {x.shape}")
    settings = [ints(np.broadcast_to(1 if value is None else value, count)) for value in (size, stride, dilation)]
    require(np.min(settings) >= 1, "a window's size, stride and dilation must be at least 1")
    margins = np.zeros((2, count), int) if pads is None else np.reshape(pads, (2, count))
    return [Slide(*numbers) for numbers in zip(*settings, *margins.tolist(), strict=True)]


def _slid(op: Operator, x: Value, window: Sequence[Slide], *weights: Value, **attrs: Any) -> Value:
    if len(window) == 1:
        row = _slid(op, movement.expand_dims(x, 2), [Slide(1), *window], *weights, **attrs)
        return movement.squeeze(row, 2)
    rows, cols = window
    padding = rows.before, cols.before, rows.after, cols.after
    limits.check_elements([x.shape[1], *(s.before + n + s.after for s, n in zip(window, x.shape[2:], strict=True))])
    if not weights:
        attrs["size"] = _simplest((rows.size, cols.size))
    if (rows.dilation, cols.dilation) != (1, 1):
        attrs["dilation"] = rows.dilation, cols.dilation
    return apply(op, x, *weights, stride=_simplest((rows.stride, cols.stride)), padding=_simplest(padding), **attrs)


def _simplest(numbers: Shape) -> int | Shape:
    return numbers[0] if len(set(numbers)) == 1 else numbers


def convolve(x: Value, weight: Value, bias: Value | None, window: Sequence[Slide], groups: int = 1) -> Value:
    """weight: (filters, channels of a group, *window)."""
    weight = movement.expand_dims(weight, 2) if rank(weight) == 3 else weight
    bias = np.zeros(weight.shape[0], np.float32) if bias is None else bias
    return _slid(operators.conv2d, x, window, weight, bias, **({} if groups == 1 else {"groups": int(groups)}))


def convolve_transposed(x: Value, weight: Value, bias: Value | None, window: Sequence[Slide], groups: int = 1) -> Value:
    """A plain convolution of the input, spaced out with zeros, by the mirrored filters.

    weight: (channels, filters of a group, *window). The padding is cut off the output.
    """
    sizes = weight.shape[2:]
    grouped = movement.reshape(weight, (groups, -1, *weight.shape[1:]))
    weight = movement.reshape(movement.move_axis(grouped, 2, 1), (groups * weight.shape[1], -1, *sizes))
    for axis, slide in enumerate(window, start=2):
        weight = movement.cut(weight, axis, slice(None, None, -1))
        length = slide.spread(x.shape[axis]) - slide.before - slide.after + slide.span - 1
        source, gap = np.divmod(np.array(limits.positions(length)) + slide.before - slide.span + 1, slide.stride)
        real = (gap == 0) & (source >= 0) & (source < x.shape[axis])
        x = apply(operators.interpolate, x, axis=axis, indices=(source * real)[:, None], weights=1.0 * real[:, None])
    return convolve(x, weight, bias, [Slide(slide.size, dilation=slide.dilation) for slide in window], groups)


def max_pool(x: Value, window: Sequence[Slide]) -> Value:
    return _slid(operators.max_pool2d, x, window)


def average_pool(x: Value, window: Sequence[Slide]) -> Value:
    """Padding isn't counted."""
    return _slid(operators.avg_pool2d, x, window)
