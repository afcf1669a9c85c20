"""Diagnoses that are read off where the wrong cells lie, and off which cases fail. They need no mutant."""

from collections.abc import Sequence

import numpy as np

from kernellab.checker.compare import Flaw, Trial, error, wrong_cells
from kernellab.checker.diagnoses import Diagnosis
from kernellab.checker.matching import Evidence
from kernellab.exercises import Bug, Exercise

MOSTLY = 0.8  # Of the cases that break an assumption, this share must fail: a few are too small to tell.


def broken_limit(exercise: Exercise, trials: Sequence[Trial]) -> Bug | None:
    """The assumption that parts the cases that pass from those that fail."""
    best, best_share = None, MOSTLY
    for limit in exercise.limits:
        fails: dict[bool, list[bool]] = {True: [], False: []}
        for trial in trials:
            fails[bool(limit.function(*trial.case.args))].append(trial.flaw not in (None, Flaw.DTYPE, Flaw.PRECISION))
        if fails[True] and fails[False] and not any(fails[True]) and (share := np.mean(fails[False])) > best_share:
            best, best_share = limit, float(share)
    return best


def constant(evidence: Evidence) -> Diagnosis | None:
    values = np.unique(np.concatenate([evidence.got(trial).ravel() for trial in evidence.wrong + evidence.right]))
    if len(values) != 1 or len(evidence.wrong) < 2:
        return None
    hint = "Do your loops run at all, and do they store into the array that you return?"
    return Diagnosis("other", f"Every cell of your output is {values[0] + 0:g}, whatever the input.", hint)


def whole_numbers(evidence: Evidence) -> Diagnosis | None:
    """Outputs that follow golden's closely, but only ever in whole numbers."""
    pairs = [(evidence.got(t).ravel(), t.expected[evidence.output].ravel()) for t in evidence.wrong]
    if not all((got == np.trunc(got)).all() for got, _ in pairs):
        return None
    for got, expected in pairs:
        has_fractions = (expected != np.trunc(expected)).any()
        if got.size >= 16 and has_fractions and error(got, expected).mean() < 0.35 * expected.std():
            return Diagnosis("integer-truncation", "Your results are cut to whole numbers.")
    return None


def never_computed(evidence: Evidence) -> Diagnosis | None:
    """Wrong cells that all still hold what the array started with, in whole rows, columns, channels or images."""
    found = [_blank_and_wrong(evidence, trial) for trial in evidence.wrong]
    if any((wrong & ~blank).any() for blank, wrong in found) or all(blank.all() for blank, _ in found):
        return None
    axes = next(iter(list(evidence.exercise.outputs.values())[evidence.output :]), ("item of the batch",))
    for axis, name in enumerate(axes[: 2 if len(axes) > 2 else 1]):
        for which, kept, rest in (("first", 0, np.s_[1:]), ("last", -1, np.s_[:-1])):
            if all(_only(blank, wrong, axis, kept, rest) for blank, wrong in found):
                return Diagnosis("first-image-only", f"Only the {which} {name} is computed.")
    if all(not (wrong & ~_blank_ends(blank)).any() for blank, wrong in found):
        return Diagnosis("edge-skipped", "Some cells at the edge of your output are never computed.")
    return None


def _blank_and_wrong(evidence: Evidence, trial: Trial) -> tuple[np.ndarray, np.ndarray]:
    got, tolerance = evidence.got(trial), trial.tolerance[evidence.output]
    first, *rest = trial.case.args
    blank = (got == 0) | ~np.isfinite(got)
    if isinstance(first, np.ndarray):
        with np.errstate(all="ignore"):
            bias_alone = evidence.exercise.expected([np.zeros_like(first), *rest])[evidence.output]
        for start in (bias_alone, first):
            if start.shape == got.shape:
                blank = blank | (got == start)
    return np.atleast_1d(blank), np.atleast_1d(wrong_cells(got, trial.expected[evidence.output], tolerance))


def _only(blank: np.ndarray, wrong: np.ndarray, axis: int, kept: int, rest: slice) -> bool:
    return bool(blank.swapaxes(0, axis)[rest].all() and not wrong.swapaxes(0, axis)[kept].any())


def _blank_ends(blank: np.ndarray) -> np.ndarray:
    """The blank slices at either end of each axis, and the blank cells at either end of memory."""

    def ends(line: np.ndarray) -> np.ndarray:
        return np.minimum.accumulate(line) | np.minimum.accumulate(line[::-1])[::-1]

    covered = ends(blank.ravel()).reshape(blank.shape)
    for axis in range(blank.ndim):
        slices = blank.all(axis=tuple(other for other in range(blank.ndim) if other != axis), keepdims=True)
        covered = covered | ends(slices.ravel()).reshape(slices.shape)
    return covered
