"""The instructor's model answer: tuned Numba kernels for every operator, with golden's names and signatures."""

# These two only change a shape, so there is nothing to tune.
from kernellab.golden import expand_dims, squeeze
from kernellab_engine.backward import (
    conv2d_backward,
    linear_backward,
    max_pool2d_backward,
    relu_backward,
    resize_nearest_backward,
    softmax_cross_entropy,
    softmax_cross_entropy_backward,
)
from kernellab_engine.builder import Builder
from kernellab_engine.forward import avg_pool2d, conv2d, linear, max_pool2d, relu, resize_nearest
from kernellab_engine.tape import differentiate_graph

__all__ = [
    "Builder",
    "avg_pool2d",
    "conv2d",
    "conv2d_backward",
    "differentiate_graph",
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
