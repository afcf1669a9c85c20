"""relu_backward(grad, x) -> dx, for the rows of a linear layer and for images. The slope at 0 is taken to be 0."""

from collections.abc import Iterator

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, Working, exact
from kernellab.exercises.common.exercise import Array, Kernel
from kernellab.exercises.common.loops import add_output_bugs
from kernellab.exercises.common.parts import only
from kernellab.exercises.common.working import number
from kernellab.faults import Diagnosis

SHAPES: dict[str, list[tuple[int, ...]]] = {
    "matrices": [(2, 3), (5, 2), (1, 6)],
    "images": [(2, 3, 4, 5), (3, 2, 5, 1), (1, 1, 28, 28)],
    "large": [(67, 131), (2, 5, 67, 69)],
}


def cases(draw: Draw) -> Iterator[Case]:
    yield Case("matrices", draw.whole(1, 9, 2, 4), np.sign(draw.signed(2, 4)) * draw.whole(2, 9, 2, 4))
    for group, shapes in SHAPES.items():
        for shape in shapes:
            yield Case(group, draw.signed(*shape), draw.signed(*shape))
            yield Case(group, draw.signed(*shape), draw.uniform(0.1, 8, *shape))
    yield Case("at and near zero", draw.whole(1, 9, 2, 6), draw.whole(-1, 1, 2, 6))
    yield Case("at and near zero", draw.signed(2, 3, 4, 5), draw.sparse(2, 3, 4, 5))
    yield Case("at and near zero", draw.signed(3, 5), draw.signed(3, 5) * 1e-30)


def explain(output: str, index: tuple[int, ...], grad: Array, x: Array) -> Working:
    return Working({}, f"x is {number(x[index])} there, so {number(grad[index])} × a slope of {int(x[index] > 0)}")


exercise = Exercise(golden.relu_backward, cases, tolerance=exact, outputs={"dx": ()}, explain=explain)


@exercise.bug(Diagnosis.WRONG_GATE, "You test the sign of grad, not that of x.")
def gated_by_grad(right: Kernel, grad: Array, x: Array) -> Array:
    return right(grad, grad)


@exercise.bug(Diagnosis.WRONG_GATE, "You let the gradient through where x is exactly 0.", "Here, the slope at 0 is 0.")
def open_at_zero(right: Kernel, grad: Array, x: Array) -> Array:
    return right(grad, x + (x == 0))


@exercise.bug(Diagnosis.WRONG_GATE, "You let the gradient through where x is negative.", also_positive=[False, True])
def open_below_zero(right: Kernel, grad: Array, x: Array, also_positive: bool) -> Array:
    return right(grad, np.ones_like(x) if also_positive else -x)


@exercise.bug(Diagnosis.WRONG_GATE, "You drop negative gradients too.")
def positive_only(right: Kernel, grad: Array, x: Array) -> Array:
    return right(np.maximum(grad, 0), x)


@exercise.bug(Diagnosis.MISSING_GRAD, "You return ReLU's slope or its output, and never use grad.", slope=[True, False])
def no_chain_rule(right: Kernel, grad: Array, x: Array, slope: bool) -> Array:
    return right(np.ones_like(x) if slope else x, x)


@exercise.bug(Diagnosis.OTHER, "You multiply grad by ReLU's output, not by its slope.", "How steep is ReLU at 3?")
def times_output(right: Kernel, grad: Array, x: Array) -> Array:
    return right(grad * x, x)


@exercise.bug(Diagnosis.EDGE_SKIPPED, "Your loop runs len(x) times, which is too few.", "x.size or len(x)?")
def first_axis(right: Kernel, grad: Array, x: Array) -> Array:
    return only(right(grad, x).ravel(), np.s_[: len(x)], 0).reshape(x.shape)


@exercise.limit(Diagnosis.FIXED_SIZE, "Your kernel is right only when x has rank {rank}.", rank=[2, 4])
def one_rank(grad: Array, x: Array, rank: int) -> bool:
    return x.ndim == rank


add_output_bugs(exercise)
