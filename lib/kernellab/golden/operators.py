"""Every operator that a graph can hold: its name, its shape rule and its golden function.

Call one to make a node: `conv2d(x, weight, bias, stride=1, padding=0, name="c1")`. Images are NCHW, and an `axis`
counts from the front.
"""

import numpy as np

from kernellab.golden import forward, general
from kernellab.graph import Node, Operator, shapes

relu = Operator("relu", shapes.same, forward.relu)
linear = Operator("linear", shapes.linear, forward.linear)
max_pool2d = Operator("max_pool2d", shapes.pool2d, forward.max_pool2d)
avg_pool2d = Operator("avg_pool2d", shapes.pool2d, forward.avg_pool2d)
conv2d = Operator("conv2d", shapes.conv2d, forward.conv2d)
resize_nearest = Operator("resize_nearest", shapes.resize_nearest, forward.resize_nearest)

unary = Operator("unary", shapes.same, general.unary)
binary = Operator("binary", shapes.broadcast, general.binary)
matmul = Operator("matmul", shapes.matmul, np.matmul)
reduce = Operator("reduce", shapes.reduce, general.reduce)
softmax = Operator("softmax", shapes.along, general.softmax)
reshape = Operator("reshape", shapes.reshape, general.reshape)
transpose = Operator("transpose", shapes.transpose, general.transpose)
concat = Operator("concat", shapes.concat, general.concat)
pad = Operator("pad", shapes.pad, general.pad)
take = Operator("take", shapes.take, general.take)
interpolate = Operator("interpolate", shapes.take, general.interpolate)


def reshaped(x: Node, shape: shapes.Shape, name: str = "") -> Node:
    """A reshape that follows the batch size, if it leaves dimension 0 alone."""
    shape = reshape(x, shape=tuple(shape), name=name).shape
    keeps_batch = shape[:1] == x.shape[:1] != () and 0 not in shape[1:]
    return reshape(x, shape=(-1, *shape[1:]) if keeps_batch else shape, name=name)
