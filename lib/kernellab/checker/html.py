"""A report as HTML."""

import re
from collections.abc import Iterator
from html import escape

import numpy as np

from kernellab.checker import wording
from kernellab.checker.results import CheckResult, FailingCase
from kernellab.checker.tracing import showing
from kernellab.display.html import AMBER, GREEN, GREY, MARKED, MONO, RED, block, cell, code, grid, text, tint, verdict
from kernellab.exercises.common.working import number


def render(report: CheckResult, *, stepper: bool = False) -> str:
    """`stepper` adds the controls that step through the wrong element, which only a notebook can show."""
    also, source = wording.fault_lines(report)
    parts = [text(also), code(source)]
    for label, line in showing.pointers(report.places, report.function, report.fault):
        parts += [text(label), code(line)]
    if report.failure and wording.shows_case(report):
        parts += _failure(report.failure, showing.drawn(report.account, stepper) if report.account else "")
    for label, names, passed in wording.groups(report):
        parts.append(block(f"{label}: {', '.join(_group(name, passed) for name in names)}"))
    parts.append(text(wording.credit(report)))
    if report.printed:
        parts += [block("Your kernel printed:"), code(wording.printed(report))]
    parts += [_labelled("Warning", escape(warning), tint(AMBER, 0.2)) for warning in report.warnings]
    parts.append(_labelled("Hint", _prose(report.hint)))
    if call := wording.try_it(report):
        parts.append(_labelled("Try it", f'<span style="{MONO}">{escape(call)}</span>'))
    return verdict(report.passed, wording.tally(report), report.says, parts)


def _failure(failure: FailingCase, account: str) -> Iterator[str]:
    yield text(wording.case(failure), f"border-top:1px solid rgba({GREY},0.35);padding-top:8px")
    yield text(wording.difference(failure), MONO)
    if failure.got is None or failure.wrong is None or failure.error is None:
        return
    if account:  # Its picture has the same numbers as the panels.
        yield account
    else:
        yield block("".join(grid(label, (map(cell, row) for row in rows)) for label, rows in wording.panels(failure)))
    arithmetic = wording.arithmetic(failure)
    yield text(f"Expected, in numbers: {arithmetic}" if account and arithmetic else arithmetic, MONO)
    if pattern := wording.pattern(failure):
        part, label = wording.visible_part(failure)
        yield block(f'{escape(pattern)} In <span style="{MONO}">{escape(label)}</span>:')
        arrays = (failure.expected, failure.got, failure.error, failure.wrong)
        yield block(_comparison(*(np.atleast_2d(array[part]) for array in arrays)))


def _comparison(expected: np.ndarray, got: np.ndarray, error: np.ndarray, wrong: np.ndarray) -> str:
    worst = error[np.isfinite(error)].max(initial=0) or 1

    def yours(value: float, is_wrong: bool) -> str:
        return cell(number(value), MARKED if is_wrong else "")

    def heat(distance: float, is_wrong: bool) -> str:
        if not is_wrong:
            return cell("·")
        return cell(number(distance, 3), tint(RED, 0.15 + 0.5 * min(distance / worst, 1)))

    return (
        grid("expected", ([cell(number(value)) for value in row] for row in expected))
        + grid("yours (wrong elements underlined)", (map(yours, *rows) for rows in zip(got, wrong, strict=True)))
        + grid("error", (map(heat, *rows) for rows in zip(error, wrong, strict=True)))
    )


def _group(name: str, passed: bool) -> str:
    style = f"white-space:nowrap;padding:1px 7px;border-radius:9px;{tint(GREEN if passed else RED, 0.18)}"
    return f'<span style="{style}">{escape(name)}</span>'


def _prose(sentence: str) -> str:
    """What the text puts between backticks is code."""
    return re.sub(r"`([^`]+)`", rf'<span style="{MONO}">\1</span>', escape(sentence))


def _labelled(label: str, markup: str, style: str = "") -> str:
    return block(markup and f"<strong>{label}:</strong> {markup}", style)
