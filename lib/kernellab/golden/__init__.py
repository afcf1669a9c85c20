"""What every kernel must compute, in plain NumPy. Sums are done in float64, and returned in the input's dtype."""

from kernellab.golden.backward import (
    conv2d_backward,
    linear_backward,
    max_pool2d_backward,
    relu_backward,
    resize_nearest_backward,
    softmax_cross_entropy_backward,
)
from kernellab.golden.forward import (
    avg_pool2d,
    conv2d,
    expand_dims,
    linear,
    max_pool2d,
    relu,
    resize_nearest,
    softmax_cross_entropy,
    squeeze,
)
from kernellab.graph.interpreter import Builder

__all__ = [
    "Builder",
    "avg_pool2d",
    "conv2d",
    "conv2d_backward",
    "expand_dims",
    "linear",
    "linear_backward",
    "max_pool2d",
    "max_pool2d_backward",
    "relu",
    "relu_backward",
    "resize_nearest",
    "resize_nearest_backward",
    "softmax_cross_entropy",
    "softmax_cross_entropy_backward",
    "squeeze",
]
