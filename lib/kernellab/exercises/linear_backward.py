"""linear_backward(grad, x, weight) -> (dx, dweight, dbias)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, Working, rounding
from kernellab.exercises.common.exercise import Array, Kernel
from kernellab.exercises.common.gradients import Gradients, add_gradient_bugs
from kernellab.exercises.common.parts import same_shape
from kernellab.exercises.common.working import dot, total
from kernellab.faults import Diagnosis
from kernellab.golden.tolerance import largest

# group: [(batch, inputs, outputs), ...]
SHAPES = {
    "one output": [(1, 3, 1), (1, 1, 1), (1, 5, 1)],
    "one sample": [(1, 3, 2), (1, 4, 4), (1, 2, 5), (1, 1, 3), (1, 3, 3)],
    "batch": [(2, 3, 2), (3, 3, 3), (5, 4, 2), (2, 5, 7), (4, 4, 4), (7, 2, 3), (3, 2, 1), (4, 16, 10)],
    "large": [(2, 784, 10), (261, 3, 2), (2, 3, 261), (35, 67, 37), (67, 35, 70)],
}


def cases(draw: Draw) -> Iterator[Case]:
    for group, shapes in SHAPES.items():
        for number, (batch, inputs, outputs) in enumerate(shapes):
            sizes = (batch, outputs), (batch, inputs), (outputs, inputs)
            readable = number == 0 and group != "large"
            yield Case(group, *(draw.whole(2, 9, *size) if readable else draw.signed(*size) for size in sizes))
    yield Case("batch", draw.sparse(4, 5), draw.sparse(4, 6), draw.sparse(5, 6))
    yield Case("batch", draw.signed(3, 2) * 1e-12, draw.signed(3, 4), draw.signed(2, 4))
    yield Case("batch", draw.signed(4, 3), draw.inked(4, 6), draw.signed(3, 6))


def tolerance(grad: Array, x: Array, weight: Array) -> Gradients:
    batch, outputs = grad.shape
    return (
        rounding(x.dtype, outputs, largest(grad) * np.abs(weight).sum(axis=0)),
        rounding(x.dtype, batch, largest(x) * np.abs(grad).sum(axis=0)[:, None]),
        rounding(x.dtype, batch, np.abs(grad).sum(axis=0)),
    )


def explain(output: str, index: tuple[int, ...], grad: Array, x: Array, weight: Array) -> Working:
    if output == "dbias":
        return Working({f"grad[:, {index[0]}]": grad[:, index[0]]}, total(grad[:, index[0]]))
    row, col = index
    if output == "dx":
        return Working({f"grad[{row}]": grad[row], f"weight[:, {col}]": weight[:, col]}, dot(grad[row], weight[:, col]))
    return Working({f"grad[:, {row}]": grad[:, row], f"x[:, {col}]": x[:, col]}, dot(grad[:, row], x[:, col]))


exercise = Exercise(
    golden.linear_backward,
    cases,
    tolerance=tolerance,
    outputs={"dx": ("sample", "input"), "dweight": ("output", "input"), "dbias": ("output",)},
    explain=explain,
)


@exercise.bug(Diagnosis.TRANSPOSED_WEIGHT, "You treat the weight as (inputs, outputs), but it is (outputs, inputs).")
def transposed_read(right: Kernel, grad: Array, x: Array, weight: Array) -> Any:
    return right(grad, x, same_shape(weight.T, weight))


@exercise.bug(Diagnosis.TRANSPOSED_WEIGHT, "It comes out as (inputs, outputs), but the weight is (outputs, inputs).")
def transposed_result(right: Kernel, *args: Array) -> Gradients:
    dx, dweight, dbias = right(*args)
    return dx, dweight.T, dbias


@exercise.bug(
    Diagnosis.WRONG_REDUCTION, "You sum grad over the outputs, not over the batch.", "How many biases are there?"
)
def other_axis(right: Kernel, grad: Array, *rest: Array) -> Gradients:
    dx, dweight, _ = right(grad, *rest)
    return dx, dweight, grad.sum(axis=1)


add_gradient_bugs(exercise, rank=2)
