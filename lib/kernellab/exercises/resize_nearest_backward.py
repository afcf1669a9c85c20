"""resize_nearest_backward(grad, in_h, in_w, scale_h, scale_w) -> dx."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, Working, rounding
from kernellab.exercises.common.exercise import IMAGES, Array, Kernel
from kernellab.exercises.common.loops import add_image_bugs, loop_orders, never_reset
from kernellab.exercises.common.parts import ONE_SHORT, PLANE_AXES, only, partly_read
from kernellab.exercises.common.resizing import add_resizing_bugs, shapes, sources
from kernellab.exercises.common.windows import roll_up
from kernellab.exercises.common.working import total
from kernellab.faults import Diagnosis
from kernellab.golden.tolerance import largest


def cases(draw: Draw) -> Iterator[Case]:
    for group, (batch, channels, height, width), scale_h, scale_w in shapes():
        shape = batch, channels, int(height * scale_h), int(width * scale_w)
        grad = draw.whole(1, 24, *shape) if batch * channels * height * width <= 6 else draw.signed(*shape)
        yield Case(group, grad, height, width, scale_h, scale_w)
    yield Case("all together", draw.inked(1, 2, 6, 12), 4, 6, 1.5, 2.0)


def tolerance(grad: Array, in_h: int, in_w: int, scale_h: float, scale_w: float) -> Array:
    copies = np.ceil(scale_h) * np.ceil(scale_w)
    return rounding(grad.dtype, copies, largest(grad) * copies)


def explain(output: str, index: tuple[int, ...], grad: Array, in_h: int, in_w: int, *scales: float) -> Working:
    image, channel, row, col = index
    copies = grad[image, channel][sources(in_h, scales[0]) == row][:, sources(in_w, scales[1]) == col]
    if not copies.size:
        return Working({}, "no output element is a copy of this one, so its gradient")
    return Working({"grad of its copies": copies}, total(copies))


def with_sources(right: Kernel, rows: Array, cols: Array, grad: Array, in_h: int, in_w: int, *scales: float) -> Array:
    return roll_up(grad, rows, cols, (in_h, in_w), add=True)


exercise = Exercise(golden.resize_nearest_backward, cases, tolerance=tolerance, outputs={"dx": IMAGES}, explain=explain)


@exercise.bug(Diagnosis.OVERWRITES_SUM, "Each element gets the gradient of just one of its copies.", order=[1, -1])
def one_copy(right: Kernel, grad: Array, in_h: int, in_w: int, scale_h: float, scale_w: float, order: int) -> Array:
    rows, cols = sources(in_h, scale_h)[::order], sources(in_w, scale_w)[::order]
    return roll_up(grad[:, :, ::order, ::order], rows, cols, (in_h, in_w), add=False)


@exercise.bug(
    Diagnosis.WRONG_REDUCTION, "You average the gradients of an element's copies.", "Each copy adds its own share."
)
def averaged(right: Kernel, grad: Array, *rest: Any) -> Array:
    return right(grad, *rest) / np.maximum(right(np.ones_like(grad), *rest), 1)


@exercise.bug(Diagnosis.WRONG_DIVISOR, "You divide the gradient by the scales.", "Each copy adds its own share.")
def divided(right: Kernel, grad: Array, *rest: Any) -> Array:
    return right(grad, *rest) / (rest[-2] * rest[-1])


exercise.bug(Diagnosis.EDGE_SKIPPED, "An edge of grad is never read.", part=ONE_SHORT, axes=PLANE_AXES)(partly_read)


@exercise.bug(Diagnosis.EDGE_SKIPPED, "Your loops run over dx's size, and miss the rest of grad.")
def input_sized(right: Kernel, grad: Array, in_h: int, in_w: int, *scales: float) -> Array:
    return right(only(only(grad, np.s_[:in_h], 2), np.s_[:in_w], 3), in_h, in_w, *scales)


@exercise.bug(Diagnosis.ACCUMULATOR_NOT_RESET, "Each element's sum starts from the one before.", nest=loop_orders(4))
def not_reset(right: Kernel, *args: Any, nest: tuple[int, ...]) -> Array:
    return never_reset(right(*args), nest)


add_resizing_bugs(exercise, with_sources, image=lambda grad, in_h, in_w, *scales: (in_h, in_w))
add_image_bugs(exercise)
