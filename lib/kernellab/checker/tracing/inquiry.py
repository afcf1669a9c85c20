"""Traces a failing kernel, searches for its line, and weighs the two."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from kernellab import runner
from kernellab.checker.compare import Flaw, Trial, error, wrong_elements
from kernellab.checker.tracing import overruling
from kernellab.checker.tracing.account import Account, Difference
from kernellab.checker.tracing.exams import lines_hidden
from kernellab.checker.tracing.mending import CASE_STEPS, MOST_CELLS, Search
from kernellab.checker.tracing.probing import expected_of
from kernellab.checker.tracing.trace import Place, Step, Trace
from kernellab.exercises import Exercise
from kernellab.exercises.common.exercise import widened
from kernellab.faults import NOT_THEIR_OWN, Diagnosis, Fault

MOST_LINES = 2
# A trace is an extra. Whatever stops one, be it a limit, a reply that makes no sense or golden on odd values, the
# report goes out without it.
NO_TRACE = Exception
# Uncompiled code is serial and may write to its arguments, so it can't show these.
BEYOND_EDITS = {*NOT_THEIR_OWN, Diagnosis.RACE, Diagnosis.MODIFIES_INPUT}


@dataclass(frozen=True)
class Line:
    """A line to look at. `when` has the values of its loops' variables as the cell goes wrong."""

    function: str
    number: int
    source: str
    when: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Findings:
    diagnosis: Fault
    account: Account | None = None
    lines: tuple[Line, ...] = ()


def inquire(
    session: runner.Session | None,
    exercise: Exercise,
    trials: Sequence[Trial],
    shown: Trial,
    diagnosis: Fault,
    fault: Fault | None,
) -> Findings:
    """What can be added to `diagnosis`, given the trial that the report shows and the runner's own finding."""
    if exercise.device != "cpu" or diagnosis.slug in BEYOND_EDITS:
        session = None
    difference = account = None
    with suppress(NO_TRACE), np.errstate(all="ignore"):
        if session and (difference := _difference(session, exercise, shown)):
            account = difference.account(dict(zip(exercise.parameters, shown.case.args, strict=False)))
            overruled = overruling.by_its_terms(diagnosis, difference)
            diagnosis = overruled or overruling.on_other_values(diagnosis, session, exercise, shown) or diagnosis
    if lines_hidden.is_set():
        return Findings(diagnosis, account and replace(account, steps=()))

    traced = difference.suspects if difference else []
    faulted = _place_of(fault)
    places = [*faulted, *traced]
    with suppress(NO_TRACE):
        if session:
            places = _searched(session, trials, shown, faulted if fault else None, traced)
    step = difference.finding.step if difference else None
    lines = list({place[1:]: place for place in places}.values())[:MOST_LINES]
    return Findings(diagnosis, account, tuple(Line(*place, _when(place, traced, step)) for place in lines))


def _place_of(fault: Fault | None) -> list[Place]:
    if fault is None or not fault.line or not fault.source:
        return []
    return [Place(fault.function or "", fault.line, fault.source.strip())]


def _searched(
    session: runner.Session, trials: Sequence[Trial], shown: Trial, faulted: list[Place] | None, traced: list[Place]
) -> list[Place]:
    """Every line with evidence against it, the strongest first. `faulted` is None if there was no fault at all."""
    search = Search(session, trials, shown)
    faulted = [search.raises] if faulted == [] and search.raises else faulted or []
    misshapen = (trial for trial in trials if trial.flaw is Flaw.SHAPE)  # It explains a wild index too.
    suspects = [*traced, *_origins(session, next(misshapen, shown), faulted)]
    edited, is_proof = search.places([*faulted, *suspects])
    if is_proof:
        return [*edited[:1], *faulted, *edited[1:]]
    return [*edited[:1], *faulted[:1], *suspects[:1], *edited[1:], *suspects[1:]]


def _origins(session: runner.Session, trial: Trial, faulted: Sequence[Place]) -> list[Place]:
    """Where the source makes a size that is wrong, or an index that leaves its array."""
    found = None
    if trial.flaw is Flaw.SHAPE and trial.got:
        sizes = zip(trial.got[trial.output].shape, trial.expected[trial.output].shape, strict=False)
        axis = next((axis for axis, (got, expected) in enumerate(sizes) if got != expected), 0)
        found = session.trace("origin_of_size", output=trial.output, axis=axis)
    elif trial.flaw is Flaw.STRUCTURE:
        found = (session.trace("origin_of_size", output=0, axis=0) or [])[-1:]
    elif faulted and trial.fault and trial.fault.slug in (Diagnosis.OUT_OF_BOUNDS, Diagnosis.NEGATIVE_INDEX):
        found = session.trace("origin_of_fault", place=faulted[0])
    return list(map(Place.from_plain, found or ()))


def _difference(session: runner.Session, exercise: Exercise, trial: Trial) -> Difference | None:
    """Of the first wrong cell. None unless the symbols come to the value that the compiled kernel gave."""
    if trial.flaw is not Flaw.VALUES or trial.got is None or trial.has_choice or trial.size > MOST_CELLS:
        return None
    got, expected, tolerance = (each[trial.output] for each in (trial.got, trial.expected, trial.tolerance))
    index = tuple(map(int, np.unravel_index(wrong_elements(got, expected, tolerance).argmax(), got.shape)))
    args = widened(trial.case.args)
    trace = Trace(
        session.trace("record", args=args, output=trial.output, index=index, steps=CASE_STEPS), exercise.parameters
    )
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


def _when(place: Place, traced: Sequence[Place], step: Step | None) -> dict[str, int]:
    if step is None or place not in traced or place.function != step.place.function or place.source.startswith("for "):
        return {}
    words = re.findall(r"\w+", place.source)
    return {name: step.variables[name] for name in step.loops if name in words}
