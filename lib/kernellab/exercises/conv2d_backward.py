"""conv2d_backward(grad, x, weight, stride, padding) -> (dx, dweight, dbias)."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, Working, rounding
from kernellab.exercises.common.convolution import SHAPES, SHORT_FILTERS, SMALL, add_convolution_limits
from kernellab.exercises.common.exercise import IMAGES, Array, Kernel
from kernellab.exercises.common.gradients import Gradients, add_gradient_bugs
from kernellab.exercises.common.parts import LAST, ONE_SHORT, PLANE_AXES, only, same_shape
from kernellab.exercises.common.windows import TapRules, add_placement_bugs, positions, right_rule, roll_up, unroll
from kernellab.exercises.common.working import dot, total
from kernellab.faults import Diagnosis
from kernellab.golden.forward import padded, windows
from kernellab.golden.tolerance import largest
from kernellab.graph import shapes


def cases(draw: Draw) -> Iterator[Case]:
    for group, layers in SHAPES.items():
        for number, (shape, filters, height, width, stride, padding) in enumerate(layers):
            weight = filters, shape[1], height, width
            sizes = shapes.conv2d(shape, weight, (filters,), stride, padding), shape, weight
            readable = number == 0 and math.prod(shape) <= SMALL
            arrays = (draw.whole(1, 9, *size) if readable else draw.signed(*size) for size in sizes)
            yield Case("window" if group == "bias" else group, *arrays, stride, padding)
    yield Case("all together", draw.sparse(2, 3, 5, 6), draw.sparse(2, 2, 5, 6), draw.sparse(3, 2, 3, 3), 1, 1)
    yield Case("all together", draw.signed(1, 2, 3, 3) * 1e-12, draw.signed(1, 2, 4, 5), draw.signed(2, 2, 2, 3), 1, 0)
    yield Case("all together", draw.signed(1, 2, 4, 5), draw.inked(1, 2, 6, 7), draw.signed(2, 2, 3, 3), 1, 0)


def tolerance(grad: Array, x: Array, weight: Array, stride: int, padding: int) -> Gradients:
    per_filter = np.abs(grad).sum(axis=(0, 2, 3))
    return (
        rounding(x.dtype, weight[:, 0].size, largest(grad) * np.abs(weight).sum(axis=(0, 2, 3))[:, None, None]),
        rounding(x.dtype, grad[:, 0].size, largest(x) * per_filter[:, None, None, None]),
        rounding(x.dtype, grad[:, 0].size, per_filter),
    )


def explain(
    output: str, index: tuple[int, ...], grad: Array, x: Array, weight: Array, stride: int, padding: int
) -> Working:
    if output == "dx":
        image, channel, row, col = index
        pixel = np.zeros((1, 1, *x.shape[2:]))
        pixel[0, 0, row, col] = 1
        out_row, out_col, tap_row, tap_col = windows(pixel, weight.shape[2:], stride, padding)[0, 0].nonzero()
        grads, taps = grad[image][:, out_row, out_col], weight[:, channel, tap_row, tap_col]
        if not grads.size:
            return Working({}, "no window holds this pixel, so its gradient")
        return Working({"grad of the windows that hold it": grads, "weights that met it": taps}, dot(grads, taps))
    grads = grad[:, index[0]]
    if output == "dbias":
        return Working({"grad": grads}, total(grads))
    pixels = windows(x, weight.shape[2:], stride, padding)[:, index[1], :, :, index[2], index[3]]
    return Working({"grad": grads, "pixels that met this weight": pixels}, dot(grads, pixels))


exercise = Exercise(
    golden.conv2d_backward,
    cases,
    tolerance=tolerance,
    outputs={"dx": IMAGES, "dweight": ("filter", "channel", "row", "column"), "dbias": ("filter",)},
    explain=explain,
)
add_convolution_limits(exercise)


def weight_bug(slug: str, says: str, *changes: Kernel) -> None:
    """Declare a bug that gets at the wrong taps, both where it reads the weight and where it writes dweight."""

    @exercise.bug(slug, says, change=changes)
    def changed(right: Kernel, grad: Array, x: Array, weight: Array, *rest: int, change: Kernel) -> Gradients:
        dx, dweight, dbias = right(grad, x, change(weight), *rest)
        return dx, change(dweight), dbias


flips = [lambda w, axes=axes: np.flip(w, axes) for axes in PLANE_AXES]
swaps = [lambda w, axes=axes: same_shape(w.swapaxes(*axes), w) for axes in ((2, 3), (0, 1))]
weight_bug(Diagnosis.FLIPPED_KERNEL, "The filter is upside down or mirrored.", *flips)
weight_bug(Diagnosis.TRANSPOSED_WEIGHT, "Two axes of the weight have changed places.", *swaps)
weight_bug(Diagnosis.WINDOW_SHORT, "Some of the filter's rows or columns are left out.", *SHORT_FILTERS)
weight_bug(Diagnosis.FIXED_SIZE, "You use at most 3×3 of the filter.", lambda w: only(w, np.s_[:3], 2, 3))


def misplaced(
    right: Kernel, grad: Array, x: Array, weight: Array, stride: int, padding: int, rules: TapRules, order: int = 0
) -> Gradients:
    """With an `order`, each window overwrites dx in turn: 1 from the first window on, −1 from the last."""
    side = max(weight.shape[2:])
    rows, cols = positions(rules, x.shape[2:], weight.shape[2:], stride, padding)
    unrolled, dweight, dbias = right(grad, unroll(x, rows, cols), weight, side, 0)
    if not order:
        return roll_up(unrolled, rows, cols, x.shape[2:], add=True), dweight, dbias
    # Beyond a filter that isn't square, a window's place is empty, and must overwrite nothing.
    rows, cols = (
        np.where(np.arange(len(at)) % side < size, at, -1)
        for at, size in zip((rows, cols), weight.shape[2:], strict=True)
    )
    dx = roll_up(unrolled[:, :, ::order, ::order], rows[::order], cols[::order], x.shape[2:], add=False)
    return dx, dweight, dbias


add_placement_bugs(exercise, misplaced)


@exercise.bug(
    Diagnosis.OVERWRITES_SUM, "Where windows overlap, only one counts.", filters=[LAST, np.s_[:]], order=[1, -1]
)
def last_window(right: Kernel, grad: Array, *rest: Any, filters: slice, order: int) -> Gradients:
    x, weight, stride, padding = rest
    return misplaced(right, only(grad, filters, 1), x, weight, stride, padding, (right_rule, right_rule), order)


@exercise.bug(
    Diagnosis.PADDING_WRONG, "It still has the padding round it.", "Which part of the padded gradient belongs to x?"
)
def uncropped(right: Kernel, grad: Array, x: Array, weight: Array, stride: int, padding: int) -> Gradients:
    return right(grad, padded(x, padding), weight, stride, 0)


@exercise.bug(
    Diagnosis.PADDING_WRONG, "You crop the padded gradient from its corner.", "Where does x start in the padded array?"
)
def cropped_early(right: Kernel, grad: Array, x: Array, *rest: Any) -> Gradients:
    dx, dweight, dbias = uncropped(right, grad, x, *rest)
    return dx[:, :, : x.shape[2], : x.shape[3]], dweight, dbias


@exercise.bug(
    Diagnosis.PADDING_WRONG, "You treat an edge of the image as padding.", part=ONE_SHORT[::-1], axes=PLANE_AXES
)
def strict_guard(right: Kernel, grad: Array, x: Array, *rest: Any, part: slice, axes: tuple[int, ...]) -> Gradients:
    dx, dweight, dbias = right(grad, only(x, part, *axes), *rest)
    return only(dx, part, *axes), dweight, dbias


@exercise.bug(
    Diagnosis.REPEATED_BIAS, "Each gradient is added once for each tap that lies on the image.", channels=[True, False]
)
def once_a_tap(right: Kernel, grad: Array, x: Array, weight: Array, *rest: int, channels: bool) -> Gradients:
    dx, dweight, _ = right(grad, x, weight, *rest)
    taps = windows(np.ones_like(x[:, :1]), weight.shape[2:], *rest).sum(axis=(4, 5))
    return dx, dweight, (grad * taps).sum(axis=(0, 2, 3)) * (x.shape[1] if channels else 1)


add_gradient_bugs(exercise, rank=4)
