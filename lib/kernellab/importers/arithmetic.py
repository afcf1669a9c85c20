"""Element-by-element arithmetic, activations, reductions, matrix products and normalizations."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kernellab.golden import operators
from kernellab.graph import Node, shapes
from kernellab.importers import movement
from kernellab.importers.values import Value, apply, as_value, ints, rank

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _binary(kind: str, neutral: float | None = None) -> Callable[[Value | float, Value | float], Value]:
    def function(x: Value | float, y: Value | float) -> Value:
        if isinstance(y, int | float) and y == neutral:
            return as_value(x)
        return apply(operators.binary, x, y, kind=kind)

    return function


def _unary(kind: str) -> Callable[[Value], Value]:
    return lambda x: apply(operators.unary, x, kind=kind)


add, subtract = _binary("add", 0), _binary("subtract", 0)
multiply, divide, power = _binary("multiply", 1), _binary("divide", 1), _binary("power", 1)
maximum, minimum = _binary("maximum"), _binary("minimum")
absolute, erf, exp, log, negative, sqrt = map(_unary, ["abs", "erf", "exp", "log", "negative", "sqrt"])
sigmoid, softplus, softsign, tanh = map(_unary, ["sigmoid", "softplus", "softsign", "tanh"])


def square(x: Value) -> Value:
    return multiply(x, x)


def reciprocal(x: Value) -> Value:
    return divide(1.0, x)


def rsqrt(x: Value) -> Value:
    return reciprocal(sqrt(x))


def average(parts: Sequence[Value]) -> Value:
    return divide(functools.reduce(add, parts), len(parts))


def relu(x: Value) -> Value:
    return apply(operators.relu, x)


def clip(x: Value, low: Any = None, high: Any = None) -> Value:
    bounds = as_value(-math.inf if low is None else low), as_value(math.inf if high is None else high)
    numbers = [bound.item() for bound in bounds if isinstance(bound, np.ndarray) and bound.size == 1]
    if len(numbers) < 2:
        x = x if low is None else maximum(x, low)
        return x if high is None else minimum(x, high)
    if isinstance(x, np.ndarray):
        return x if low is None and high is None else np.asarray(np.clip(x, low, high))
    if numbers == [0, math.inf]:
        return relu(x)
    return apply(operators.unary, x, kind="clip", a=float(numbers[0]), b=float(numbers[1]))


def relu6(x: Value) -> Value:
    return clip(x, 0.0, 6.0)


def leaky_relu(x: Value, alpha: float) -> Value:
    return apply(operators.unary, x, kind="leaky_relu", a=float(alpha))


def prelu(x: Value, slope: Value) -> Value:
    if isinstance(slope, np.ndarray) and slope.size == 1:
        return leaky_relu(x, slope.item())
    return add(relu(x), multiply(clip(x, high=0.0), slope))


def thresholded_relu(x: Value, alpha: float = 1.0) -> Value:
    return apply(operators.unary, x, kind="thresholded_relu", a=float(alpha))


def elu(x: Value, alpha: float = 1.0) -> Value:
    return selu(x, alpha, 1.0)


def selu(x: Value, alpha: float = SELU_ALPHA, gamma: float = SELU_SCALE) -> Value:
    return apply(operators.unary, x, kind="elu", a=float(alpha), b=float(gamma))


def celu(x: Value, alpha: float = 1.0) -> Value:
    shapes.require(alpha > 0, "celu needs a positive alpha")
    return selu(divide(x, alpha), 1.0, alpha)


def hard_sigmoid(x: Value, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return apply(operators.unary, x, kind="hard_sigmoid", a=float(alpha), b=float(beta))


def hard_swish(x: Value) -> Value:
    return multiply(x, hard_sigmoid(x, 1 / 6))


def swish(x: Value, alpha: float = 1.0) -> Value:
    return multiply(x, sigmoid(multiply(x, alpha)))


def mish(x: Value) -> Value:
    return multiply(x, tanh(softplus(x)))


def gelu(x: Value, approximate: bool = False) -> Value:
    if approximate:
        curve = tanh(multiply(multiply(x, add(multiply(square(x), 0.044715), 1.0)), math.sqrt(2 / math.pi)))
    else:
        curve = erf(multiply(x, math.sqrt(0.5)))
    return multiply(x, add(multiply(curve, 0.5), 0.5))


def softmax(x: Value, axis: Any = -1, log: bool = False) -> Value:
    """Over one axis, or over several together."""
    axes = shapes.axes_of(ints(axis), rank(x))
    if len(long_axes := [axis for axis in axes if x.shape[axis] != 1] or axes[-1:]) == 1:
        return apply(operators.softmax, x, axis=long_axes[0], log=log)
    shifted = subtract(x, reduce("max", x, axes, keepdims=True))
    powers = exp(shifted)
    total = reduce("sum", powers, axes, keepdims=True)
    return subtract(shifted, apply(operators.unary, total, kind="log")) if log else divide(powers, total)


def log_softmax(x: Value, axis: Any = -1) -> Value:
    return softmax(x, axis, log=True)


def reduce(kind: str, x: Value, axis: Any = None, keepdims: bool = False) -> Value:
    axes = tuple(range(rank(x))) if axis is None else shapes.axes_of(ints(axis), rank(x))
    pool = {"mean": operators.avg_pool2d, "max": operators.max_pool2d}.get(kind)
    if not axes:
        return x
    if any(x.shape[axis] == 0 for axis in axes):
        empty = {"sum": 0.0, "mean": math.nan, "max": -math.inf, "min": math.inf}[kind]
        x = movement.broadcast_to(np.array(empty), shapes.reduce(x.shape, kind, axes))
    elif pool and rank(x) == 4 and axes == (2, 3):
        x = apply(pool, x, size=x.shape[2:], stride=1)  # as a pool, so that it can run on a student's kernel
    else:
        x = apply(operators.reduce, x, kind=kind, axes=axes)
    return x if keepdims else movement.squeeze(x, axes)


def matmul(a: Value, b: Value) -> Value:
    """As NumPy's."""
    if rank(b) == 1:
        return movement.squeeze(matmul(a, movement.expand_dims(b, 1)), -1)
    if rank(a) == 1:
        return movement.squeeze(matmul(movement.expand_dims(a, 0), b), -2)
    return dense(a, b) if rank(a) == rank(b) == 2 else apply(operators.matmul, a, b)


def dense(x: Value, matrix: Value, bias: Value | None = None) -> Value:
    """x @ matrix + bias, with matrix: (inputs, outputs)."""
    if rank(x) != 2 or rank(matrix) != 2 or not isinstance(matrix, np.ndarray):
        product = matmul(x, matrix) if rank(x) == 1 else apply(operators.matmul, x, matrix)
    elif bias is not None and bias.shape in (matrix.shape[1:], (1, *matrix.shape[1:])):
        return apply(operators.linear, x, matrix.T, movement.reshape(bias, matrix.shape[1:]))
    else:
        product = apply(operators.linear, x, matrix.T, np.zeros(matrix.shape[1], np.float32))
    return product if bias is None else add(product, bias)


def normalize(
    x: Value, mean: Value, variance: Value, epsilon: float, scale: Value | float = 1.0, shift: Value | float = 0.0
) -> Value:
    """With stored numbers this is one layer, which a kernel can run."""
    if stored := _stored(x, range(rank(x)), scale, shift, mean, variance):
        return apply(operators.batch_norm, x, *stored, epsilon=float(epsilon))
    return add(multiply(subtract(x, mean), divide(scale, sqrt(add(variance, epsilon)))), shift)


def layer_norm(x: Value, axis: Any, epsilon: float, scale: Value | float, shift: Value | float) -> Value:
    axes = shapes.axes_of(ints(axis), rank(x))
    if 0 not in x.shape and (stored := _stored(x, axes, scale, shift)):
        return apply(operators.layer_norm, x, *stored, axes=axes, epsilon=float(epsilon))
    return normalize(x, *moments(x, axes), epsilon, scale, shift)


def _stored(x: Value, axes: Sequence[int], *parameters: Value | float) -> list[np.ndarray]:
    """The parameters with x's number of dimensions, if all are known and vary along these axes alone."""
    arrays = [np.array(each, ndmin=rank(x)) for each in parameters if not isinstance(each, Node)]
    room = tuple(size if axis in axes else 1 for axis, size in enumerate(x.shape))
    fit = len(arrays) == len(parameters) and all(shapes.broadcast(each.shape, room) == room for each in arrays)
    return arrays if fit else []


def moments(x: Value, axes: Any) -> tuple[Value, Value]:
    """The mean and the variance, which keep the dimensions."""
    mean = reduce("mean", x, axes, keepdims=True)
    return mean, reduce("mean", square(subtract(x, mean)), axes, keepdims=True)
