"""Word a comparison, as text and as HTML."""

import math
from collections.abc import Sequence

from kernellab.debugger.results import Comparison, Errors, LayerErrors
from kernellab.display import html
from kernellab.faults import Diagnosis

HEADINGS = ("layer", "operator", "shape", "ran on", "abs error", "rel error", "of limit", "")
NUMERIC_COLUMNS = range(4, 7)
MOST_NAMED = 8
WIDEST_NAME = 48


def headline(diff: Comparison) -> str:
    first = diff.first
    if first:
        return f"First divergence: {first.name} ({first.operator}). {first.failure.message if first.failure else ''}"
    wrong = [output for output in diff.outputs if not output.passed]
    if wrong:
        cause = "Look at what passes between layers, such as a reused buffer."
        failure = wrong[0].failure
        return (
            f"Each layer is right alone, but the whole network goes wrong in {_named(wrong)}. "
            f"{failure.message if failure and not wrong[0].ran else cause}"
        )
    if diff.only_golden:
        return "Nothing was compared: every layer ran on golden, so this says nothing about any kernel."
    if not diff.passed:
        return "The layers match golden, but the kernels didn't all load cleanly."
    samples = f"{diff.samples:,} sample{'s' * (diff.samples != 1)}"
    own = sum(layer.source != "golden" for layer in diff.layers)
    share = f" Your kernels ran {own} of the {len(diff.layers)} layers." * (own < len(diff.layers))
    return f"Every layer and the whole network match golden, on {samples} in {diff.dtype}.{share}"


def details(diff: Comparison) -> list[str]:
    lines = []
    first = diff.first
    if first and first.worst:
        element, name = first.worst, first.fused[-1]
        lines.append(
            f"{first.wrong_cells:,} of {math.prod(first.shape):,} elements are wrong. The worst is "
            f"{name}[{', '.join(map(str, element.index))}]: it is {element.got:.7g}, expected {element.expected:.7g}"
            + (f" ± {element.limit:.1g}." if element.limit else " exactly.")
        )
    if first and first.failure and first.failure.hint:
        lines.append(f"Hint: {first.failure.hint}")
    later = [layer for layer in diff.layers if not layer.passed][1:]
    if later:
        lines.append(f"Also wrong, each on a right input: {_named(later)}.")
    return lines + [finding.message for finding in diff.findings]


def _named(rows: Sequence[Errors]) -> str:
    more = f" and {len(rows) - MOST_NAMED} more" if len(rows) > MOST_NAMED else ""
    return ", ".join(row.name for row in rows[:MOST_NAMED]) + more


def _number(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.1e}" if value else "0"


def _times(value: float) -> str:
    if math.isnan(value):
        return "-"
    return "over" if math.isinf(value) else f"{value:.2f}×" if value < 100 else f"{value:.0e}×"


def _row(row: Errors) -> tuple[str, ...]:
    layer = isinstance(row, LayerErrors) and row
    name, operator, source = (" + ".join(layer.fused), layer.operator, layer.source) if layer else (row.name, "", "")
    verdict = "ok" if row.passed else "WRONG" if row.diagnosis == Diagnosis.OTHER else f"WRONG: {row.diagnosis}"
    verdict = "" if row.passed and source == "golden" else verdict
    return (
        name,
        operator,
        "×".join(map(str, row.shape)) or "scalar",
        source,
        _number(row.max_abs_error),
        _number(row.max_rel_error),
        _times(row.times_limit),
        "not run" if row.diagnosis == Diagnosis.NOT_RUN else verdict,
    )


def _sections(diff: Comparison) -> list[tuple[str, list[tuple[str, ...]]]]:
    total = ("total", "", "", "", _number(diff.max_abs_error), _number(diff.max_rel_error), "", "")
    return [
        ("Each layer alone, on golden's input to it", [_row(layer) for layer in diff.layers]),
        ("The whole network", [*map(_row, diff.outputs), total]),
    ]


def _printable(text: str) -> str:
    """A name from a file mustn't drive the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else repr(letter)[1:-1] for letter in text)


def to_text(diff: Comparison) -> str:
    sections = _sections(diff)
    rows = [HEADINGS, *(row for _, rows in sections for row in rows)]
    widths = [min(WIDEST_NAME, max(map(len, column))) for column in zip(*rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        cells = (
            cell.rjust(width) if column in NUMERIC_COLUMNS else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        return f"  {'  '.join(cells)}".rstrip()

    lines = [headline(diff), *details(diff)]
    for position, (title, rows) in enumerate(sections):
        lines += ["", f"{title}:", *map(line, rows if position else [HEADINGS, *rows])]
    return _printable("\n".join(lines))


def to_html(diff: Comparison) -> str:
    def line(row: Sequence[str], style: str = "") -> list[str]:
        style += html.tint(html.RED, 0.18) * row[-1].startswith("WRONG")
        return [
            html.cell(text, style + ";text-align:left" * (at not in NUMERIC_COLUMNS)) for at, text in enumerate(row)
        ]

    headings = line(HEADINGS, "font-weight:bold")
    tables = [html.block(html.grid(title, [headings, *map(line, rows)])) for title, rows in _sections(diff)]
    parts = [*map(html.text, details(diff)), *tables]
    if diff.passed and diff.only_golden:
        return html.box(html.AMBER, html.text(headline(diff), "font-weight:bold"), *parts)
    return html.verdict(diff.passed, headline(diff), "", parts)
