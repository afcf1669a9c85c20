"""A report as plain text."""

import itertools
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np

from kernellab.checker import wording
from kernellab.checker.results import CheckResult, FailingCase
from kernellab.checker.tracing.account import Account
from kernellab.checker.tracing.showing import pointers
from kernellab.exercises.common.working import number

WIDTH = 110
GAP = "    "


def render(report: CheckResult) -> str:
    """The whole report, as `print(report)` shows it."""
    lines = [f"{wording.tally(report)} {report.says}".rstrip()]
    also, source = wording.fault_lines(report)
    lines += filter(None, [also, source and f"  {source}"])
    lines += [f"{label}\n  {line}" for label, line in pointers(report.places, report.function, report.fault)]
    if report.failure and wording.shows_case(report):
        lines += ["", *failure_lines(report.failure, report.account)]
    lines += [f"{label}: {', '.join(names)}" for label, names, _ in wording.groups(report)]
    lines += filter(None, [wording.credit(report)])
    if report.printed:
        lines += ["Your kernel printed:", textwrap.indent(wording.printed(report), "  ")]
    lines += [f"Warning: {warning}" for warning in report.warnings]
    if report.hint:
        lines.append(f"Hint: {report.hint}")
    if call := wording.try_it(report):
        lines.append(f"Try it: {call}")
    return "\n".join(lines)


def failure_lines(failure: FailingCase, account: Account | None = None) -> Iterator[str]:
    """The failing case's arguments, its first wrong element worked out, and grids around that element."""
    yield wording.case(failure)
    if difference := wording.difference(failure):
        yield f"  {difference}"
    if failure.got is None or failure.wrong is None:
        return
    if account:
        yield from (f"    yours     {account.yours}", f"    expected  {account.expected}", f"  {account.says}")
    yield from _side_by_side([[label, *_aligned(rows)] for label, rows in wording.panels(failure)])
    if arithmetic := wording.arithmetic(failure):
        yield f"      {arithmetic}"
    if pattern := wording.pattern(failure):
        part, label = wording.visible_part(failure)
        yield f"  {pattern} In {label}:"
        grids = {
            "expected": [list(map(number, row)) for row in np.atleast_2d(failure.expected[part])],
            "yours": [list(map(number, row)) for row in np.atleast_2d(failure.got[part])],
            "wrong": [["×" if wrong else "." for wrong in row] for row in np.atleast_2d(failure.wrong[part])],
        }
        yield from _side_by_side([[title, *_aligned(rows)] for title, rows in grids.items()])


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]


def _side_by_side(blocks: Sequence[Sequence[str]]) -> Iterator[str]:
    shelves: list[list[Sequence[str]]] = []
    for block in blocks:
        if not shelves or sum(_width(other) + len(GAP) for other in shelves[-1]) + _width(block) > WIDTH:
            shelves.append([])
        shelves[-1].append(block)
    for shelf in shelves:
        for row in itertools.zip_longest(*shelf, fillvalue=""):
            yield f"      {GAP.join(map(str.ljust, row, map(_width, shelf)))}".rstrip()


def _width(block: Sequence[str]) -> int:
    return max(map(len, block))
