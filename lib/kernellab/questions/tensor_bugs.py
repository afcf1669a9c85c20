"""Tries a student's tensor class on one formula, and names what it does wrong."""

# ruff: noqa: E501 (one bug a line)

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from kernellab.faults import Diagnosis, Fault
from kernellab.golden.calculations import Calculation
from kernellab.questions.classes import Drive, Shortfall, close, shown
from kernellab.runner import KernelError

# fmt: off
BUGS = {
    "wrong-record": ("A new tensor's `{}` isn't as the step describes it.", "Hold each line of __init__ against the table above it."),
    "wrong-value": ("The result's data is wrong, before any gradient is asked for.", "Compute with the parents' data, which are arrays."),
    "wrong-parents": ("The result doesn't record the tensors that it was made from.", "A parent is the tensor itself: no copy, and not its data."),
    "rule-not-a-tuple": ("Your rule doesn't return a tuple with one gradient for each parent.", "A tuple of one needs its comma, as in the example."),
    "modifies-input": ("Your operation changes a parent's data, or the gradient that its rule was given.", "Other tensors still need those arrays. Make a new one."),
    "broadcast-not-summed": ("A parent was broadcast, and its gradient isn't summed back to its own shape.", "Which axes did broadcasting add in front, and which did it stretch from length 1?"),
    "broadcast-averaged": ("You average the gradients of a broadcast element's copies.", "If an element is used three times, how much does a nudge to it count?"),
    "transposed-product": ("In the matrix product's rule, a factor is transposed wrongly or on the wrong side.", "Write down the three shapes, with all sizes different. Only one arrangement gives each parent's shape."),
    "missing-grad": ("Your rule returns the operation's own slope, and ignores the gradient that it is given.", "What does the chain rule do with the two?"),
    "swapped-gradients": ("Each parent gets the gradient that belongs to the other.", "If a grows a little, by how much does a * b grow?"),
    "wrong-gate": ("ReLU's rule lets the gradient through in the wrong places.", "Whose sign decides whether a nudge changes the output?"),
    "wrong-rule": ("Your rule gives a wrong gradient.", "Nudge one element of that parent by hand. What happens to each element of the result?"),
    "tape-incomplete": ("Your tape leaves out a tensor that the output comes from, or the output itself.", "Do you follow parents all the way to the inputs, and start afresh at each call?"),
    "tape-repeats": ("A tensor is on your tape more than once.", "Two paths can lead to one tensor. How would you know that you have met it?"),
    "tape-has-strangers": ("Your tape holds something that the output doesn't come from.", "Start from the output, and keep only the tensors that its parents lead to."),
    "wrong-order": ("On your tape, a tensor comes before one of its parents.", "The order in which you find tensors isn't the order in which they were made."),
    "too-deep": ("Your code calls itself for each tensor, and Python allows only about 1,000 such calls.", "Keep a list of the tensors that you have still to visit, and loop until it is empty."),
    "rule-too-early": ("A tensor's rule runs in the wrong order, before all of its gradient has arrived.", "Whose gradient is known first? So from which end must you read the tape?"),
    "rule-repeated": ("A tensor's rule runs more than once, so part of its gradient is passed on twice.", "The tape has each tensor once. Does anything else decide which rule runs?"),
    "no-seed": ("No gradient reaches any input.", "What is the output's gradient with respect to itself, and where is each rule's result stored?"),
    "gradient-overwritten": ("A gradient is overwritten where it should be summed.", "When a rule's result reaches a parent, what may be in its grad already?"),
    "wrong-gradient": ("An input's gradient is wrong.", "Draw a small formula with kl.plots.tape, and find the wrong gradient that is nearest to the output."),
}
# fmt: on
FEW_TERMS = 10  # Beyond this, a formula isn't spelt out or searched.


def _bug(slug: str, evidence: str = "", *details: str) -> Shortfall:
    says, hint = BUGS[slug]
    return Shortfall(Fault(slug, says.format(*details), hint), evidence)


def plain(formula: Calculation) -> tuple[list[np.ndarray], list[Any]]:
    """Its inputs and terms, as a driver takes them."""
    return list(formula.inputs.values()), [(term.method, term.parents) for term in formula.terms]


def try_record(drive: Drive, data: np.ndarray) -> Shortfall | None:
    wrong = [name for name, is_right in drive("record", data).items() if not is_right]
    return _bug("wrong-record", "", wrong[0]) if wrong else None


def try_rule(drive: Drive, formula: Calculation, grad: np.ndarray) -> Shortfall | None:
    """The formula has one operation, whose rule is called on `grad`."""
    out = formula.terms[-1]
    try:
        data, parents, returned, untouched = drive("rule", *plain(formula), grad)
    except KernelError as error:
        if out.method == "__matmul__":
            return _raised(error.fault, "ValueError", "transposed-product")
        raise
    if not untouched:
        return _bug("modifies-input")
    if not close(data, formula.values[-1]):
        return _bug("wrong-value", f"the result is {shown(data)}, expected {shown(formula.values[-1])}")
    if set(parents) != set(out.parents):
        return _bug("wrong-parents")
    if returned is None or len(returned) != len(parents):
        return _bug("rule-not-a-tuple")
    for parent in dict.fromkeys(out.parents):
        expected = formula.gradient(parent, grad)
        parts = [part for index, part in zip(parents, returned, strict=True) if index == parent]
        got = next((part for part in parts if part.shape != expected.shape), None)
        if not close(got := np.sum(parts, axis=0) if got is None else got, expected):
            name = formula.terms[parent].name
            evidence = (
                f"the rule is given {shown(grad)}\nfor {name} it returns {shown(got)}\nexpected {shown(expected)}"
            )
            return _bug(_rule_bug(formula, parent, grad, got), evidence)
    return None


def _rule_bug(formula: Calculation, parent: int, grad: np.ndarray, got: np.ndarray) -> str:
    out, expected = formula.terms[-1], formula.gradient(parent, grad)
    if out.method == "__matmul__":
        factors = [each for array in (grad, *formula.inputs.values()) for each in (array, array.T)]
        products = (a @ b for a, b in product(factors, factors) if a.shape[1] == b.shape[0])
        if any(close(got, each) for each in products):
            return "transposed-product"
    elif expected.shape != grad.shape:
        if got.shape != expected.shape:
            return "broadcast-not-summed"
        if close(got * grad.size / got.size, expected):
            return "broadcast-averaged"
    if close(got, formula.gradient(parent)):
        return "missing-grad"
    if any(close(got, formula.gradient(other, grad)) for other in out.parents):
        return "swapped-gradients"
    is_gated = out.method == "relu" and got.shape == grad.shape and np.all((got == grad) | (got == 0))
    return "wrong-gate" if is_gated else "wrong-rule"


def try_tape(drive: Drive, formula: Calculation) -> Shortfall | None:
    try:
        tape = drive("tape", plain(formula)[1])
    except KernelError as error:
        return _raised(error.fault, "RecursionError", "too-deep")
    names = [formula.terms[index].name if index >= 0 else "?" for index in tape[: 2 * FEW_TERMS]]
    evidence = f"your tape is [{', '.join(names)}{', …' * (len(tape) > len(names))}]"
    places = {index: place for place, index in enumerate(tape)}
    if places.keys() - formula.needed():
        return _bug("tape-has-strangers", evidence)
    if formula.needed() - places.keys():
        return _bug("tape-incomplete", evidence)
    if len(places) < len(tape):
        return _bug("tape-repeats", evidence)
    is_ordered = all(places[parent] < places[index] for index in tape for parent in formula.terms[index].parents)
    return None if is_ordered else _bug("wrong-order", evidence)


def try_backward(drive: Drive, formula: Calculation, passes: int = 1) -> Shortfall | None:
    """Each pass works the formula out afresh from the same input tensors, whose gradients must add up."""
    try:
        _, grads, called = drive("backward", *plain(formula), passes)
    except KernelError as error:
        return _raised(error.fault, "RecursionError", "too-deep")
    for index, name in enumerate(formula.inputs):
        if not close(grads[index], expected := passes * formula.gradient(index)):
            evidence = f"{name}.grad is {shown(grads[index])}, expected {shown(expected)}"
            if len(called) <= FEW_TERMS:
                order = ", ".join(formula.terms[at].name for at in called)
                evidence += f"\nthe rules ran in this order: {order or 'none'}"
            return _bug(_backward_bug(formula, grads[: len(formula.inputs)], called), evidence)
    return None


def _backward_bug(formula: Calculation, grads: list[np.ndarray], called: list[int]) -> str:
    if len(set(called)) < len(called):
        return "rule-repeated"
    turns = {index: turn for turn, index in enumerate(called)}
    if any(turns.get(parent, len(turns)) < turns[index] for index in called for parent in formula.terms[index].parents):
        return "rule-too-early"
    if not any(grad.any() for grad in grads):
        return "no-seed"
    if len(formula.terms) <= FEW_TERMS:
        uses = [each for index in range(len(formula.terms)) if (each := formula.uses(index))]
        # Either one use of each tensor is all that counts, or one pass is.
        for cut in [*({use for each in uses for use in each} - set(kept) for kept in product(*uses)), set()]:
            if all(close(grad, formula.gradient(index, cut=cut)) for index, grad in enumerate(grads)):
                return "gradient-overwritten"
    return "wrong-gradient"


def _raised(fault: Fault, exception: str, slug: str) -> Shortfall:
    """If the fault is this exception, it is put down to the bug `slug`."""
    if fault.slug != Diagnosis.EXCEPTION or exception not in fault.message:
        return Shortfall(fault)
    says, hint = BUGS[slug]
    return Shortfall(replace(fault, slug=slug, message=says, hint=hint), fault.message)
