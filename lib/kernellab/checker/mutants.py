"""Try an exercise's known bugs on its own cases. They are NumPy, so this needs no runner and no compile."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kernellab.checker.compare import Trial
from kernellab.exercises import Bug, Case, Exercise
from kernellab.exercises.common.exercise import OFF_THE_ARRAY, cast, float_dtype, widened
from kernellab.exercises.common.loops import each_output
from kernellab.faults import Diagnosis, Fault
from kernellab.runner import Outcome


def survivors(exercise: Exercise, seed: int) -> list[Bug]:
    """The known bugs that pass every case, and so would cost a student nothing."""
    cases = exercise.cases(seed)

    def survives(bug: Bug) -> bool:
        return not any(simulate(exercise, bug.mutate(exercise.golden), case).flaw for case in cases)

    always_met = [limit for limit in exercise.limits if all(limit.function(*case.args) for case in cases)]
    return [*filter(survives, exercise.bugs), *always_met]


def simulate(exercise: Exercise, function: Callable[..., Any], case: Case) -> Trial:
    """How a kernel that computes the same as this NumPy function would fare."""
    try:
        with np.errstate(all="ignore"):
            dtype = float_dtype(case.args)
            outcome = Outcome(each_output(lambda out: cast(np.asarray(out), dtype), function(*widened(case.args))))
    except OFF_THE_ARRAY:
        outcome = Outcome(fault=Fault(Diagnosis.OUT_OF_BOUNDS, "An index leaves its array."))
    return Trial(exercise, case, outcome)
