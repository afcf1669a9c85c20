"""Takes a row of layers in slices, where the values between them would outgrow the cache.

A slice is a small graph of its own, and one job: a band of an image's rows, some heads of attention, or some columns of
a matrix product. Axes count from the end here, as in broadcasting.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from kernellab.golden import operators
from kernellab.graph import Graph, Node, constant, placeholder
from kernellab_engine.planning.fusion import ELEMENTWISE, Chain, chains, outside
from kernellab_engine.planning.plan import SMALL_BYTES, Plan
from kernellab_engine.planning.windows import PlannedWindow

HEADS, ROWS, COLUMNS = -3, -2, -1
# A value larger than the first is cut into slices of about the second. With more threads smaller values are cut too,
# since a slice stays in the cache of one core.
LARGE_BYTES, SLICE_BYTES = 500_000, 300_000
MOST_SLICES = 32
FEWEST_ROWS = 7  # since neighbouring bands both compute the rows at which they meet
COLUMN_VECTORS = 12  # a whole number of any tile's

Span = tuple[int, int] | None  # None is all of it


@dataclass(frozen=True)
class Slice:
    """The graph's inputs stand for `feeds`, each with the part that it needs. `origins` has each layer's original."""

    graph: Graph
    feeds: list[tuple[Node, Span]]
    origins: dict[Node, Node]


@dataclass(frozen=True)
class Stretch:
    """Chains of which each but the last is read by the next alone."""

    chains: list[Chain]

    @property
    def nodes(self) -> list[Node]:
        return [node for chain in self.chains for node in chain.nodes]

    @property
    def axis(self) -> int:
        head = self.nodes[0]
        if head.op is operators.matmul:
            return COLUMNS if len(head.inputs[1].shape) == 2 else HEADS
        return ROWS

    def goes_on_to(self, chain: Chain, plan: Plan) -> bool:
        size = math.prod(self.nodes[-1].shape)
        if size * plan.dtype.itemsize * plan.threads <= LARGE_BYTES or math.prod(chain.nodes[-1].shape) > size:
            return False
        longer = Stretch([*self.chains, chain])
        later = longer.nodes[1:]
        # Each tall window makes the layers before it compute more rows twice.
        tall = sum(window.span[0] > window.stride[0] for window in map(PlannedWindow.of, later) if window)
        repacks = self.axis == COLUMNS and any(node.op is operators.matmul for node in later)
        return tall <= 1 and not repacks and all(divides(node, self.axis, plan) for node in longer.nodes)

    def gains(self, plan: Plan, copied_out: bool) -> bool:
        """A lone convolution gains if its result is large, and will be copied to an output in another order."""
        large = math.prod(self.nodes[-1].shape) * plan.dtype.itemsize > LARGE_BYTES
        lone = copied_out and large and self.nodes[0].op is operators.conv2d
        fits = len(self.chains) > 1 or (lone and all(divides(node, ROWS, plan) for node in self.nodes))
        return fits and len(self.spans(plan)) > 1

    def spans(self, plan: Plan) -> list[tuple[int, int]]:
        length = self.nodes[-1].shape[self.axis]
        unit = COLUMN_VECTORS * plan.lanes if self.axis == COLUMNS else 1
        most = min(MOST_SLICES, length // (FEWEST_ROWS if self.axis == ROWS else unit))
        count = -(-max(math.prod(node.shape) for node in self.nodes) * plan.dtype.itemsize // SLICE_BYTES)
        count = max(1, min(count + -count % plan.threads, most - most % plan.threads))
        return list(pairwise([*(length // unit * part // count * unit for part in range(count)), length]))

    def slice(self, span: Span) -> Slice:
        others, axis, feeds, origins = outside(self.nodes), self.axis, {}, dict[Node, Node]()

        @cache
        def part(node: Node, span: Span) -> Node:
            if node.value is not None:
                return constant(node.value.take(range(*span), axis)) if span else node
            if node in others:
                shape = list(node.shape)
                if span:
                    shape[axis] = span[1] - span[0]
                feeds[source := placeholder(node.name, tuple(shape))] = node, span
                return source
            spans, attrs = needs(node, axis, span)
            origins[new := node.op(*map(part, node.inputs, spans), name=node.name, **node.attrs | attrs)] = node
            return new

        output = part(self.nodes[-1], span)
        return Slice(Graph(tuple(feeds), (output,)), list(feeds.values()), origins)


def divides(node: Node, axis: int, plan: Plan) -> bool:
    """Whether the layer does as well in slices along this axis."""
    if len(node.shape) < -axis:
        return False
    if window := PlannedWindow.of(node):
        weights = [source.value for source in node.inputs[1:]]
        small = all(value is not None and value.size * plan.dtype.itemsize <= SMALL_BYTES for value in weights)
        reaches_x = max(window.padding[::2]) < window.span[0]
        winograd = window.suits_winograd and node.inputs[0].shape[1] >= plan.lanes
        return axis == ROWS and small and reaches_x and not winograd and node.shape[1] >= plan.lanes
    if node.op is operators.matmul:
        return axis == (COLUMNS if len(node.inputs[1].shape) == 2 else HEADS)
    return node.op in ELEMENTWISE or (node.op is operators.softmax and node.attrs["axis"] != len(node.shape) + axis)


def needs(node: Node, axis: int, span: Span) -> tuple[list[Span], dict[str, Any]]:
    """The part of each input that this part of the layer reads, and the settings that change."""
    if span and (window := PlannedWindow.of(node)):
        (top, left, _, right), step, height = window.padding, window.stride[0], node.inputs[0].shape[axis]
        start, stop = span[0] * step - top, (span[1] - 1) * step - top + window.span[0]
        padding = max(-start, 0), left, max(stop - height, 0), right
        return [(max(start, 0), min(stop, height)), *(None for _ in node.inputs[1:])], {"padding": padding}
    if node.op is operators.matmul and axis == COLUMNS:
        return [None, span], {}
    varies = (len(source.shape) >= -axis and source.shape[axis] > 1 for source in node.inputs)
    return [span if each else None for each in varies], {}


def stretches(graph: Graph, plan: Plan) -> list[Stretch]:
    """Every chain in exactly one stretch, in an order in which they can run."""
    ends: dict[Node, Stretch] = {}
    for chain in chains(graph):
        before: list[Chain] = []
        for source in chain.sources:
            alone = source in ends and source not in graph.outputs and set(graph.readers[source]) <= set(chain.nodes)
            if alone and ends[source].goes_on_to(chain, plan):
                before = ends.pop(source).chains
                break
        ends[chain.nodes[-1]] = Stretch([*before, chain])
    return list(ends.values())
