"""Layers that move elements and compute nothing. Each adds no node where it would change nothing."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from kernellab.golden import operators
from kernellab.graph import Node, shapes
from kernellab.graph.shapes import require
from kernellab.importers import limits
from kernellab.importers.values import Known, Value, apply, as_value, axis_of, ints, rank


def identity(x: Value) -> Value:
    return x


def reshape(x: Value, shape: Any) -> Value:
    shape = shapes.reshape(x.shape, ints(shape))
    if shape == x.shape:
        return x
    return operators.reshaped(x, shape) if isinstance(x, Node) else x.reshape(shape)


def flatten(x: Value, axis: int = 1) -> Value:
    return reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


def squeeze(x: Value, axis: Any = None) -> Value:
    axes = [index for index, size in enumerate(x.shape) if size == 1] if axis is None else ints(axis)
    return reshape(x, shapes.squeeze(x.shape, axes)) if axes else x


def expand_dims(x: Value, axis: Any) -> Value:
    return reshape(x, shapes.expand_dims(x.shape, ints(axis)))


def along(x: Value, axes: Any, dimensions: int) -> Value:
    """Parameters that belong to some axes, shaped to broadcast over the others."""
    axes = shapes.axes_of(axes, dimensions)
    if len(axes) == 1:
        x = reshape(x, (-1,))
    own = x.shape if rank(x) == len(axes) else [size for axis, size in enumerate(x.shape) if axis in axes]
    sizes = dict(zip(axes, own, strict=True))
    return reshape(x, [sizes.get(axis, 1) for axis in range(dimensions)])


def transpose(x: Value, perm: Any = None) -> Value:
    order = tuple(reversed(range(rank(x)))) if perm is None else tuple(axis_of(axis, rank(x)) for axis in perm)
    return x if order == tuple(range(rank(x))) else apply(operators.transpose, x, order=order)


def move_axis(x: Value, source: int, destination: int) -> Value:
    order = list(range(rank(x)))
    order.insert(axis_of(destination, rank(x)), order.pop(source))
    return transpose(x, order)


def concat(parts: Sequence[Value], axis: Any) -> Value:
    parts = [as_value(part) for part in parts]
    return parts[0] if len(parts) == 1 else apply(operators.concat, *parts, axis=axis_of(axis, rank(parts[0])))


def stack(parts: Sequence[Value], axis: int = 0) -> Value:
    return concat([expand_dims(as_value(part), axis) for part in parts], axis)


def take(x: Value, axis: int, indices: Any) -> Value:
    indices = np.asarray(indices, np.intp)
    if len(indices) == x.shape[axis] and np.array_equal(indices, np.arange(len(indices))):
        return x
    return apply(operators.take, x, axis=axis, indices=indices)


def gather(x: Value, indices: Known, *, axis: int = 0) -> Value:
    axis, indices = axis_of(axis, rank(x)), np.asarray(indices, np.intp)
    picked = take(x, axis, np.where(indices < 0, indices + x.shape[axis], indices).ravel())
    return reshape(picked, (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))


def lookup(table: Value, x: Value, *, axis: int = 0) -> Value:
    return apply(operators.lookup, x, table)


def cut(x: Value, axis: int, part: slice) -> Value:
    kept = range(x.shape[axis])[part]
    limits.check_elements([len(kept)])
    return take(x, axis, np.arange(kept.start, kept.stop, kept.step) if len(kept) > 1 else list(kept))


def index(x: Value, key: Any) -> Value:
    """x[key], for whole numbers, slices, None and an ellipsis."""
    keys = list(key) if isinstance(key, list | tuple) else [key]
    require(all(k is None or k is ... or isinstance(k, int | slice) for k in keys), f"can't index with {key}")
    if ... not in keys:
        keys.append(...)
    gap = keys.index(...)
    keys[gap : gap + 1] = [slice(None)] * (rank(x) - sum(isinstance(k, int | slice) for k in keys))
    shape, axis = [], 0
    for k in keys:
        if k is None:
            shape.append(1)
            continue
        if isinstance(k, slice):
            x = cut(x, axis, k)
            shape.append(x.shape[axis])
        else:
            x = take(x, axis, [range(x.shape[axis])[k]])
        axis += 1
    return reshape(x, shape)


def split(x: Value, sizes: Any, axis: int) -> list[Value]:
    sizes = ints(sizes)
    require(sum(sizes) == x.shape[axis], f"can't split dimension {axis} of shape {x.shape} into {sizes}")
    return [cut(x, axis, slice(end - size, end)) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]


def tile(x: Value, repeats: Known) -> Value:
    for axis, (size, times) in enumerate(zip(x.shape, ints(repeats), strict=True)):
        if times != 1:
            x = take(x, axis, np.array(limits.positions(size * times), np.intp) % max(size, 1))
    return x


def broadcast_to(x: Value, shape: Known) -> Value:
    shape = shapes.broadcast(x.shape, ints(shape))
    x = reshape(x, (1,) * (len(shape) - rank(x)) + x.shape)
    return tile(x, [new if old == 1 else 1 for old, new in zip(x.shape, shape, strict=True)])


def pad(x: Value, widths: Any, mode: Any = "constant", value: Any = 0.0) -> Value:
    """widths: (before, after) for each dimension, where a negative one crops. The modes are NumPy's."""
    widths = np.asarray(widths, np.intp).reshape(rank(x), 2)
    widths, crops = np.maximum(widths, 0), np.maximum(-widths, 0)
    if mode == "constant" and widths.any():  # first, since a crop may reach into the other side's padding
        x = apply(operators.pad, x, widths=tuple(map(ints, widths)), value=np.asarray(value).item())
    for axis, (before, after) in enumerate(crops):
        require(before + after <= x.shape[axis], f"can't crop {before} and {after} from a size of {x.shape[axis]}")
        x = cut(x, axis, slice(before, -after or None))
    if mode == "constant":
        return x
    for axis in np.flatnonzero(widths.any(axis=1)).tolist():
        sources = limits.positions(x.shape[axis] + widths[axis].sum())[: x.shape[axis]]
        x = take(x, axis, np.pad(sources, widths[axis], mode))
    return x


def depth_to_space(x: Value, block: int, blocks_first: bool = True) -> Value:
    """x: (batch, channels, height, width). `blocks_first` says that the channel varies fastest in dimension 1."""
    batch, _, height, width = shapes.image(x.shape)
    if blocks_first:
        x = transpose(reshape(x, (batch, block, block, -1, height, width)), (0, 3, 4, 1, 5, 2))
    else:
        x = transpose(reshape(x, (batch, -1, block, block, height, width)), (0, 1, 4, 2, 5, 3))
    return reshape(x, (batch, -1, height * block, width * block))


def space_to_depth(x: Value, block: int, blocks_first: bool = True) -> Value:
    batch, channels, height, width = shapes.image(x.shape)
    x = reshape(x, (batch, channels, height // block, block, width // block, block))
    x = transpose(x, (0, 3, 5, 1, 2, 4) if blocks_first else (0, 1, 3, 5, 2, 4))
    return reshape(x, (batch, -1, height // block, width // block))
