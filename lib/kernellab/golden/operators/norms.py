"""Normalisations. Their parameters have x's number of dimensions, and broadcast over it."""

import math
from typing import Any

import numpy as np
from numpy import ndarray as Array

from kernellab.golden.rounding import FUNCTION_ROOM, Rounding, largest
from kernellab.graph import Operator
from kernellab.graph.nodes import Kernel, Reads, none, own_kind
from kernellab.graph.shapes import Shape, require


class Norm(Operator):
    any_layout, kinds = True, own_kind
    gradient = multiply_adds = none

    def shape(self, x: Shape, *parameters: Shape, **_: Any) -> Shape:
        for each in parameters:
            fits = len(each) == len(x) and all(size in (1, full) for size, full in zip(each, x, strict=True))
            require(fits, f"a parameter of shape {each} doesn't fit input of shape {x}")
        return x


class BatchNorm(Norm):
    """With stored statistics."""

    name, reads, mixes_samples = "batch_norm", Reads.SAME_CELL, none

    def golden(self, x: Array, scale: Array, shift: Array, mean: Array, variance: Array, epsilon: float) -> Array:
        return (x - mean) / np.sqrt(variance + epsilon) * scale + shift

    def reach(self, layer: Rounding) -> Array:
        """The sizes of its terms, whether the mean comes off first or is folded into the shift."""
        x, scale, shift, mean, variance = map(np.abs, layer.inputs)
        return self.golden(x, scale, shift, -mean, variance, **layer.node.attrs)

    def rounding(self, layer: Rounding, epsilon: float) -> Array:
        _, scale, _, _, variance = layer.inputs
        carried = layer.errors[0] * np.abs(scale) / np.sqrt(variance + epsilon)
        return FUNCTION_ROOM * layer.eps * self.reach(layer) + carried

    def adapt(self, call: Kernel, x: Array, *parameters: Array, epsilon: float) -> Array:
        sizes = np.broadcast_shapes(*(each.shape for each in parameters))
        channels, rest = ([axis for axis in range(x.ndim) if (sizes[axis] > 1) == varies] for varies in (True, False))
        order = [*rest[:1], *channels, *rest[1:]]
        shape = [math.prod(x.shape[axis] for axis in axes) for axes in (rest[:1], channels, rest[1:-1], rest[1:][-1:])]
        vectors = (np.broadcast_to(each, sizes).ravel() for each in parameters)
        return restored(call(tuple(shape), x.transpose(order).reshape(shape), *vectors, epsilon), x, order)


class LayerNorm(Norm):
    """Over `axes`, which are the only ones along which its parameters vary."""

    name, reads = "layer_norm", Reads.AXES

    def golden(self, x: Array, scale: Array, shift: Array, axes: Shape, epsilon: float) -> Array:
        return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon) * scale + shift

    def mixes_samples(self, axes: Shape, epsilon: float) -> bool:
        return 0 in axes

    def rounding(self, layer: Rounding, axes: Shape, epsilon: float) -> Array:
        """An error in the mean moves every element alike, and one in the variance moves the farthest most."""
        x, scale, shift = layer.inputs
        deviation = np.sqrt(x.var(axes, keepdims=True) + epsilon)
        gain = np.abs(scale) / deviation * (1 + np.abs(x - x.mean(axes, keepdims=True)) / deviation)
        own = layer.of_sum(math.prod(x.shape[axis] for axis in axes), largest(x, axes) * gain + np.abs(shift))
        return own + 2 * largest(layer.errors[0], axes) * gain

    def adapt(self, call: Kernel, x: Array, *parameters: Array, axes: Shape, epsilon: float) -> Array:
        order = [*(axis for axis in range(x.ndim) if axis not in axes), *axes]
        sizes = [size if axis in axes else 1 for axis, size in enumerate(x.shape)]
        rows = x.transpose(order).reshape(-1, math.prod(sizes))
        vectors = (np.broadcast_to(each, sizes).ravel() for each in parameters)
        return restored(call(rows.shape, rows, *vectors, epsilon), x, order)


def restored(out: Array, x: Array, order: list[int]) -> Array:
    """`out` in the shape of x, if it has its elements in the order of `x.transpose(order)`."""
    return out.reshape([x.shape[axis] for axis in order]).transpose(np.argsort(order))
