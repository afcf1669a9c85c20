"""`kl.diff`: compare a builder with golden, each layer alone and then the whole network."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kernellab.debugger import maps
from kernellab.debugger.diagnosis import diagnose, unseen_faults, unused_kernels
from kernellab.debugger.drift import WholeTrial, disturbance
from kernellab.debugger.error_totals import ErrorTotals
from kernellab.debugger.inputs import InputSource, given, model_of
from kernellab.debugger.layer_runs import IsolatedLayers, LayerOutput, Values, golden_values, rounded
from kernellab.debugger.report import Diff
from kernellab.debugger.results import Incident, LayerErrors
from kernellab.errors import KernellabError
from kernellab.faults import Diagnosis, Fault
from kernellab.graph import Graph, Node
from kernellab.graph.interpreter import Builder
from kernellab.graph.model import Model
from kernellab.nn import Expr

# A batch runs in chunks whose layers together have about this many elements, so that memory stays flat.
CHUNK_ELEMENTS = 1 << 21

NOT_RUN = Fault(Diagnosis.NOT_RUN, "The whole network wasn't run, since a layer gave no result.")


def diff(network: Model | Expr, builder: Builder, /, *args: Any, **kwargs: Any) -> Diff:
    """Run each layer alone on golden's input to it, and then the whole network, on `builder` and on golden.

    Inputs are arrays or photos, by position or by name. Without any, they are uniform in -1..1. A bad kernel never
    raises. Returns a `Diff`: `passed`, the `first` layer that diverges, and the errors of all `layers` and `outputs`.
    """
    model = model_of(network)
    arrays = given(network, args, kwargs) if args or kwargs or not model.inputs else InputSource(network).uniform()
    return compare(model, builder, arrays)


def compare(model: Model, builder: Builder, arrays: Sequence[np.ndarray], thorough: bool = False) -> Diff:
    graph, inputs = prepare(model, builder, arrays)
    dtype = builder.dtype(inputs)
    size = chunk_size(graph)
    chunk = graph.with_batch(size) if graph.batch and size < graph.batch else graph

    in_context = builder.within(graph, dtype)
    last, varying = maps.channels_last(chunk), chunk.varying
    layers = [
        LayerCheck(in_context, chunk, group, dtype, graph.batch if group[-1] in varying else None, group[-1] in last)
        for group in builder.groups(chunk)
    ]
    whole = WholeTrial(in_context, chunk, dtype)
    outputs = [ErrorTotals(node.shape, graph.batch) for node in chunk.outputs]
    hung: dict[tuple[str, str], str] = {}
    for start, seen in _chunks(graph.batch or size, size):
        fed = [x[start : start + size] for x in inputs] if graph.batch else inputs
        golden = golden_values(chunk, [rounded(x, dtype) for x in fed])
        disturbances = {layer.last: disturbance(layer.run(golden, start, seen, hung)) for layer in layers}
        if any(output.fault for output in outputs):
            continue
        outcomes = NOT_RUN if any(layer.totals.fault for layer in layers) else whole(golden, disturbances)
        for position, output in enumerate(outputs):
            output.add(outcomes if isinstance(outcomes, Fault) else outcomes[position], start, seen)

    rows = tuple(layer.result() for layer in layers)
    totals = tuple(output.result(name) for output, name in zip(outputs, model.output_names, strict=True))
    findings = (*unused_kernels(builder, chunk), *unseen_faults(builder, chunk, rows, thorough), *_notes(layers))
    return Diff(rows, totals, graph.batch or 1, dtype.name, findings)


def prepare(model: Model, builder: Builder, arrays: Sequence[np.ndarray]) -> tuple[Graph, list[np.ndarray]]:
    """The graph, and the arrays that it takes."""
    if not isinstance(builder, Builder):
        raise KernellabError(f"expected a builder, such as kl.Builder(conv2d=conv2d), not {builder!r}")
    for spec, array in zip(model.inputs, arrays, strict=True):
        if not spec.static and not array.size:
            raise KernellabError(f"input {spec.name}: it has shape {array.shape}, so there is nothing to compare")
        if not spec.static and not np.isfinite([array.min(), array.max()]).all():
            raise KernellabError(f"input {spec.name}: it holds NaN or infinity, and kernels take finite numbers")
    return model.graph(arrays), model.fed(arrays)


def chunk_size(graph: Graph) -> int:
    if not graph.batch:
        return 1
    elements = sum(math.prod(node.shape) for node in graph.varying) // graph.batch
    # A chunk of one sample would hide a kernel that gets only its first image right.
    chunks = math.ceil(graph.batch / max(2, CHUNK_ELEMENTS // max(elements, 1)))
    return math.ceil(graph.batch / chunks)


def _chunks(batch: int, size: int) -> Iterator[tuple[int, int]]:
    """Each chunk's start, and how many of its samples were seen before: the last steps back to keep the size."""
    for start in range(0, batch, size):
        seen = max(0, start + size - batch)
        yield start - seen, seen


class LayerCheck:
    """One layer, or one fused group, over all chunks."""

    def __init__(
        self, builder: Builder, chunk: Graph, group: Sequence[Node], dtype: np.dtype, batch: int | None, last: bool
    ) -> None:
        self._builder, self._chunk, self._dtype = builder, chunk, dtype
        self._trial = IsolatedLayers(builder, group, dtype)
        self.culprit, self.last = group[0], group[-1]
        self.totals = ErrorTotals(group[-1].shape, batch, last)
        self._diagnosis: Fault | None = None

    def run(self, golden: Values, start: int, seen: int, hung: dict[tuple[str, str], str]) -> LayerOutput | Fault:
        """`hung` names the layer at which each kernel hung, so that nobody waits for it again."""
        if self.totals.fault:
            return self.totals.fault
        if start and not self.totals.batch:  # It reads constants alone, and the first chunk has counted it.
            return self._trial(golden)
        kernel = next(iter(self.culprit.kinds), self.culprit.op.name), self._builder.source(self.culprit)
        if kernel in hung:
            message = f"The same kernel never finished {hung[kernel]}."
            self._diagnosis = self.totals.fault = Fault(Diagnosis.HANG, message)
            return self._diagnosis
        outcome = self._trial(golden)
        self.totals.add(outcome, start, seen)
        if isinstance(outcome, Fault) and outcome.slug == Diagnosis.HANG:
            hung[kernel], self._diagnosis = self.culprit.name, None
        elif self.totals.fault or (self.totals.wrong_cells and not self._diagnosis):
            self.culprit, shown = self._blame(golden, outcome)
            inputs = [rounded(golden[source], self._dtype) for source in self.culprit.inputs]
            self._diagnosis = diagnose(self._builder, self.culprit, inputs, shown)
        return outcome

    def _blame(self, golden: Values, outcome: LayerOutput | Fault) -> tuple[Node, LayerOutput | Fault]:
        """Within a fused group, the layer with which it starts to go wrong."""
        for trial in self._trial.beginnings():
            shorter = trial(golden)
            if isinstance(shorter, Fault) or (shorter.errors()[1] > 1).any():
                return trial.layers[-1], shorter
        return self._trial.layers[-1], outcome

    def result(self) -> LayerErrors:
        group = self._trial.layers
        return LayerErrors(
            **vars(self.totals.result(self.culprit.name, self._diagnosis)),
            operator=self.culprit.operation,
            source="+".join(dict.fromkeys(map(self._builder.source, group))),
            fused=tuple(dict.fromkeys(node.name for node in group)),
            position=self._chunk.layers.index(self.culprit),
            sample=self.totals.sample,
            evidence=self.totals.evidence,
        )


def _notes(layers: Sequence[LayerCheck]) -> Iterator[Incident]:
    if unjudged := [layer.culprit.name for layer in layers if layer.totals.unjudged_elements]:
        yield Incident(
            f"Golden itself gives NaN or infinity, first in {unjudged[0]}. Such elements aren't compared: "
            "try inputs that suit this model."
        )
