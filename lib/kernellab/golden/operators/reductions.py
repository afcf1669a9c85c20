"""Operators that combine the elements along some axes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray as Array
from scipy import special

from kernellab.golden.operators.movement import AlongAxis
from kernellab.golden.operators.windows import AvgPool2d, MaxPool2d
from kernellab.golden.rounding import FUNCTION_ROOM, NO_ERROR, Rounding, largest
from kernellab.graph import Node, Operator, shapes
from kernellab.graph.nodes import Kernel, Kernels, Reads, none
from kernellab.graph.shapes import Shape

REDUCE: dict[str, Callable[..., Array]] = {"mean": np.mean, "sum": np.sum, "max": np.max, "min": np.min}
POOLS = {"mean": AvgPool2d(), "max": MaxPool2d()}


class Reduce(Operator):
    """Keeps the reduced dimensions, with size 1."""

    name, shape, reads, any_layout = "reduce", staticmethod(shapes.reduce), Reads.AXES, True
    gradient = multiply_adds = none

    def golden(self, x: Array, kind: str, axes: Shape) -> Array:
        return REDUCE[kind](x, axis=axes, keepdims=True)

    def mixes_samples(self, kind: str, axes: Shape) -> bool:
        return 0 in axes

    def rounding(self, layer: Rounding, kind: str, axes: Shape) -> Array:
        if kind in ("max", "min"):
            return NO_ERROR if layer.exact_inputs else largest(layer.element_errors()[0], axes)
        terms = math.prod(layer.inputs[0].shape[axis] for axis in axes)
        return layer.of_sum(terms, largest(layer.inputs[0], axes) * (terms if kind == "sum" else 1)) + layer.carried()

    def kinds(self, node: Node) -> Kernels:
        pool = POOLS.get(node.attrs["kind"])
        return {pool.name: self.adapt} if pool and len(node.shape) == 4 and sorted(node.attrs["axes"]) == [2, 3] else {}

    def adapt(self, call: Kernel, x: Array, kind: str, axes: Shape) -> Array:
        return POOLS[kind].adapt(call, x, size=x.shape[2:], stride=1)


class Softmax(AlongAxis):
    name, shape, reads, multiply_adds = "softmax", staticmethod(shapes.along), Reads.AXIS, none

    def golden(self, x: Array, axis: int, log: bool = False) -> Array:
        if not log:
            return special.softmax(x, axis)
        # The largest power is 1. Leaving it out of the sum keeps a log probability near zero from rounding to zero.
        shifted = x - x.max(axis, keepdims=True)
        top = shifted == 0
        rest = (np.exp(shifted) - top).sum(axis, keepdims=True) + (top.sum(axis, keepdims=True) - 1)
        return shifted - np.log1p(rest)

    def gradient(self, kernels: Kernels, grad: Array, out: Array, x: Array, axis: int, log: bool = False) -> Any:
        return None if log else [out * (grad - (grad * out).sum(axis, keepdims=True))]

    def rounding(self, layer: Rounding, axis: int, log: bool = False) -> Array:
        (x,), (x_error,), eps = layer.inputs, layer.element_errors(), layer.eps
        # The error of each logarithm, which is the relative error of each probability.
        below_top = x.max(axis, keepdims=True, initial=-np.inf) - x
        of_log = eps * (FUNCTION_ROOM + x.shape[axis] / 4 + 4 * below_top) + 2 * largest(x_error, axis)
        if log:
            return of_log + 4 * eps * largest(x, axis)
        # A fast exp may give up on the very smallest powers.
        return layer.output * np.expm1(np.minimum(of_log, 50)) + np.sqrt(np.finfo(layer.dtype).tiny)

    def kinds(self, node: Node) -> Kernels:
        return {} if node.attrs.get("log") else {self.name: self.adapt}

    def adapt(self, call: Kernel, x: Array, axis: int, log: bool = False) -> Array:
        last = np.moveaxis(np.maximum(x, np.finfo(x.dtype).min), axis, -1)  # A mask's −inf: kernels take finite values.
        rows = last.reshape(-1, x.shape[axis])
        return np.moveaxis(call(rows.shape, rows).reshape(last.shape), -1, axis)


class Interpolate(AlongAxis):
    """Along one axis, out[i] = sum over taps of weights[i, tap] * x[indices[i, tap]]."""

    name, shape, reads = "interpolate", staticmethod(shapes.take), Reads.PICKED
    gradient = multiply_adds = none

    def golden(self, x: Array, axis: int, indices: Array, weights: Array) -> Array:
        return np.moveaxis((np.moveaxis(x, axis, -1)[..., indices] * weights).sum(axis=-1), -1, axis)

    def rounding(self, layer: Rounding, axis: int, indices: Array, weights: Array) -> Array:
        gain = np.abs(weights).sum(axis=-1).max(initial=0)
        own = layer.of_sum(weights.shape[-1], largest(layer.inputs[0], axis) * gain)
        return own + layer.errors[0].max(initial=0) * gain
