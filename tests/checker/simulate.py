"""Reports on NumPy functions, with no runner and no compile, for testing all that comes after the call."""

from kernellab import exercises
from kernellab.checker.mutants import simulate as trial
from kernellab.checker.report import report_on


def report(exercise, function, seed=1):
    exercise = exercises.get(exercise)
    cases = exercise.cases(seed)
    return report_on(exercise, [trial(exercise, function, case) for case in cases], len(cases))
