"""Plain Numba, as a student first writes it: the baseline of `kernellab bench`."""

from collections.abc import Callable
from typing import Any

import numpy as np

import kernellab as kl
from kernellab_engine.kernels.jit import compiled


@compiled()
def relu(x: np.ndarray) -> np.ndarray:
    elements, out = x.ravel(), np.empty(x.size, x.dtype)
    for element in range(x.size):
        out[element] = max(elements[element], 0)
    return out.reshape(x.shape)


@compiled()
def linear(x: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    out = np.empty((len(x), len(weight)), x.dtype)
    for sample, output in np.ndindex(out.shape):
        total = bias[output]
        for feature in range(x.shape[1]):
            total += x[sample, feature] * weight[output, feature]
        out[sample, output] = total
    return out


@compiled()
def max_pool2d(x: np.ndarray, size: int, stride: int) -> np.ndarray:
    batch, channels, height, width = x.shape
    out = np.empty((batch, channels, (height - size) // stride + 1, (width - size) // stride + 1), x.dtype)
    for image, channel, row, col in np.ndindex(out.shape):
        best = x[image, channel, row * stride, col * stride]
        for down in range(size):
            for across in range(size):
                best = max(best, x[image, channel, row * stride + down, col * stride + across])
        out[image, channel, row, col] = best
    return out


@compiled()
def conv2d(x: np.ndarray, weight: np.ndarray, bias: np.ndarray, stride: int, padding: int) -> np.ndarray:
    batch, channels, height, width = x.shape
    filters, _, rows, cols = weight.shape
    out_height, out_width = (height + 2 * padding - rows) // stride + 1, (width + 2 * padding - cols) // stride + 1
    out = np.empty((batch, filters, out_height, out_width), x.dtype)
    for image, out_channel, out_row, out_col in np.ndindex(out.shape):
        total = bias[out_channel]
        for channel in range(channels):
            for down in range(rows):
                for across in range(cols):
                    row, col = out_row * stride + down - padding, out_col * stride + across - padding
                    if 0 <= row < height and 0 <= col < width:
                        total += x[image, channel, row, col] * weight[out_channel, channel, down, across]
        out[image, out_channel, out_row, out_col] = total
    return out


class Builder(kl.Builder):
    """These loops, on one thread, and golden for the rest."""

    def __init__(self) -> None:
        super().__init__(relu=relu, linear=linear, max_pool2d=max_pool2d, conv2d=conv2d)

    def function(self, name: str) -> Callable[..., Any]:
        return self.kernels[name]  # they are the instructor's, so they need no check first
