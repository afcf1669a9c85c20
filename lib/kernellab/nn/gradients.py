"""Backpropagation through a network, on any set of kernels that have golden's names."""

from collections import ChainMap
from collections.abc import Callable
from functools import lru_cache, partial
from types import ModuleType
from typing import Any

import numpy as np

from kernellab import exercises, golden
from kernellab.errors import KernellabError, ShapeError
from kernellab.graph import Graph, Node, shapes
from kernellab.graph.arrays import working_dtype
from kernellab.graph.model import Model
from kernellab.graph.nodes import Kernel, Kernels, none
from kernellab.nn.dispatch import Dispatch
from kernellab.nn.expr import Expr

Array = np.ndarray

GRAPHS_KEPT = 4


def backward_name(node: Node) -> str:
    return f"{node.operation}_backward"


def with_golden(kernels: ModuleType | Kernels) -> ChainMap[str, Kernel]:
    """The functions of a module or a dict by name, and behind them golden's."""
    return ChainMap(vars(kernels) if isinstance(kernels, ModuleType) else dict(kernels), vars(golden))


def differentiate(
    network: Expr, kernels: ModuleType | Kernels = golden, /, **inputs: Any
) -> tuple[Array, Callable[[Array], dict[str, Array]]]:
    """Run the network on `inputs`, which are arrays by name, and return its output and `backward`.

    `backward(grad)` takes the output's gradient, in its shape, and returns those of the parameters and inputs, by name.
    `kernels` is golden, kernellab_engine or a dict of functions, which are called unchecked. Golden fills in.
    """
    model, holders = _lowered(network)
    arrays = model.bind((), inputs)
    static = any(spec.static for spec in model.inputs)
    graph = model.graph(arrays) if static else _graph(model, *(x.shape for x in arrays))
    fed = model.fed(arrays)
    given = graph.constants | {node: expr.current(node.name) for node, expr in holders.items()}
    given |= zip(graph.inputs, fed, strict=True)
    dtype, wanted = working_dtype(fed), [*graph.inputs, *holders]
    values = {node: np.array(x, dtype, order="C") for node, x in given.items()}
    at_once = getattr(kernels, "differentiate_graph", none)(graph, values)  # The engine plans most networks whole.
    out, backward = at_once or _by_layer(graph, values, with_golden(kernels), dtype)

    def by_name(grad: Array) -> dict[str, Array]:
        shapes.gradient(np.shape(grad), graph.outputs[0].shape)
        grads, named = backward(np.require(grad, dtype, ("C", "W"))), dict[str, Array]()
        for node in wanted:  # A layer that is used twice has two nodes of one name.
            named[node.name] = named.get(node.name, 0) + grads[node]
        return named

    return out, by_name


# Training changes only the parameters' values, which are read anew each time. So a graph serves for all its steps.
_lowered = lru_cache(GRAPHS_KEPT)(Expr.model_and_parameters)


@lru_cache(GRAPHS_KEPT)
def _graph(model: Model, *sizes: shapes.Shape) -> Graph:
    return model.graph([np.broadcast_to(0, size) for size in sizes])


def _by_layer(
    graph: Graph, values: dict[Node, Array], kernels: ChainMap[str, Kernel], dtype: np.dtype
) -> tuple[Array, Callable[[Array], dict[Node, Array]]]:
    yours, (output,) = kernels.maps[0], graph.outputs
    dispatch = Dispatch(name for name in exercises.names() if name in yours and not name.endswith("_backward"))
    dispatch.require_own_used(graph)

    def fitted(value: Any, node: Node, kernel: str, shape: shapes.Shape) -> Array:
        """Kernels check no bounds, so one must never be handed another's misshapen result."""
        if np.shape(value) != shape:
            raise ShapeError(f"{kernel} gave shape {np.shape(value)} for {node.name}, whose shape is {shape}")
        return np.require(value, dtype, ("C", "W"))

    def call(node: Node, name: str, shape: shapes.Shape, *args: Any) -> Array:
        return fitted(kernels[name](*args), node, name, shape)

    for node in graph.layers:
        out = dispatch.function(node, partial(call, node))(*(values[source] for source in node.inputs))
        values[node] = np.require(out, dtype, ("C", "W"))

    def backward(grad: Array) -> dict[Node, Array]:
        grads = {output: grad}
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
        return grads

    return values[output], backward
