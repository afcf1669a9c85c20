"""Operators that only pick and move elements."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray as Array

from kernellab.golden import forward
from kernellab.golden.rounding import Rounding, exact
from kernellab.graph import Operator, shapes
from kernellab.graph.nodes import Kernel, Kernels, Reads, none, own_kind
from kernellab.graph.shapes import Shape, require


class Movement(Operator):
    rounding, multiply_adds = staticmethod(exact), none


class AlongAxis(Operator):
    any_layout, kinds = True, none

    def mixes_samples(self, axis: int, **_: Any) -> bool:
        return axis == 0


class Reshape(Movement):
    name, shape, reads, any_layout = "reshape", staticmethod(shapes.reshape), Reads.RESHAPED, False
    mixes_samples = kinds = none

    def golden(self, x: Array, shape: Shape) -> Array:
        return x.reshape(shape)

    def gradient(self, kernels: Kernels, grad: Array, out: Array, x: Array, shape: Shape) -> list[Array]:
        return [grad.reshape(x.shape)]


class Transpose(Movement):
    name, reads, any_layout = "transpose", Reads.TRANSPOSED, False
    mixes_samples = kinds = none

    def shape(self, x: Shape, order: Shape) -> Shape:
        require(sorted(order) == list(range(len(x))), f"{order} isn't an order of the dimensions of shape {x}")
        return tuple(x[axis] for axis in order)

    def golden(self, x: Array, order: Shape) -> Array:
        return x.transpose(order)

    def gradient(self, kernels: Kernels, grad: Array, out: Array, x: Array, order: Shape) -> list[Array]:
        return [grad.transpose(np.argsort(order))]


class Concat(Movement, AlongAxis):
    name, reads, gradient = "concat", Reads.JOINED, none

    def shape(self, *parts: Shape, axis: int) -> Shape:
        for part in parts:
            fits = shapes.resized(part, axis, 0) == shapes.resized(parts[0], axis, 0)
            require(fits, f"can't join shapes {parts[0]} and {part} along dimension {axis}")
        return shapes.resized(parts[0], axis, sum(part[axis] for part in parts))

    def golden(self, *parts: Array, axis: int) -> Array:
        return np.concatenate(parts, axis)


class Pad(Operator):
    """widths: (before, after) for each dimension."""

    name, reads, any_layout = "pad", Reads.PADDED, True
    gradient = multiply_adds = mixes_samples = kinds = none

    def shape(self, x: Shape, widths: Sequence[tuple[int, int]], value: float = 0.0) -> Shape:
        require(len(widths) == len(x) and np.all(np.asarray(widths) >= 0), f"can't pad shape {x} by {widths}")
        return tuple(before + size + after for size, (before, after) in zip(x, widths, strict=True))

    def golden(self, x: Array, widths: Sequence[tuple[int, int]], value: float = 0.0) -> Array:
        return np.pad(x, widths, constant_values=value)

    def rounding(self, layer: Rounding, **_: Any) -> Array:
        return layer.carried(value=0.0)


class Take(Movement, AlongAxis):
    """Picks positions along one axis: a slice, a crop, a mirrored border or a nearest resize."""

    name, shape, golden, reads, gradient = "take", staticmethod(shapes.take), staticmethod(np.take), Reads.PICKED, none


class Lookup(Movement):
    """An embedding: each element of x is the number of a row of the table, which takes its place."""

    name, reads, any_layout = "lookup", Reads.EVERYTHING, False
    gradient = mixes_samples = kinds = none

    def shape(self, x: Shape, table: Shape) -> Shape:
        require(len(table) == 2 and 0 not in table, f"expected a table of rows, but got shape {table}")
        return *x, table[1]

    def golden(self, x: Array, table: Array) -> Array:
        return table[x.astype(np.intp)]


class ResizeNearest(Movement):
    name, reads, any_layout, mixes_samples, kinds = "resize_nearest", Reads.SCALED, False, none, own_kind
    shape, golden = staticmethod(shapes.resize_nearest), staticmethod(forward.resize_nearest)

    def gradient(self, kernels: Kernels, grad: Array, out: Array, x: Array, scale_h: float, scale_w: float) -> Any:
        return [kernels["resize_nearest_backward"](grad, *x.shape[2:], float(scale_h), float(scale_w))]

    def adapt(self, call: Kernel, x: Array, scale_h: float, scale_w: float) -> Array:
        return call(self.shape(x.shape, scale_h, scale_w), x, float(scale_h), float(scale_w))
