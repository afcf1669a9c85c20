"""Weighs the evidence against each line: an edit that mends it, the runner's fault, and the trace."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kernellab import runner
from kernellab.checker.compare import Flaw, Trial
from kernellab.checker.tracing.account import Difference
from kernellab.checker.tracing.mending import Search
from kernellab.checker.tracing.trace import Place
from kernellab.faults import Diagnosis, Fault

MOST_LINES = 2
WILD_INDICES = (Diagnosis.OUT_OF_BOUNDS, Diagnosis.NEGATIVE_INDEX)


@dataclass(frozen=True)
class Line:
    """A line to look at. `when` has the values of its loops' variables as the element goes wrong."""

    function: str
    number: int
    source: str
    when: Mapping[str, int] = field(default_factory=dict)


def unsearched(fault: Fault | None, difference: Difference | None) -> list[Place]:
    """The lines that are known without trying any edit."""
    return [*_place_of(fault), *(difference.suspects if difference else ())]


def searched(
    session: runner.Session, trials: Sequence[Trial], shown: Trial, fault: Fault | None, difference: Difference | None
) -> list[Place]:
    """Every line with evidence against it, the strongest first."""
    search = Search(session, trials, shown)
    faulted = _place_of(fault) or ([search.raises] if fault and search.raises else [])
    misshapen = (trial for trial in trials if trial.flaw is Flaw.SHAPE)  # A wrong size explains a wild index too.
    suspects = [*unsearched(None, difference), *_origins(session, next(misshapen, shown), faulted)]
    if difference and not suspects:  # The element is blank, so no line had a part in it.
        suspects = _ask(session, "origin_of_elements", output=shown.output)
    edited, is_proof = search.places([*faulted, *suspects])
    if is_proof:
        return [*edited[:1], *faulted, *edited[1:]]
    return [*edited[:1], *faulted, *suspects[:1], *edited[1:], *suspects[1:]]


def likeliest(places: Sequence[Place], difference: Difference | None) -> tuple[Line, ...]:
    distinct = list({(place.number, place.source): place for place in places}.values())
    return tuple(Line(*place, _when(place, difference) if difference else {}) for place in distinct[:MOST_LINES])


def _place_of(fault: Fault | None) -> list[Place]:
    if fault is None or not fault.line or not fault.source:
        return []
    return [Place(fault.function or "", fault.line, fault.source.strip())]


def _origins(session: runner.Session, trial: Trial, faulted: Sequence[Place]) -> list[Place]:
    """Where the source makes a size that is wrong, or an index that leaves its array."""
    if trial.flaw is Flaw.SHAPE and trial.got:
        sizes = zip(trial.got[trial.output].shape, trial.expected[trial.output].shape, strict=False)
        axis = next((axis for axis, (got, expected) in enumerate(sizes) if got != expected), 0)
        return _ask(session, "origin_of_size", output=trial.output, axis=axis)
    if trial.flaw is Flaw.STRUCTURE:
        return _ask(session, "origin_of_size", output=0, axis=0)[-1:]
    if faulted and trial.fault and trial.fault.slug in WILD_INDICES:
        guards = _ask(session, "origin_of_fault", place=faulted[0])
        return guards or _ask(session, "origin_of_size", output=0, axis=trial.expected[0].ndim - 1)[:1]
    return []


def _ask(session: runner.Session, question: str, **details: object) -> list[Place]:
    return list(map(Place.from_plain, session.trace(question, **details) or ()))


def _when(place: Place, difference: Difference) -> dict[str, int]:
    step = difference.finding.step
    if step is None or place not in difference.suspects or place.function != step.place.function:
        return {}
    words = [] if place.source.startswith("for ") else re.findall(r"\w+", place.source)
    return {name: step.variables[name] for name in step.loops if name in words}
