"""Partial credit: an equal share for each group of cases that passes whole."""

from collections.abc import Sequence

import numpy as np

from kernellab.checker.compare import Flaw, Trial
from kernellab.faults import FATAL, UNSAFE

DTYPE_GROUP = "dtype"


def groups(trials: Sequence[Trial]) -> dict[str, bool]:
    """Whether each group passes. A wrong dtype would fail every group, so it is charged once, to its own."""
    runs_in = {trial.dtype for trial in trials if not trial.fault}
    passed: dict[str, bool] = {}
    dtypes_pass = True
    # A real mistake in a long sum can be as small as float32's rounding. Beside larger ones, it is no dtype's.
    mistaken = {trial.case.group for trial in trials if trial.flaw is Flaw.VALUES}
    for trial in trials:
        imprecise = trial.flaw is Flaw.PRECISION and trial.case.group not in mistaken
        by_dtype = imprecise or trial.flaw is Flaw.DTYPE or (bool(runs_in) and trial.dtype not in runs_in)
        passed[trial.case.group] = passed.get(trial.case.group, True) and (trial.flaw is None or by_dtype)
        dtypes_pass &= not by_dtype
    return passed if dtypes_pass else passed | {DTYPE_GROUP: False}


def score(trials: Sequence[Trial]) -> float:
    """From 0 to 1: the share of groups that pass, or 0 for a kernel that is unsafe, fatal or constant."""
    if not any(trial.flaw for trial in trials):
        return 1.0
    if any(trial.fault.slug in UNSAFE | FATAL for trial in trials if trial.fault) or _is_constant(trials):
        return 0.0
    return float(np.mean(list(groups(trials).values())))


def _is_constant(trials: Sequence[Trial]) -> bool:
    """A constant could pass a group whose answers are all alike, such as a ReLU of negative values."""
    outputs = [output.ravel() for trial in trials for output in trial.got or ()]
    return not outputs or len(np.unique(np.concatenate(outputs))) < 2
