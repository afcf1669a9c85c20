"""A whole network's output and gradients from one plan, for `nn.differentiate`.

The plan's first half runs forward, and leaves on a tape the values that its second half needs on the way back.
"""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np

from kernellab.graph import Graph, Node, placeholder
from kernellab_engine.builder import Builder
from kernellab_engine.executable import garbage_kept
from kernellab_engine.planning import elementwise, gradients, scratch
from kernellab_engine.planning.layout import IMAGES, Layout
from kernellab_engine.planning.plan import aligned, lanes_of
from kernellab_engine.program import Program

PLANS_KEPT = 4
# Each lane sums its own copy of a gradient. For a larger parameter, that costs more than it saves.
LARGEST_PARAMETER = 100_000

Backward = Callable[[np.ndarray], dict[Node, np.ndarray]]


def differentiate_graph(graph: Graph, given: Mapping[Node, np.ndarray]) -> tuple[np.ndarray, Backward] | None:
    """From contiguous inputs and constants of one dtype: the output, and a function from its gradient to theirs.

    It is None if a layer has no rule, a parameter is large, or the batch would leave most lanes idle.
    """
    sources = [*graph.inputs, *graph.constants]
    if not graph.inputs or not (taped := _taped(graph, given[sources[0]].dtype)):
        return None
    out, backward = taped([given[node] for node in sources])
    return out, lambda grad: dict(zip(sources, backward(grad), strict=True))


@lru_cache(PLANS_KEPT)
def _taped(graph: Graph, dtype: np.dtype) -> "Taped | None":
    lanes, sizes = lanes_of(dtype), [value.size for value in graph.constants.values()]
    fits = (graph.batch or 0) >= max(2, lanes // 2) and max(sizes, default=0) <= LARGEST_PARAMETER
    return Taped(graph, dtype) if fits and all(gradients.has_rule(node, graph) for node in graph.layers) else None


class Taped:
    """The batch is filled up with zeros to whole chunks of one image for each lane."""

    @garbage_kept()
    def __init__(self, graph: Graph, dtype: np.dtype) -> None:
        self.dtype, self.lanes, self.batch = dtype, lanes_of(dtype), graph.batch or 1
        self.starts, self.fed = np.arange(-(-self.batch // self.lanes)), len(graph.inputs)
        chunk = with_parameters_fed(graph.with_batch(self.lanes))
        plan = Layout(chunk, dtype, images_in_lanes=True, threads=1)
        values = dict(zip(chunk.inputs, plan.inputs, strict=True))
        values |= {node: plan.readable(values[node], IMAGES) for node in chunk.inputs[: self.fed]}
        gradients.forward(plan, chunk, values)
        (output,), (out,) = chunk.outputs, plan.outputs
        elementwise.copy(plan, values[output], out)

        turn = len(plan.calls)
        grads = gradients.backward(plan, chunk, values, plan.external(output.shape))
        for node in chunk.inputs:
            elementwise.copy(plan, grads[node], plan.external(node.shape))
        self.tape_size = scratch.tape(plan, turn, plan.external(()).buffer.base)

        self.shapes = [node.shape for node in (output, *chunk.inputs)]
        out_size, *sizes = map(math.prod, self.shapes)
        fed = [size * (position < self.fed) for position, size in enumerate(sizes)]
        steps = [*fed, out_size, out_size, *sizes, self.tape_size // dtype.itemsize]
        program = Program(plan, steps, len(self.starts), Builder().threads)
        self.forward, self.backward = (program.runner(self.starts, half) for half in (slice(turn), slice(turn, None)))

    def __call__(self, sources: list[np.ndarray]) -> tuple[np.ndarray, Callable[[np.ndarray], list[np.ndarray]]]:
        sources = [*map(self._filled, sources[: self.fed]), *sources[self.fed :]]
        out, tape = self._by_chunk(self.shapes[0]), aligned(len(self.starts) * self.tape_size, np.empty)
        # The first half touches none of the gradients, so `out` stands in for them.
        self.forward([*sources, *[out] * (2 + len(sources)), tape])

        def backward(grad: np.ndarray) -> list[np.ndarray]:
            grads = list(map(self._by_chunk, self.shapes[1:]))
            self.backward([*sources, out, self._filled(grad), *grads, tape])
            return [*map(self._joined, grads[: self.fed]), *(each.sum(axis=0) for each in grads[self.fed :])]

        return self._joined(out).copy(), backward

    def _filled(self, x: np.ndarray) -> np.ndarray:
        spare = -self.batch % self.lanes
        return np.concatenate([x, np.zeros((spare, *x.shape[1:]), x.dtype)]) if spare else x

    def _by_chunk(self, shape: tuple[int, ...]) -> np.ndarray:
        return np.empty((len(self.starts), *shape), self.dtype)

    def _joined(self, chunks: np.ndarray) -> np.ndarray:
        return chunks.reshape(-1, *chunks.shape[2:])[: self.batch]


def with_parameters_fed(graph: Graph) -> Graph:
    """The constants become further inputs."""
    new = {node: placeholder(node.name, node.shape) for node in (*graph.inputs, *graph.constants)}
    inputs = tuple(new.values())
    for node in graph.layers:
        new[node] = node.applied_to(new[source] for source in node.inputs)
    return Graph(inputs, tuple(new[node] for node in graph.outputs))
