"""The plainest builder, which runs a graph one golden function at a time. The other builders extend it."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from kernellab.graph.nodes import Graph, Node

Run = Callable[..., tuple[np.ndarray, ...]]

# A large batch runs in chunks whose largest layer has about this many elements, so that memory stays flat.
CHUNK_ELEMENTS = 1 << 20


class Builder:
    """Runs networks on golden NumPy, in float64."""

    def dtype(self, inputs: Sequence[np.ndarray]) -> np.dtype:
        return np.dtype(np.float64)

    def kernel(self, node: Node) -> Callable[..., np.ndarray]:
        """The function from the node's input arrays to its output."""
        return node.golden

    def source(self, node: Node) -> str:
        """Whose code runs the node, in a word."""
        return "golden"

    def groups(self, graph: Graph) -> list[tuple[Node, ...]]:
        """The layers in running order, grouped as they are fused. Only a group's last value ever exists."""
        return [(node,) for node in graph.layers]

    def within(self, graph: Graph, dtype: np.dtype) -> "Builder":
        """A builder that runs any part of this graph with the code that it would get as part of the whole."""
        return self

    def build(self, graph: Graph, dtype: np.dtype) -> Run:
        """A function from the graph's input arrays, of any real dtype, to its output arrays, of `dtype`."""
        kernels = {node: self.kernel(node) for node in graph.layers}
        constants = {node: value.astype(dtype, order="C") for node, value in graph.constants.items()}

        def run(*inputs: np.ndarray) -> tuple[np.ndarray, ...]:
            copies = (np.array(x, dtype, order="C") for x in inputs)
            values = constants | dict(zip(graph.inputs, copies, strict=True))
            for node, kernel in kernels.items():
                with np.errstate(all="ignore"):
                    values[node] = np.asarray(kernel(*(values[source] for source in node.inputs)), dtype, order="C")
                for source in graph.last_read_by(node):
                    del values[source]
            return tuple(values[node].copy() for node in graph.outputs)

        return _in_chunks(run, graph, graph.batch, dtype) if graph.batch else run


def _in_chunks(run: Run, graph: Graph, batch: int, dtype: np.dtype) -> Run:
    elements = max(math.prod(node.shape[1:]) for node in graph.nodes if node.value is None)
    size = max(1, CHUNK_ELEMENTS // max(elements, 1))
    if batch <= size:
        return run

    def run_chunks(*inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        outputs = tuple(np.empty(node.shape, dtype) for node in graph.outputs)
        for start in range(0, batch, size):
            chunk = slice(start, start + size)
            for output, value in zip(outputs, run(*(x[chunk] for x in inputs)), strict=True):
                output[chunk] = value
        return outputs

    return run_chunks
