"""Operators that slide a window over images."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from kernellab.golden import forward
from kernellab.golden.backward import add_windows
from kernellab.golden.operators.products import Weighted
from kernellab.golden.rounding import Rounding, exact, largest
from kernellab.graph import Node, Operator, shapes
from kernellab.graph.nodes import Kernel, Kernels, Reads, none
from kernellab.graph.shapes import Ints, pair, sides

# Among millions of elements, a few of Winograd's F(4×4, 3×3) are off by 170 epsilon of the largest that a sum could be.
WINOGRAD_ROOM, FFT_ROOM = 288, 32


class Window(NamedTuple):
    size: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[int, int, int, int]
    dilation: tuple[int, int]


def window_of(node: Node) -> Window:
    """A convolution's or a pooling's settings, spelled out."""
    attrs = {"stride": 1, "padding": 0, "dilation": 1} | node.attrs
    size = attrs["size"] if "size" in attrs else node.inputs[1].shape[2:]
    return Window(pair(size), pair(attrs["stride"]), sides(attrs["padding"]), pair(attrs["dilation"]))


class Conv2d(Weighted):
    name, reads = "conv2d", Reads.WINDOW_OF_GROUP
    shape, golden = staticmethod(shapes.conv2d), staticmethod(forward.conv2d)

    def gradient(
        self, kernels: Kernels, grad: Array, out: Array, x: Array, weight: Array, *_: Any, **attrs: Any
    ) -> Any:
        backward, settings = kernels["conv2d_backward"], (attrs["stride"], attrs["padding"])
        if (groups := attrs.get("groups", 1)) == 1:
            return backward(grad, x, weight, *settings)
        parts = zip(np.split(grad, groups, 1), np.split(x, groups, 1), np.split(weight, groups), strict=True)
        by_group = [backward(*map(np.ascontiguousarray, part), *settings) for part in parts]
        dx, dweight, dbias = zip(*by_group, strict=True)
        return np.concatenate(dx, 1), np.concatenate(dweight), np.concatenate(dbias)

    def rounding(self, layer: Rounding, **attrs: Any) -> Array:
        """Winograd and the FFT mix a channel's elements, so its largest counts too. Channels round independently."""
        (x, weight, bias), window = layer.inputs, window_of(layer.node)
        tops, totals = largest(x, (2, 3)), np.abs(weight).sum(axis=(2, 3), keepdims=True)
        scale = largest(tops, 1) + np.finfo(float).tiny  # so that the squares don't overflow
        squares = self.golden((tops / scale) ** 2, totals**2, np.zeros_like(bias), groups=attrs.get("groups", 1))
        room = WINOGRAD_ROOM if window.stride == (1, 1) and min(window.size) >= 3 else FFT_ROOM
        return super().rounding(layer, **attrs) + room * layer.eps * scale * np.sqrt(squares)

    def kinds(self, node: Node) -> Kernels:
        depthwise = node.attrs.get("groups", 1) > 1 and node.inputs[1].shape[1] == 1
        return ({"depthwise_conv2d": self.as_depthwise} if depthwise else {}) | {"conv2d": self.adapt}

    def as_depthwise(self, call: Kernel, x: Array, weight: Array, bias: Array, groups: int, **attrs: Any) -> Array:
        """A channel that has several filters is repeated for each."""
        return self.adapt(call, x.repeat(len(weight) // groups, axis=1), weight, bias, **attrs)

    def adapt(self, call: Kernel, x: Array, weight: Array, bias: Array, **attrs: Any) -> Array:
        stride, padding, groups = attrs.get("stride", 1), sides(attrs.get("padding", 0)), attrs.get("groups", 1)
        x, even = (x, padding[0]) if len(set(padding)) == 1 else (forward.padded(x, padding), 0)
        gaps, step = pair(attrs.get("dilation", 1)), math.gcd(*pair(stride))
        spread = np.zeros((*weight.shape[:2], *((np.array(weight.shape[2:]) - 1) * gaps + 1)), weight.dtype)
        spread[:, :, :: gaps[0], :: gaps[1]] = weight
        shape = (len(x), len(weight) // groups, *shapes.pool2d(x.shape, spread.shape[2:], step, even)[2:])
        parts = zip(np.split(x, groups, axis=1), np.split(spread, groups), np.split(bias, groups), strict=True)
        outs = [call(shape, *part, step, even) for part in parts]
        return _subsampled(outs[0] if groups == 1 else np.concatenate(outs, axis=1), stride, step)


class Pool2d(Operator):
    shape, reads, any_layout = staticmethod(shapes.pool2d), Reads.WINDOW, False
    multiply_adds = mixes_samples = none
    adapt: Kernel

    def kinds(self, node: Node) -> Kernels:
        window = window_of(node)
        return {self.name: self.adapt} if max(window.padding) < max(window.size) else {}  # Else some hold no pixel.


class MaxPool2d(Pool2d):
    name, golden, rounding = "max_pool2d", staticmethod(forward.max_pool2d), staticmethod(exact)

    def gradient(
        self, kernels: Kernels, grad: Array, out: Array, x: Array, size: Ints, stride: Ints, padding: Ints = 0
    ) -> list[Array]:
        top, left, *_ = border = sides(padding)
        dx = kernels["max_pool2d_backward"](grad, forward.padded(x, padding, np.finfo(x.dtype).min), size, stride)
        return [dx[:, :, top : top + x.shape[2], left : left + x.shape[3]] if any(border) else dx]

    def adapt(self, call: Kernel, x: Array, **window: Ints) -> Array:
        return _pooled(call, x, float(np.finfo(x.dtype).min), **window)  # Not −inf: kernels are promised finite values.


class AvgPool2d(Pool2d):
    name, golden = "avg_pool2d", staticmethod(forward.avg_pool2d)

    def gradient(self, kernels: Kernels, grad: Array, out: Array, x: Array, size: Ints, stride: Ints) -> list[Array]:
        window = np.ones(pair(size))
        return [add_windows(grad[..., None, None] * window / window.size, x.shape, stride)]

    def rounding(self, layer: Rounding, size: Ints, **_: Ints) -> Array:
        return layer.of_sum(math.prod(pair(size)), largest(layer.inputs[0], (2, 3))) + layer.carried()

    def adapt(self, call: Kernel, x: Array, **window: Any) -> Array:
        pixels = forward.windows(np.ones((1, 1, *x.shape[2:]), x.dtype), **window).sum(axis=(4, 5))
        return _pooled(call, x, 0, **window) * (max(pair(window["size"])) ** 2 / pixels)  # The fill isn't counted.


def _pooled(
    call: Kernel, x: Array, fill: float, size: Ints, stride: Ints, padding: Ints = 0, dilation: Ints = 1
) -> Array:
    x, (rows, cols) = forward.padded(x, padding, fill), pair(size)
    side, step = max(rows, cols), math.gcd(*pair(stride))
    if rows == cols and pair(dilation) == (1, 1):
        return _subsampled(call(shapes.pool2d(x.shape, side, step), x, side, step), stride, step)
    # Fill each window out to a square, and lay the squares side by side.
    elements = forward.windows(x, size, stride, 0, dilation)
    batch, channels, height, width = elements.shape[:4]
    squares = np.full((batch, channels, height, side, width, side), fill, x.dtype)
    squares[:, :, :, :rows, :, :cols] = elements.swapaxes(3, 4)
    return call(elements.shape[:4], squares.reshape(batch, channels, height * side, width * side), side, side)


def _subsampled(out: Array, stride: Ints, step: int) -> Array:
    rows, cols = pair(stride)
    return out[:, :, :: rows // step, :: cols // step]
