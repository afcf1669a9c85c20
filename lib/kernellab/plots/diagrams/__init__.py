"""Teaching diagrams. Their numbers come from golden, so a picture can't disagree with the check."""

from kernellab.plots.diagrams.layers import network
from kernellab.plots.diagrams.rows import flatten, layouts, linear, nchw, neuron, relu
from kernellab.plots.diagrams.windows import channels, convolution, filter_bank, pooling

__all__ = [
    "channels",
    "convolution",
    "filter_bank",
    "flatten",
    "layouts",
    "linear",
    "nchw",
    "network",
    "neuron",
    "pooling",
    "relu",
]
