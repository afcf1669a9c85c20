"""Teaching diagrams, each a `Picture`. Their numbers come from golden, so none can disagree with the check."""

from kernellab.plots.diagrams.attention import (
    attention_blend,
    attention_weights,
    key_value_cache,
    layer_norm,
    stable_softmax,
    transformer,
)
from kernellab.plots.diagrams.backward import (
    chain,
    convolution_backward,
    linear_backward,
    pooling_backward,
    relu_backward,
    resize_backward,
    softmax,
)
from kernellab.plots.diagrams.caches import (
    cache_blocks,
    cache_lines,
    matrix_product,
    memory_levels,
    panels,
    product_tile,
)
from kernellab.plots.diagrams.integers import (
    channel_scales,
    int8_neuron,
    int8_padding,
    int8_ranges,
    quantizing,
    requantizing,
)
from kernellab.plots.diagrams.layers import network
from kernellab.plots.diagrams.memory import hwio, resize, strides, views
from kernellab.plots.diagrams.resnet import batch_norm, depthwise, folding, residual, statistics
from kernellab.plots.diagrams.rows import flatten, layouts, linear, nchw, neuron, relu
from kernellab.plots.diagrams.speed import fusion, im2col, loop_order, register_tile, vectors
from kernellab.plots.diagrams.threads import thread_line, thread_overlap, thread_rows, thread_tile, thread_windows
from kernellab.plots.diagrams.windows import channels, convolution, filter_bank, pooling

__all__ = [
    "attention_blend",
    "attention_weights",
    "batch_norm",
    "cache_blocks",
    "cache_lines",
    "chain",
    "channel_scales",
    "channels",
    "convolution",
    "convolution_backward",
    "depthwise",
    "filter_bank",
    "flatten",
    "folding",
    "fusion",
    "hwio",
    "im2col",
    "int8_neuron",
    "int8_padding",
    "int8_ranges",
    "key_value_cache",
    "layer_norm",
    "layouts",
    "linear",
    "linear_backward",
    "loop_order",
    "matrix_product",
    "memory_levels",
    "nchw",
    "network",
    "neuron",
    "panels",
    "pooling",
    "pooling_backward",
    "product_tile",
    "quantizing",
    "register_tile",
    "relu",
    "relu_backward",
    "requantizing",
    "residual",
    "resize",
    "resize_backward",
    "softmax",
    "stable_softmax",
    "statistics",
    "strides",
    "thread_line",
    "thread_overlap",
    "thread_rows",
    "thread_tile",
    "thread_windows",
    "transformer",
    "vectors",
    "views",
]
