"""The result of a check, as data."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kernellab.checker.compare import Flaw, Trial, error, wrong_elements
from kernellab.checker.tracing.account import Account
from kernellab.checker.tracing.lines import Line
from kernellab.exercises import Exercise, Working
from kernellab.faults import Fault
from kernellab.runner import Outcome


class FailingCase:
    """The failing case that is easiest to read. `kernel(*failure.args)` reproduces it.

    `expected`, `got` and `tolerance` are those of `output`, the output that is wrong. `got` is None if the kernel
    gave no array. `wrong` marks the wrong elements and `index` is the first of them, if the shapes agree.
    """

    def __init__(self, exercise: Exercise, trial: Trial) -> None:
        self._args = trial.case.args
        self.parameters = exercise.parameters
        self.group = trial.case.group
        self.fault = trial.fault
        self.expected = trial.expected[trial.output]
        self.tolerance = trial.tolerance[trial.output]
        self.got = trial.got[trial.output] if trial.got else None
        named = list(exercise.outputs.items())[trial.output :]
        unnamed = "out" if len(trial.expected) == 1 else f"out{trial.output}"
        self.output, self.axes = named[0] if named else (unnamed, ())
        self.error: np.ndarray | None = None
        self.wrong: np.ndarray | None = None
        self.index: tuple[int, ...] | None = None
        self.working: Working | None = None
        if self.got is not None and trial.flaws[trial.output] in (Flaw.VALUES, Flaw.PRECISION):
            self.error = error(self.got, self.expected)
            self.wrong = wrong_elements(self.got, self.expected, self.tolerance)
            self.index = tuple(map(int, np.unravel_index(self.wrong.argmax(), self.wrong.shape)))
            self.working = exercise.explain(self.output, self.index, *self._args) if exercise.explain else None

    @property
    def args(self) -> tuple[Any, ...]:
        """Fresh copies, since the kernel may change them."""
        return deepcopy(self._args)


@dataclass(frozen=True, repr=False, eq=False)
class CheckResult:
    """`diagnosis` is a slug from docs/diagnoses.md, or None if the kernel passed. `score` runs from 0 to 1."""

    exercise: str
    function: str
    score: float
    cases_passed: int
    cases: int
    groups: Mapping[str, bool] = field(default_factory=dict)
    diagnosis: str | None = None
    says: str = ""
    hint: str = ""
    failure: FailingCase | None = None
    fault: Fault | None = None
    printed: str = ""
    warnings: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # those of `check` that were on
    account: Account | None = None
    places: tuple[Line, ...] = ()
    probed: Outcome | None = None  # the call on the exercise's probe, with `loops=True`. It has no say in the score
    kernel_name: str = ""

    @property
    def lines(self) -> list[str]:
        """At most two lines of the kernel's source to look at, the likeliest first. `places` has their numbers."""
        return [place.source for place in self.places]

    @property
    def passed(self) -> bool:
        return self.diagnosis is None

    def __bool__(self) -> bool:
        return self.passed  # So that `assert kl.check(...)` can fail.
