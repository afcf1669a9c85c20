"""Networks and builders to compare."""

from functools import partial

import numpy as np

from kernellab import golden
from kernellab.golden import operators as op
from kernellab.golden.forward import windows
from kernellab.graph import interpreter
from kernellab.graph.arrays import TO_NCHW, TO_NHWC, working_dtype
from kernellab.graph.model import InputSpec, Model


def weights(seed, *shape):
    fan_in = np.prod(shape[1:])
    return (np.random.default_rng(seed).normal(size=shape) * np.sqrt(2 / fan_in)).astype(np.float32)


def conv(x, name, filters, size=3, **attrs):
    weight = weights(len(name), filters, x.shape[1] // attrs.get("groups", 1), size, size)
    return op.conv2d(x, weight, weights(1, filters) / 4, name=name, **{"stride": 1, "padding": size // 2} | attrs)


def branched(first_name="stem"):
    """Two inputs, two outputs, a residual branch, and every operator."""

    def lower(inputs):
        x = conv(op.transpose(inputs["image"], order=TO_NCHW, name="to_nchw"), first_name, 4)
        x = op.binary(x, weights(2, 4).reshape(4, 1, 1), kind="multiply", name="scale")
        x = op.relu(op.binary(x, weights(3, 4).reshape(4, 1, 1), kind="add", name="shift"), name="relu")
        left = op.unary(conv(x, "left", 4, groups=2, dilation=2, padding=2), kind="tanh", name="tanh")
        right = op.max_pool2d(conv(x, "right", 4, 1), size=2, stride=2, name="max_pool")
        right = op.resize_nearest(right, scale_h=2.0, scale_w=2.0, name="resize")
        x = op.concat(op.binary(left, right, kind="add", name="join"), x, axis=1, name="concat")
        x = op.pad(x, widths=((0, 0), (0, 0), (1, 0), (0, 2)), value=0.5, name="pad")
        x = op.take(x, axis=2, indices=np.arange(1, 8), name="crop")
        taps = np.arange(11)[:, None] + [0, 1]
        x = op.interpolate(x, axis=3, indices=taps, weights=np.tile([0.25, 0.75], (11, 1)), name="blend")
        x = op.avg_pool2d(x, size=3, stride=(2, 1), padding=1, name="avg_pool")
        features = op.reshaped(op.reduce(x, kind="mean", axes=(2, 3), name="mean"), (x.shape[0], 8), "flatten")
        extra = op.matmul(inputs["extra"], weights(4, 3, 8), name="matmul")
        features = op.binary(features, extra, kind="subtract", name="mix")
        logits = op.linear(features, weights(5, 5, 8), weights(6, 5), name="head")
        return op.softmax(logits, axis=1, name="softmax"), op.transpose(x, order=TO_NHWC, name="to_nhwc")

    return Model((InputSpec("image", (None, 8, 10, 3)), InputSpec("extra", (None, 3))), ("classes", "map"), lower)


def chain(*steps, shape=None):
    def lower(inputs):
        x = inputs["x"]
        for step in steps:
            x = step(x)
        return [x]

    return Model((InputSpec("x", shape),), ("y",), lower)


def term_by_term(x, weight, bias, stride=1, padding=0):
    """A convolution whose running sum is rounded after each term."""
    patches = windows(x, weight.shape[2:], stride, padding)
    out = np.zeros((len(x), len(weight), *patches.shape[2:4]), x.dtype)
    for channel, down, across in np.ndindex(weight.shape[1:]):
        out += patches[:, None, channel, :, :, down, across] * weight[:, channel, down, across, None, None]
    return out + bias[:, None, None]


def winograd(x, weight, bias, stride=1, padding=0):
    """F(4×4, 3×3) in the input's dtype, for outputs whose sides are multiples of 4."""
    points = np.array([0, 1, -1, 2, -2.0])

    def powers(count):
        return np.vstack([points[:, None] ** np.arange(count), np.eye(count)[-1]])

    after, of_filter, before = (m.astype(x.dtype) for m in (powers(4).T, powers(3), np.linalg.inv(powers(6)).T))
    tiles = before @ windows(x, 6, 4, padding) @ before.T
    out = after @ np.einsum("nchwij,fcij->nfhwij", tiles, of_filter @ weight @ of_filter.T) @ after.T
    return out.swapaxes(3, 4).reshape(*out.shape[:2], 4 * out.shape[2], -1) + bias[:, None, None]


class Native(interpreter.Builder):
    """Right, and computing in the inputs' dtype. `changes` maps a layer's name to a function of its right output."""

    def __init__(self, conv2d=golden.conv2d, /, **changes):
        self.conv2d, self.changes = conv2d, changes

    def dtype(self, inputs):
        return working_dtype(inputs)

    def source(self, node):
        return "native"

    def kernel(self, node):
        right = partial(self.conv2d, **node.attrs) if node.op is op.conv2d else super().kernel(node)
        change = self.changes.get(node.name, lambda out: out)
        return lambda *inputs: change(np.array(right(*inputs)))


class Fusing(Native):
    """Runs the first four layers after the transpose as one."""

    def groups(self, graph):
        fused = tuple(node for node in graph.layers if node.name in ("stem", "scale", "shift", "relu"))
        return [fused if node is fused[0] else (node,) for node in graph.layers if node not in fused[1:]]


def nudged(out):
    """One cell of the last sample is off by a thousandth of the largest."""
    out[(-1,) * out.ndim] += 1e-3 * np.abs(out).max()
    return out
