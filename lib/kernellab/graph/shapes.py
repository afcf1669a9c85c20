"""Shape rules: what each operator returns for given input shapes, or why it can't take them.

Images are NCHW here. The engine checks its arguments with these rules too, since its loops check no bounds.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from kernellab.errors import ShapeError

Shape = tuple[int, ...]
Ints = int | Sequence[int]


def require(condition: Any, message: str) -> None:
    if not condition:
        raise ShapeError(message)


def whole_numbers(values: Ints) -> tuple[int, ...]:
    if type(values) is int:  # The usual case, on which NumPy would take a tenth of a small golden call's time.
        return (values,)
    try:
        return tuple(operator.index(value) for value in np.atleast_1d(values).tolist())
    except TypeError:
        raise ShapeError(f"expected whole numbers, but got {values!r}") from None


def pair(value: Ints) -> tuple[int, int]:
    """(rows, columns), from one number or two."""
    values = whole_numbers(value)
    require(len(values) in (1, 2), f"expected one number or two, but got {value!r}")
    return values[0], values[-1]


def sides(padding: Ints) -> tuple[int, int, int, int]:
    """(top, left, bottom, right), from one number, two or four."""
    values = whole_numbers(padding)
    require(len(values) in (1, 2, 4) and min(values) >= 0, f"padding is 1, 2 or 4 numbers from 0 up, not {padding!r}")
    top, left, bottom, right = values * (4 // len(values))
    return top, left, bottom, right


def axes_of(dims: Ints, rank: int) -> tuple[int, ...]:
    """Sorted and counted from the front. A dimension named twice counts once."""
    values = whole_numbers(dims)
    for dim in values:
        require(-rank <= dim < rank, f"there is no dimension {dim} among {rank}")
    return tuple(sorted({dim % rank for dim in values}))


def image(x: Shape) -> Shape:
    require(len(x) == 4, f"expected images (batch, channels, height, width), but got shape {x}")
    return x


def pool2d(x: Shape, size: Ints, stride: Ints, padding: Ints = 0, dilation: Ints = 1) -> Shape:
    batch, channels, height, width = image(x)
    size, stride, dilation, (top, left, bottom, right) = pair(size), pair(stride), pair(dilation), sides(padding)
    for name, values in (("the window", size), ("the stride", stride), ("the dilation", dilation)):
        require(min(values) >= 1, f"{name} must be at least 1, not {values}")
    span = tuple((length - 1) * step + 1 for length, step in zip(size, dilation, strict=True))
    spare_rows, spare_cols = top + height + bottom - span[0], left + width + right - span[1]
    require(min(spare_rows, spare_cols) >= 0, f"a window of shape {span} doesn't fit in input of shape {x}")
    return batch, channels, spare_rows // stride[0] + 1, spare_cols // stride[1] + 1


def conv2d(
    x: Shape, weight: Shape, bias: Shape, stride: Ints = 1, padding: Ints = 0, dilation: Ints = 1, groups: int = 1
) -> Shape:
    require(len(weight) == 4, f"expected a weight (filters, channels, height, width), but got shape {weight}")
    require(groups >= 1 and weight[0] % groups == 0, f"a weight of shape {weight} can't be split into {groups} groups")
    require(
        len(x) == 4 and x[1] == weight[1] * groups,
        f"a weight of shape {weight} takes input of shape (N, {weight[1] * groups}, H, W), but got {x}",
    )
    require(bias == weight[:1], f"a weight of shape {weight} needs a bias of shape {weight[:1]}, but got {bias}")
    batch, _, height, width = pool2d(x, weight[2:], stride, padding, dilation)
    return batch, weight[0], height, width


def linear(x: Shape, weight: Shape, bias: Shape) -> Shape:
    require(len(weight) == 2, f"expected a weight (outputs, inputs), but got shape {weight}")
    require(x[1:] == weight[1:], f"a weight of shape {weight} takes input of shape (N, {weight[1]}), but got {x}")
    require(bias == weight[:1], f"a weight of shape {weight} needs a bias of shape {weight[:1]}, but got {bias}")
    return x[0], weight[0]


def resize_nearest(x: Shape, scale_h: float, scale_w: float) -> Shape:
    batch, channels, height, width = image(x)
    require(0 < scale_h < math.inf and 0 < scale_w < math.inf, f"scales must be positive, not {scale_h}, {scale_w}")
    return batch, channels, int(height * float(scale_h)), int(width * float(scale_w))


def gradient(grad: Shape, out: Shape) -> None:
    require(grad == out, f"the gradient has shape {grad}, but the layer's output has shape {out}")


def labelled(logits: Shape, labels: np.ndarray) -> None:
    require(
        len(logits) == 2 and labels.shape == logits[:1],
        f"expected logits (N, classes) and labels (N,), but got shapes {logits} and {labels.shape}",
    )
    require(set(labels.tolist()) <= set(range(logits[1])), f"labels must be whole numbers from 0 to {logits[1] - 1}")


def squeeze(x: Shape, dims: Ints) -> Shape:
    axes = axes_of(dims, len(x))
    for axis in axes:
        require(x[axis] == 1, f"can't squeeze dimension {axis} of shape {x}: its size is {x[axis]}, not 1")
    return tuple(size for axis, size in enumerate(x) if axis not in axes)


def expand_dims(x: Shape, dims: Ints) -> Shape:
    """`dims` are positions in the result."""
    rank = len(x) + len(set(whole_numbers(dims)))
    axes, sizes = axes_of(dims, rank), iter(x)
    require(rank - len(axes) == len(x), f"dimensions {dims} name one position from both ends; count them from one")
    return tuple(1 if axis in axes else next(sizes) for axis in range(rank))


def broadcast(a: Shape, b: Shape = (), /, **_: Any) -> Shape:
    try:
        return np.broadcast_shapes(a, b)
    except ValueError:
        raise ShapeError(f"shapes {a} and {b} don't match") from None


def reshape(x: Shape, shape: Shape) -> Shape:
    known = math.prod(size for size in shape if size != -1)
    result = tuple(math.prod(x) // max(known, 1) if size == -1 else size for size in shape)
    fits = math.prod(result) == math.prod(x) and shape.count(-1) <= 1 and min(result, default=0) >= 0
    require(fits, f"can't reshape {x} to {shape}")
    return result


def along(x: Shape, axis: int, **_: Any) -> Shape:
    require(0 <= axis < len(x), f"shape {x} has no dimension {axis}")
    return x


def resized(x: Shape, axis: int, size: int) -> Shape:
    along(x, axis)
    return *x[:axis], size, *x[axis + 1 :]


def reduce(x: Shape, kind: str, axes: Shape) -> Shape:
    for axis in axes:
        x = resized(x, axis, 1)
    return x


def take(x: Shape, axis: int, indices: np.ndarray, **_: Any) -> Shape:
    size = along(x, axis)[axis]
    require(np.all((indices >= 0) & (indices < size)), f"an index is outside dimension {axis} of shape {x}")
    return resized(x, axis, len(indices))
