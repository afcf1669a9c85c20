"""See one sample of any layer as a stack of maps: (channels, height, width)."""

import math

import numpy as np

from kernellab.graph import Graph, Node
from kernellab.graph.arrays import TO_NCHW, TO_NHWC
from kernellab.graph.shapes import Shape

WIDEST_ROW = 16


def channels_last(graph: Graph) -> set[Node]:
    """The nodes that hold NHWC images, as far as the transposes around them tell."""
    last: set[Node] = set()
    for node in graph.layers:
        order = tuple(node.attrs["order"]) if node.op.name == "transpose" else None
        if order == TO_NHWC or (node.op.any_layout and last.intersection(node.inputs)):
            last.add(node)
    for node in reversed(graph.layers):
        order = tuple(node.attrs["order"]) if node.op.name == "transpose" else None
        if order == TO_NCHW or (node.op.any_layout and node in last):
            last.update(node.inputs)
    return {node for node in last if len(node.shape) == 4}


def map_shape(shape: Shape, last: bool) -> tuple[int, int, int]:
    """A vector is wrapped into rows, and so are maps of a single cell each."""
    size = math.prod(shape)
    if sum(length > 1 for length in shape) > 1:
        rest = math.prod(shape[:-2])
        return (shape[-1], rest, shape[-2]) if last else (rest, shape[-2], shape[-1])
    width = max(1, size if size <= WIDEST_ROW else math.isqrt(size - 1) + 1)
    return 1, -(-size // width), width


def as_maps(x: np.ndarray, last: bool, view: tuple[int, int, int] | None = None) -> np.ndarray:
    """Zeros fill up the last row of a wrapped vector."""
    channels, height, width = view or map_shape(x.shape, last)
    flat = np.pad(x.ravel(), (0, channels * height * width - x.size))
    return flat.reshape(height, width, channels).transpose(2, 0, 1) if last else flat.reshape(channels, height, width)
