"""A declared bug is named for giving the kernel's numbers. The trace can show that it does so by chance."""

import numpy as np

from kernellab import runner
from kernellab.checker.compare import Trial
from kernellab.checker.matching import gives
from kernellab.checker.tracing.account import Difference
from kernellab.checker.tracing.mending import CASE_STEPS
from kernellab.exercises import Exercise
from kernellab.exercises.common.exercise import is_floats, widened
from kernellab.faults import Diagnosis, Fault

LOST = Fault(
    Diagnosis.OVERWRITES_SUM,
    "Your code works out every term, and then loses some of them.",
    "Which line starts the sum afresh, or stores over it, after terms have joined it?",
)
UNVISITED = Fault(Diagnosis.WINDOW_SHORT, "Your loops never reach some of the terms.", Diagnosis.WINDOW_SHORT.hint)
UNKNOWN = Fault(Diagnosis.OTHER, "Some values are wrong, in a way that matches no known bug.", Diagnosis.OTHER.hint)


def by_its_terms(diagnosis: Fault, difference: Difference) -> Fault | None:
    """A term that is never made and one that is made and lost give the same numbers, on any case."""
    if difference.extra or not difference.missing or not difference.is_sum:
        return None
    if difference.trace.compares:  # A term can be missing for having lost a comparison.
        return None
    if diagnosis.slug == Diagnosis.MISSING_BIAS and difference.was_lost("add", "store"):
        return LOST
    if diagnosis.slug == Diagnosis.WINDOW_SHORT and difference.was_lost("add"):
        return LOST
    if diagnosis.slug == Diagnosis.OVERWRITES_SUM and not any(t in difference.trace.lost for t in difference.missing):
        return UNVISITED
    return None


def on_other_values(diagnosis: Fault, session: runner.Session, exercise: Exercise, trial: Trial) -> Fault | None:
    """Cases with regular values, such as a symmetric filter, let two bugs agree. Stirred values part them."""
    assert trial.got is not None
    named = [bug.mutate(exercise.golden) for bug in exercise.bugs if bug.slug == diagnosis.slug]
    if not any(gives(mutant, trial.case.args, trial.output, trial.got[trial.output]) for mutant in named):
        return None
    rng = np.random.default_rng(0)
    # Each value keeps its sign, so that a gate stays as it was.
    args = [arg * rng.uniform(0.9, 1.1, arg.shape) if is_floats(arg) else arg for arg in widened(trial.case.args)]
    result, _, _ = session.trace("run", args=args, steps=CASE_STEPS)
    if result is None or any(gives(mutant, args, trial.output, result[trial.output]) for mutant in named):
        return None
    return UNKNOWN
