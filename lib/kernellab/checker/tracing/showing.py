"""An account as HTML: its formulas, a picture of the elements that were read, and a stepper."""

import re
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from html import escape

from kernellab.checker.tracing.account import Account
from kernellab.checker.tracing.formulas import InputElement
from kernellab.checker.tracing.lines import Line
from kernellab.checker.tracing.trace import TracedStep
from kernellab.display.html import AMBER, BLUE, GREEN, GREY, MONO, RED, block, cell, code, grid, text, tint
from kernellab.exercises.common.working import number
from kernellab.faults import Fault

MOST_ROWS, MOST_COLUMNS, MOST_PLANES = 8, 10, 4
MOST_STEPS = 24
# By whether an element is in the student's formula, and whether it is in the right one: a sign, a meaning and a style.
MARKS = {
    (True, True): ("✓", "used, rightly", tint(GREEN, 0.25)),
    (True, False): ("✗", "used, but shouldn't be", f"{tint(RED, 0.3)};font-weight:bold"),
    (False, True): ("○", "should be used, but isn't", f"{tint(AMBER, 0.3)};font-weight:bold"),
}
NOW = f"outline:2px solid rgb({BLUE});outline-offset:-2px"
BUTTON = f"cursor:pointer;user-select:none;padding:2px 10px;border:1px solid rgba({GREY},0.6);border-radius:4px"
# Where <style> is stripped, as in a notebook that isn't trusted, the stepper stays hidden.
STEPPER_STYLE = "<style>.kernellab-steps,.kernellab-steps>input:checked+div{display:block!important}</style>"


def pointers(lines: Sequence[Line], function: str, fault: Fault | None) -> Iterator[tuple[str, str]]:
    """A label and the source for each line, but for the fault's own, which the report has shown already."""
    shown = (fault.line, (fault.source or "").strip()) if fault else None
    for rank, line in enumerate(line for line in lines if (line.number, line.source) != shown):
        where = f"line {line.number}" + ("" if line.function == function else f" of {line.function}")
        when = f", when {_values(line.when)}" if line.when else ""
        yield f"{'And' if rank else 'Look'} at {where}{when}:", line.source


def drawn(account: Account, stepper: bool) -> str:
    formulas = "".join(
        f'<div style="display:flex"><span style="flex:0 0 10ch">{label}</span> <span>{escape(formula)}</span></div>'
        for label, formula in (("yours", account.yours), ("expected", account.expected))
    )
    kinds = {(each in account.read, each in account.wanted) for each in (*account.read, *account.wanted)}
    key = (
        f'<span style="padding:1px 7px;white-space:nowrap;{style}">{sign} {escape(meaning)}</span>'
        for kind, (sign, meaning, style) in MARKS.items()
        if kind in kinds
    )
    return (
        block(formulas, f"{MONO};padding:5px 9px;{tint(GREY, 0.14)}")
        + text(account.says, "font-weight:bold")
        + block(_picture(account, set(account.read), set(account.wanted)))
        + block(" ".join(key), "font-size:12px")
        + (_stepper(account) if stepper and len(account.steps) > 1 else "")
    )


def _picture(
    account: Account,
    read: Collection[InputElement],
    wanted: Collection[InputElement],
    now: Collection[InputElement] = (),
) -> str:
    """The planes of each input that hold an element of either formula, those that differ first."""
    differing = sorted(set(account.read) ^ set(account.wanted))
    planes: dict[tuple[int, tuple[int, ...]], InputElement] = {}
    for each in (*now, *differing, *account.read):
        if sum(position == each.position for position, _ in planes) < MOST_PLANES:
            planes.setdefault((each.position, each.index[:-2]), each)

    def marked(each: InputElement) -> str:
        sign, _, style = MARKS.get((each in read, each in wanted), ("", "", "opacity:0.6"))
        value = number(account.arrays[each.array][each.index], 3)
        return cell(f"{sign} {value}".strip(), f"{style};{NOW}" if each in now else style)

    return "".join(_plane(each, account.arrays[each.array].shape, marked) for _, each in sorted(planes.items()))


def _plane(around: InputElement, shape: tuple[int, ...], marked: Callable[[InputElement], str]) -> str:
    fixed, spans = around.index[:-2], list[range]()
    for at, size, most in zip(around.index[::-1], shape[::-1], (MOST_COLUMNS, MOST_ROWS), strict=False):
        start = max(0, min(at - most // 2, size - most))
        spans.insert(0, range(start, min(start + most, size)))
    written = [
        ":" if len(span) == size else f"{span.start}:{span.stop}"
        for span, size in zip(spans, shape[len(fixed) :], strict=True)
    ]
    rows = [(row,) for row in spans[0]] if len(spans) == 2 else [()]
    elements = ([marked(replace(around, index=(*fixed, *row, column))) for column in spans[-1]] for row in rows)
    return grid(f"{around.array}[{', '.join([*map(str, fixed), *written])}]", elements)


def _stepper(account: Account) -> str:
    """Radio buttons choose the step, so it needs no script."""
    numbered = list(enumerate(account.steps))
    if len(numbered) > MOST_STEPS:
        numbered = [*numbered[: MOST_STEPS - 4], *numbered[-4:]]
    name = f"kernellab-{uuid.uuid4().hex}"
    frames = []
    for at, (position, step) in enumerate(numbered):
        back, forward = (
            f'<label for="{name}-{to}" style="{BUTTON};opacity:{1 if 0 <= to < len(numbered) else 0.4}">{label}</label>'
            for label, to in (("◀ Back", at - 1), ("Next ▶", at + 1))
        )
        title = f"Step {position + 1} of {len(account.steps)}"
        frames.append(
            f'<input type="radio" name="{name}" id="{name}-{at}" aria-label="{title}" '
            f'style="position:absolute;opacity:0"{" checked" * (at == 0)}>'
            f'<div style="display:none">{block(f"{back} {forward}  {title}")}{_frame(account, position, step)}</div>'
        )
    summary = '<summary style="cursor:pointer">Step through your code for this element</summary>'
    body = f'<div class="kernellab-steps" style="position:relative">{"".join(frames)}</div>'
    return f'{STEPPER_STYLE}<details class="kernellab-steps" style="display:none">{summary}{body}</details>'


def _frame(account: Account, position: int, step: TracedStep) -> str:
    so_far = {each for earlier in account.steps[: position + 1] for each in earlier.elements}
    words = set(re.findall(r"\w+", step.place.source))
    variables = {name: step.variables[name] for name in (*step.loops, *step.variables) if name in {*words, *step.loops}}
    value = number(step.value)
    formula = step.formula.written(reversed(list(step.formula.terms)))
    return (
        code(f"line {step.place.number}: {step.place.source}")
        + text(_values(variables), MONO)
        + block(_picture(account, so_far, so_far & set(account.wanted), step.elements))
        + text(f"Value now: {value}" + ("" if step.formula.constant is not None else f" = {formula}"), MONO)
    )


def _values(variables: Mapping[str, int]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in variables.items())
