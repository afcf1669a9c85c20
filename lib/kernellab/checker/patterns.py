"""Diagnoses that are read off where the wrong elements lie, and off which cases fail. They need no mutant."""

import contextlib
from collections.abc import Sequence

import numpy as np

from kernellab.checker.compare import Flaw, Trial, error, wrong_elements
from kernellab.checker.matching import ENOUGH_CASES, Evidence
from kernellab.exercises import Bug, Exercise
from kernellab.faults import Diagnosis, Fault

# Of the cases that break an assumption, this share must fail: a few are too small to tell. Less will do if as many
# cases keep to the assumption, because then it is no accident that they all pass.
MOSTLY, LARGELY = 0.85, 0.6


def broken_limit(exercise: Exercise, trials: Sequence[Trial]) -> Bug | None:
    """The assumption that parts the cases that pass from those that fail."""
    shares = {}
    for limit in exercise.limits:
        fails: dict[bool, list[bool]] = {True: [], False: []}
        for trial in trials:
            fails[bool(limit.function(*trial.case.args))].append(trial.flaw not in (None, Flaw.DTYPE, Flaw.PRECISION))
        if fails[True] and fails[False] and not any(fails[True]):
            share = sum(fails[False]) / len(fails[False])
            if share >= (LARGELY if len(fails[True]) >= len(fails[False]) else MOSTLY):
                shares[limit] = share
    return max(shares, key=lambda limit: shares[limit], default=None)


def constant(evidence: Evidence) -> Fault | None:
    """Outputs that hold one and the same value in every case."""
    values = np.unique(np.concatenate([evidence.got(trial).ravel() for trial in evidence.wrong + evidence.right]))
    if len(values) != 1 or len(evidence.wrong) < 2:
        return None
    hint = "Do your loops run at all, and do they store into the array that you return?"
    return Fault(Diagnosis.OTHER, f"Every element of your output is {values[0] + 0:g}, whatever the input.", hint)


def whole_numbers(evidence: Evidence) -> Fault | None:
    """Outputs that follow golden's closely, but only ever in whole numbers, before or after the bias is added."""
    as_returned = [(evidence.got(trial), trial.expected[evidence.output]) for trial in evidence.wrong]
    biases = [_bias_alone(evidence, trial) for trial in evidence.wrong]
    with np.errstate(all="ignore"):
        less_bias = [(got - bias, expected - bias) for (got, expected), bias in zip(as_returned, biases, strict=True)]
        for pairs in (as_returned, less_bias):
            follows = (g.size >= 16 and not _whole(e) and error(g, e).mean() < 0.35 * e.std() for g, e in pairs)
            if all(_whole(got) for got, _ in pairs) and any(follows):
                return Fault(Diagnosis.INTEGER_TRUNCATION, "Your results are cut to whole numbers.")
    return None


def _whole(array: np.ndarray) -> bool:
    return np.allclose(array, np.rint(array), rtol=1e-6, atol=1e-4)


def always_blank(evidence: Evidence) -> Fault | None:
    """A part of the output that is 0 in every case, whatever else is wrong with the rest."""
    parts = {
        (Diagnosis.FIRST_IMAGE_ONLY, "Only the first item of the batch is computed."): (0, np.s_[1:]),
        (Diagnosis.EDGE_SKIPPED, "The last column of your output is never computed."): (-1, np.s_[-1:]),
        (Diagnosis.EDGE_SKIPPED, "The last row of your output is never computed."): (-2, np.s_[-1:]),
        (Diagnosis.EDGE_SKIPPED, "The first column of your output is never computed."): (-1, np.s_[:1]),
        (Diagnosis.EDGE_SKIPPED, "The first row of your output is never computed."): (-2, np.s_[:1]),
    }
    pairs = [(evidence.got(trial), trial.expected[evidence.output]) for trial in evidence.wrong + evidence.right]
    pairs = [(got, expected) for got, expected in pairs if got.ndim >= 2 and got.any()]
    for (slug, says), (axis, part) in parts.items():
        filled = [expected.swapaxes(0, axis)[part].any() for _, expected in pairs]
        if sum(filled) >= 2 * ENOUGH_CASES and not any(got.swapaxes(0, axis)[part].any() for got, _ in pairs):
            return Fault(slug, f"{says} There is a second mistake too.")
    return None


def never_computed(evidence: Evidence, *, copied: bool = False) -> Fault | None:
    """Wrong elements that all still hold what the array started with, in whole rows, columns, channels or images."""
    found = [_blank_and_wrong(evidence, trial, copied) for trial in evidence.wrong]
    if any((wrong & ~blank).any() for blank, wrong in found) or all(blank.all() for blank, _ in found):
        return None
    axes = next(iter(list(evidence.exercise.outputs.values())[evidence.output :]), ()) or ("item of the batch",)
    for axis, name in enumerate(axes[: 2 if len(axes) > 2 else 1]):
        for which, kept, rest in (("first", 0, np.s_[1:]), ("last", -1, np.s_[:-1])):
            if all(_only(blank, wrong, axis, kept, rest) for blank, wrong in found):
                return Fault(Diagnosis.FIRST_IMAGE_ONLY, f"Only the {which} {name} is computed.")
    if all(not (wrong & ~_blank_ends(blank)).any() for blank, wrong in found):
        return Fault(Diagnosis.EDGE_SKIPPED, "Some elements at the edge of your output are never computed.")
    return None


def _blank_and_wrong(evidence: Evidence, trial: Trial, copied: bool) -> tuple[np.ndarray, np.ndarray]:
    """A blank element holds 0, −inf or the bias; or the input's value, if the output began as a copy."""
    got, tolerance, first = evidence.got(trial), trial.tolerance[evidence.output], trial.case.args[0]
    if copied:
        blank = got == first if np.shape(first) == got.shape else np.zeros(got.shape, bool)
    else:
        blank = (got == 0) | ~np.isfinite(got) | (got == _bias_alone(evidence, trial))
    return np.atleast_1d(blank), np.atleast_1d(wrong_elements(got, trial.expected[evidence.output], tolerance))


def _bias_alone(evidence: Evidence, trial: Trial) -> np.ndarray:
    """Golden's output for an input of zeros."""
    first, *rest = trial.case.args
    zeros = np.zeros_like(trial.expected[evidence.output])
    with np.errstate(all="ignore"), contextlib.suppress(Exception):  # An instructor's golden may refuse them.
        return zeros + evidence.exercise.expected([np.zeros_like(first), *rest])[evidence.output]
    return zeros


def _only(blank: np.ndarray, wrong: np.ndarray, axis: int, kept: int, rest: slice) -> bool:
    return bool(blank.swapaxes(0, axis)[rest].all() and not wrong.swapaxes(0, axis)[kept].any())


def _blank_ends(blank: np.ndarray) -> np.ndarray:
    """The blank slices at either end of each axis, and the blank elements at either end of memory."""

    def ends(line: np.ndarray) -> np.ndarray:
        return np.minimum.accumulate(line) | np.minimum.accumulate(line[::-1])[::-1]

    covered = ends(blank.ravel()).reshape(blank.shape)
    for axis in range(blank.ndim):
        slices = blank.all(axis=tuple(other for other in range(blank.ndim) if other != axis), keepdims=True)
        covered = covered | ends(slices.ravel()).reshape(slices.shape)
    return covered
