"""ONNX's operators on tensors of any rank. Parameters bear the names of the operator's inputs and attributes."""

import functools
import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from kernellab.graph.shapes import require
from kernellab.importers import arithmetic, limits, movement
from kernellab.importers.from_onnx.tensors import RealType, dtype_of
from kernellab.importers.values import Known, Value, as_value, axis_of, ints, rank


def constant(
    *,
    value: Any = None,
    value_float: Any = None,
    value_floats: Any = None,
    value_int: Any = None,
    value_ints: Any = None,
) -> Value:
    (given,) = (x for x in (value, value_float, value_floats, value_int, value_ints) if x is not None)
    return as_value(given)


def constant_of_shape(shape: Known, *, value: Any = 0.0) -> Value:
    limits.check_elements(ints(shape))
    return np.broadcast_to(np.reshape(value, ()), ints(shape))


def shape_of(x: Value, *, start: int = 0, end: int | None = None) -> Value:
    return np.array(x.shape[start:end], np.int64)


def arange(start: Known, limit: Known, delta: Known, *, stash_type: int = 1) -> Value:
    count = math.ceil((limit.item() - start.item()) / delta.item())
    return start + delta * np.array(limits.positions(count), start.dtype)


def cast(x: Value, *, to: RealType, saturate: int = 1, round_mode: str = "") -> Value:
    return x.astype(dtype_of(to)) if isinstance(x, np.ndarray) else x


def cast_like(x: Value, like: Value, *, saturate: int = 1, round_mode: str = "") -> Value:
    if isinstance(x, np.ndarray):
        return x.astype(like.dtype if isinstance(like, np.ndarray) else np.float64)
    require(not isinstance(like, np.ndarray) or like.dtype.name in ("float32", "float64"), "can only cast to floats")
    return x


def folded(function: Callable[..., Any]) -> Callable[..., Value]:
    def fold(*arrays: np.ndarray) -> Value:
        limits.check_elements(np.broadcast_shapes(*(array.shape for array in arrays)))
        return np.asarray(function(*arrays))

    return fold


def modulo(a: np.ndarray, b: np.ndarray, *, fmod: int = 0) -> Value:
    return folded(np.fmod if fmod else np.mod)(a, b)


def divide(a: Value, b: Value) -> Value:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.dtype.kind in "iu":
        return folded(lambda a, b: (a - np.fmod(a, b)) // b)(a, b)  # rounds towards zero
    return arithmetic.divide(a, b)


def greater(a: Value, b: Value) -> Value:
    """As 0 or 1. That is how tf2onnx writes a ReLU with a threshold, and an ELU with an alpha."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return folded(np.greater)(a, b)
    # Zero to the power of zero is 1, and to any higher power it is 0.
    return logical_not(arithmetic.power(0.0, arithmetic.relu(arithmetic.subtract(a, b))))


def logical_not(x: Value) -> Value:
    return np.asarray(np.logical_not(x)) if isinstance(x, np.ndarray) else arithmetic.subtract(1.0, x)


def combined(function: Callable[[Value, Value], Value]) -> Callable[..., Value]:
    return lambda *parts: functools.reduce(function, parts)


def gemm(
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    a, b = movement.move_axis(a, -1, -2) if transA else a, movement.move_axis(b, -1, -2) if transB else b
    return arithmetic.dense(a, arithmetic.multiply(b, alpha), None if c is None else arithmetic.multiply(c, beta))


def softmax(log: bool, x: Value, *, opset: int, axis: int | None = None) -> Value:
    if opset >= 13:
        return arithmetic.softmax(x, -1 if axis is None else axis, log)
    # It used to span the given axis and all later ones.
    return arithmetic.softmax(x, range(axis_of(1 if axis is None else axis, rank(x)), rank(x)), log)


def gelu(x: Value, *, approximate: Literal["none", "tanh"] = "none") -> Value:
    return arithmetic.gelu(x, approximate == "tanh")


def dropout(x: Value, ratio: Known = 0.5, training_mode: Known = False, *, seed: int = 0) -> list[Value]:
    require(not training_mode or ratio == 0, "Dropout in training mode is random, and isn't supported")
    return [x, np.broadcast_to(True, x.shape)]


def reduction(function: Callable[[Value, Any, bool], Value]) -> Callable[..., Value]:
    def reduce(x: Value, axes: Known = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Value:
        if axes is None or not np.size(axes):
            axes = () if noop_with_empty_axes else range(rank(x))
        result = function(x, ints(axes), bool(keepdims))
        return np.asarray(result, x.dtype) if isinstance(x, np.ndarray) and x.dtype.kind != "f" else result

    return reduce


def sum_of_squares(x: Value, axes: Any, keepdims: bool) -> Value:
    return arithmetic.reduce("sum", arithmetic.square(x), axes, keepdims)


def reshape(x: Value, shape: Known, *, allowzero: int = 0) -> Value:
    sizes = [x.shape[axis] if size == 0 and not allowzero else size for axis, size in enumerate(ints(shape))]
    return movement.reshape(x, sizes)


def squeeze(x: Value, axes: Known = None) -> Value:
    return movement.squeeze(x, axes)


def unsqueeze(x: Value, axes: Known) -> Value:
    return movement.expand_dims(x, axes)


def slice_(x: Value, starts: Known, ends: Known, axes: Known = None, steps: Known = None) -> Value:
    axes = range(len(starts)) if axes is None else axes
    steps = [1] * len(starts) if steps is None else steps
    for axis, start, end, step in zip(*map(ints, (axes, starts, ends, steps)), strict=True):
        axis = axis_of(axis, rank(x))
        x = movement.cut(x, axis, slice(max(start, -x.shape[axis]), end, step))
    return x


def split(x: Value, split: Known = None, *, output_count: int, axis: int = 0, num_outputs: int = 0) -> list[Value]:
    require(num_outputs in (0, output_count), f"num_outputs is {num_outputs}, but there are {output_count} outputs")
    axis = axis_of(axis, rank(x))
    if split is None or not np.size(split):
        size = -(-x.shape[axis] // output_count)
        split = np.diff(np.minimum(np.arange(output_count + 1) * size, x.shape[axis]))
    return movement.split(x, split, axis)


def pad(
    x: Value, pads: Known, value: Known = None, axes: Known = None, *,
    mode: Literal["constant", "reflect", "edge", "wrap"] = "constant",
) -> Value:  # fmt: skip
    widths = np.zeros((rank(x), 2), np.intp)
    widths[slice(None) if axes is None else list(ints(axes))] = np.reshape(pads, (2, -1)).T
    return movement.pad(x, widths, mode, 0.0 if value is None or not np.size(value) else value)
