"""Gradients, with golden's signatures. Convolution's are two matrix products around im2col."""

import math

import numpy as np

from kernellab.golden.backward import Gradients
from kernellab.golden.forward import nearest_sources
from kernellab.graph import shapes
from kernellab.graph.arrays import TO_HWIO, TO_NCHW, TO_NHWC, TO_OIHW, relayout, working_dtype
from kernellab.graph.shapes import Ints, pair, sides
from kernellab_engine.kernels.jit import compiled


def _alike(*arrays: np.ndarray) -> list[np.ndarray]:
    return [np.asarray(array, working_dtype(arrays), order="C") for array in arrays]


@compiled()
def _gate(grad: np.ndarray, x: np.ndarray) -> np.ndarray:
    dx = np.empty_like(x)
    for element in range(len(x)):
        dx[element] = grad[element] if x[element] > 0 else 0
    return dx


def relu_backward(grad: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Takes and returns what `golden.relu_backward` does."""
    shapes.gradient(grad.shape, x.shape)
    return _gate(*_alike(grad.ravel(), x.ravel())).reshape(x.shape)


def linear_backward(grad: np.ndarray, x: np.ndarray, weight: np.ndarray) -> Gradients:
    """Takes and returns what `golden.linear_backward` does."""
    shapes.gradient(grad.shape, shapes.linear(x.shape, weight.shape, weight.shape[:1]))
    grad, x, weight = _alike(grad, x, weight)
    return grad @ weight, grad.T @ x, grad.sum(axis=0)


@compiled()
def _route(grad: np.ndarray, x: np.ndarray, size: tuple[int, int], stride: tuple[int, int]) -> np.ndarray:
    dx = np.zeros_like(x)
    for image, channel, out_row, out_col in np.ndindex(grad.shape):
        top, left = out_row * stride[0], out_col * stride[1]
        best_row, best_col = top, left
        for row in range(top, top + size[0]):
            for col in range(left, left + size[1]):
                if x[image, channel, row, col] > x[image, channel, best_row, best_col]:
                    best_row, best_col = row, col
        dx[image, channel, best_row, best_col] += grad[image, channel, out_row, out_col]
    return dx


def max_pool2d_backward(
    grad: np.ndarray, x: np.ndarray, size: Ints, stride: Ints, *, layout: str = "NCHW"
) -> np.ndarray:
    """Takes and returns what `golden.max_pool2d_backward` does."""
    grad, x = _alike(relayout(grad, layout, TO_NCHW), relayout(x, layout, TO_NCHW))
    shapes.gradient(grad.shape, shapes.pool2d(x.shape, size, stride))
    return relayout(_route(grad, x, pair(size), pair(stride)), layout, TO_NHWC)


@compiled()
def _unconvolve(
    grad: np.ndarray, x: np.ndarray, weight: np.ndarray, taps: np.ndarray, corners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """grad: (batch, filters, corners), x: (batch, elements), weight: (filters, taps)."""
    dx, dweight = np.zeros_like(x), np.zeros_like(weight)
    columns = np.empty((len(taps), len(corners)), x.dtype)
    for image in range(len(x)):
        for tap in range(len(taps)):
            for corner in range(len(corners)):
                columns[tap, corner] = x[image, taps[tap] + corners[corner]]
        dweight += grad[image] @ columns.T
        np.dot(weight.T, grad[image], columns)
        for tap in range(len(taps)):
            for corner in range(len(corners)):
                dx[image, taps[tap] + corners[corner]] += columns[tap, corner]
    return dx, dweight


def conv2d_backward(
    grad: np.ndarray, x: np.ndarray, weight: np.ndarray, stride: Ints = 1, padding: Ints = 0, *, layout: str = "NCHW"
) -> Gradients:
    """Takes and returns what `golden.conv2d_backward` does."""
    grad, x, weight = _alike(
        relayout(grad, layout, TO_NCHW), relayout(x, layout, TO_NCHW), relayout(weight, layout, TO_OIHW)
    )
    shapes.gradient(grad.shape, shapes.conv2d(x.shape, weight.shape, weight.shape[:1], stride, padding))
    (top, left, bottom, right), (row_step, col_step) = sides(padding), pair(stride)
    padded = np.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right)])
    elements = np.arange(math.prod(padded.shape[1:]), dtype=np.uint64).reshape(padded.shape[1:])
    taps = elements[:, : weight.shape[2], : weight.shape[3]].ravel()
    corners = elements[0, ::row_step, ::col_step][: grad.shape[2], : grad.shape[3]].ravel()
    grads, images = grad.reshape(*grad.shape[:2], len(corners)), padded.reshape(len(x), elements.size)
    dpadded, dweight = _unconvolve(grads, images, weight.reshape(-1, len(taps)), taps, corners)
    dx = dpadded.reshape(padded.shape)[:, :, top : top + x.shape[2], left : left + x.shape[3]]
    return (
        relayout(dx, layout, TO_NHWC),
        relayout(dweight.reshape(weight.shape), layout, TO_HWIO),
        grad.sum(axis=(0, 2, 3)),
    )


@compiled()
def _collect(grad: np.ndarray, rows: np.ndarray, cols: np.ndarray, dx: np.ndarray) -> None:
    for image, channel, row, col in np.ndindex(grad.shape):
        dx[image, channel, rows[row], cols[col]] += grad[image, channel, row, col]


def resize_nearest_backward(
    grad: np.ndarray, in_h: int, in_w: int, scale_h: float, scale_w: float, *, layout: str = "NCHW"
) -> np.ndarray:
    """Takes and returns what `golden.resize_nearest_backward` does."""
    (grad,) = _alike(relayout(grad, layout, TO_NCHW))
    dx = np.zeros((*grad.shape[:2], in_h, in_w), grad.dtype)
    shapes.gradient(grad.shape, shapes.resize_nearest(dx.shape, scale_h, scale_w))
    _collect(grad, nearest_sources(in_h, scale_h), nearest_sources(in_w, scale_w), dx)
    return relayout(dx, layout, TO_NHWC)


@compiled()
def _cross_entropy(logits: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    batch, classes = logits.shape
    loss, grad = 0.0, np.empty_like(logits)
    for image in range(batch):
        best, total = np.float64(logits[image].max()), 0.0
        for label in range(classes):
            total += math.exp(logits[image, label] - best)
        loss += math.log(total) + best - logits[image, labels[image]]
        for label in range(classes):
            grad[image, label] = (math.exp(logits[image, label] - best) / total - (label == labels[image])) / batch
    return loss / batch, grad


def _loss_and_gradient(logits: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    shapes.labelled(logits.shape, labels)
    return _cross_entropy(*_alike(logits), labels.astype(np.intp))


def softmax_cross_entropy(logits: np.ndarray, labels: np.ndarray) -> float:
    """Takes and returns what `golden.softmax_cross_entropy` does."""
    return _loss_and_gradient(logits, labels)[0]


def softmax_cross_entropy_backward(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Takes and returns what `golden.softmax_cross_entropy_backward` does."""
    return _loss_and_gradient(logits, labels)[1]
