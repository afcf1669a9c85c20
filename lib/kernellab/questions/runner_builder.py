"""Run a network on a student's kernels, in the runner, and keep account of whose code did the work."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from kernellab import exercises, runner
from kernellab.checker.compare import Flaw, Trial
from kernellab.errors import KernellabError
from kernellab.exercises import Case
from kernellab.faults import NOT_THEIR_OWN, Diagnosis, Fault
from kernellab.graph import Graph, Node, interpreter
from kernellab.nn.dispatch import Dispatch
from kernellab.questions.finding import Finding

# The safety checks are slow, so of a larger batch they see only the start.
_LARGEST_CHECKED_BATCH = 24
_LARGEST_CHECKED_PICTURE = 20_000  # elements in one sample of a layer's output
_SECONDS_FOR_A_BATCH = 60


class Stopped(Exception):
    """A kernel gave nothing that the network can go on with."""

    def __init__(self, kernel: str, fault: Fault) -> None:
        super().__init__(kernel, fault)
        self.kernel, self.fault = kernel, fault

    def finding(self, title: str, advice: str) -> Finding:
        """The verdict on the question that it stopped."""
        summary = f"this needs your own working {self.kernel}."
        return Finding(title, 0.0, self.fault.slug, summary, f"{self.fault}\n{advice}")


class RunnerBuilder(interpreter.Builder):
    """A builder for one run, in float64. Any fault stops it, unless it is `lenient`.

    A lenient one is for pictures. It shows what an unsafe kernel returns, and lets golden stand in for a kernel
    that isn't the student's own. `stand_ins` then has the reason, by the kernel's name.
    """

    def __init__(self, kernels: Mapping[str, Any], *, lenient: bool = False) -> None:
        self._kernels = {name: runner.pack(kernel) for name, kernel in kernels.items()}
        self._session = runner.Session(None, fresh=not lenient)
        self._lenient = lenient
        self.stand_ins: dict[str, Fault] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def run(self, graph: Graph, images: np.ndarray) -> tuple[np.ndarray, ...]:
        return self.build(graph, np.dtype(np.float64))(images)

    @cached_property
    def _dispatch(self) -> Dispatch:
        return Dispatch(self._kernels)

    def kernel(self, node: Node) -> Callable[..., np.ndarray]:
        return self._dispatch.function(node, self._layer)

    def _layer(self, name: str, shape: tuple[int, ...], *args: Any) -> np.ndarray:
        exercise = exercises.get(name)
        try:
            if name not in self.stand_ins:
                if self._lenient and math.prod(shape[1:]) > _LARGEST_CHECKED_PICTURE:
                    small = exercise.cases(0)[0].args  # It shows whether the kernel is the student's own.
                    self.call(name, small, exercise.shape(small))
                elif not exercise.batched or len(args[0]) <= _LARGEST_CHECKED_BATCH:
                    return self.call(name, args, shape)
                else:
                    self.call(name, exercise.first(2, args), (2, *shape[1:]))
                return self.call(name, args, shape, checked=False)
        except Stopped as stop:
            if not (self._lenient and stop.fault.slug in NOT_THEIR_OWN):
                raise
            self.stand_ins[name] = stop.fault
        return exercise.golden(*args)

    def call(self, name: str, args: Sequence[Any], shape: tuple[int, ...], *, checked: bool = True) -> np.ndarray:
        """One call, which should return an array of this shape."""
        self._session.switch(self._kernels[name])
        outcome = self._session.call(args, checked=checked, cpu_seconds=None if checked else _SECONDS_FOR_A_BATCH)
        value = outcome.value
        if outcome.fault and (value is None or not self._lenient):
            raise Stopped(name, outcome.fault)
        if not isinstance(value, np.ndarray) or value.shape != shape:
            got = f"shape {value.shape}" if isinstance(value, np.ndarray) else "no array"
            raise Stopped(name, Fault(Diagnosis.WRONG_SHAPE, f"It returned {got}, where shape {shape} is needed."))
        if value.dtype.kind not in "biuf" or (value.dtype != np.float64 and not self._lenient):
            raise Stopped(name, Fault(Diagnosis.WRONG_DTYPE, f"It returned {value.dtype} for inputs of float64."))
        return value


@contextmanager
def checked(kernels: Mapping[str, Any]) -> Iterator[dict[str, Callable[..., Any]]]:
    """The kernels as functions that run in the runner, with its safety checks. A fault raises `Stopped`."""

    def call(name: str, kernel: runner.Kernel, *args: Any) -> Any:
        session.switch(kernel)
        trial = Trial(exercises.get(name), Case("", *args), session.call(args))
        if trial.fault:
            raise Stopped(name, trial.fault)
        if trial.flaw in (Flaw.STRUCTURE, Flaw.SHAPE):
            raise Stopped(name, Fault(Diagnosis.WRONG_SHAPE, "Its result has the wrong shape."))
        return trial.outcome.value

    with runner.Session(None) as session:
        yield {name: partial(call, name, runner.pack(kernel)) for name, kernel in kernels.items()}


def require_named(kernels: Mapping[str, Any]) -> None:
    if not kernels:
        raise KernellabError("name the student's kernels, as in conv2d=conv2d: golden alone earns no points")
