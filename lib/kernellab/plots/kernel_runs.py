"""Run a student's kernels for a picture, and say whose code made it."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from kernellab import runner
from kernellab.display.picture import Note
from kernellab.faults import Diagnosis, Fault
from kernellab.graph import Graph
from kernellab.nn.dispatch import Dispatch
from kernellab.pretrained import Unavailable
from kernellab.questions.runner_builder import RunnerBuilder, Stopped

Arguments = ParamSpec("Arguments")
Shown = TypeVar("Shown")

_REASONS = {
    Diagnosis.NOT_IMPLEMENTED: ("isn't written yet", "aren't written yet"),
    Diagnosis.NOT_JITTED: ("lacks @njit", "lack @njit"),
    Diagnosis.BORROWED: ("borrows its work", "borrow their work"),
}


class NothingToShow(Exception):
    """None of the kernels is the student's own, so a picture would show golden alone."""


class SimulatedBuilder(RunnerBuilder):
    """For CUDA kernels. A layer has too many accesses to trace. Nothing is compiled, so no child is worth keeping."""

    def __init__(self, kernels: Mapping[str, Any], *, lenient: bool = False) -> None:
        super().__init__(kernels, lenient=lenient)
        self._session = runner.Session(None, device="cuda")

    def call(self, name: str, args: Sequence[Any], shape: tuple[int, ...], *, checked: bool = True) -> np.ndarray:
        with self._session:
            return super().call(name, args, shape, checked=False)


def note_on_fault(plot: Callable[Arguments, Shown]) -> Callable[Arguments, Shown | Note]:
    """Make a plot return a note, and no traceback, when a kernel or a model is missing, or a kernel breaks."""

    @wraps(plot)
    def attempt(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Shown | Note:
        try:
            return plot(*args, **kwargs)
        except NothingToShow as missing:
            return Note(f"No picture yet: {missing}. It will appear here once your own code runs.")
        except Unavailable as error:
            return Note(f"The model isn't available, and no points depend on it. {error}")
        except Stopped as stop:
            if stop.fault.slug in _REASONS:
                return Note(f"No picture yet: {_excuses({stop.kernel: stop.fault})}.")
            return Note(f"No picture: your {stop.kernel} didn't get through. {stop.fault.message} Its check says more.")

    return attempt


def run(
    graph: Graph, images: np.ndarray, kernels: Mapping[str, Any], kind: type[RunnerBuilder] = RunnerBuilder
) -> tuple[tuple[np.ndarray, ...], str]:
    """The graph's outputs, and a caption that says which layers were the student's and which were golden's."""
    dispatch = Dispatch(kernels)
    dispatch.require_used(graph)
    with kind(kernels, lenient=True) as builder:
        outputs = builder.run(graph, images)
    if not kernels:
        return outputs, "Computed by golden alone."
    excuses = _excuses(builder.stand_ins)
    yours = [name for name in kernels if name not in builder.stand_ins]
    if not yours:
        raise NothingToShow(excuses)
    filled = [name for name in dispatch.names(graph) if name not in yours]
    if not filled:
        return outputs, f"Computed by your {_listed(yours)} alone."
    because = f" ({excuses})" if excuses else ""
    return outputs, f"Computed by your {_listed(yours)}. Golden filled in {_listed(filled)}{because}."


def _excuses(faults: Mapping[str, Fault]) -> str:
    excuses = []
    for slug, (of_one, of_several) in _REASONS.items():
        if names := [name for name, fault in faults.items() if fault.slug == slug]:
            excuses.append(f"your {_listed(names)} {of_one if len(names) == 1 else of_several}")
    return "; ".join(excuses)


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
