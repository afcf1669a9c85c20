"""A report's sentences. The text and the HTML both use them, so they say the same."""

from typing import Any

import numpy as np

from kernellab import exercises
from kernellab.checker.results import CheckResult, FailingCase
from kernellab.exercises.common.working import joined, number
from kernellab.faults import NOT_THEIR_OWN, UNSAFE, Diagnosis

MOST_ROWS, MOST_COLUMNS, MOST_PLANES = 8, 10, 3
MOST_LINES, MOST_CHARACTERS = 20, 2000
PLAINLY_WRONG = 0.01  # Nobody takes an error over this share of the value for rounding.


def tally(report: CheckResult) -> str:
    """The headline's start: the exercise, and how many cases pass."""
    if report.passed:
        return f"{report.exercise}: all {report.cases} cases pass."
    if report.diagnosis in NOT_THEIR_OWN or not (report.groups or report.cases_passed):
        return f"{report.exercise}:"
    return f"{report.exercise}: {report.cases_passed} of {report.cases} cases pass."


def shows_case(report: CheckResult) -> bool:
    return report.failure is not None and report.diagnosis not in NOT_THEIR_OWN


def fault_lines(report: CheckResult) -> tuple[str, str]:
    """The runner's finding, unless the headline has it, and the student's line."""
    if report.fault is None:
        return "", ""
    also = "" if report.fault.message == report.says else report.fault.message
    if also and report.failure and report.failure.fault is None:
        also = f"In another case: {also}"
    line = f"line {report.fault.line}" if report.fault.line else ""
    if line and report.fault.function not in (None, report.function):
        line = f"{report.fault.function}, {line}"  # A helper may be in another cell.
    return also, ": ".join(filter(None, [line, (report.fault.source or "").strip()]))


def case(failure: FailingCase) -> str:
    args = failure.args
    dtype = next((f", in {arg.dtype}" for arg in args if isinstance(arg, np.ndarray)), "")
    return f"Smallest failing case: {', '.join(map(_argument, failure.parameters, args))}{dtype}"


def _argument(name: str, value: Any) -> str:
    return f"{name} {value.shape if isinstance(value, np.ndarray) else value}"


def difference(failure: FailingCase) -> str:
    """How the failing output differs: in shape, in dtype, or at its first wrong element."""
    got, expected, index = failure.got, failure.expected, failure.index
    if got is None:
        return ""
    if got.shape != expected.shape:
        return f"{failure.output} has shape {got.shape}, expected {expected.shape}"
    if index is None or failure.error is None:
        return f"{failure.output} is {got.dtype}, expected {expected.dtype}" if got.dtype != expected.dtype else ""
    digits = next((n for n in range(4, 18) if number(got[index], n) != number(expected[index], n)), 17)
    element = f"{failure.output}[{', '.join(map(str, index))}]" if index else failure.output
    sentence = f"{element} is {number(got[index], digits)}, expected {number(expected[index], digits)}"
    if not np.isfinite(got[index]):
        return sentence
    if failure.tolerance[index] == 0:
        return f"{sentence} (it must match exactly)"
    if failure.error[index] > PLAINLY_WRONG * abs(expected[index]):
        return sentence
    return f"{sentence} (off by {failure.error[index]:.2g}, and rounding explains only {failure.tolerance[index]:.2g})"


def arithmetic(failure: FailingCase) -> str:
    if failure.working is None or failure.index is None:
        return ""
    return f"{failure.working.arithmetic} = {number(failure.expected[failure.index])}"


def pattern(failure: FailingCase) -> str:
    """Which images, channels, rows and columns hold the wrong elements."""
    wrong = failure.wrong
    if wrong is None or wrong.size == 1:
        return ""
    if wrong.all():
        return "Both elements are wrong." if wrong.size == 2 else f"All {wrong.size} elements are wrong."
    names = failure.axes if len(failure.axes) == wrong.ndim else [axis_name(n, wrong.ndim) for n in range(wrong.ndim)]
    plane = [names.index(name) for name in ("row", "column") if name in names]
    plane = plane if len(plane) == 2 else list(range(wrong.ndim))[-2:]
    places = {}
    for axis, length in enumerate(wrong.shape):
        hit = np.flatnonzero(wrong.swapaxes(0, axis).reshape(length, -1).any(axis=1))
        if length > 1:
            places[axis] = f"every {names[axis]}" if len(hit) == length else _some(names[axis], hit, length)
    if len(plane) == 2:
        grid: Any = np.moveaxis(wrong, plane, (0, 1)).reshape(*(wrong.shape[axis] for axis in plane), -1).any(axis=2)
        if not grid.all() and grid.any(axis=0).all() and grid.any(axis=1).all():
            places[plane[0]] = _figure(grid, names[plane[0]], names[plane[1]])
            del places[plane[1]]
    count = f"{wrong.sum()} of {wrong.size} elements {'is' if wrong.sum() == 1 else 'are'} wrong"
    return f"{count}: {'; '.join(places.values())}."


def _figure(grid: Any, down: str, across: str) -> str:
    """Words for wrong elements that touch every row and every column, and yet don't fill the plane."""
    rows, cols = grid.all(axis=1), grid.all(axis=0)
    if (grid == (rows[:, None] | cols)).all():
        return f"all of {down} {_runs(np.flatnonzero(rows))} and all of {across} {_runs(np.flatnonzero(cols))}"
    if min(grid.shape) > 2 and not grid[1:-1, 1:-1].any():
        return "only along the edges"
    return f"scattered over the {down}s and {across}s"


def _some(name: str, hit: np.ndarray, length: int) -> str:
    return f"{name} {_runs(hit)} (of 0–{length - 1})"


def axis_name(axis: int, rank: int) -> str:
    return "element" if rank == 1 else {rank - 1: "column", rank - 2: "row"}.get(axis, f"axis-{axis} index")


def _runs(indices: np.ndarray) -> str:
    runs = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
    return joined([f"{run[0]}–{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs], ", ")


def visible_part(failure: FailingCase) -> tuple[tuple[Any, ...], str]:
    """The index of a small grid of the output around the first wrong element, and how a student would write it."""
    shape, index = failure.expected.shape, failure.index or ()
    part: list[Any] = list(index)
    plane = list(range(len(index)))[-2:]
    if len(failure.axes) == len(index) and {"row", "column"} <= set(failure.axes):
        plane = sorted(map(failure.axes.index, ("row", "column")))
    for axis, most in zip(reversed(plane), (MOST_COLUMNS, MOST_ROWS), strict=False):
        start = max(0, min(index[axis] - most // 2, shape[axis] - most))
        part[axis] = slice(start, start + most) if shape[axis] > most else slice(None)
    written = [str(p) if isinstance(p, int) else ":" if p.stop is None else f"{p.start}:{p.stop}" for p in part]
    return tuple(part), f"{failure.output}[{', '.join(written)}]" if part else failure.output


def panels(failure: FailingCase) -> list[tuple[str, list[list[str]]]]:
    """The worked element's numbers as small grids, with … where they are cut."""
    shown = []
    for label, array in failure.working.panels.items() if failure.working else ():
        planes = np.atleast_2d(array).reshape(-1, *np.atleast_2d(array).shape[-2:])
        for channel, plane in enumerate(planes[:MOST_PLANES]):
            rows = [[number(value) for value in row[:MOST_COLUMNS]] for row in plane[:MOST_ROWS]]
            rows = [[*row, "…"] for row in rows] if plane.shape[1] > MOST_COLUMNS else rows
            rows += [["…"] * len(rows[0])] if len(plane) > MOST_ROWS else []
            shown.append((f"{label}, plane {channel} (of 0–{len(planes) - 1})" if len(planes) > 1 else label, rows))
    return shown


def credit(report: CheckResult) -> str:
    """Why the score is 0, where that might surprise."""
    if report.fault and report.fault.slug in UNSAFE and report.score == 0:
        return "Unsafe code earns no credit, even where its numbers are right."
    if report.groups and not any(report.groups.values()) and not report.fault:
        return "Credit goes by groups of cases that pass whole, and this shows in every group."
    return ""


def groups(report: CheckResult) -> list[tuple[str, list[str], bool]]:
    """For partial credit: a label, its groups, and whether they pass."""
    if report.passed or not report.score:
        return []
    labels = {True: "Groups that pass", False: "Groups that fail"}
    return [(labels[ok], [name for name, passed in report.groups.items() if passed == ok], ok) for ok in labels]


def printed(report: CheckResult) -> str:
    kept = "\n".join(report.printed[:MOST_CHARACTERS].splitlines()[:MOST_LINES])
    return kept if len(kept) >= len(report.printed.rstrip()) else f"{kept}\n… (cut short)"


def try_it(report: CheckResult) -> str:
    """The call that reproduces the failure. None is offered that could take the notebook down."""
    # Only a call's first fault is known, and an unsafe one may have a wild write behind it.
    risky = report.fault and report.fault.slug in UNSAFE | {Diagnosis.CRASH, Diagnosis.HANG}
    if risky or not shows_case(report):
        return ""
    # A lesson may ask for one exercise in several ways, as matmul_rows and matmul_blocked.
    name = report.kernel_name if report.kernel_name.startswith(f"{report.function}_") else report.function
    call = f"{name}(*report.failure.args)"
    if report.exercise not in exercises.names():
        return call
    options = "".join(f", {option}=True" for option in report.options)
    return f'report = kl.check({name}, "{report.exercise}"{options}); {call}'
