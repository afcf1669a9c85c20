"""Compare one call's result with golden's. This yields data; the wording lives elsewhere."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from kernellab.exercises import Case, Exercise
from kernellab.exercises.common.exercise import Reference, as_tuple, float_dtype
from kernellab.runner import Outcome

SINGLE = np.finfo(np.float32)


class Flaw(Enum):
    """What is wrong with a result, the gravest first."""

    FAULT = auto()  # The runner stopped the kernel, or found it unsafe.
    STRUCTURE = auto()  # Not arrays of numbers, or not as many as asked for.
    SHAPE = auto()
    VALUES = auto()
    PRECISION = auto()  # As near as float32 gets, in a float64 case.
    DTYPE = auto()


WRONG_NUMBERS = (Flaw.SHAPE, Flaw.VALUES)


class Trial:
    """One case, what the kernel made of it, and how that compares with golden.

    `flaws` has one for each output. `flaw` is the gravest of all, and `output` is the output with the gravest.
    """

    def __init__(self, exercise: Exercise, case: Case, outcome: Outcome) -> None:
        self.case = case
        self.outcome = outcome
        self.fault = outcome.fault
        self.dtype = float_dtype(case.args)
        self.size = sum(arg.size for arg in case.args if isinstance(arg, np.ndarray))
        self.expected, self.tolerance = _reference(exercise, case)
        self.got = _arrays(outcome.value, self.expected)
        self.has_choice = False  # between several right answers
        if exercise.nearest and self.got and self.got[0].shape == self.expected[0].shape:
            chosen = exercise.nearest(self.got[0], *case.args)
            if chosen is not None:
                self.expected, self.has_choice = (chosen.astype(self.expected[0].dtype),), True
        self.flaws: list[Flaw | None] = [Flaw.STRUCTURE] * len(self.expected)
        if self.got is not None:
            self.flaws = list(map(_flaw, self.got, self.expected, self.tolerance))
        ranks = [flaw.value if flaw else np.inf for flaw in self.flaws]
        self.output = ranks.index(min(ranks))
        self.flaw = Flaw.FAULT if self.fault else self.flaws[self.output]


_references: WeakKeyDictionary[Case, dict[Exercise, Reference]] = WeakKeyDictionary()


def _reference(exercise: Exercise, case: Case) -> Reference:
    """A case is tried more than once, and golden need run only the first time."""
    known = _references.setdefault(case, {})
    if exercise not in known:
        known[exercise] = exercise.reference(case)
    return known[exercise]


def error(got: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """|got − expected|, for two arrays of one shape. It is infinite where only one of them is NaN."""
    with np.errstate(all="ignore"):
        distance = np.abs(got.astype(np.float64) - expected)
    if got.dtype.kind in "iu" and expected.dtype.kind in "iu":  # Large integers are equal as floats too soon.
        distance = np.maximum(distance, got != expected)
    same = (got == expected) | (np.isnan(got) & np.isnan(expected))
    return np.where(same, 0, np.where(np.isnan(distance), np.inf, distance))


def wrong_elements(got: np.ndarray, expected: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    """A mask of the elements whose error is over their tolerance. All four arrays have one shape."""
    return np.asarray(error(got, expected) > tolerance)


def _flaw(got: np.ndarray, expected: np.ndarray, tolerance: np.ndarray) -> Flaw | None:
    if got.shape != expected.shape:
        return Flaw.SHAPE
    wrong = wrong_elements(got, expected, tolerance)
    if not wrong.any():
        # A lone number comes back as a Python float, whatever it was computed in.
        return None if got.dtype == expected.dtype or got.ndim == 0 else Flaw.DTYPE
    if expected.dtype != np.float64:
        return Flaw.VALUES
    with np.errstate(all="ignore"):
        in_single = expected.astype(np.float32)
        near = error(got, expected) <= tolerance * (SINGLE.eps / np.finfo(np.float64).eps)
    return Flaw.PRECISION if (near | (got == in_single)).all() else Flaw.VALUES


def _arrays(value: Any, expected: Sequence[np.ndarray]) -> tuple[np.ndarray, ...] | None:
    """The outputs, if `value` is built as golden's result is."""
    parts = (value,) if len(expected) == 1 else as_tuple(value)
    if len(parts) != len(expected):
        return None
    for part, like in zip(parts, expected, strict=True):
        is_number = like.ndim == 0 and isinstance(part, int | float | np.generic)
        if not (is_number or isinstance(part, np.ndarray)) or np.asarray(part).dtype.kind not in "biuf":
            return None
    return tuple(map(np.asarray, parts))
