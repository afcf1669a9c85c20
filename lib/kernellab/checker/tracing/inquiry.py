"""Traces a failing kernel, searches for its line, and weighs the two."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from kernellab import runner
from kernellab.checker.compare import Flaw, Trial, error, wrong_elements
from kernellab.checker.tracing import lines, overruling
from kernellab.checker.tracing.account import Account, Difference
from kernellab.checker.tracing.lines import Line
from kernellab.checker.tracing.mending import CASE_STEPS, MOST_ELEMENTS
from kernellab.checker.tracing.probing import expected_of
from kernellab.checker.tracing.trace import Trace
from kernellab.exercises import Exercise
from kernellab.exercises.common.exercise import widened
from kernellab.faults import NOT_THEIR_OWN, Diagnosis, Fault
from kernellab.runner.exams import lines_hidden

# A trace is an extra. Whatever stops one, be it a limit, a reply that makes no sense or golden on odd values, the
# report goes out without it.
NO_TRACE = Exception
# Uncompiled code is serial and may write to its arguments, so it can't show these.
BEYOND_EDITS = {*NOT_THEIR_OWN, Diagnosis.RACE, Diagnosis.MODIFIES_INPUT}


def inquire(
    session: runner.Session | None,
    exercise: Exercise,
    trials: Sequence[Trial],
    shown: Trial,
    diagnosis: Fault,
    fault: Fault | None,
) -> tuple[Fault, Account | None, tuple[Line, ...]]:
    """The diagnosis, unless the trace overrules it, with an account of the wrong element and the lines to look at.

    `shown` is the trial that the report shows, and `fault` is the runner's own finding.
    """
    if exercise.device != "cpu" or diagnosis.slug in BEYOND_EDITS:
        session = None
    difference = account = None
    with suppress(NO_TRACE), np.errstate(all="ignore"):
        if session and (difference := _difference(session, exercise, shown)):
            account = difference.account(dict(zip(exercise.parameters, shown.case.args, strict=False)))
            overruled = overruling.by_its_terms(diagnosis, difference)
            diagnosis = overruled or overruling.on_other_values(diagnosis, session, exercise, shown) or diagnosis
    if lines_hidden.is_set():
        return diagnosis, account and replace(account, steps=()), ()

    places = lines.unsearched(fault, difference)
    with suppress(NO_TRACE):
        if session:
            places = lines.searched(session, trials, shown, fault, difference)
    return diagnosis, account, lines.likeliest(places, difference)


def _difference(session: runner.Session, exercise: Exercise, trial: Trial) -> Difference | None:
    """Of the first wrong element. None unless the symbols come to the value that the compiled kernel gave."""
    if trial.flaw is not Flaw.VALUES or trial.got is None or trial.has_choice or trial.size > MOST_ELEMENTS:
        return None
    got, expected, tolerance = (each[trial.output] for each in (trial.got, trial.expected, trial.tolerance))
    index = tuple(map(int, np.unravel_index(wrong_elements(got, expected, tolerance).argmax(), got.shape)))
    args = widened(trial.case.args)
    record = session.trace("record", args=args, output=trial.output, index=index, steps=CASE_STEPS)
    trace = Trace(record, exercise.parameters)
    rounding = tolerance[index] + 8 * np.finfo(trial.dtype).eps * abs(trace.value)
    traced = np.asarray(trace.value)
    if error(traced, got[index]) > rounding or error(traced, expected[index]) <= tolerance[index]:
        return None
    return Difference(trace, expected_of(exercise, args, trial.output, index), _axes(exercise, trial))


def _axes(exercise: Exercise, trial: Trial) -> dict[str, Sequence[str]]:
    """The names of each input's axes, as far as the output's tell."""
    names = list(exercise.outputs.values())[trial.output] if exercise.outputs else ()
    shape = trial.expected[trial.output].shape
    axes: dict[str, Sequence[str]] = {}
    for name, arg in zip(exercise.parameters, trial.case.args, strict=False):
        is_relaid = np.shape(arg) != shape and sorted(np.shape(arg)) == sorted(shape)
        if np.ndim(arg) == 2:
            axes[name] = ("row", "column")
        elif np.ndim(arg) == len(names) and not is_relaid and name in ("x", "grad") and "image" in names:
            axes[name] = names
    return axes
