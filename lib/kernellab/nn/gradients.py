"""Backpropagation through a network, on any set of kernels that have golden's names."""

from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from kernellab import golden
from kernellab.errors import KernellabError, ShapeError
from kernellab.golden.backward import add_windows
from kernellab.graph import Node, in_order, shapes
from kernellab.graph.arrays import working_dtype
from kernellab.nn.expr import Expr

Array = np.ndarray
Kernels = Mapping[str, Callable[..., Any]]

# The operators that have kernels, and the settings that these take after their arrays.
SETTINGS = {
    "relu": (),
    "linear": (),
    "conv2d": ("stride", "padding"),
    "max_pool2d": ("size", "stride"),
    "avg_pool2d": ("size", "stride"),
    "resize_nearest": ("scale_h", "scale_w"),
}


def differentiate(
    network: Expr, kernels: ModuleType | Kernels = golden, /, **inputs: Any
) -> tuple[Array, Callable[[Array], dict[str, Array]]]:
    """Run the network, and return its output and `backward`.

    `backward(grad)` takes the gradient of the output, and returns those of the parameters and inputs, by name.
    `kernels` is golden, kernellab_engine or a dict of functions, which are called unchecked. Golden fills in.
    """
    kernels = vars(golden) | dict(vars(kernels) if isinstance(kernels, ModuleType) else kernels)
    model = network.model()
    arrays = model.bind((), inputs)
    graph, fed = model.graph(arrays), model.fed(arrays)
    dtype, (output,) = working_dtype(fed), graph.outputs
    parameters = {key for expr in in_order([network]) for key in expr.params}
    wanted = [*graph.inputs, *(node for node in graph.nodes if node.value is not None and node.name in parameters)]

    def fitted(value: Any, node: Node, kernel: str) -> Array:
        """Kernels check no bounds, so one must never be handed another's misshapen result."""
        if np.shape(value) != node.shape:
            raise ShapeError(f"{kernel} gave shape {np.shape(value)} for {node.name}, whose shape is {node.shape}")
        return np.require(value, dtype, ("C", "W"))

    given = {node: node.value for node in graph.nodes if node.value is not None}
    values = {node: np.array(x, dtype, order="C") for node, x in (*given.items(), *zip(graph.inputs, fed, strict=True))}
    for node in graph.layers:
        values[node] = fitted(_forward(kernels, node, [values[source] for source in node.inputs]), node, node.op.name)

    def backward(grad: Array) -> dict[str, Array]:
        shapes.gradient(np.shape(grad), output.shape)
        grads = {output: np.require(grad, dtype, ("C", "W"))}
        for node in reversed(graph.layers):
            kernel = f"{node.op.name}_backward"
            parts = _backward(kernels, node, grads.pop(node), values[node], [values[source] for source in node.inputs])
            if not isinstance(parts, tuple | list) or len(parts) != len(node.inputs):
                raise ShapeError(f"{kernel} must return {len(node.inputs)} arrays for {node.name}")
            for source, part in zip(node.inputs, parts, strict=True):
                part = fitted(part, source, kernel)
                grads[source] = grads[source] + part if source in grads else part
        named: dict[str, Array] = {}
        for node in wanted:  # A layer that is used twice has two nodes of one name.
            named[node.name] = named.get(node.name, 0) + grads[node]
        return named

    return values[output], backward


def _forward(kernels: Kernels, node: Node, arrays: Sequence[Array]) -> Array:
    if node.op.name not in SETTINGS:
        return node.op.golden(*arrays, **node.attrs)
    return kernels[node.op.name](*arrays, *(node.attrs[key] for key in SETTINGS[node.op.name]))


def _backward(kernels: Kernels, node: Node, grad: Array, out: Array, arrays: Sequence[Array]) -> Sequence[Array]:
    """The gradient of each of the node's inputs."""
    name, attrs, x = node.op.name, node.attrs, arrays[0]
    settings = [attrs[key] for key in SETTINGS.get(name, ())]
    match name, attrs.get("kind"):
        case (("linear" | "conv2d"), _):
            return kernels[f"{name}_backward"](grad, x, arrays[1], *settings)
        case (("relu" | "max_pool2d"), _):
            return [kernels[f"{name}_backward"](grad, x, *settings)]
        case "resize_nearest", _:
            return [kernels["resize_nearest_backward"](grad, *x.shape[2:], *map(float, settings))]
        case "avg_pool2d", _:
            window = np.ones(shapes.pair(attrs["size"]))
            return [add_windows(grad[..., None, None] * window / window.size, x.shape, attrs["stride"])]
        case "reshape", _:
            return [grad.reshape(x.shape)]
        case "transpose", _:
            return [grad.transpose(np.argsort(attrs["order"]))]
        case "softmax", _:
            return [out * (grad - (grad * out).sum(attrs["axis"], keepdims=True))]
        case "unary", "negative":
            return [-grad]
        case "matmul", _:
            return _unbroadcast([grad @ arrays[1].mT, x.mT @ grad], arrays)
        case "binary", ("add" | "subtract") as kind:
            return _unbroadcast([grad, grad if kind == "add" else -grad], arrays)
        case "binary", "multiply":
            return _unbroadcast([grad * arrays[1], grad * x], arrays)
    raise KernellabError(f"layer {node.name}: nn has no gradient for {name}")


def _unbroadcast(grads: Sequence[Array], arrays: Sequence[Array]) -> list[Array]:
    """A value that was repeated along an axis collects the gradients of its copies."""
    summed = []
    for grad, array in zip(grads, arrays, strict=True):
        sizes = (1,) * (grad.ndim - array.ndim) + array.shape
        summed.append(grad.sum(tuple(axis for axis, size in enumerate(sizes) if size == 1)).reshape(array.shape))
    return summed
