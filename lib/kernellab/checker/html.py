"""A report as HTML, with no script.

Styles are inline, because JupyterLab strips <style> from a notebook that isn't trusted. Text keeps the page's own
colour and backgrounds are translucent, so any theme suits. Whatever colour says, a sign or a weight says too.
"""

import re
from collections.abc import Iterable, Iterator
from html import escape

import numpy as np

from kernellab.checker import wording
from kernellab.checker.results import CheckResult, FailingCase
from kernellab.exercises.common.working import number

GREEN, RED, AMBER, GREY = "46,160,67", "229,72,77", "210,153,34", "128,128,128"
MONO = "font-family:ui-monospace,Menlo,Consolas,monospace;font-size:13px"
CELL = f"padding:2px 7px;text-align:right;border:1px solid rgba({GREY},0.45);{MONO}"


def render(report: CheckResult) -> str:
    colour, sign = (GREEN, "✓") if report.passed else (RED, "✗")
    parts = [_block(f"<strong>{sign} {escape(wording.tally(report))}</strong> {escape(report.says)}")]
    also, source = wording.fault_lines(report)
    parts += [_block(escape(also)), _code(source)]
    if report.failure and wording.shows_case(report):
        parts += _failure(report.failure)
    for label, names, passed in wording.groups(report):
        parts.append(_block(f"{label}: {', '.join(_group(name, passed) for name in names)}"))
    parts.append(_block(escape(wording.credit(report))))
    if report.printed:
        parts += [_block("Your kernel printed:"), _code(wording.printed(report))]
    parts += [
        _labelled("Warning", escape(warning), f"background-color:rgba({AMBER},0.2)") for warning in report.warnings
    ]
    parts.append(_labelled("Hint", _prose(report.hint)))
    if call := wording.try_it(report):
        parts.append(_labelled("Try it", f'<span style="{MONO}">{escape(call)}</span>'))
    style = (
        f"border-left:4px solid rgb({colour});background-color:rgba({colour},0.06);padding:4px 14px;line-height:1.45"
    )
    return f'<div class="kernellab-report" style="{style}">{"".join(parts)}</div>'


def _failure(failure: FailingCase) -> Iterator[str]:
    yield _block(escape(wording.case(failure)), f"border-top:1px solid rgba({GREY},0.35);padding-top:8px")
    yield _block(escape(wording.difference(failure)), MONO)
    if failure.got is None or failure.wrong is None or failure.error is None:
        return
    yield _block("".join(_grid(label, (map(_cell, row) for row in rows)) for label, rows in wording.panels(failure)))
    yield _block(escape(wording.arithmetic(failure)), MONO)
    if pattern := wording.pattern(failure):
        part, label = wording.visible_part(failure)
        yield _block(f'{escape(pattern)} In <span style="{MONO}">{escape(label)}</span>:')
        arrays = (failure.expected, failure.got, failure.error, failure.wrong)
        yield _block(_comparison(*(np.atleast_2d(array[part]) for array in arrays)))


def _comparison(expected: np.ndarray, got: np.ndarray, error: np.ndarray, wrong: np.ndarray) -> str:
    worst = error[np.isfinite(error)].max(initial=0) or 1

    def yours(value: float, is_wrong: bool) -> str:
        return _cell(number(value), "font-weight:bold;text-decoration:underline" if is_wrong else "")

    def heat(distance: float, is_wrong: bool) -> str:
        if not is_wrong:
            return _cell("·")
        return _cell(number(distance, 3), f"background-color:rgba({RED},{0.15 + 0.5 * min(distance / worst, 1):.2f})")

    return (
        _grid("expected", ([_cell(number(value)) for value in row] for row in expected))
        + _grid("yours (wrong cells underlined)", (map(yours, *rows) for rows in zip(got, wrong, strict=True)))
        + _grid("error", (map(heat, *rows) for rows in zip(error, wrong, strict=True)))
    )


def _grid(title: str, rows: Iterable[Iterable[str]]) -> str:
    body = "".join(f'<tr style="background-color:transparent">{"".join(row)}</tr>' for row in rows)
    table = f'<table style="border-collapse:collapse;margin:2px 0;color:inherit;width:auto">{body}</table>'
    style = "display:inline-block;vertical-align:top;margin:0 20px 6px 0;max-width:100%;overflow-x:auto"
    return f'<div style="{style}"><div style="font-size:12px">{escape(title)}</div>{table}</div>'


def _cell(content: str, style: str = "") -> str:
    return f'<td style="{CELL};white-space:nowrap;{style}">{escape(content)}</td>'


def _group(name: str, passed: bool) -> str:
    colour = GREEN if passed else RED
    style = f"white-space:nowrap;padding:1px 7px;border-radius:9px;background-color:rgba({colour},0.18)"
    return f'<span style="{style}">{escape(name)}</span>'


def _prose(sentence: str) -> str:
    """What the text puts between backticks is code."""
    return re.sub(r"`([^`]+)`", rf'<span style="{MONO}">\1</span>', escape(sentence))


def _code(content: str) -> str:
    style = f"{MONO};white-space:pre-wrap;overflow-wrap:anywhere;padding:5px 9px;background-color:rgba({GREY},0.14)"
    return _block(escape(content), style)


def _labelled(label: str, markup: str, style: str = "") -> str:
    return _block(markup and f"<strong>{label}:</strong> {markup}", style)


def _block(markup: str, style: str = "") -> str:
    return markup and f'<div style="margin:7px 0;{style}">{markup}</div>'
