"""Operators that work element by element."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy import ndarray as Array
from scipy import special

from kernellab.golden import forward
from kernellab.golden.backward import unbroadcast
from kernellab.golden.rounding import FUNCTION_ROOM, NO_ERROR, Rounding, exact
from kernellab.graph import Operator, shapes
from kernellab.graph.nodes import Kernel, Kernels, Reads, none, own_kind


class Rounds(Enum):
    NEVER = auto()
    RELATIVE = auto()
    NEAR_ONE = auto()  # It subtracts from or adds to 1 on the way, so a result near zero has the error of one near one.


# Each takes x and two settings, a and b, which most of them ignore. For elu, b is SELU's scale, or else 1.
UNARY: dict[str, tuple[Callable[..., Array], Rounds]] = {
    "abs": (lambda x, a, b: np.abs(x), Rounds.NEVER),
    "clip": (lambda x, a, b: np.minimum(np.maximum(x, a), b), Rounds.NEVER),
    "elu": (lambda x, a, b: b * np.where(x > 0, x, a * np.expm1(np.minimum(x, 0))), Rounds.NEAR_ONE),
    "erf": (lambda x, a, b: special.erf(x), Rounds.NEAR_ONE),
    "exp": (lambda x, a, b: np.exp(x), Rounds.RELATIVE),
    "hard_sigmoid": (lambda x, a, b: np.clip(a * x + b, 0, 1), Rounds.NEAR_ONE),
    "leaky_relu": (lambda x, a, b: np.where(x > 0, x, a * x), Rounds.RELATIVE),
    "log": (lambda x, a, b: np.log(x), Rounds.NEAR_ONE),
    "negative": (lambda x, a, b: -x, Rounds.NEVER),
    "sigmoid": (lambda x, a, b: special.expit(x), Rounds.NEAR_ONE),
    "softplus": (lambda x, a, b: np.logaddexp(x, 0), Rounds.NEAR_ONE),
    "softsign": (lambda x, a, b: x / (1 + np.abs(x)), Rounds.RELATIVE),
    "sqrt": (lambda x, a, b: np.sqrt(x), Rounds.RELATIVE),
    "tanh": (lambda x, a, b: np.tanh(x), Rounds.NEAR_ONE),
    "thresholded_relu": (lambda x, a, b: np.where(x > a, x, 0.0), Rounds.RELATIVE),
}
BINARY: dict[str, tuple[Callable[..., Array], Rounds]] = {
    "add": (np.add, Rounds.RELATIVE),
    "subtract": (np.subtract, Rounds.RELATIVE),
    "multiply": (np.multiply, Rounds.RELATIVE),
    "divide": (np.divide, Rounds.RELATIVE),
    "maximum": (np.maximum, Rounds.NEVER),
    "minimum": (np.minimum, Rounds.NEVER),
    "power": (np.power, Rounds.RELATIVE),
}


class Elementwise(Operator):
    shape = staticmethod(shapes.broadcast)
    reads, any_layout = Reads.SAME_CELL, True
    multiply_adds = mixes_samples = none


class Relu(Elementwise):
    name, kinds = "relu", own_kind
    golden, rounding = staticmethod(forward.relu), staticmethod(exact)

    def gradient(self, kernels: Kernels, grad: Array, out: Array, x: Array) -> list[Array]:
        return [kernels["relu_backward"](grad, x)]

    def adapt(self, call: Kernel, x: Array) -> Array:
        return call(x.shape, x) if 1 <= x.ndim <= 4 else call((x.size,), x.ravel()).reshape(x.shape)


class Unary(Elementwise):
    name = "unary"
    kinds = none

    def golden(self, x: Array, kind: str, a: float = 0.0, b: float = 0.0) -> Array:
        return UNARY[kind][0](x, a, b)

    def gradient(self, kernels: Kernels, grad: Array, out: Array, x: Array, kind: str, **_: float) -> Any:
        return [-grad] if kind == "negative" else None

    def rounding(self, layer: Rounding, kind: str, **_: float) -> Array:
        return _nudged(layer, kind, UNARY[kind][1])


class Binary(Elementwise):
    name = "binary"
    kinds = none

    def golden(self, left: Array, right: Array, kind: str) -> Array:
        return BINARY[kind][0](left, right)

    def gradient(self, kernels: Kernels, grad: Array, out: Array, left: Array, right: Array, kind: str) -> Any:
        factors = {"add": (1, 1), "subtract": (1, -1), "multiply": (right, left)}.get(kind)
        return factors and [unbroadcast(grad * factors[0], left.shape), unbroadcast(grad * factors[1], right.shape)]

    def rounding(self, layer: Rounding, kind: str) -> Array:
        return _nudged(layer, kind, BINARY[kind][1])


def _nudged(layer: Rounding, kind: str, rounds: Rounds) -> Array:
    """How far the output moves when each input moves by its error, or by a few roundings of its own."""
    node, inputs, output, is_exact = layer.node, layer.inputs, layer.output, rounds is Rounds.NEVER
    if is_exact and layer.exact_inputs:
        return NO_ERROR
    bound = NO_ERROR if is_exact else FUNCTION_ROOM * layer.eps * (np.abs(output) + (rounds is Rounds.NEAR_ONE))
    for position, (x, error) in enumerate(zip(inputs, layer.errors, strict=True)):
        # An exponent stays as it is, since a negative base has no fractional power.
        step = error if is_exact or (kind, position) == ("power", 1) else error + 4 * layer.eps * np.abs(x)
        down, up = (node.golden(*inputs[:position], x + sign * step, *inputs[position + 1 :]) for sign in (-1, 1))
        bound = bound + np.fmax(np.abs(down - output), np.abs(up - output))
    return bound
