"""Teaching diagrams. Their numbers come from golden, so a picture can't disagree with the check."""

from kernellab.plots.diagrams.layers import network
from kernellab.plots.diagrams.rows import flatten, layouts, linear, nchw, neuron, relu
from kernellab.plots.diagrams.speed import fusion, im2col, loop_order, register_tile, vectors
from kernellab.plots.diagrams.windows import channels, convolution, filter_bank, pooling

__all__ = [
    "channels",
    "convolution",
    "filter_bank",
    "flatten",
    "fusion",
    "im2col",
    "layouts",
    "linear",
    "loop_order",
    "nchw",
    "network",
    "neuron",
    "pooling",
    "register_tile",
    "relu",
    "vectors",
]
