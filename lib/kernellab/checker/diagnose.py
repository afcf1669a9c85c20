"""Name what is wrong with a kernel, from how it did on all the cases. The strongest evidence is tried first."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kernellab import exercises
from kernellab.checker import patterns
from kernellab.checker.compare import SINGLE, WRONG_NUMBERS, Flaw, Trial
from kernellab.checker.matching import Evidence, slight_bug
from kernellab.exercises import Case, Exercise
from kernellab.faults import HINTS, Diagnosis, Fault
from kernellab.runner import Outcome

Explanation = tuple[Fault, Sequence[Trial]]  # With the trials that show it.

# Faults that are often only the symptom of a misunderstanding, which then makes the better lesson.
SYMPTOMS = frozenset({Diagnosis.OUT_OF_BOUNDS, Diagnosis.NEGATIVE_INDEX, Diagnosis.EXCEPTION})
# Assumptions about sizes, which explain a wrong shape or a wild index as well as wrong values.
ABOUT_SIZES = frozenset({Diagnosis.FIXED_SIZE, Diagnosis.HEIGHT_WIDTH_SWAPPED})


def diagnose(exercise: Exercise, trials: Sequence[Trial]) -> Explanation | None:
    """The fault, with a hint, and the trials that show it. None if every trial passes."""
    failed = [trial for trial in trials if trial.flaw]
    if not failed:
        return None
    fault, showing = _strongest(exercise, trials, failed)
    return replace(fault, hint=fault.hint or HINTS.get(fault.slug, "")), showing


def _strongest(exercise: Exercise, trials: Sequence[Trial], failed: Sequence[Trial]) -> Explanation:
    if faulty := [trial for trial in failed if trial.fault]:
        return _faults(exercise, trials, faulty)
    if malformed := [trial for trial in failed if trial.flaw is Flaw.STRUCTURE]:
        return _structure(exercise, malformed[0]), malformed
    imprecise = [trial for trial in failed if trial.flaw is Flaw.PRECISION]
    if len(imprecise) > 1 and all(_overflows_float32(trial) for trial in failed if trial.flaw in WRONG_NUMBERS):
        bug = slight_bug(exercise, trials)
        return (bug.fault, imprecise) if bug else _dtypes([t for t in failed if t.flaw not in WRONG_NUMBERS])
    if cut_short := [trial for trial in failed if trial.flaw is Flaw.VALUES and _returned_early(trial)]:
        shown = easiest(cut_short)
        assert shown.outcome.suspect
        return shown.outcome.suspect, [shown]
    if evidence := _evidence(exercise, trials):
        return _in_output(evidence, _numbers(evidence))
    return _dtypes(failed)


def _returned_early(trial: Trial) -> bool:
    return trial.outcome.suspect is not None and trial.outcome.suspect.slug == Diagnosis.FIRST_IMAGE_ONLY


def _overflows_float32(trial: Trial) -> bool:
    """A kernel that goes through float32 may give anything at all for such a case."""
    return any(np.abs(output).max(initial=0) > float(SINGLE.max) for output in trial.expected)


def diagnose_call(exercise: str | Exercise, args: Sequence[Any], got: Any) -> Fault | None:
    """What is wrong with `got` as the result of this one call, or None if it is right.

    One call can't tell as many bugs apart as `check` can: with a 1×1 filter, say, several give the same numbers.
    """
    exercise = exercises.get(exercise)
    finding = diagnose(exercise, [Trial(exercise, Case("", *args), Outcome(got))])
    return finding[0] if finding else None


def _faults(exercise: Exercise, trials: Sequence[Trial], faulty: Sequence[Trial]) -> Explanation:
    faults = [trial.fault for trial in faulty if trial.fault]
    if all(fault.slug in SYMPTOMS for fault in faults):
        evidence = _evidence(exercise, trials)
        if evidence and (bug := evidence.one_bug() or evidence.shape_bug()) and bug.slug != Diagnosis.OTHER:
            return _in_output(evidence, (bug.fault, evidence.wrong))
        if (limit := patterns.broken_limit(exercise, trials)) and limit.slug in ABOUT_SIZES:
            return limit.fault, faulty
    slug = next((fault.slug for fault in faults if fault.slug not in SYMPTOMS), faults[0].slug)
    shown = easiest([trial for trial in faulty if trial.fault and trial.fault.slug == slug])
    assert shown.fault is not None
    diagnosis = shown.fault
    if slug == Diagnosis.TYPING_ERROR and (limit := patterns.broken_limit(exercise, trials)):
        diagnosis = replace(diagnosis, message=limit.says)
    return diagnosis, [shown]


def easiest(trials: Sequence[Trial]) -> Trial:
    """The smallest trial, or one nearly as small whose numbers are whole."""

    def effort(trial: Trial) -> int:
        arrays = [arg for arg in trial.case.args if isinstance(arg, np.ndarray)]
        whole = all((array == np.trunc(array)).all() and np.abs(array).max(initial=0) < 1000 for array in arrays)
        return trial.size + (0 if whole else 100)

    return min(trials, key=effort)


def _evidence(exercise: Exercise, trials: Sequence[Trial]) -> Evidence | None:
    """On the first output that has wrong numbers or a wrong shape."""
    each = (Evidence(exercise, trials, output) for output in range(len(trials[0].expected)))
    return next((evidence for evidence in each if evidence.wrong), None)


def _numbers(evidence: Evidence) -> Explanation:
    wrong, misshapen = evidence.wrong, evidence.misshapen
    if not misshapen and len(wrong[0].expected) == 1 and (found := patterns.constant(evidence)):
        return found, wrong
    if bug := evidence.one_bug() or evidence.fitted_bug():
        return bug.fault, wrong
    if not misshapen and (found := patterns.whole_numbers(evidence)):
        return found, wrong
    limit = patterns.broken_limit(evidence.exercise, evidence.trials)
    if limit and (not misshapen or limit.slug in ABOUT_SIZES):
        return limit.fault, wrong
    if misshapen:
        bug = evidence.shape_bug()
        return bug.fault if bug else Fault(Diagnosis.WRONG_SHAPE, "Your output has the wrong shape."), misshapen
    if found := patterns.never_computed(evidence) or patterns.never_computed(evidence, copied=True):
        return found, wrong
    if bug := evidence.two_bugs():
        return replace(bug.fault, message=f"{bug.says} There is a second mistake too."), wrong
    if partly := evidence.partial_bug():
        return partly[0].fault, partly[1]
    if bug := evidence.branch_bug():
        return replace(bug.fault, message=f"For some shapes only: {_continued(bug.says)}"), wrong
    if found := patterns.always_blank(evidence):
        return found, wrong
    for trial in wrong:
        if trial.outcome.suspect:
            return trial.outcome.suspect, [trial]
    if with_nan := [trial for trial in wrong if np.isnan(evidence.got(trial)).any()]:
        hint = "Look for 0 / 0, inf − inf, or the root or logarithm of a negative number."
        return Fault(Diagnosis.OTHER, "Some values are NaN: not a number.", hint), with_nan
    return Fault(Diagnosis.OTHER, "Some values are wrong, in a way that matches no known bug."), wrong


def _continued(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def _in_output(evidence: Evidence, finding: Explanation) -> Explanation:
    diagnosis, trials = finding
    names = list(evidence.exercise.outputs)
    if len(names) < 2:
        return finding
    about_it = [trial for trial in trials if trial.output == evidence.output]
    says = f"In {names[evidence.output]}: {_continued(diagnosis.message)}"
    return replace(diagnosis, message=says), about_it or trials


def _structure(exercise: Exercise, trial: Trial) -> Fault:
    count, value = len(trial.expected), trial.outcome.value
    wanted = "an array" if count == 1 else f"{count} arrays"
    if count > 1 and exercise.outputs:
        wanted += f", ({', '.join(exercise.outputs)})"
    if value is None:
        return Fault(Diagnosis.WRONG_SHAPE, f"Your function returns nothing, not {wanted}.", "Is there a `return`?")
    kind = "one array" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
    if isinstance(value, tuple | list):
        kind += f" of {len(value)}"
    elif isinstance(value, np.ndarray):
        kind += f" of {value.dtype}"
    return Fault(Diagnosis.WRONG_SHAPE, f"Your function returns {kind}, not {wanted}.", "What does its `return` name?")


def _dtypes(failed: Sequence[Trial]) -> Explanation:
    for trial in failed:
        assert trial.got is not None
        got, expected = trial.got[trial.output].dtype, trial.expected[trial.output].dtype
        if got != expected:
            same = [other for other in failed if other.dtype == trial.dtype]
            return Fault(Diagnosis.WRONG_DTYPE, f"You return {got} where {expected} is expected."), same
    says = "Your results for float64 input are only as precise as float32."
    return Fault(Diagnosis.WRONG_DTYPE, says, "Is a sum, a buffer or a constant of yours float32?"), failed
