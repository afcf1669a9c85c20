"""The result of a check, as data."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kernellab.checker import html, scoring, text
from kernellab.checker.compare import Flaw, Trial, error, wrong_cells
from kernellab.checker.diagnose import diagnose, easiest
from kernellab.exercises import Exercise, Working
from kernellab.runner import Fault


class Failure:
    """The failing case that is easiest to read. `kernel(*failure.args)` reproduces it.

    `expected`, `got` and `tolerance` are those of `output`, the output that is wrong. `got` is None if the kernel
    gave no array. `wrong` marks the wrong cells and `index` is the first of them, if the shapes agree.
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
        self.output, self.axes = (
            named[0] if named else ("out" if len(trial.expected) == 1 else f"out{trial.output}", ())
        )
        self.error: np.ndarray | None = None
        self.wrong: np.ndarray | None = None
        self.index: tuple[int, ...] | None = None
        self.working: Working | None = None
        if self.got is not None and trial.flaws[trial.output] in (Flaw.VALUES, Flaw.PRECISION):
            self.error = error(self.got, self.expected)
            self.wrong = wrong_cells(self.got, self.expected, self.tolerance)
            self.index = tuple(map(int, np.unravel_index(self.wrong.argmax(), self.wrong.shape)))
            self.working = exercise.explain(self.output, self.index, *self._args) if exercise.explain else None

    @property
    def args(self) -> tuple[Any, ...]:
        """Fresh copies, since the kernel may change them."""
        return deepcopy(self._args)

    def __repr__(self) -> str:
        return "\n".join(text.failure_lines(self))


@dataclass(frozen=True, repr=False, eq=False)
class Report:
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
    failure: Failure | None = None
    fault: Fault | None = None
    printed: str = ""
    warnings: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.diagnosis is None

    def __bool__(self) -> bool:
        return self.passed  # So that `assert kl.check(...)` can fail.

    def to_text(self) -> str:
        return text.render(self)

    def to_html(self) -> str:
        return html.render(self)

    __repr__ = to_text
    _repr_html_ = to_html


def report_on(exercise: Exercise, trials: Sequence[Trial], cases: int) -> Report:
    """`cases` counts those too that were never tried, after a crash for example."""
    known: dict[str, Any] = {
        "exercise": exercise.name,
        "function": exercise.function,
        "score": scoring.score(trials) if len(trials) == cases else 0.0,
        "cases_passed": sum(trial.flaw is None for trial in trials),
        "cases": cases,
        "groups": scoring.groups(trials) if len(trials) == cases else {},
    }
    finding = diagnose(exercise, trials)
    if finding is None:
        return Report(**known, printed=next((trial.outcome.printed for trial in trials if trial.outcome.printed), ""))
    diagnosis, showing = finding
    shown = easiest(showing)
    fault = shown.fault or next((trial.fault for trial in trials if trial.fault), None)
    suspect = shown.outcome.suspect
    return Report(
        **known,
        diagnosis=diagnosis.slug,
        says=diagnosis.says,
        hint=diagnosis.hint,
        failure=Failure(exercise, shown),
        fault=fault or (suspect if suspect and suspect.message == diagnosis.says else None),
        printed=shown.outcome.printed,
    )
