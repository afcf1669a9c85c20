"""Every operator that a graph can hold. Each is one class, which states all that `graph.Operator` asks for.

Call one to make a node: `conv2d(x, weight, bias, stride=1, padding=0, name="c1")`. Images are NCHW, and an `axis`
counts from the front.
"""

from kernellab.golden.operators import elementwise, movement, norms, products, reductions, windows
from kernellab.graph import Node, Operator, shapes

relu, unary, binary = elementwise.Relu(), elementwise.Unary(), elementwise.Binary()
linear, matmul = products.Linear(), products.Matmul()
conv2d, max_pool2d, avg_pool2d = windows.Conv2d(), windows.MaxPool2d(), windows.AvgPool2d()
reduce, softmax, interpolate = reductions.Reduce(), reductions.Softmax(), reductions.Interpolate()
batch_norm, layer_norm = norms.BatchNorm(), norms.LayerNorm()
reshape, transpose, concat = movement.Reshape(), movement.Transpose(), movement.Concat()
pad, take, lookup, resize_nearest = movement.Pad(), movement.Take(), movement.Lookup(), movement.ResizeNearest()

ALL = {value.name: value for value in list(globals().values()) if isinstance(value, Operator)}


def reshaped(x: Node, shape: shapes.Shape, name: str = "") -> Node:
    """A reshape that follows the batch size, if it leaves dimension 0 alone."""
    shape = reshape(x, shape=tuple(shape), name=name).shape
    keeps_batch = shape[:1] == x.shape[:1] != () and 0 not in shape[1:]
    return reshape(x, shape=(-1, *shape[1:]) if keeps_batch else shape, name=name)
