"""Add up the errors of one layer or output, chunk by chunk."""

import math

import numpy as np

from kernellab.debugger.layer_runs import LayerOutput
from kernellab.debugger.maps import as_maps
from kernellab.debugger.results import UNEXPLAINED, Element, Errors, WorstSample
from kernellab.faults import Fault
from kernellab.graph.shapes import Shape


class ErrorTotals:
    """`batch` is the number of samples in all chunks, or None if dimension 0 holds no samples."""

    def __init__(self, shape: Shape, batch: int | None, channels_last: bool = False) -> None:
        self.batch, self._channels_last = batch, channels_last
        self._shape = (batch, *shape[1:]) if batch else shape
        self.wrong_cells = self.unjudged_elements = self.sample = 0
        self.fault: Fault | None = None
        self.evidence: WorstSample | None = None
        self._largest_error = self._largest_value = self._times_limit = self._worst_error = 0.0
        self._worst: Element | None = None

    def add(self, outcome: LayerOutput | Fault, start: int, seen: int) -> None:
        """Takes the samples from `start` on, of which the first `seen` are counted already."""
        if isinstance(outcome, Fault):
            self.fault, self.sample = outcome, start
            return
        if self.batch:
            outcome, start = LayerOutput(*(x[seen:] for x in outcome)), start + seen
        (error, times_limit), judged = outcome.errors(), outcome.judged()
        wrong = times_limit > 1
        self.wrong_cells += int(wrong.sum())
        self.unjudged_elements += judged.size - int(judged.sum())
        self._largest_error = max(self._largest_error, float(error.max(initial=0)))
        self._largest_value = max(self._largest_value, float(np.max(np.abs(outcome.expected), initial=0, where=judged)))
        self._times_limit = max(self._times_limit, float(times_limit.max(initial=0)))

        wrong_error = np.where(wrong, error, 0)
        if wrong_error.max(initial=0) <= self._worst_error:
            return
        at = tuple(map(int, np.unravel_index(wrong_error.argmax(), error.shape)))
        self._worst_error = float(error[at])
        index = (at[0] + start, *at[1:]) if self.batch else at
        self._worst = Element(index, *(float(x[at]) for x in outcome))
        self.sample = index[0] if self.batch else 0
        one = slice(at[0], at[0] + 1) if self.batch else ...
        got, expected, wrong_error = (
            as_maps(x[one], self._channels_last) for x in (outcome.got, outcome.expected, wrong_error)
        )
        self.evidence = WorstSample(got, expected, wrong_error > 0, int(wrong_error.max(axis=(1, 2)).argmax()))

    def result(self, name: str, diagnosis: Fault | None = None) -> Errors:
        error, scale, times_limit = self._largest_error, self._largest_value, self._times_limit
        relative = error / scale if scale else math.inf if error else 0.0
        if self.fault:
            error = relative = times_limit = math.nan
        failure = (diagnosis or self.fault or UNEXPLAINED) if self.fault or self.wrong_cells else None
        return Errors(name, self._shape, error, relative, times_limit, self.wrong_cells, self._worst, failure)
