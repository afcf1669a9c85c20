"""Backpropagation through a network, on any set of kernels that have golden's names."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from kernellab import exercises, golden
from kernellab.errors import KernellabError, ShapeError
from kernellab.graph import Node, in_order, shapes
from kernellab.graph.arrays import working_dtype
from kernellab.graph.nodes import Kernels
from kernellab.nn.dispatch import Dispatch
from kernellab.nn.expr import Expr

Array = np.ndarray


def backward_name(node: Node) -> str:
    return f"{node.attrs.get('kind', node.op.name)}_backward"


def differentiate(
    network: Expr, kernels: ModuleType | Kernels = golden, /, **inputs: Any
) -> tuple[Array, Callable[[Array], dict[str, Array]]]:
    """Run the network on `inputs`, which are arrays by name, and return its output and `backward`.

    `backward(grad)` takes the output's gradient, in its shape, and returns those of the parameters and inputs, by name.
    `kernels` is golden, kernellab_engine or a dict of functions, which are called unchecked. Golden fills in.
    """
    yours = dict(vars(kernels) if isinstance(kernels, ModuleType) else kernels)
    kernels = vars(golden) | yours
    model = network.model()
    arrays = model.bind((), inputs)
    graph, fed = model.graph(arrays), model.fed(arrays)
    dispatch = Dispatch(name for name in exercises.names() if name in yours and not name.endswith("_backward"))
    dispatch.require_own_used(graph)
    dtype, (output,) = working_dtype(fed), graph.outputs
    parameters = {key for expr in in_order([network]) for key in expr.params}
    wanted = [*graph.inputs, *(node for node in graph.constants if node.name in parameters)]

    def fitted(value: Any, node: Node, kernel: str, shape: shapes.Shape) -> Array:
        """Kernels check no bounds, so one must never be handed another's misshapen result."""
        if np.shape(value) != shape:
            raise ShapeError(f"{kernel} gave shape {np.shape(value)} for {node.name}, whose shape is {shape}")
        return np.require(value, dtype, ("C", "W"))

    def call(node: Node, name: str, shape: shapes.Shape, *args: Any) -> Array:
        return fitted(kernels[name](*args), node, name, shape)

    given = graph.constants | dict(zip(graph.inputs, fed, strict=True))
    values = {node: np.array(x, dtype, order="C") for node, x in given.items()}
    for node in graph.layers:
        out = dispatch.function(node, partial(call, node))(*(values[source] for source in node.inputs))
        values[node] = np.require(out, dtype, ("C", "W"))

    def backward(grad: Array) -> dict[str, Array]:
        shapes.gradient(np.shape(grad), output.shape)
        grads = {output: np.require(grad, dtype, ("C", "W"))}
        for node in reversed(graph.layers):
            kernel = backward_name(node)
            arrays = [values[source] for source in (node, *node.inputs)]
            parts = node.op.gradient(kernels, grads.pop(node), *arrays, **node.attrs)
            if parts is None and kernel not in kernels:
                raise KernellabError(f"layer {node.name}: nn has no gradient for {node.op.name}")
            if not isinstance(parts, tuple | list) or len(parts) != len(node.inputs):
                raise ShapeError(f"{kernel} must return {len(node.inputs)} arrays for {node.name}")
            for source, part in zip(node.inputs, parts, strict=True):
                part = fitted(part, source, kernel, source.shape)
                grads[source] = grads[source] + part if source in grads else part
        named: dict[str, Array] = {}
        for node in wanted:  # A layer that is used twice has two nodes of one name.
            named[node.name] = named.get(node.name, 0) + grads[node]
        return named

    return values[output], backward
