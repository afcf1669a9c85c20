"""Run a chunk of a network on the builder under test, and on golden."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kernellab.faults import Diagnosis, Fault
from kernellab.golden.operators.norms import BatchNorm
from kernellab.golden.operators.products import Weighted
from kernellab.golden.rounding import NO_ERROR, Rounding
from kernellab.graph import Graph, Node, isolate
from kernellab.graph.interpreter import Builder, Run
from kernellab.runner import CheckerError, KernelError

Values = dict[Node, np.ndarray]


def golden_layer(node: Node, inputs: Sequence[np.ndarray]) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.asarray(node.golden(*inputs), np.float64)


def rounded(x: np.ndarray, dtype: np.dtype) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.asarray(x, dtype, order="C")


def golden_values(graph: Graph, inputs: Sequence[np.ndarray]) -> Values:
    given = graph.constants | dict(zip(graph.inputs, inputs, strict=True))
    values = {node: np.asarray(value, np.float64) for node, value in given.items()}
    for node in graph.layers:
        values[node] = golden_layer(node, [values[source] for source in node.inputs])
    return values


def fused_limit(graph: Graph, values: Values, dtype: np.dtype) -> np.ndarray:
    """How far rounding may move the output of layers that run as one, from golden's value of each."""
    limits: Values = {}
    terms = 0
    for node in graph.layers:
        inputs = [values[source] for source in node.inputs]
        layer = Rounding(node, inputs, [limits.get(source, NO_ERROR) for source in node.inputs], values[node], dtype)
        limits[node] = layer.limit()
        if isinstance(node.op, Weighted):
            terms = node.op.multiply_adds(node)
        if terms and node.operation in ("add", "subtract"):
            # A shift may be where the sum starts, and is then rounded at each of its steps.
            limits[node] = limits[node] + layer.of_sum(terms, np.abs(inputs[0]) + np.abs(inputs[1]))
        elif terms and isinstance(node.op, BatchNorm):
            limits[node] = limits[node] + layer.of_sum(terms, node.op.reach(layer))
    return limits[graph.outputs[0]]


class GuardedRun:
    """A graph on the builder under test. Whatever goes wrong in building or running it is a finding."""

    def __init__(self, builder: Builder, graph: Graph, dtype: np.dtype) -> None:
        self._builder, self._graph, self._dtype = builder, graph, dtype
        self._run: Run | None = None

    def __call__(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray] | Fault:
        try:
            self._run = self._run or self._builder.build(self._graph, self._dtype)
            outputs = [np.asarray(y) for y in self._run(*(np.array(rounded(x, self._dtype)) for x in inputs))]
        except KernelError as error:
            return Fault(error.fault.slug, str(error))
        except CheckerError:
            raise
        except Exception as error:
            return Fault(Diagnosis.EXCEPTION, f"{type(error).__name__}: {error}")
        for node, output in zip(self._graph.outputs, outputs, strict=True):
            if output.shape != node.shape:
                message = f"The output has shape {output.shape}, and should have {node.shape}."
                return Fault(Diagnosis.WRONG_SHAPE, message)
        return outputs


class LayerOutput(NamedTuple):
    """What some layers gave, what they should have given, and how far off each element may be."""

    got: np.ndarray
    expected: np.ndarray
    limit: np.ndarray

    def errors(self) -> tuple[np.ndarray, np.ndarray]:
        """Each element's error, and its multiple of the limit. Both are 0 where golden has no finite answer."""
        with np.errstate(all="ignore"):
            error = np.abs(np.asarray(self.got, np.float64) - self.expected)
            error = np.where(self.judged(), np.where(np.isnan(error), np.inf, error), 0)
            return error, np.where(error > 0, error / self.limit, 0)

    def judged(self) -> np.ndarray:
        return np.isfinite(self.expected) & np.isfinite(self.limit)


class IsolatedLayers:
    """Layers that run as one, alone, on golden's input to them."""

    def __init__(self, builder: Builder, layers: Sequence[Node], dtype: np.dtype) -> None:
        self.layers, self._builder, self._dtype = tuple(layers), builder, dtype
        self._graph, self._feeds = isolate(layers)
        self._attempt = GuardedRun(builder, self._graph, dtype)

    def beginnings(self) -> Iterator["IsolatedLayers"]:
        """The first layer, the first two, and so on, short of all."""
        return (IsolatedLayers(self._builder, self.layers[:count], self._dtype) for count in range(1, len(self.layers)))

    def __call__(self, values: Mapping[Node, np.ndarray]) -> LayerOutput | Fault:
        # Both sides start from the same rounded numbers, so that an exact operator can be held to be exact.
        inputs = [rounded(values[node], self._dtype) for node in self._feeds]
        got = self._attempt(inputs)
        if isinstance(got, Fault):
            return got
        golden = golden_values(self._graph, inputs)
        with np.errstate(all="ignore"):
            limit = fused_limit(self._graph, golden, self._dtype)
        (last,) = self._graph.outputs
        return LayerOutput(got[0], rounded(golden[last], self._dtype), np.broadcast_to(limit, last.shape))
