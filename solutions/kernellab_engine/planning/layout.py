"""Decides where each layer's output goes, so that the layers that read it need no copy."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

import numpy as np

from kernellab.golden import operators
from kernellab.graph import Graph, Node
from kernellab.graph.shapes import Shape
from kernellab_engine.kernels.driver import EXTERNAL
from kernellab_engine.planning import elementwise
from kernellab_engine.planning.addresses import AxisOffsets, Buffer, Placement
from kernellab_engine.planning.fusion import Chain
from kernellab_engine.planning.plan import Plan
from kernellab_engine.planning.windows import PlannedWindow, Widths

IMAGES, CHANNELS, COLUMNS = 0, 1, 3


def with_last(rank: int, axis: int) -> list[int]:
    return [*(other for other in range(rank) if other != axis), axis]


class Layout(Plan):
    """A plan that knows its graph. With `images_in_lanes`, the batch is one vector long and is the fastest axis."""

    def __init__(self, graph: Graph, dtype: np.dtype, images_in_lanes: bool, threads: int) -> None:
        super().__init__(dtype, threads)
        self.graph, self.images_in_lanes = graph, images_in_lanes
        self._bases = count(EXTERNAL)
        self.inputs = [self.external(node.shape) for node in graph.inputs]
        self.outputs = [self.external(node.shape) for node in graph.outputs]
        self.convolved: set[Node] = set()  # the layers of the convolutions' chains that are planned
        self._joined: dict[Node, Placement] = {}

    def external(self, shape: Shape) -> Placement:
        """The next of the arrays that the caller gives at each run."""
        return replace(Placement.new(shape), buffer=Buffer(math.prod(shape), next(self._bases)))

    @contextmanager
    def inside(self, graph: Graph, outputs: list[Placement]) -> Iterator[None]:
        """Lays out another graph for a while, whose results are wanted in these places."""
        outer, self.graph, self.outputs = (self.graph, self.outputs), graph, outputs
        yield
        self.graph, self.outputs = outer

    def lane_axis(self, shape: Shape, otherwise: int) -> int:
        return IMAGES if self.images_in_lanes and shape[0] == self.lanes else otherwise

    def scratch(
        self, shape: Shape, order: Sequence[int], widths: Widths | None = None, roomy: bool = True
    ) -> Placement:
        """If `roomy`, the fastest axis has room for a whole vector, however short it is."""
        spare = list(widths or [(0, 0)] * len(shape))
        if roomy and shape:
            before, after = spare[order[-1]]
            spare[order[-1]] = before, max(after, self.lanes - shape[order[-1]])
        return Placement.new(shape, order, spare)

    def destination(
        self, node: Node, order: Sequence[int], overhang: Widths | None = None, roomy: bool = True
    ) -> Placement:
        """A place for the node, with `order`'s fastest axis, that its kernel may overrun by `overhang`."""
        overhang = overhang or [(0, 0)] * len(node.shape)
        wanted = self.wanted(node)
        if (
            wanted
            and wanted.widened(overhang)
            and (not order or wanted.holds_vectors(order[-1], self.lanes if roomy else 1))
        ):
            return wanted
        return self.scratch(node.shape, order, self._margins(node, overhang), roomy)

    def _margins(self, node: Node, least: Widths) -> Widths:
        readers = [reader for reader in self.graph.readers.get(node, []) if reader.inputs[0] is node]
        margins = [window.margins() for window in map(PlannedWindow.of, readers) if window]
        return [tuple(pair) for pair in np.max([least, *margins], axis=0)]

    def may_overwrite(self, source: Node, chain: Chain) -> bool:
        """Whether the chain's result can take this value's place, which saves fetching another into the cache.

        No view may show the value, and no later layer may need it. The result must need no border, nor another place.
        """
        last, readers = chain.nodes[-1], self.graph.readers.get(source, [])
        others = [reader for reader in readers if reader not in chain.nodes]
        alone = source in self.convolved and source not in self.graph.outputs and len(readers) == len(others) + 1
        spent = alone and all(reader in self.convolved and reader.op is operators.conv2d for reader in others)
        return spent and not self.wanted(last) and not np.any(self._margins(last, [(0, 0)] * len(last.shape)))

    def destination_like(self, node: Node, source: Placement) -> Placement:
        """A place in the same order as `source`, so that one loop walks both."""
        source = source.broadcast(source.shape if len(source.shape) == len(node.shape) else node.shape)
        return self.destination(node, source.order, roomy=bool(node.shape) and source.axes[source.order[-1]].after > 0)

    def wanted(self, node: Node) -> Placement | None:
        """Where the node would be copied anyway: to an output, or into a concatenation."""
        if node in self.graph.outputs:
            return self.outputs[self.graph.outputs.index(node)]
        readers = self.graph.readers.get(node, [])
        if len(readers) != 1 or 0 in readers[0].shape:
            return None
        (reader,) = readers
        if reader.op is operators.concat:
            return self.parts(reader)[reader.inputs.index(node)]
        if reader.op is operators.transpose and (placement := self.wanted(reader)):
            return placement.transpose(np.argsort(reader.attrs["order"]))
        if reader.op is operators.reshape and (placement := self.wanted(reader)):
            return placement.reshape(node.shape)
        return None

    def joined(self, node: Node) -> Placement:
        """The place of a concatenation, which exists before its parts do."""
        if node not in self._joined:
            rank = len(node.shape)
            fastest = self.lane_axis(node.shape, CHANNELS if self._holds_channels_first(node) else rank - 1)
            self._joined[node] = self.destination(node, with_last(rank, fastest))
        return self._joined[node]

    @staticmethod
    def _holds_channels_first(node: Node) -> bool:
        while node.inputs and node.op not in (operators.transpose, operators.reshape) and not PlannedWindow.of(node):
            node = max(node.inputs, key=lambda source: len(source.inputs))
        return PlannedWindow.of(node) is not None

    def parts(self, node: Node) -> list[Placement]:
        whole, axis = self.joined(node), node.attrs["axis"]
        ends = np.cumsum([part.shape[axis] for part in node.inputs])
        return [whole.with_axis(axis, AxisOffsets(offsets)) for offsets in np.split(whole.tables[axis], ends[:-1])]

    def padded(self, x: Placement, widths: Widths, value: float, lane_axis: int | None = None) -> Placement:
        """`x` with a border of this value. Each reader fills the border anew, as it needs."""
        whole = self.readable(x, lane_axis, widths)
        elementwise.fill_border(self, whole, widths, value)
        return whole

    def readable(self, x: Placement, lane_axis: int | None, widths: Widths | None = None) -> Placement:
        """`x`, or else a copy, with vectors along `lane_axis` and a border that holds anything."""
        widths = widths or [(0, 0)] * len(x.shape)
        whole = x.widened(widths)
        readable = lane_axis is None or (
            x.axes[lane_axis].step == 1 and (x.shape[lane_axis] >= self.lanes or x.buffer.forgiving)
        )
        if whole is None or not readable or not all(len(a.reach) == 1 or a.step is not None for a in x.axes[2:]):
            order = x.order if lane_axis is None else with_last(len(x.shape), lane_axis)
            x = elementwise.copy(self, x, self.scratch(x.shape, order, widths, roomy=lane_axis is not None))
            whole = x.widened(widths)
            assert whole is not None
        return whole
