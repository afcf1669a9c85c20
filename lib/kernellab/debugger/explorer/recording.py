"""Record what every layer makes of a sample, as the plain data that the explorer shows."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from kernellab.debugger import maps
from kernellab.debugger.comparison import NOT_RUN, chunk_size, prepare
from kernellab.debugger.drift import WholeTrial, disturbance
from kernellab.debugger.explorer.packing import channels_kept, pack
from kernellab.debugger.layer_runs import IsolatedLayers, LayerOutput, Values, golden_values, rounded
from kernellab.debugger.render import headline
from kernellab.debugger.report import Diff
from kernellab.debugger.results import UNEXPLAINED, finite
from kernellab.faults import Fault
from kernellab.golden.operators.movement import Movement, Pad
from kernellab.golden.operators.products import Weighted
from kernellab.golden.operators.windows import Conv2d, Pool2d, window_of
from kernellab.graph import Graph, Node
from kernellab.graph.interpreter import Builder
from kernellab.graph.model import Model
from kernellab.graph.nodes import Reads

# The elements of all samples on a page, or of one sample in a widget. Beyond this, channels are left out.
BUDGET_ELEMENTS = 1_500_000
# Of one layer and its inputs, which a widget fetches when that layer is opened. Each of ResNet-18's fits.
LAYER_ELEMENTS = 4_000_000
GALLERY_SIZE = 12
THUMBNAIL_SIDE = 32

Measured = tuple[dict[str, np.ndarray], dict[str, Any]]
# A chunk of the batch, run: golden's value and the trial's outcome for each node, and then for each output.
ChunkRun = list[tuple[np.ndarray, LayerOutput | Fault | None]]


class Trials:
    """The trials for one batch size. Inside a fused group, a layer runs together with those before it."""

    def __init__(self, builder: Builder, graph: Graph, dtype: np.dtype, result: Diff) -> None:
        self._graph, self._dtype = graph, dtype
        # What crashed or hung once isn't waited for again.
        self._faults = {graph.layers[row.position]: row.failure for row in result.layers if not row.ran}
        self._whole = WholeTrial(builder, graph, dtype) if all(row.ran for row in result.outputs) else None
        self._ends = {group[-1] for group in builder.groups(graph)}
        self._trials = {
            node: IsolatedLayers(builder, group[:count], dtype)
            for group in builder.groups(graph)
            for count, node in enumerate(group, 1)
        }

    def run(self, inputs: Sequence[np.ndarray]) -> ChunkRun:
        graph = self._graph
        golden = golden_values(graph, [rounded(x, self._dtype) for x in inputs])
        outcomes = [self._outcome(node, golden) for node in graph.nodes]
        alone = zip(graph.nodes, outcomes, strict=True)
        disturbances = {node: disturbance(outcome) for node, outcome in alone if node in self._ends}
        whole = self._whole(golden, disturbances) if self._whole else NOT_RUN
        outcomes += [whole] * len(graph.outputs) if isinstance(whole, Fault) else whole
        return list(zip((golden[node] for node in [*graph.nodes, *graph.outputs]), outcomes, strict=True))

    def _outcome(self, node: Node, golden: Values) -> LayerOutput | Fault | None:
        trial = self._trials.get(node)
        if trial is None:
            return None
        return next(filter(None, map(self._faults.get, trial.layers)), None) or trial(golden)


class Recorder:
    def __init__(self, model: Model, builder: Builder, arrays: Sequence[np.ndarray], result: Diff) -> None:
        self._model, self.result = model, result
        self.graph, self.inputs = prepare(model, builder, arrays)
        self.count = self.graph.batch or 1
        self._dtype, self._size = builder.dtype(self.inputs), chunk_size(self.graph)
        self._builder = builder.within(self.graph, self._dtype)
        self._single = self.graph.with_batch(1) if self.graph.batch else self.graph
        self._nodes = [*self._single.nodes, *self._single.outputs]
        self._positions = {node: position for position, node in enumerate(self._single.nodes)}
        self._last, self._varying = maps.channels_last(self._single), self._single.varying
        self._failures = {self._positions[self._single.layers[row.position]]: row.failure for row in result.layers}
        self._trials_by_size: dict[int, Trials] = {}
        self._latest: tuple[int, ChunkRun] | None = None
        self._shown: tuple[ChunkRun, int]  # the last sample recorded, and its place in that run

    @property
    def opening(self) -> int:
        """The sample that shows the first divergence best."""
        return self.result.first.sample if self.result.first else 0

    def gallery(self, most: int = GALLERY_SIZE) -> list[int]:
        others = [index for index in range(min(most, self.count)) if index != self.opening]
        return sorted([self.opening, *others[: most - 1]])

    def elements(self) -> int:
        """In one sample, weights aside."""
        return sum(math.prod(node.shape) for node in self._nodes if node.value is None)

    def network(self, title: str, gallery: Sequence[int], labels: Sequence[str] = ()) -> dict[str, Any]:
        nodes = [self._described(node) for node in self._single.nodes]
        for group in self._builder.groups(self._single):
            for count, node in enumerate(group):
                nodes[self._positions[node]]["fused"] = list(dict.fromkeys(other.name for other in group[:count]))
        for name, node in zip(self._model.output_names, self._single.outputs, strict=True):
            output = {"name": name, "op": "output", "attrs": {}, "inputs": [self._positions[node]], "source": ""}
            nodes.append(self._described(node) | output | {"reads": Reads.SAME_CELL.value})
        return {
            "title": title,
            "verdict": headline(self.result),
            "passed": self.result.passed and not self.result.only_golden,
            "findings": [finding.message for finding in self.result.findings],
            "nodes": finite(nodes),
            "count": self.count,
            "labels": list(labels),
            "gallery": [{"index": index, "thumbnail": self._thumbnail(index)} for index in gallery],
        }

    def sample(self, index: int, budget: int = BUDGET_ELEMENTS) -> dict[str, Any]:
        """It runs among the neighbours that it had in the comparison, since a bug may depend on them."""
        start = min(index - index % self._size, self.count - self._size)
        if self._latest is None or self._latest[0] != start:
            chunk = [x[start : start + self._size] for x in self.inputs] if self.graph.batch else self.inputs
            self._latest = start, self._trials(self._size).run(chunk)
        return self._recorded(self._latest[1], index - start, budget) | {"index": index}

    def drawn(self, image: np.ndarray) -> dict[str, Any]:
        run = self._trials(1).run([image.reshape(self._single.inputs[0].shape)])
        return self._recorded(run, 0, BUDGET_ELEMENTS) | {"index": None}

    def layer(self, position: int) -> dict[str, Any]:
        """One layer of the last sample, with the inputs that its arithmetic needs. The nodes are keyed by position."""
        measured = {at: self._measured(*self._shown, at) for at in [position, *self._feeds(position)]}
        entries, blobs = self._packed(measured, position, LAYER_ELEMENTS)
        return {"nodes": entries, "blobs": blobs}

    def input_view(self) -> tuple[int, int, int] | None:
        """The (channels, height, width) of the only input."""
        return self._view(self._single.inputs[0]) if len(self._single.inputs) == 1 else None

    def _trials(self, size: int) -> Trials:
        if size not in self._trials_by_size:
            graph = self.graph.with_batch(size) if self.graph.batch else self.graph
            self._trials_by_size[size] = Trials(self._builder, graph, self._dtype, self.result)
        return self._trials_by_size[size]

    def _view(self, node: Node) -> tuple[int, int, int]:
        readers = self._single.readers[node]
        if any(isinstance(reader.op, Weighted) and reader.inputs[1] is node for reader in readers):
            return node.shape[0], 1, math.prod(node.shape[1:])  # a row for each filter, to keep with its channel
        return maps.map_shape(node.shape, node in self._last)

    def _described(self, node: Node) -> dict[str, Any]:
        attrs = {key: np.asarray(value).tolist() for key, value in node.attrs.items() if node.inputs}
        if isinstance(node.op, Conv2d | Pool2d):
            attrs |= window_of(node)._asdict()
        return {
            "name": node.name,
            "op": node.op.name,
            "reads": node.op.reads.value,
            "copies": isinstance(node.op, Movement | Pad),
            "attrs": attrs,
            "inputs": [self._positions[source] for source in node.inputs],
            "shape": [int(size) for size in node.shape],
            "view": self._view(node),
            "batched": bool(self.graph.batch) and node in self._varying,
            "channelsLast": node in self._last,
            "source": self._builder.source(node) if node.inputs else "",
            "fused": [],
        }

    def _thumbnail(self, index: int) -> dict[str, Any] | None:
        if not self.inputs:
            return None
        x = self.inputs[0][index : index + 1] if self.graph.batch else self.inputs[0]
        stack = maps.as_maps(x, self._single.inputs[0] in self._last).astype(np.float64)
        step = math.ceil(max(stack.shape[1:]) / THUMBNAIL_SIDE)
        stack = stack[: 3 if len(stack) == 3 else 1, ::step, ::step]
        shades = (stack - stack.min()) / (np.ptp(stack) or 1) * 255
        return {"view": stack.shape, "values": shades.astype(np.uint8).ravel().tolist()}

    def _feeds(self, position: int) -> list[int]:
        """The positions of a layer's inputs. An output of the whole network has no arithmetic, and needs none."""
        is_output = position >= len(self._single.nodes)
        return [] if is_output else [self._positions[source] for source in self._nodes[position].inputs]

    def _recorded(self, run: ChunkRun, offset: int, budget: int) -> dict[str, Any]:
        self._shown = run, offset
        measured = {position: self._measured(run, offset, position) for position in range(len(self._nodes))}
        wrong = [position for position, (_, entry) in measured.items() if entry.get("failure")]
        convolutions = [position for position, node in enumerate(self._nodes) if isinstance(node.op, Conv2d)]
        opening = [*wrong, *convolutions, len(self._nodes) - 1][0]
        entries, blobs = self._packed(measured, opening, budget)
        return {"nodes": list(entries.values()), "blobs": blobs, "opening": opening}

    def _packed(
        self, measured: dict[int, Measured], opening: int, budget: int
    ) -> tuple[dict[int, dict[str, Any]], dict[str, str]]:
        """As many channels as the budget holds. First come those behind the worst element of the opening layer."""
        favourites = {position: entry.get("worst", [0])[0] for position, (_, entry) in measured.items()}
        views = {position: self._view(self._nodes[position]) for position in measured}
        node, feeds = self._nodes[opening], self._feeds(opening)
        channel, row, col = measured[opening][1].get("worst", (0, 0, 0))
        if feeds and isinstance(node.op, Weighted):  # It reads all of x, and the one filter.
            wrapped = views[opening][0] == 1
            favourites[feeds[1]] = row * views[opening][2] + col if wrapped and node.shape[1] > 1 else channel
            whole, single = feeds[::2], [opening, feeds[1]]
        else:
            favourites |= {feed: channel for feed in feeds if views[feed][0] == views[opening][0]}
            whole, single = [], [opening, *feeds]
        whole += [position for position in measured if position < len(self._single.inputs)]

        entries, blobs = {}, dict[str, str]()
        for position, count in channels_kept(views, single, whole, budget).items():
            (stack, entry), favourite = measured[position], favourites[position]
            kept = sorted([favourite, *(other for other in range(count) if other != favourite)][:count])
            packed = {name: pack(planes[kept], blobs) for name, planes in stack.items()}
            entries[position] = finite(entry) | packed | {"kept": kept}
        return entries, blobs

    def _measured(self, run: ChunkRun, offset: int, position: int) -> Measured:
        """One node's maps, and what there is to say about them."""
        node, (golden, outcome) = self._nodes[position], run[position]
        one = slice(offset, offset + 1) if self.graph.batch and node in self._varying else ...
        view = self._view(node)

        def stacked(x: np.ndarray) -> np.ndarray:
            return maps.as_maps(x[one], node in self._last, view)

        if not isinstance(outcome, LayerOutput):
            return {"golden": stacked(golden)}, {"failure": asdict(outcome)} if outcome else {}
        outcome = LayerOutput(*map(stacked, outcome))
        error, times_limit = outcome.errors()
        wrong = times_limit > 1
        entry: dict[str, Any] = {"error": float(error.max(initial=0)), "wrongCells": int(wrong.sum())}
        if wrong.any():
            entry["worst"] = [int(at) for at in np.unravel_index(np.where(wrong, error, 0).argmax(), view)]
            entry["wrongChannels"] = np.flatnonzero(wrong.any(axis=(1, 2))).tolist()
            entry["failure"] = asdict(self._failures.get(position) or UNEXPLAINED)
        return {"golden": outcome.expected, "yours": outcome.got, "wrong": wrong}, entry
