"""How far rounding may move a whole network's outputs.

A bound multiplies from layer to layer, and soon allows anything. So this measures: golden runs again, with each layer
disturbed by about as much as it really rounded when it ran alone, and the outputs show what the network makes of that.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from kernellab.debugger.layer_runs import GuardedRun, LayerOutput, Values, golden_layer, rounded
from kernellab.faults import Fault
from kernellab.graph import Graph
from kernellab.graph.interpreter import Builder

# A layer is disturbed by this many times its own error, and an output may move this many times as far as it did then.
MARGIN = 3
DRAWS = 2


def disturbance(outcome: LayerOutput | Fault | None) -> np.ndarray:
    """For each element, from the share of its limit that the layer used. What a wrong layer does is no rounding."""
    if not isinstance(outcome, LayerOutput):
        return np.zeros(())
    shares, rounding = outcome.errors()[1], outcome.judged() & (outcome.limit > 0)
    if not rounding.any() or shares.max() > 1:
        return np.zeros(())
    # In the whole network, an element that was lucky here rounds as the others do. A few elements can all be lucky.
    usual = max(np.sqrt(np.mean(shares[rounding] ** 2)), 1 / (8 * rounding.sum()))
    return np.minimum(1, MARGIN * np.maximum(shares, usual)) * outcome.limit


class WholeTrial:
    """The network from end to end. Each output has one limit, which grows as chunks of the batch need it to."""

    def __init__(self, builder: Builder, graph: Graph, dtype: np.dtype) -> None:
        self._graph, self._dtype = graph, dtype
        self._attempt = GuardedRun(builder, graph, dtype)
        self._limits = np.full(len(graph.outputs), -np.inf)
        self._right = np.ones(len(graph.outputs), bool)

    def __call__(self, golden: Values, disturbances: Values) -> list[LayerOutput] | Fault:
        got = self._attempt([golden[node] for node in self._graph.inputs])
        if isinstance(got, Fault):
            return got
        pairs = [(y, rounded(golden[node], self._dtype)) for y, node in zip(got, self._graph.outputs, strict=True)]
        errors = np.array([LayerOutput(*pair, np.ones(())).errors()[0].max(initial=0) for pair in pairs])
        probes = self._probes(golden, disturbances)
        while (errors > self._limits)[self._right].any() and (estimate := next(probes, None)) is not None:
            self._limits = np.where(self._right, np.maximum(self._limits, estimate), self._limits)
        self._right &= errors <= self._limits
        limits = zip(pairs, self._limits, strict=True)
        return [LayerOutput(y, expected, np.broadcast_to(limit, y.shape)) for (y, expected), limit in limits]

    def _probes(self, golden: Values, disturbances: Values) -> Iterator[list[float]]:
        """Estimates of each output's limit, one after another. The largest counts, so stop once it is large enough."""
        # Errors of one sign in a channel, as from a flat image, survive an average that cancels scattered ones.
        # Each pattern is also tried negated, so that an element at a threshold is pushed across it.
        for seed, scattered, negated in np.ndindex(DRAWS, 2, 2):
            outputs = self._disturbed(golden, disturbances, seed, bool(scattered), -1 if negated else 1)
            yield [MARGIN * _distance(y, golden[node]) for node, y in zip(self._graph.outputs, outputs, strict=True)]

    def _disturbed(
        self, golden: Values, disturbances: Values, seed: int, scattered: bool, sign: int
    ) -> Sequence[np.ndarray]:
        graph, rng = self._graph, np.random.default_rng([seed, scattered])
        values = {node: golden[node] for node in graph.nodes if not node.inputs}
        for node in graph.layers:
            output = golden_layer(node, [values[source] for source in node.inputs])
            shape = output.shape if scattered else (*output.shape[:2], *[1] * (output.ndim - 2))
            with np.errstate(all="ignore"):
                size = disturbances.get(node, 0) + np.finfo(self._dtype).eps * np.abs(output)
                noise = size * sign * (2 * rng.integers(2, size=shape, dtype=np.int8) - 1)
                values[node] = output + np.where(np.isfinite(noise), noise, 0)
            for source in graph.last_read_by(node):
                del values[source]
        return [values[node] for node in graph.outputs]


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    with np.errstate(all="ignore"):
        distance = np.abs(a - b)
    return float(distance.max(initial=0, where=np.isfinite(distance)))
