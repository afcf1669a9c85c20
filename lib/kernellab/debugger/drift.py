"""How far rounding may move a whole network's outputs.

A worst-case bound multiplies from layer to layer, and soon allows anything. So this measures: golden runs again with
every layer off by its limit, and the outputs show what the network makes of that.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from kernellab.debugger.layer_runs import Attempt, LayerOutput, Values, golden_layer, rounded
from kernellab.faults import Fault
from kernellab.golden.rounding import NO_ERROR, Rounding
from kernellab.graph import Graph
from kernellab.graph.interpreter import Builder

MARGIN = 2


class WholeTrial:
    """The network from end to end. Each output has one limit, which grows as chunks of the batch need it to."""

    def __init__(self, builder: Builder, graph: Graph, dtype: np.dtype) -> None:
        self._graph, self._dtype = graph, dtype
        self._attempt = Attempt(builder, graph, dtype)
        self._limits = np.full(len(graph.outputs), -np.inf)
        self._right = np.ones(len(graph.outputs), bool)

    def __call__(self, golden: Values) -> list[LayerOutput] | Fault:
        got = self._attempt([golden[node] for node in self._graph.inputs])
        if isinstance(got, Fault):
            return got
        pairs = [(y, rounded(golden[node], self._dtype)) for y, node in zip(got, self._graph.outputs, strict=True)]
        errors = np.array([LayerOutput(*pair, np.ones(())).errors()[0].max(initial=0) for pair in pairs])
        probes = _probes(self._graph, golden, self._dtype)
        while (errors > self._limits)[self._right].any() and (estimate := next(probes, None)) is not None:
            self._limits = np.where(self._right, np.maximum(self._limits, estimate), self._limits)
        self._right &= errors <= self._limits
        limits = zip(pairs, self._limits, strict=True)
        return [LayerOutput(y, expected, np.broadcast_to(limit, y.shape)) for (y, expected), limit in limits]


def _probes(graph: Graph, golden: Values, dtype: np.dtype) -> Iterator[list[float]]:
    """Estimates of each output's limit, one after another. The largest counts, so stop once it is large enough."""
    # Errors of one sign, as from rounded weights, survive an average that cancels errors of random sign.
    # Each pattern is also tried negated, so that a cell at a threshold is pushed across it.
    for scattered in (True, False):
        for sign in (1, -1):
            outputs = _disturbed(graph, golden, dtype, scattered, sign)
            yield [MARGIN * _distance(y, golden[node]) for node, y in zip(graph.outputs, outputs, strict=True)]


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    with np.errstate(all="ignore"):
        distance = np.abs(a - b)
    return float(distance.max(initial=0, where=np.isfinite(distance)))


def _disturbed(graph: Graph, golden: Values, dtype: np.dtype, scattered: bool, sign: int) -> Sequence[np.ndarray]:
    rng = np.random.default_rng(0)
    eps = float(np.finfo(dtype).eps)
    values = {node: golden[node] for node in graph.nodes if not node.inputs}
    for node in graph.layers:
        inputs = [values[source] for source in node.inputs]
        output = golden_layer(node, inputs)
        signs = sign * (2 * rng.integers(2, size=output.shape if scattered else output.shape[:2], dtype=np.int8) - 1)
        with np.errstate(all="ignore"):
            limit = Rounding(node, inputs, [NO_ERROR] * len(inputs), output, dtype).limit()
            noise = (limit + eps * np.abs(output)) * signs.reshape(signs.shape + (1,) * (output.ndim - signs.ndim))
            values[node] = output + np.where(np.isfinite(noise), noise, 0)
        for source in graph.last_read_by(node):
            del values[source]
    return [values[node] for node in graph.outputs]
