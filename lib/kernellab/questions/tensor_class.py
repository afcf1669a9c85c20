"""The question about a student's tensor class: its operations' rules, its tape and its backward pass."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from kernellab.checker import VISIBLE_SEED
from kernellab.errors import KernellabError
from kernellab.exercises import Draw
from kernellab.golden.calculations import Calculation
from kernellab.questions.classes import Drive, Shortfall, driving, report, shown
from kernellab.questions.finding import Finding
from kernellab.questions.tensor_bugs import try_backward, try_record, try_rule, try_tape

CHAIN = "h = a * b; " + "h = h * a; h = h + b; " * 750 + "out = h.sum()"
TWO_PASSES = "two passes"
_LINE, _TWICE = "h = a * b; out = h.exp()", "h = a * b; out = h + a"
_DIAMOND = "h = a * b; left = h.exp(); right = h * b; out = left + right"
# Whichever parent a search takes first, one of these has it meet h by the short path.
_UNEVEN = [f"h = a * b; i = h * a; j = i * b; out = {last}" for last in ("h * j", "j * h")]
_NETWORK = "h = (a @ b + c).relu(); out = (h * h + h * c).sum()"

# For each step, its cases: a group, a formula, and the shapes of its inputs a, b and c. The easiest come first.
CASES: dict[str, list[tuple[Any, ...]]] = {
    "functions": [(name, f"a.{name}()", shape) for name in ("relu", "exp") for shape in [(6,), (3, 4, 2)]],
    "arithmetic": [
        *(
            (name, f"a {sign} b", shape, shape)
            for name, sign in [("add", "+"), ("multiply", "*")]
            for shape in [(3,), ()]
        ),
        ("add", "a + a", (2, 3)),
        ("multiply", "a * a", (2, 3)),
        *(
            (group, f"a {sign} b", *shapes)
            for group, pairs in {
                "new axes": [((2, 3), (3,)), ((3,), (3, 3)), ((), (2, 3)), ((2, 3, 4), (4,))],
                "stretched axes": [((2, 3), (2, 1)), ((1, 3), (2, 1)), ((2, 3, 4), (3, 1)), ((1, 3, 1), (2, 3, 4))],
            }.items()
            for shapes in pairs
            for sign in "+*"
        ),
    ],
    "product": [
        ("square matrices", "a @ b", (2, 2), (2, 2)),
        ("square matrices", "a @ a", (3, 3)),
        ("other matrices", "a @ b", (2, 3), (3, 4)),
        ("other matrices", "a @ b", (1, 5), (5, 1)),
    ],
    "tape": [
        ("a line", _LINE, (), ()),
        ("a line", "h = a * b; aside = h * c; out = h.exp()", (), (), ()),
        *(("a value used twice", text, (), ()) for text in ("h = a * b; out = h * h", _TWICE)),
        *(("a diamond", text, (), ()) for text in (_DIAMOND, *_UNEVEN)),
        ("a long chain", CHAIN, (), ()),
    ],
    "backward": [
        ("a line", _LINE, (), ()),
        ("a line", "h = a + b; i = h * c; out = i.sum()", (2, 3), (2, 3), (2, 3)),
        *(("a value used twice", text, (), ()) for text in (_TWICE, "h = a * b; out = h * h")),
        ("a value used twice", "h = a + b; i = h + a; j = i * i; out = j.sum()", (3,), (3,)),
        *(("a diamond", text, (), ()) for text in (_DIAMOND, *_UNEVEN)),
        (TWO_PASSES, _LINE, (), ()),
        ("a long chain", CHAIN, (), ()),
        ("a network", _NETWORK, (5, 3), (3, 4), (4,)),
    ],
}
STEPS = ("record", *CASES)
# The earlier steps that can cause each of backward's diagnoses. For any other, they all can.
_CAUSES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("hang", "crash", "gradient-overwritten"), ()),
    **dict.fromkeys(("rule-too-early", "rule-repeated", "no-seed", "too-deep"), ("tape",)),
}


class Autograd:
    """Is `kind`, a tensor class as lesson 10 describes it, right in these steps? Each group of cases earns its share.

    The steps are "record", "functions", "arithmetic", "product", "tape" and "backward".
    """

    def __init__(self, kind: Any, *steps: str) -> None:
        if not steps or not set(steps) <= set(STEPS):
            raise KernellabError(f"name one or more of the steps {', '.join(STEPS)}, not {steps}")
        self.kind, self.steps = kind, steps

    def ask(self, seed: int) -> Finding:
        with driving(self.kind) as drive:
            finding = _ask(drive, self.steps, seed)
            if self.steps == ("backward",) and finding.diagnosis:
                earlier = (_ask(drive, (step,), seed) for step in _CAUSES.get(finding.diagnosis, STEPS[:-1]))
                if cause := next((each for each in earlier if not each.passed), None):
                    summary = f"{finding.summary.partition('. ')[0]}. Mend an earlier step first."
                    return replace(finding, diagnosis=cause.diagnosis, summary=summary, evidence=cause.to_text())
            return finding


def autograd(kind: Any, *steps: str) -> Finding:
    """Check these steps of a tensor class on the visible cases, and return the report. See `Autograd`."""
    return Autograd(kind, *steps).ask(VISIBLE_SEED)


def formulas(step: str, draw: Draw) -> Iterator[tuple[str, Calculation]]:
    """Each case's group and formula. The shapes are fixed, and the values are drawn."""
    for group, text, *shapes in CASES[step]:
        if text == CHAIN:  # Far from 1, its many factors would overflow or vanish.
            values = [draw.uniform(0.998, 1.002, *shape) for shape in shapes]
        elif text == _NETWORK:  # Rounded values could add up to exactly 0, where ReLU has no slope.
            values = [draw.signed(*shape) for shape in shapes]
        else:  # Short enough to check by hand, all different in size, and none 0 or 1, which would hide a factor.
            sizes = iter(draw.rng.permutation(np.arange(110, 300)) / 100)
            values = [
                np.sign(x := draw.signed(*shape)) * np.fromiter(sizes, float, x.size).reshape(shape) for shape in shapes
            ]
        yield group, Calculation(text, dict(zip("abc", values, strict=False)))


def _ask(drive: Drive, steps: tuple[str, ...], seed: int) -> Finding:
    draw = Draw(seed, float)
    return report(f"Tensor ({', '.join(steps)})", (test for step in steps for test in _tests(drive, step, draw)))


def _tests(drive: Drive, step: str, draw: Draw) -> Iterator[tuple[str, str, Callable[[], Shortfall | None]]]:
    if step == "record":
        data = draw.whole(1, 9, 2, 3).astype(int)
        yield "a new tensor", f"Tensor({data.tolist()})", partial(try_record, drive, data)
        return
    for group, formula in formulas(step, draw):
        text = f"a chain of {len(formula.terms):,} tensors" if formula.text == CHAIN else formula.text
        inputs = "".join(f"\n{name} is {shown(value)}" for name, value in formula.inputs.items())
        if step == "tape":
            yield group, text, partial(try_tape, drive, formula)
        elif step == "backward":
            again = ", worked out and sent backward twice" if group == TWO_PASSES else ""
            yield group, text + again + inputs, partial(try_backward, drive, formula, 2 if again else 1)
        else:
            shape = formula.values[-1].shape
            grad = np.sign(draw.signed(*shape)) * np.round(draw.distinct(3, 8, *shape), 2)
            yield group, text + inputs, partial(try_rule, drive, formula, np.asarray(grad))
