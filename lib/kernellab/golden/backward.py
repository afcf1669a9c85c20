"""Gradients. `grad` is the loss's gradient with respect to the forward operator's output."""

import numpy as np
from scipy import special

from kernellab.golden.forward import nearest_sources, wide, windows
from kernellab.graph import shapes
from kernellab.graph.arrays import TO_HWIO, TO_NCHW, TO_NHWC, TO_OIHW, relayout, working_dtype
from kernellab.graph.shapes import Ints, Shape, pair, sides

Gradients = tuple[np.ndarray, np.ndarray, np.ndarray]


def add_windows(patches: np.ndarray, shape: Shape, stride: Ints, padding: Ints = 0) -> np.ndarray:
    """The reverse of `windows`: each element collects its values from all the windows that hold it."""
    (top, left, bottom, right), (row_step, col_step) = sides(padding), pair(stride)
    batch, channels, height, width = shape
    out_height, out_width = patches.shape[2:4]
    padded = np.zeros((batch, channels, top + height + bottom, left + width + right))
    for row, col in np.ndindex(patches.shape[4:]):
        padded[:, :, row::row_step, col::col_step][:, :, :out_height, :out_width] += patches[..., row, col]
    return padded[:, :, top : top + height, left : left + width]


def unbroadcast(grad: np.ndarray, shape: Shape) -> np.ndarray:
    """A value of this shape that was repeated along an axis collects the gradients of its copies."""
    sizes = (1,) * (grad.ndim - len(shape)) + shape
    return grad.sum(tuple(axis for axis, size in enumerate(sizes) if size == 1)).reshape(shape)


def relu_backward(grad: np.ndarray, x: np.ndarray) -> np.ndarray:
    """grad, x: any one shape. Returns dx, of that shape."""
    shapes.gradient(grad.shape, x.shape)
    return np.where(x > 0, grad, 0).astype(working_dtype([grad, x]))


def linear_backward(grad: np.ndarray, x: np.ndarray, weight: np.ndarray) -> Gradients:
    """grad: (batch, outputs), x: (batch, inputs), weight: (outputs, inputs). Returns (dx, dweight, dbias)."""
    shapes.gradient(grad.shape, shapes.linear(x.shape, weight.shape, weight.shape[:1]))
    dtype, grad = working_dtype([grad, x, weight]), wide(grad)
    return (grad @ weight).astype(dtype), (grad.T @ x).astype(dtype), grad.sum(axis=0).astype(dtype)


def max_pool2d_backward(
    grad: np.ndarray, x: np.ndarray, size: Ints, stride: Ints, *, layout: str = "NCHW"
) -> np.ndarray:
    """Each window's gradient goes to its largest element: the first one, in a tie.

    grad: (batch, channels, out_height, out_width), x: (batch, channels, height, width). Returns dx, shaped as x.
    """
    grad, x = relayout(grad, layout, TO_NCHW), relayout(x, layout, TO_NCHW)
    shapes.gradient(grad.shape, shapes.pool2d(x.shape, size, stride))
    rows, cols = pair(size)
    winner = windows(x, size, stride).reshape(*grad.shape, rows * cols).argmax(axis=-1)
    won = winner[..., None, None] == np.arange(rows * cols).reshape(rows, cols)
    dx = add_windows(won * grad[..., None, None], x.shape, stride)
    return relayout(dx.astype(working_dtype([grad, x])), layout, TO_NHWC)


def conv2d_backward(
    grad: np.ndarray, x: np.ndarray, weight: np.ndarray, stride: Ints = 1, padding: Ints = 0, *, layout: str = "NCHW"
) -> Gradients:
    """grad: (batch, filters, out_height, out_width), and x and weight as in `conv2d`. Returns (dx, dweight, dbias)."""
    grad, x, weight = relayout(grad, layout, TO_NCHW), relayout(x, layout, TO_NCHW), relayout(weight, layout, TO_OIHW)
    shapes.gradient(grad.shape, shapes.conv2d(x.shape, weight.shape, weight.shape[:1], stride, padding))
    dtype, grad = working_dtype([grad, x, weight]), wide(grad)
    dx = add_windows(np.einsum("nfhw,fcij->nchwij", grad, wide(weight), optimize=True), x.shape, stride, padding)
    dweight = np.einsum("nfhw,nchwij->fcij", grad, windows(wide(x), weight.shape[2:], stride, padding), optimize=True)
    return (
        relayout(dx.astype(dtype), layout, TO_NHWC),
        relayout(dweight.astype(dtype), layout, TO_HWIO),
        grad.sum(axis=(0, 2, 3)).astype(dtype),
    )


def resize_nearest_backward(
    grad: np.ndarray, in_h: int, in_w: int, scale_h: float, scale_w: float, *, layout: str = "NCHW"
) -> np.ndarray:
    """Each input element collects the gradients of its copies.

    grad: (batch, channels, out_height, out_width). Returns dx: (batch, channels, in_h, in_w).
    """
    grad = relayout(grad, layout, TO_NCHW)
    dx = np.zeros((*grad.shape[:2], in_h, in_w))
    shapes.gradient(grad.shape, shapes.resize_nearest(dx.shape, scale_h, scale_w))
    rows, cols = nearest_sources(in_h, scale_h), nearest_sources(in_w, scale_w)
    np.add.at(dx.transpose(2, 3, 0, 1), (rows[:, None], cols), grad.transpose(2, 3, 0, 1))
    return relayout(dx.astype(working_dtype([grad])), layout, TO_NHWC)


def softmax_cross_entropy_backward(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """logits: (batch, classes), labels: (batch,). Returns the mean loss's gradient, shaped as logits."""
    shapes.labelled(logits.shape, labels)
    is_label = labels[:, None] == np.arange(logits.shape[1])
    return ((special.softmax(wide(logits), axis=1) - is_label) / len(logits)).astype(working_dtype([logits]))
