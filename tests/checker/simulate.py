"""Reports on NumPy functions, with no runner and no compile, for testing all that comes after the call."""

import numpy as np

from kernellab import exercises
from kernellab.checker.compare import Trial
from kernellab.checker.report import report_on
from kernellab.exercises._exercise import cast, float_dtype, widened
from kernellab.exercises._loops import each_output
from kernellab.runner import Fault, Outcome


def trial(exercise, function, case):
    try:
        with np.errstate(all="ignore"):
            dtype = float_dtype(case.args)
            outcome = Outcome(each_output(lambda out: cast(np.asarray(out), dtype), function(*widened(case.args))))
    except (IndexError, ValueError, ZeroDivisionError):
        outcome = Outcome(fault=Fault("out-of-bounds", "An index leaves its array."))
    return Trial(exercise, case, outcome)


def report(exercise, function, seed=1):
    exercise = exercises.get(exercise)
    cases = exercise.cases(seed)
    return report_on(exercise, [trial(exercise, function, case) for case in cases], len(cases))
