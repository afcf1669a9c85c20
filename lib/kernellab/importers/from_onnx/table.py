"""Every ONNX operator that can be read, with its function.

A function's parameters bear the names of the operator's attributes, so one that became an input in a later opset,
such as `axes`, arrives either way. A function may also ask for `opset` and `output_count`.
"""

import functools
import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from kernellab.importers import arithmetic, limits, movement
from kernellab.importers.from_onnx import images
from kernellab.importers.from_onnx.dataflow import Known
from kernellab.importers.from_onnx.tensors import DTYPES
from kernellab.importers.values import Value, as_value, axis_of, ints, rank
from kernellab.shapes import require

RealType = Literal[1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13]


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
    limits.check_cells(ints(shape))
    return np.broadcast_to(np.reshape(value, ()), ints(shape))


def shape_of(x: Value, *, start: int = 0, end: int | None = None) -> Value:
    return np.array(x.shape[start:end], np.int64)


def arange(start: Known, limit: Known, delta: Known, *, stash_type: int = 1) -> Value:
    count = math.ceil((limit.item() - start.item()) / delta.item())
    return start + delta * np.array(limits.positions(count), start.dtype)


def cast(x: Value, *, to: RealType, saturate: int = 1, round_mode: str = "") -> Value:
    return x.astype(DTYPES[to]) if isinstance(x, np.ndarray) else x


def cast_like(x: Value, like: Value, *, saturate: int = 1, round_mode: str = "") -> Value:
    if isinstance(x, np.ndarray):
        return x.astype(like.dtype if isinstance(like, np.ndarray) else np.float64)
    require(not isinstance(like, np.ndarray) or like.dtype.name in ("float32", "float64"), "can only cast to floats")
    return x


def folded(function: Callable[..., Any]) -> Callable[..., Value]:
    def fold(*arrays: np.ndarray) -> Value:
        limits.check_cells(np.broadcast_shapes(*(array.shape for array in arrays)))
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


def _sum_of_squares(x: Value, axes: Any, keepdims: bool) -> Value:
    return arithmetic.reduce("sum", arithmetic.square(x), axes, keepdims)


def reshape(x: Value, shape: Known, *, allowzero: int = 0) -> Value:
    sizes = [x.shape[axis] if size == 0 and not allowzero else size for axis, size in enumerate(ints(shape))]
    return movement.reshape(x, sizes)


def squeeze(x: Value, axes: Known = None) -> Value:
    return movement.squeeze(x, axes)


def unsqueeze(x: Value, axes: Known) -> Value:
    return movement.expand_dims(x, axes)


def gather(x: Value, indices: Known, *, axis: int = 0) -> Value:
    return movement.gather(x, indices, axis)


def expand(x: Value, shape: Known) -> Value:
    return movement.broadcast_to(x, shape)


def tile(x: Value, repeats: Known) -> Value:
    return movement.tile(x, repeats)


def slice_(x: Value, starts: Known, ends: Known, axes: Known = None, steps: Known = None) -> Value:
    axes = range(len(starts)) if axes is None else axes
    steps = [1] * len(starts) if steps is None else steps
    for axis, start, end, step in zip(*map(ints, (axes, starts, ends, steps)), strict=True):
        axis = axis_of(axis, rank(x))
        x = movement.cut(x, axis, slice(max(start, -x.shape[axis]), end, step))
    return x


def split(x: Value, split: Known = None, *, output_count: int, axis: int = 0, num_outputs: int = 0) -> list[Value]:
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


OPERATORS: dict[str, Callable[..., Any]] = {
    # Images
    "AveragePool": images.average_pool,
    "BatchNormalization": images.batch_normalization,
    "Conv": images.conv,
    "ConvTranspose": images.conv_transpose,
    "DepthToSpace": images.depth_to_space,
    "GlobalAveragePool": partial(images.global_pool, "mean"),
    "GlobalMaxPool": partial(images.global_pool, "max"),
    "GroupNormalization": images.group_normalization,
    "InstanceNormalization": images.instance_normalization,
    "LayerNormalization": images.layer_normalization,
    "MaxPool": images.max_pool,
    "Resize": images.resize,
    "SpaceToDepth": images.space_to_depth,
    "Upsample": images.upsample,
    # Activations
    "Celu": arithmetic.celu,
    "Clip": lambda x, min=None, max=None: arithmetic.clip(x, min, max),
    "Dropout": dropout,
    "Elu": arithmetic.elu,
    "Gelu": gelu,
    "HardSigmoid": arithmetic.hard_sigmoid,
    "HardSwish": arithmetic.hard_swish,
    "LeakyRelu": partial(arithmetic.leaky_relu, alpha=0.01),
    "LogSoftmax": partial(softmax, True),
    "Mish": arithmetic.mish,
    "PRelu": arithmetic.prelu,
    "Relu": arithmetic.relu,
    "Selu": arithmetic.selu,
    "Sigmoid": arithmetic.sigmoid,
    "Softmax": partial(softmax, False),
    "Softplus": arithmetic.softplus,
    "Softsign": arithmetic.softsign,
    "Swish": arithmetic.swish,
    "Tanh": arithmetic.tanh,
    "ThresholdedRelu": arithmetic.thresholded_relu,
    # Arithmetic
    "Abs": arithmetic.absolute,
    "Add": arithmetic.add,
    "Div": divide,
    "Erf": arithmetic.erf,
    "Exp": arithmetic.exp,
    "Gemm": gemm,
    "Greater": greater,
    "Less": lambda a, b: greater(b, a),
    "Log": arithmetic.log,
    "MatMul": arithmetic.matmul,
    "Max": combined(arithmetic.maximum),
    "Mean": lambda *parts: arithmetic.average(parts),
    "Min": combined(arithmetic.minimum),
    "Mul": arithmetic.multiply,
    "Neg": arithmetic.negative,
    "Not": logical_not,
    "Pow": arithmetic.power,
    "Reciprocal": arithmetic.reciprocal,
    "ReduceL2": reduction(lambda x, axes, keepdims: arithmetic.sqrt(_sum_of_squares(x, axes, keepdims))),
    "ReduceMax": reduction(partial(arithmetic.reduce, "max")),
    "ReduceMean": reduction(partial(arithmetic.reduce, "mean")),
    "ReduceMin": reduction(partial(arithmetic.reduce, "min")),
    "ReduceSum": reduction(partial(arithmetic.reduce, "sum")),
    "ReduceSumSquare": reduction(_sum_of_squares),
    "Sqrt": arithmetic.sqrt,
    "Sub": arithmetic.subtract,
    "Sum": combined(arithmetic.add),
    # Moving cells
    "Concat": lambda *parts, axis: movement.concat(parts, axis),
    "Expand": expand,
    "Flatten": movement.flatten,
    "Gather": gather,
    "Identity": movement.identity,
    "Pad": pad,
    "Reshape": reshape,
    "Slice": slice_,
    "Split": split,
    "Squeeze": squeeze,
    "Tile": tile,
    "Transpose": movement.transpose,
    "Unsqueeze": unsqueeze,
    # Shapes and constants
    "And": folded(np.logical_and),
    "Cast": cast,
    "CastLike": cast_like,
    "Ceil": folded(np.ceil),
    "Constant": constant,
    "ConstantOfShape": constant_of_shape,
    "Equal": folded(np.equal),
    "Floor": folded(np.floor),
    "GreaterOrEqual": folded(np.greater_equal),
    "LessOrEqual": folded(np.less_equal),
    "Mod": modulo,
    "Or": folded(np.logical_or),
    "Range": arange,
    "ReduceProd": reduction(lambda x, axes, keepdims: np.asarray(np.prod(np.asarray(x), axes, keepdims=keepdims))),
    "Round": folded(np.round),
    "Shape": shape_of,
    "Size": lambda x: np.array(math.prod(x.shape)),
    "Where": folded(np.where),
}
# How many outputs an operator's function gives, where that isn't one.
OUTPUT_COUNTS = {"BatchNormalization": 3, "Dropout": 2, "LayerNormalization": 3, "Split": math.inf}
