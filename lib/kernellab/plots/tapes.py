"""Pictures of a student's own framework: its tape, and how it learns."""

from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any

import numpy as np
from matplotlib.patches import FancyArrowPatch

from kernellab import datasets, runner
from kernellab.display.picture import Note, Picture, captioned
from kernellab.display.style import BLUE, GREEN, GREY, INK, ORANGE, RED
from kernellab.errors import KernellabError
from kernellab.faults import Diagnosis, Fault
from kernellab.golden.calculations import Calculation
from kernellab.questions.classes import close, driving
from kernellab.questions.tensor_bugs import plain
from kernellab.runner.objects.drivers import on_one_thread

MOST_TENSORS, MOST_ELEMENTS, SMOOTHING = 10, 1000, 10
_SIGNS = {"__add__": "+", "__mul__": "*", "__matmul__": "@"}
_LINES = [(BLUE, ":"), (ORANGE, "--"), (GREEN, "-"), (RED, "-.")]


def tape(formula: str, kind: Any = None, /, **inputs: Any) -> Picture | Note:
    """A picture of the tape of a formula such as `h = a * b; out = h + a`, with each tensor's data and gradient.

    It is that of the tensor class `kind`, with what is wrong in red, or else golden's. It may have 10 tensors.
    """
    worked = Calculation(formula, inputs)
    if len(worked.terms) > MOST_TENSORS or max(value.size for value in worked.values) > MOST_ELEMENTS:
        raise KernellabError(f"this picture takes up to {MOST_TENSORS} tensors of {MOST_ELEMENTS:,} elements")
    right = [worked.gradient(index) for index in range(len(worked.terms))]
    if kind is None:
        return _draw(worked, sorted(worked.needed()), worked.values, right, right, "Computed by golden.")
    values, grads, credit = worked.values, None, "The order is your tape's. Gradients appear once your backward runs."
    with driving(kind) as drive:
        try:
            order = drive("tape", plain(worked)[1])
        except runner.KernelError as error:
            return _excuse(error.fault)
        with suppress(runner.KernelError):
            values, grads, _ = drive("backward", *plain(worked), 1)
            credit = "Computed by your Tensor."
    if not 0 < len(order) <= 2 * MOST_TENSORS or -1 in order:
        return Note("No picture: your tape isn't a list of this formula's tensors. Its check says more.")
    return _draw(worked, order, values, grads, right, credit)


def _draw(formula: Calculation, order: list[int], values: Any, grads: Any, right: Any, credit: str) -> Picture:
    names = [term.name for term in formula.terms]
    wrong = [f"{names[index]} is missing" for index in sorted(formula.needed() - set(order))]
    wrong += [f"{names[index]} is repeated" for index in sorted(set(order)) if order.count(index) > 1]
    boxes, arrows = [], []
    for place, index in enumerate(order):
        name, method, parents = formula.terms[index]
        is_wrong = grads is not None and not close(grads[index], right[index])
        made = f" {_SIGNS[method]} ".join(names[at] for at in parents) if method in _SIGNS else ""
        made = made or (f"{names[parents[0]]}.{method}()" if method else "an input")
        grad = "" if grads is None else f"grad {_brief(grads[index])}"
        if is_wrong:
            wrong.append(f"{name}.grad should be {_brief(right[index]) if right[index].ndim == 0 else 'different'}")
        boxes.append((name, made if name.isidentifier() else "", f"data {_brief(values[index])}", grad, is_wrong))
        for parent in sorted(set(parents) & set(order)):
            arrows.append((order.index(parent), place))
            wrong += [f"{name} comes before its parent {names[parent]}"] * (order.index(parent) > place)
    caption = f"Arrows lead from a parent to what is made from it. {credit}"
    caption += f" Wrong: {'; '.join(dict.fromkeys(wrong))}." if wrong else ""

    figure = captioned(max(6.5, 1.3 * len(order)), 3.2, caption, formula.text)
    axes = figure.add_subplot(xlim=(-0.5, len(order) - 0.5), ylim=(-1.75, 1.5))
    axes.set_axis_off()
    write = partial(axes.text, ha="center", va="center")
    for place, (name, made, data, grad, is_wrong) in enumerate(boxes):
        edge = RED if is_wrong else GREY if made == "an input" else BLUE
        axes.bar(place, 1.3, 0.88, -1.3, fc="white", ec=edge, lw=2.6 if is_wrong else 1.4)
        write(place, -0.22, name, size=11 if len(name) < 11 else 7, weight="bold")
        write(place, -0.5, made, size=9, color=GREY)
        write(place, -0.82, data, size=9.5, color=INK)
        write(place, -1.1, grad + " ✗" * is_wrong, size=9.5, color=RED if is_wrong else BLUE)
    for start, end in arrows:
        # A longer arrow leaves and lands further out, so that no two share an end.
        way, span = np.sign(end - start), abs(end - start)
        inset, colour = way * max(0.3 - 0.11 * span, -0.35), GREY if way > 0 else RED
        bend = f"arc3,rad={-way * min(0.5, 1.5 / span)}"
        style: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 13, "color": colour, "lw": 1.8 - way / 2}
        axes.add_patch(FancyArrowPatch((start + inset, 0), (end - inset, 0), connectionstyle=bend, **style))
    axes.text(-0.44, -1.6, "forward: the tape is written →", color=INK, size=10, va="center")
    axes.text(len(order) - 0.56, -1.6, "← backward: it is read", color=BLUE, size=10, va="center", ha="right")
    listed = "; ".join(", ".join(filter(None, box[:4])) for box in boxes)
    return Picture.of(figure, f"The tape of {formula.text}, from left to right: {listed}. {caption}")


def _brief(array: np.ndarray) -> str:
    return f"{array + 0:.4g}".replace("-", "−") if array.ndim == 0 else str(array.shape)


def learning(**trainers: Callable[..., Any]) -> Picture | Note:
    """A picture of how each function learns MNIST: its losses, and the share of the test digits that it then reads.

    Each takes training images (10000, 784) from 0 to 255, their labels (10000,) and test images (10000, 784).
    It returns the loss of each step, and the test images' logits (10000, 10).
    """
    if not 1 <= len(trainers) <= 4:
        raise KernellabError(f"this picture takes 1 to 4 functions, each by a name, not {len(trainers)}")
    (images, labels), (tests, truths) = datasets.mnist_train(), datasets.mnist_test()
    curves, excuses = {}, {}
    for name, trainer in trainers.items():
        try:
            with closing(runner.pack(partial(on_one_thread, trainer))) as packed:
                losses, logits = packed(images.reshape(-1, 784), labels, tests.reshape(-1, 784))
        except runner.KernelError as error:
            excuses[name] = error.fault
            continue
        share = np.mean(datasets.answers(logits) == truths)
        curves[f"{name}: {share:.1%} of the test digits"] = np.where(np.isfinite(losses), losses, np.nan)
    if not curves:
        return _excuse(next(iter(excuses.values())))
    caption = f"Computed by your own framework. Each curve is the mean loss of the last {SMOOTHING} steps."
    caption += "".join(f" {name} is left out. {fault.message}" for name, fault in excuses.items())
    figure = captioned(7.5, 3.8, caption, "Your framework learns to read digits")
    axes = figure.subplots()
    for (label, losses), (colour, line) in zip(curves.items(), _LINES, strict=False):
        steps = np.arange(1, len(losses) + 1)
        smooth = np.convolve(losses, np.ones(SMOOTHING))[: len(losses)] / np.minimum(steps, SMOOTHING)
        axes.plot(steps, smooth, line, color=colour, lw=2, label=label)
    axes.set(xlabel="step", ylabel="loss", ylim=(0, None), xlim=(0, None))
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    return Picture.of(figure, f"The loss at each step of training. {'. '.join(curves)}. {caption}")


def _excuse(fault: Fault) -> Note:
    if fault.slug == Diagnosis.NOT_IMPLEMENTED:
        return Note("No picture yet: some of the code that it needs isn't written.")
    return Note(f"No picture: your code didn't get through, and its checks say more. {fault}")
