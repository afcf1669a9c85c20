"""Reports on NumPy functions, with no runner and no compile, for testing all that comes after the call."""

from functools import lru_cache

from kernellab import exercises
from kernellab.checker.mutants import simulate as trial
from kernellab.checker.report import report_on


@lru_cache(maxsize=8)
def cases(exercise, seed):
    """The same cases each time, so that golden runs on them only once."""
    return exercise.cases(seed)


def trials(exercise, function, seed):
    return [trial(exercise, function, case) for case in cases(exercise, seed)]


def report(exercise, function, seed=1):
    exercise = exercises.get(exercise)
    return report_on(exercise, trials(exercise, function, seed), len(cases(exercise, seed)))
