"""The further operators that imported models are lowered to."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from kernellab.graph.shapes import Shape

# Each takes x and two settings, a and b, which most of them ignore.
UNARY: dict[str, Callable[[np.ndarray, float, float], np.ndarray]] = {
    "abs": lambda x, a, b: np.abs(x),
    "clip": lambda x, a, b: np.minimum(np.maximum(x, a), b),
    "elu": lambda x, a, b: b * np.where(x > 0, x, a * np.expm1(np.minimum(x, 0))),  # b is SELU's scale, else 1
    "erf": lambda x, a, b: special.erf(x),
    "exp": lambda x, a, b: np.exp(x),
    "hard_sigmoid": lambda x, a, b: np.clip(a * x + b, 0, 1),
    "leaky_relu": lambda x, a, b: np.where(x > 0, x, a * x),
    "log": lambda x, a, b: np.log(x),
    "negative": lambda x, a, b: -x,
    "sigmoid": lambda x, a, b: special.expit(x),
    "softplus": lambda x, a, b: np.logaddexp(x, 0),
    "softsign": lambda x, a, b: x / (1 + np.abs(x)),
    "sqrt": lambda x, a, b: np.sqrt(x),
    "tanh": lambda x, a, b: np.tanh(x),
    "thresholded_relu": lambda x, a, b: np.where(x > a, x, 0.0),
}
BINARY: dict[str, np.ufunc] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "power": np.power,
}
REDUCE: dict[str, Callable[..., np.ndarray]] = {"mean": np.mean, "sum": np.sum, "max": np.max, "min": np.min}


def unary(x: np.ndarray, kind: str, a: float = 0.0, b: float = 0.0) -> np.ndarray:
    return UNARY[kind](x, a, b)


def binary(left: np.ndarray, right: np.ndarray, kind: str) -> np.ndarray:
    return BINARY[kind](left, right)


def reduce(x: np.ndarray, kind: str, axes: Shape) -> np.ndarray:
    """Keeps the reduced dimensions, with size 1."""
    return REDUCE[kind](x, axis=axes, keepdims=True)


def softmax(x: np.ndarray, axis: int, log: bool = False) -> np.ndarray:
    if not log:
        return special.softmax(x, axis)
    # The largest power is 1. Leaving it out of the sum keeps a log probability near zero from rounding to zero.
    shifted = x - x.max(axis, keepdims=True)
    top = shifted == 0
    return shifted - np.log1p((np.exp(shifted) - top).sum(axis, keepdims=True) + (top.sum(axis, keepdims=True) - 1))


def reshape(x: np.ndarray, shape: Shape) -> np.ndarray:
    return x.reshape(shape)


def transpose(x: np.ndarray, order: Shape) -> np.ndarray:
    return x.transpose(order)


def concat(*parts: np.ndarray, axis: int) -> np.ndarray:
    return np.concatenate(parts, axis)


def pad(x: np.ndarray, widths: Sequence[tuple[int, int]], value: float = 0.0) -> np.ndarray:
    """widths: (before, after) for each dimension."""
    return np.pad(x, widths, constant_values=value)


def take(x: np.ndarray, axis: int, indices: np.ndarray) -> np.ndarray:
    """Picks positions along one axis: a slice, a crop, a mirrored border or a nearest resize."""
    return np.take(x, indices, axis)


def interpolate(x: np.ndarray, axis: int, indices: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Along one axis, out[i] = sum over taps of weights[i, tap] * x[indices[i, tap]]."""
    return np.moveaxis((np.moveaxis(x, axis, -1)[..., indices] * weights).sum(axis=-1), -1, axis)
