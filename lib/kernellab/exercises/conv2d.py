"""conv2d(x, weight, bias, stride, padding), with weight (filters, channels, height, width)."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, Working, rounding
from kernellab.exercises.common.bias import add_bias_bugs, along_outputs
from kernellab.exercises.common.convolution import SHAPES, SHORT_FILTERS, SMALL, add_convolution_limits
from kernellab.exercises.common.exercise import IMAGES, Array, Kernel
from kernellab.exercises.common.loops import RESTARTED, add_image_bugs
from kernellab.exercises.common.parts import (
    FIRST,
    LAST,
    ONE_SHORT,
    PLANE_AXES,
    TILES,
    only,
    partly_read,
    same_shape,
    whole_tiles,
)
from kernellab.exercises.common.sizes import add_size_bugs
from kernellab.exercises.common.windows import STUCK_TAPS, TapRules, add_placement_bugs, positions, unroll
from kernellab.exercises.common.working import dot
from kernellab.faults import Diagnosis
from kernellab.golden.forward import windows
from kernellab.golden.tolerance import largest
from kernellab.graph.shapes import conv2d as output_shape


def cases(draw: Draw) -> Iterator[Case]:
    for group, shapes in SHAPES.items():
        for number, (shape, filters, height, width, stride, padding) in enumerate(shapes):
            x, weight = draw.signed(*shape), draw.signed(filters, shape[1], height, width)
            bias = draw.signed(filters)
            if number == 0 and math.prod(shape) <= SMALL:
                x, weight, bias = draw.ramp(*shape), draw.ramp(*weight.shape, start=1), draw.whole(1, 9, filters) * 100
            if group not in ("window", "all together", "large"):
                weight = same_when_flipped(weight)
            yield Case(group, x, weight, bias * (group in ("bias", "all together", "large")), stride, padding)

    delta = draw.zeros(1, 1, 3, 3)
    delta[0, 0, 1, 1] = 1
    yield Case("window", draw.ramp(1, 1, 6, 7), delta, draw.zeros(1), 1, 0)
    yield Case("all together", draw.sparse(2, 2, 5, 6), draw.sparse(3, 2, 3, 3), draw.signed(3), 1, 1)
    for scale in (1e-12, 1e9):
        yield Case(
            "all together", draw.signed(1, 2, 4, 5) * scale, draw.signed(2, 2, 2, 3), draw.signed(2) * scale, 1, 0
        )
    yield Case("all together", draw.signed(1, 2, 4, 5), draw.signed(2, 2, 2, 3) * 1e-12, draw.zeros(2), 1, 0)
    # A bias that is added once for each channel fails here, where the numbers can be followed by hand.
    yield Case("all together", draw.ramp(1, 2, 2, 3), draw.ramp(1, 2, 2, 2, start=1), draw.whole(1, 9, 1) * 100, 1, 0)
    yield Case("all together", draw.inked(1, 2, 6, 7), draw.signed(2, 2, 3, 3), draw.signed(2), 1, 0)


def same_when_flipped(weight: Array) -> Array:
    """For the groups that are about something else, so that a flipped filter doesn't lose them all."""
    taps = np.arange(weight[0, 0].size)
    return weight.reshape(*weight.shape[:2], -1)[..., np.minimum(taps, taps[::-1])].reshape(weight.shape)


def tolerance(x: Array, weight: Array, bias: Array, stride: int = 1, padding: int = 0) -> Array:
    magnitude = largest(x) * np.abs(weight).sum(axis=(1, 2, 3)) + np.abs(bias)
    return rounding(x.dtype, weight[0].size, along_outputs(magnitude, 4))


def explain(
    output: str, index: tuple[int, ...], x: Array, weight: Array, bias: Array, stride: int = 1, padding: int = 0
) -> Working:
    image, out_channel, row, col = index
    window, taps = windows(x, weight.shape[2:], stride, padding)[image, :, row, col], weight[out_channel]
    return Working({"window": window, "filter": taps}, dot(window, taps, bias[out_channel]))


def workload(draw: Draw) -> tuple[Any, ...]:
    return draw.uniform(-1, 1, 1, 64, 36, 68), draw.uniform(-1, 1, 64, 64, 5, 5), draw.uniform(-1, 1, 64), 1, 0


def operations(x: Array, weight: Array, bias: Array, stride: int = 1, padding: int = 0) -> int:
    return 2 * weight[0].size * math.prod(output_shape(x.shape, weight.shape, bias.shape, stride, padding))


exercise = Exercise(
    golden.conv2d,
    cases,
    tolerance=tolerance,
    outputs={"out": IMAGES},
    explain=explain,
    workload=workload,
    operations=operations,
)
add_bias_bugs(exercise, rank=4, repeats=[lambda weight: weight.shape[1], lambda weight: weight[0].size])
add_image_bugs(exercise)
add_convolution_limits(exercise)
add_size_bugs(exercise, lambda x, weight, bias, stride, padding: (weight.shape[2:], stride, padding))


def weight_bug(slug: str, says: str, *changes: Kernel, hint: str = "") -> None:
    """Declare a bug that amounts to a right convolution with other weights."""

    @exercise.bug(slug, says, hint, change=changes)
    def changed(right: Kernel, x: Array, weight: Array, *rest: Any, change: Kernel) -> Array:
        return right(x, change(weight), *rest)


def flattened_as(order: tuple[int, ...]) -> list[Kernel]:
    """im2col that lays out the weight in this order of axes and the patches as usual, and the reverse."""
    return [
        lambda weight: weight.transpose(order).reshape(weight.shape),
        lambda weight: weight.reshape(weight.transpose(order).shape).transpose(np.argsort(order)),
    ]


weight_bug(Diagnosis.FLIPPED_KERNEL, "Your filter is applied upside down and mirrored.", lambda w: w[:, :, ::-1, ::-1])
weight_bug(Diagnosis.FLIPPED_KERNEL, "Your filter is applied upside down.", lambda w: w[:, :, ::-1])
weight_bug(Diagnosis.FLIPPED_KERNEL, "Your filter is applied mirrored.", lambda w: w[..., ::-1])
weight_bug(Diagnosis.TRANSPOSED_WEIGHT, "Your filter's rows and columns are exchanged.", lambda w: same_shape(w.mT, w))
weight_bug(
    Diagnosis.TRANSPOSED_WEIGHT,
    "You read the weight as (channels, filters, ...), but it is (filters, channels, ...).",
    lambda w: same_shape(w.swapaxes(0, 1), w),
)
weight_bug(
    Diagnosis.TRANSPOSED_WEIGHT,
    "Your weights and your patches are flattened in different orders.",
    *(change for order in list(itertools.permutations(range(4)))[1:] for change in flattened_as(order)),
)
weight_bug(
    Diagnosis.WINDOW_SHORT,
    "Your window leaves out some of the filter's rows or columns.",
    *SHORT_FILTERS,
    lambda w: whole_tiles(whole_tiles(w, 2, axis=2), 2, axis=3),
)
weight_bug(
    Diagnosis.WINDOW_SHORT,
    "Your sums leave out some of the input channels.",
    *(lambda w, part=part: only(w, part, 1) for part in (FIRST, *ONE_SHORT)),
    *(lambda w, tile=tile: whole_tiles(w, tile, axis=1) for tile in TILES),
    lambda w: only(w, np.s_[: len(w)], 1),
    hint="How many channels does each filter have, and how many does your loop visit?",
)
weight_bug(
    Diagnosis.HEIGHT_WIDTH_SWAPPED,
    "You take the filter to be square.",
    lambda w: only(w, np.s_[: min(w.shape[2:])], 2, 3),
)
weight_bug(Diagnosis.FIXED_SIZE, "You use at most 3×3 of the filter.", lambda w: only(w, np.s_[:3], 2, 3))
weight_bug(
    Diagnosis.WRONG_REDUCTION,
    "You average the products instead of adding them up.",
    *(lambda w, axes=axes: w / math.prod(w.shape[axes]) for axes in (np.s_[1:], np.s_[2:], np.s_[1:2])),
    hint="Should anything be divided?",
)
weight_bug(
    Diagnosis.ACCUMULATOR_NOT_RESET,
    "Each channel's sum starts from the one before, so early channels count several times.",
    lambda w: w * np.arange(w.shape[1], 0, -1)[:, None, None],
)
weight_bug(
    Diagnosis.OTHER,
    "You use the same part of the weight for every filter or channel.",
    *(lambda w, part=part: np.broadcast_to(w[part], w.shape) for part in (np.s_[:1], np.s_[:, :1])),
    hint="Does every loop's variable appear in the weight's index?",
)


@exercise.bug(
    Diagnosis.OVERWRITES_SUM,
    "Only the last terms of each sum count.",
    axes=[(1, 2, 3), (2, 3), (3,)],
    keeps_bias=[True, False],
)
def overwritten(right: Kernel, x: Array, weight: Array, bias: Array, *rest: int, axes: Any, keeps_bias: bool) -> Array:
    return right(x, only(weight, LAST, *axes), bias * keeps_bias, *rest)


RESTARTS: list[tuple[str, str, list[tuple[int, ...]]]] = [
    ("input channel", "the channels", [(1,)]),
    ("row of the filter", "its rows", [(1, 2), (2,)]),
]
for part, loop, axes in RESTARTS:
    says = f"Only the last {part} counts: your sum starts again inside the loop over {loop}."
    exercise.bug(Diagnosis.OVERWRITES_SUM, says, RESTARTED, axes=axes, keeps_bias=[True, False])(overwritten)


def misplaced(right: Kernel, x: Array, weight: Array, bias: Array, stride: int, padding: int, rules: TapRules) -> Array:
    window = weight.shape[2:]
    return right(unroll(x, *positions(rules, x.shape[2:], window, stride, padding)), weight, bias, max(window), 0)


add_placement_bugs(exercise, misplaced)
exercise.bug(
    Diagnosis.OTHER,
    "Your loops move through the filter, but not through the window: several weights meet the same pixel.",
    "Does every loop's variable appear in the image's index?",
    rules=STUCK_TAPS,
)(misplaced)


@exercise.bug(Diagnosis.STRIDE_IGNORED, "The stride is never used.")
def no_stride(right: Kernel, x: Array, weight: Array, bias: Array, stride: int, padding: int) -> Array:
    return right(x, weight, bias, 1, padding)


@exercise.bug(Diagnosis.PADDING_WRONG, "The padding is always {used}.", used=[0, 1])
def own_padding(right: Kernel, x: Array, weight: Array, bias: Array, stride: int, padding: int, used: int) -> Array:
    return right(x, weight, bias, stride, used)


@exercise.bug(Diagnosis.PADDING_WRONG, "Your padding holds pixels instead of zeros.", mode=["edge", "wrap", "reflect"])
def not_zeros(right: Kernel, x: Array, weight: Array, bias: Array, stride: int, padding: int, mode: Any) -> Array:
    return right(np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)], mode), weight, bias, stride, 0)


exercise.bug(
    Diagnosis.PADDING_WRONG, "You treat an edge of the image as padding.", part=ONE_SHORT[::-1], axes=PLANE_AXES
)(partly_read)


@exercise.bug(Diagnosis.HEIGHT_WIDTH_SWAPPED, "You test rows against the width, or columns against the height.")
def guard_exchanged(right: Kernel, x: Array, *rest: Any) -> Array:
    return right(only(x, np.s_[: min(x.shape[2:])], 2, 3), *rest)


@exercise.bug(
    Diagnosis.OTHER, "Your values are right, but in the order (batch, height, width, filters).", "Reshape or transpose?"
)
def channels_last(right: Kernel, *args: Any) -> Array:
    out = right(*args)
    return out.transpose(0, 2, 3, 1).reshape(out.shape)
