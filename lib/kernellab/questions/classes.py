"""What the questions about a student's class share: using the class in another process, and the report."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kernellab import runner
from kernellab.faults import HINTS, Diagnosis, Fault
from kernellab.questions.finding import Finding
from kernellab.runner import KernelError, wire
from kernellab.runner.exams import as_shown
from kernellab.runner.objects.drivers import drive
from kernellab.runner.objects.remotes import place_of

Drive = Callable[..., Any]
TOLERANCE = 1e-9  # Of the largest element. Rounding in float64 stays a thousand times below it.


class Shortfall(NamedTuple):
    fault: Fault
    evidence: str = ""


@contextmanager
def driving(*kinds: Any) -> Iterator[Drive]:
    """Gives `f(a driver's name, *its arguments)`, which raises KernelError if the classes' code fails.

    In the judge, they are handles, and the driver goes to the student's notebook. Elsewhere all go to the runner.
    """
    place = next(filter(None, map(place_of, kinds)), None)
    with runner.Session(None if place else partial(drive, kinds), rules=False) as session:

        def call(*request: Any) -> Any:
            if place:
                return _value(place.request("call", drive, (kinds, wire.encode(request)), ()))
            outcome = session.call([wire.encode(request)], checked=False)
            sys.stdout.write(outcome.printed)
            if outcome.fault:
                raise KernelError(outcome.fault)
            return _value(outcome.value)

        yield call


def _value(data: bytes) -> Any:
    if "value" in (reply := wire.decode(data)):
        return reply["value"]
    name, text, line, function = reply["error"]
    if name == "NotImplementedError":
        fault = Fault(Diagnosis.NOT_IMPLEMENTED, f"Your {function} isn't written yet.")
    else:
        first_line = text.strip().partition("\n")[0][:200]
        fault = Fault(Diagnosis.EXCEPTION, f"Your code raised {name}: {first_line}", line=line, function=function)
    raise KernelError(as_shown(fault) or fault)


def close(got: np.ndarray, expected: np.ndarray) -> bool:
    return got.shape == expected.shape and bool(np.all(np.abs(got - expected) <= TOLERANCE * np.abs(expected).max()))


def shown(array: np.ndarray) -> str:
    """A small array on one line, or else its shape and how it starts."""
    numbers = np.array2string(array if array.size <= 6 else array.ravel()[:4], formatter={"all": "{:.6g}".format})
    return " ".join(numbers.split()) if array.size <= 6 else f"{numbers[:-1]} …] of shape {array.shape}"


def report(name: str, tests: Iterable[tuple[str, str, Callable[[], Shortfall | None]]]) -> Finding:
    """Each test has a group, a description and a function that runs it. A group that passes whole earns its share."""
    passed, failures = dict[str, bool](), []
    for group, description, test in tests:
        try:
            failure = test()
        except KernelError as error:
            failure = Shortfall(error.fault)
        passed[group] = passed.get(group, True) and not failure
        if failure:
            failures.append((description, *failure))
            if failure.fault.slug in (Diagnosis.HANG, Diagnosis.CRASH):
                return Finding(name, 0.0, failure.fault.slug, failure.fault.message, _evidence(*failures[-1]))
    groups = "   ".join(f"{'✓' if passes else '✗'} {group}" for group, passes in passed.items())
    if not failures:
        return Finding(name, 1.0, None, "every group of cases passes.", groups)
    fault, count = failures[0][1], sum(passed.values())
    summary = f"{count} of {len(passed)} groups pass. {fault.message}"
    return Finding(name, count / len(passed), fault.slug, summary, f"{groups}\n\n{_evidence(*failures[0])}")


def _evidence(description: str, fault: Fault, evidence: str) -> str:
    hint = f"Hint: {fault.hint or HINTS[fault.slug]}"
    if fault.slug == Diagnosis.NOT_IMPLEMENTED:
        return hint
    where = f"It stopped at line {fault.line} of its cell, in {fault.function}." if fault.line else ""
    lines = [*description.splitlines(), *evidence.splitlines(), *where.splitlines()]
    return "First failing case: " + "\n  ".join(lines) + f"\n{hint}"
