"""The course's operators. Images are (batch, channels, height, width) unless `layout="NHWC"`."""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from kernellab.graph import shapes
from kernellab.graph.arrays import TO_NCHW, TO_NHWC, TO_OIHW, relayout, working_dtype
from kernellab.graph.shapes import Ints, pair, sides


def wide(x: np.ndarray) -> np.ndarray:
    return np.asarray(x, np.float64)


def padded(x: np.ndarray, padding: Ints, fill: float = 0.0) -> np.ndarray:
    top, left, bottom, right = border = sides(padding)
    return np.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right)], constant_values=fill) if any(border) else x


def windows(
    x: np.ndarray, size: Ints, stride: Ints, padding: Ints = 0, dilation: Ints = 1, fill: float = 0.0
) -> np.ndarray:
    """The window of each output element: (batch, channels, out_height, out_width, window_height, window_width)."""
    shapes.pool2d(x.shape, size, stride, padding, dilation)
    x = padded(x, padding, fill)
    (rows, cols), (row_step, col_step), (row_gap, col_gap) = pair(size), pair(stride), pair(dilation)
    span = (rows - 1) * row_gap + 1, (cols - 1) * col_gap + 1
    return sliding_window_view(x, span, axis=(2, 3))[:, :, ::row_step, ::col_step, ::row_gap, ::col_gap]


def relu(x: np.ndarray) -> np.ndarray:
    """x: any shape. Returns that shape, with 0 for each negative element."""
    return np.maximum(x, 0)


def linear(x: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """x: (batch, inputs), weight: (outputs, inputs), bias: (outputs,). Returns (batch, outputs)."""
    shapes.linear(x.shape, weight.shape, bias.shape)
    return (wide(x) @ wide(weight).T + bias).astype(working_dtype([x, weight, bias]))


def max_pool2d(
    x: np.ndarray, size: Ints, stride: Ints, *, padding: Ints = 0, dilation: Ints = 1, layout: str = "NCHW"
) -> np.ndarray:
    """The largest element of each window. Padding never wins.

    x: (batch, channels, height, width). Returns (batch, channels, out_height, out_width).
    """
    x = relayout(x, layout, TO_NCHW)
    out = windows(wide(x), size, stride, padding, dilation, fill=-np.inf)
    for axis in (5, 4):  # This is out.max(axis=(4, 5)), which is several times slower on small windows.
        out = reduce(np.maximum, np.moveaxis(out, axis, 0))
    return relayout(out.astype(working_dtype([x])), layout, TO_NHWC)


def avg_pool2d(
    x: np.ndarray, size: Ints, stride: Ints, *, padding: Ints = 0, dilation: Ints = 1, layout: str = "NCHW"
) -> np.ndarray:
    """The mean of each window. Padding isn't counted.

    x: (batch, channels, height, width). Returns (batch, channels, out_height, out_width).
    """
    x = relayout(x, layout, TO_NCHW)
    total = windows(wide(x), size, stride, padding, dilation).sum(axis=(4, 5))
    count = windows(np.ones((1, 1, *x.shape[2:])), size, stride, padding, dilation).sum(axis=(4, 5))
    return relayout((total / count).astype(working_dtype([x])), layout, TO_NHWC)


def conv2d(
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    stride: Ints = 1,
    padding: Ints = 0,
    *,
    dilation: Ints = 1,
    groups: int = 1,
    layout: str = "NCHW",
) -> np.ndarray:
    """Cross-correlation with zero padding. Returns (batch, filters, out_height, out_width).

    x: (batch, channels, height, width), bias: (filters,).
    weight: (filters, channels / groups, rows, cols), or HWIO for NHWC.
    """
    x, weight = relayout(x, layout, TO_NCHW), relayout(weight, layout, TO_OIHW)
    shape = shapes.conv2d(x.shape, weight.shape, bias.shape, stride, padding, dilation, groups)
    patches = windows(wide(x), weight.shape[2:], stride, padding, dilation)
    filters = wide(weight)
    if groups > 1:  # They get an axis of their own, which is the "..." below.
        patches = patches.reshape(len(x), groups, weight.shape[1], *patches.shape[2:])
        filters = filters.reshape(groups, -1, *weight.shape[1:])
    out = np.einsum("n...chwij,...fcij->n...fhw", patches, filters, optimize=True).reshape(shape) + bias[:, None, None]
    return relayout(out.astype(working_dtype([x, weight, bias])), layout, TO_NHWC)


def nearest_sources(size: int, scale: float) -> np.ndarray:
    """The input position that each output position copies."""
    return np.minimum((np.arange(int(size * float(scale))) / float(scale)).astype(np.intp), size - 1)


def resize_nearest(x: np.ndarray, scale_h: float, scale_w: float, *, layout: str = "NCHW") -> np.ndarray:
    """x: (batch, channels, height, width). Returns (batch, channels, int(height * scale_h), int(width * scale_w))."""
    x = relayout(x, layout, TO_NCHW)
    shapes.resize_nearest(x.shape, scale_h, scale_w)
    rows, cols = nearest_sources(x.shape[2], scale_h), nearest_sources(x.shape[3], scale_w)
    return relayout(x[:, :, rows[:, None], cols], layout, TO_NHWC)


def squeeze(x: np.ndarray, dims: Ints, copy: bool = False) -> np.ndarray:
    """Returns a view of x, or a copy, without the given dimensions, each of size 1."""
    view = x.reshape(shapes.squeeze(x.shape, dims))
    return view.copy() if copy else view


def expand_dims(x: np.ndarray, dims: Ints, copy: bool = False) -> np.ndarray:
    """Returns a view of x, or a copy, with dimensions of size 1 at the given positions of the result."""
    view = x.reshape(shapes.expand_dims(x.shape, dims))
    return view.copy() if copy else view


def softmax_cross_entropy(logits: np.ndarray, labels: np.ndarray) -> float:
    """logits: (batch, classes), labels: (batch,). Returns the mean of -log(probability of the right class)."""
    shapes.labelled(logits.shape, labels)
    return float(-special.log_softmax(wide(logits), axis=1)[np.arange(len(logits)), labels.astype(np.intp)].mean())
