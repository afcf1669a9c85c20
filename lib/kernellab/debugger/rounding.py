"""How far rounding may move each cell of a layer's output: the limit that a right kernel stays within.

A rule gets the node, golden's inputs, the error that each input may already carry from a fused layer before it,
golden's output, and the dtype. It returns something that broadcasts to the output.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from kernellab import exercises
from kernellab.graph import Graph, Node
from kernellab.graph.shapes import pair

Arrays = Sequence[np.ndarray]
Rule = Callable[[Node, Arrays, Arrays, np.ndarray, np.dtype], np.ndarray]

NO_ERROR = np.zeros(())

# In multiples of epsilon: room for a fast approximation of exp or tanh.
FUNCTION_ROOM = 16
# Among millions of cells, a few of Winograd's F(4×4, 3×3) are off by 170 epsilon of the sum's reach.
WINOGRAD_ROOM = 256

EXACT_KINDS = {"abs", "clip", "negative", "maximum", "minimum", "max", "min"}
# These subtract from or add to 1 on the way, so a result near zero has the error of a result near one.
KINDS_THROUGH_ONE = {"elu", "erf", "hard_sigmoid", "log", "sigmoid", "softplus", "tanh"}


def limit(node: Node, inputs: Arrays, errors: Arrays, output: np.ndarray, dtype: np.dtype) -> np.ndarray:
    bound = RULES.get(node.op.name, _moved)(node, inputs, errors, output, dtype)
    # Fast code flushes the smallest numbers to zero.
    return bound if bound is NO_ERROR else bound + float(np.finfo(dtype).tiny)


def fused_limit(graph: Graph, values: Mapping[Node, np.ndarray], dtype: np.dtype) -> np.ndarray:
    """The limit of layers that run as one, from golden's value of each."""
    limits: dict[Node, np.ndarray] = {}
    terms = 0
    for node in graph.layers:
        inputs = [values[source] for source in node.inputs]
        bound = limit(node, inputs, [limits.get(source, NO_ERROR) for source in node.inputs], values[node], dtype)
        if node.op.name in ("conv2d", "linear"):
            terms = math.prod(node.inputs[1].shape[1:])
        if terms and node.attrs.get("kind") in ("add", "subtract"):
            # Batch normalisation's shift may be where the sum starts, and is then rounded at each of its steps.
            bound = bound + _sum(terms, np.abs(inputs[0]) + np.abs(inputs[1]), values[node], dtype)
        limits[node] = bound
    return limits[graph.outputs[0]]


def _eps(dtype: np.dtype) -> float:
    return float(np.finfo(dtype).eps)


def _largest(x: np.ndarray, axes: int | tuple[int, ...]) -> np.ndarray:
    return np.abs(x).max(axes, keepdims=True, initial=0) if x.ndim else np.abs(x)


def _sum(terms: int, reach: np.ndarray, output: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The checker's rule, where `reach` is the largest that the sum could be.

    Terms that are all alike, as in a flat image, round the same way at every step. They show in a large output.
    """
    return exercises.rounding(dtype, terms, reach) + _eps(dtype) * terms / 4 * np.abs(output)


def _moved(node: Node, inputs: Arrays, errors: Arrays, output: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Picking and moving cells is exact, so errors only move with them."""
    if all(error is NO_ERROR for error in errors):
        return NO_ERROR
    attrs = node.attrs | ({"value": 0.0} if node.op.name == "pad" else {})
    return node.op.golden(*(np.broadcast_to(e, x.shape) for x, e in zip(inputs, errors, strict=True)), **attrs)


def _weighted(node: Node, inputs: Arrays, errors: Arrays, output: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The reach uses the sample's largest input, and not the cell's own terms: Winograd mixes neighbouring cells."""
    (x, weight, bias), (x_error, weight_error, bias_error) = inputs, errors
    inner = tuple(range(1, x.ndim))
    spread = (-1, *[1] * (x.ndim - 2))

    def per_filter(values: np.ndarray) -> np.ndarray:
        return np.abs(np.broadcast_to(values, weight.shape)).sum(inner).reshape(spread)

    largest, total = _largest(x, inner), per_filter(weight)
    own = _sum(math.prod(weight.shape[1:]), largest * total + np.abs(bias).reshape(spread), output, dtype)
    if node.op.name == "conv2d" and pair(node.attrs.get("stride", 1)) == (1, 1) and min(weight.shape[2:]) >= 3:
        own = own + WINOGRAD_ROOM * _eps(dtype) * largest * total
    carried = _largest(np.broadcast_to(x_error, x.shape), inner) * total + largest * per_filter(weight_error)
    return own + carried + bias_error.max(initial=0)


def _matmul(node: Node, inputs: Arrays, errors: Arrays, output: np.ndarray, dtype: np.dtype) -> np.ndarray:
    left, right = map(np.abs, inputs)
    left_error, right_error = (np.broadcast_to(e, x.shape) for x, e in zip(inputs, errors, strict=True))
    reach = np.broadcast_to(_largest(left, -1), left.shape) @ right
    return _sum(left.shape[-1], reach, output, dtype) + left_error @ right + left @ right_error


def _averaged(node: Node, inputs: Arrays, errors: Arrays, output: np.ndarray, dtype: np.dtype) -> np.ndarray:
    (x,), (error,) = inputs, errors
    if node.attrs.get("kind") in EXACT_KINDS:
        return error if error is NO_ERROR else _largest(np.broadcast_to(error, x.shape), node.attrs["axes"])
    pooled = node.op.name == "avg_pool2d"
    axes = (2, 3) if pooled else node.attrs["axes"]
    terms = math.prod(pair(node.attrs["size"]) if pooled else [x.shape[axis] for axis in axes])
    reach = _largest(x, axes) * (terms if node.attrs.get("kind") == "sum" else 1)
    return _sum(terms, reach, output, dtype) + _moved(node, inputs, errors, output, dtype)


def _interpolated(node: Node, inputs: Arrays, errors: Arrays, output: np.ndarray, dtype: np.dtype) -> np.ndarray:
    gain = np.abs(node.attrs["weights"]).sum(axis=-1).max(initial=0)
    reach = _largest(inputs[0], node.attrs["axis"]) * gain
    return _sum(node.attrs["weights"].shape[-1], reach, output, dtype) + errors[0].max(initial=0) * gain


def _elementwise(node: Node, inputs: Arrays, errors: Arrays, output: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """How far the output moves when each input moves by its error, or by a few roundings of its own."""
    kind, eps = node.attrs.get("kind"), _eps(dtype)
    exact = kind in EXACT_KINDS
    if exact and all(error is NO_ERROR for error in errors):
        return NO_ERROR
    bound = NO_ERROR if exact else FUNCTION_ROOM * eps * (np.abs(output) + (kind in KINDS_THROUGH_ONE))
    for position, (x, error) in enumerate(zip(inputs, errors, strict=True)):
        # An exponent stays as it is, since a negative base has no fractional power.
        step = error if exact or (kind, position) == ("power", 1) else error + 4 * eps * np.abs(x)
        down, up = (
            node.op.golden(*inputs[:position], x + sign * step, *inputs[position + 1 :], **node.attrs)
            for sign in (-1, 1)
        )
        bound = bound + np.fmax(np.abs(down - output), np.abs(up - output))
    return bound


def _softmax(node: Node, inputs: Arrays, errors: Arrays, output: np.ndarray, dtype: np.dtype) -> np.ndarray:
    (x,), axis, eps = inputs, node.attrs["axis"], _eps(dtype)
    # The error of each logarithm, which is the relative error of each probability.
    below_top = x.max(axis, keepdims=True, initial=-np.inf) - x
    of_log = eps * (FUNCTION_ROOM + x.shape[axis] / 4 + 4 * below_top)
    of_log = of_log + 2 * _largest(np.broadcast_to(errors[0], x.shape), axis)
    if node.attrs.get("log"):
        return of_log + 4 * eps * _largest(x, axis)
    return output * np.expm1(np.minimum(of_log, 50)) + eps


# Any other operator only picks or moves cells.
RULES: dict[str, Rule] = {
    "conv2d": _weighted,
    "linear": _weighted,
    "matmul": _matmul,
    "avg_pool2d": _averaged,
    "reduce": _averaged,
    "interpolate": _interpolated,
    "unary": _elementwise,
    "binary": _elementwise,
    "softmax": _softmax,
}
