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
        if _turns(node, TO_NHWC) or (node.op.any_layout and last.intersection(node.inputs)):
            last.add(node)
    for node in reversed(graph.layers):
        if _turns(node, TO_NCHW) or (node.op.any_layout and node in last):
            last.update(node.inputs)
    # An input such as (1, 28, 28, 1) that no window slides over can only be a grey image.
    for node in graph.inputs:
        if node.shape[3:] == (1,) and all(reader.op.name == "reshape" for reader in graph.readers[node]):
            last.add(node)
    return {node for node in last if len(node.shape) == 4}


def _turns(node: Node, order: Shape) -> bool:
    """With one channel, converters write a transpose as a reshape."""
    if node.op.name == "transpose":
        return tuple(node.attrs["order"]) == order
    before = node.inputs[0].shape
    grey = node.op.name == "reshape" and len(before) == 4 and before[3 if order == TO_NCHW else 1] == 1
    return grey and before != node.shape == tuple(before[axis] for axis in order)


def map_shape(shape: Shape, last: bool) -> tuple[int, int, int]:
    """A vector is wrapped into rows, and so are maps of a single element each."""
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
