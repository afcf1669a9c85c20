"""Questions on what an exercise's cases can't show: views, copies and refusals, and photographs at full size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernellab import exercises, runner
from kernellab.checker import VISIBLE_SEED, Report, check
from kernellab.checker.compare import Trial
from kernellab.errors import KernellabError
from kernellab.exercises import Case, Draw
from kernellab.faults import HINTS, Diagnosis
from kernellab.numba_internals.functions import python_function
from kernellab.questions.finding import Finding

# x's shape, and dims that don't fit it.
REFUSED = {
    "squeeze": [((2, 3), (0,)), ((1, 3, 1), (0, 1)), ((1, 3), (-1,)), ((1, 3), (2,)), ((3, 1), (-3,))],
    "expand_dims": [((2, 3), (3,)), ((2, 3), (-4,)), ((3,), (0, 3))],
}
_NEEDS_A_KERNEL = "Leave this function plain, and let it call your own @njit function to make the copy."
_NUMPYS_OWN = "cannot reshape"  # It tells the caller of squeeze nothing about their mistake.


@dataclass(frozen=True)
class Reshape:
    """Is `kernel` a right `squeeze` or `expand_dims`? Views, copies and refusals each count as a group of cases."""

    kernel: Callable[..., Any]
    exercise: str

    def __post_init__(self) -> None:
        if self.exercise not in REFUSED:
            raise KernellabError(f"this question is for {' or '.join(REFUSED)}, not {self.exercise!r}")

    def ask(self, seed: int) -> Report:
        report = check(self.kernel, self.exercise, seed=seed)
        if report.diagnosis == Diagnosis.NOT_JITTED:
            return replace(report, hint=_NEEDS_A_KERNEL)
        if report.diagnosis == Diagnosis.TYPING_ERROR and python_function(self.kernel):
            says = "Numba can't compile this function, because the rank of its result depends on dims."
            return replace(report, says=says, hint=f"Take @njit off. {_NEEDS_A_KERNEL}", fault=None)
        helper = report.fault and report.fault.function
        if report.diagnosis == Diagnosis.NOT_IMPLEMENTED and report.fault and helper not in (None, report.function):
            says = f"Your {helper} isn't written yet."
            return replace(report, says=says, fault=replace(report.fault, message=says))
        if not report.score:
            return report
        cases = [case for case in exercises.get(self.exercise).cases(seed) if case.args[0].dtype == np.float64]
        # For each group: its slug, and for each of its cases what went wrong, if anything.
        found: dict[str, tuple[str, list[str]]] = {
            "views": (Diagnosis.NOT_A_VIEW, []),
            "copies": (Diagnosis.NOT_A_COPY, []),
            "refusals": (Diagnosis.MISSING_ERROR, []),
        }
        with runner.Session(self.kernel, views=True) as session:
            for x, dims, copy in (case.args for case in cases):
                outcome = session.call((x, dims, copy))
                says = f"With copy={copy}, your result {'shares the memory of x' if copy else 'is a copy'}."
                if not outcome.fault:  # The check has charged for that.
                    found["copies" if copy else "views"][1].append(says if outcome.aliases == copy else "")
            for shape, dims in REFUSED[self.exercise]:
                fault = session.call((np.ones(shape), dims, False)).fault
                refused = fault and "ValueError" in fault.message and _NUMPYS_OWN not in fault.message
                says = f"For x of shape {shape} and dims {dims}, you should raise a ValueError of your own."
                found["refusals"][1].append("" if refused else says)

        groups = {**report.groups, **{group: not any(flaws) for group, (_, flaws) in found.items()}}
        results = [(slug, says) for slug, flaws in found.values() for says in flaws]
        failures = [(slug, says) for slug, says in results if says]
        report = replace(
            report,
            groups=groups,
            score=sum(groups.values()) / len(groups),
            cases=report.cases + len(results),
            cases_passed=report.cases_passed + len(results) - len(failures),
        )
        if report.passed and failures:
            slug, says = failures[0]
            return replace(report, diagnosis=slug, says=says, hint=HINTS[slug])
        return report


def reshaping(kernel: Callable[..., Any], exercise: str) -> Report:
    """`kl.check` for `squeeze` and `expand_dims`, which also tests views, copies and refusals."""
    return Reshape(kernel, exercise).ask(VISIBLE_SEED)


@dataclass(frozen=True)
class FullSize:
    """Is the kernel right on images of 228×228? Those are too large for safety checks, so `check` comes first."""

    conv2d_nhwc: Callable[..., Any]

    def ask(self, seed: int) -> Finding:
        exercise, title = exercises.get("conv2d_nhwc"), "conv2d_nhwc at full size"
        report = check(self.conv2d_nhwc, exercise, loops=True, seed=seed)
        if not report.passed:
            return Finding(title, 0.0, report.diagnosis, "your kernel must pass its check first.", report.says)
        draw = Draw(seed, np.float64)
        delta = draw.zeros(5, 5, 1, 1)
        delta[2, 2] = 1
        ramp = draw.ramp(1, 228, 228, 1, start=int(draw.rng.integers(1000)))
        photographs = draw.signed(2, 228, 228, 3), draw.signed(5, 5, 3, 4), draw.signed(4)
        cases = [
            Case("A 5×5 delta filter on a 228×228 ramp returns the ramp's middle", ramp, delta, draw.zeros(1), 1, 0),
            Case("x (2, 228, 228, 3) with weight (5, 5, 3, 4) matches golden", *photographs, 1, 0),
        ]
        with runner.Session(self.conv2d_nhwc) as session:
            trials = [Trial(exercise, case, session.call(case.args, checked=False)) for case in cases]
        lines = [f"{'✗' if t.flaw else '✓'} {t.case.group}. {t.fault or ''}".rstrip() for t in trials]
        right = sum(trial.flaw is None for trial in trials)
        diagnosis = None if right == 2 else Diagnosis.OTHER
        return Finding(title, right / 2, diagnosis, f"{right} of 2 hold.", "\n".join(lines))
