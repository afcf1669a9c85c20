"""The shapes and the assumptions that convolution and its gradient share."""

from typing import Any

from kernellab.exercises.common.exercise import Exercise
from kernellab.exercises.common.parts import PLANE_AXES, SHORT, only
from kernellab.exercises.common.windows import add_window_limits
from kernellab.faults import Diagnosis

# group: [(x's shape, filters, filter height, filter width, stride, padding), ...]
SHAPES = {
    "window": [
        ((1, 1, 3, 4), 1, 2, 2, 1, 0),
        ((1, 1, 5, 5), 1, 3, 3, 1, 0),
        ((1, 1, 6, 4), 1, 3, 2, 1, 0),
        ((1, 1, 4, 7), 1, 1, 4, 1, 0),
        ((1, 1, 3, 2), 1, 1, 1, 1, 0),
        ((1, 1, 4, 5), 1, 4, 5, 1, 0),
        ((1, 1, 8, 7), 1, 5, 5, 1, 0),
    ],
    "bias": [((1, 1, 3, 4), 1, 2, 2, 1, 0), ((1, 1, 6, 5), 1, 3, 3, 1, 0)],
    "channels": [
        ((1, 2, 3, 4), 1, 2, 2, 1, 0),
        ((1, 1, 4, 3), 2, 2, 2, 1, 0),
        ((1, 3, 5, 5), 3, 3, 3, 1, 0),
        ((1, 3, 4, 6), 2, 2, 3, 1, 0),
        ((1, 2, 3, 4), 5, 1, 1, 1, 0),
    ],
    "batch": [((2, 1, 3, 4), 1, 2, 2, 1, 0), ((3, 1, 6, 5), 1, 3, 3, 1, 0)],
    "stride": [
        ((1, 1, 4, 6), 1, 2, 2, 2, 0),
        ((1, 1, 7, 7), 1, 3, 3, 2, 0),
        ((1, 1, 8, 10), 1, 3, 3, 2, 0),
        ((1, 1, 10, 9), 1, 2, 1, 3, 0),
        ((1, 1, 5, 6), 1, 1, 1, 2, 0),
    ],
    "padding": [
        ((1, 1, 3, 4), 1, 2, 2, 1, 1),
        ((1, 1, 4, 4), 1, 3, 3, 1, 1),
        ((1, 1, 5, 4), 1, 3, 3, 1, 2),
        ((1, 1, 3, 4), 1, 1, 1, 1, 1),
        ((1, 1, 2, 3), 1, 5, 4, 1, 2),
        ((1, 1, 4, 2), 1, 2, 3, 1, 3),
    ],
    "all together": [
        ((2, 2, 5, 6), 3, 3, 3, 2, 1),
        ((2, 3, 6, 5), 2, 3, 3, 1, 1),
        ((3, 2, 7, 9), 2, 2, 4, 3, 2),
        ((2, 2, 6, 6), 2, 2, 2, 2, 3),
        ((2, 3, 9, 4), 4, 4, 1, 2, 1),
        ((2, 2, 1, 1), 3, 3, 3, 1, 1),
        ((2, 3, 4, 5), 2, 1, 1, 2, 2),
        ((2, 2, 5, 7), 3, 3, 2, 1, 0),
        # Shapes that invite a fast path of their own.
        ((2, 3, 3, 4), 2, 1, 1, 1, 0),
        ((2, 2, 6, 7), 3, 3, 3, 1, 0),
        ((2, 2, 5, 7), 3, 2, 2, 2, 0),
        ((2, 2, 6, 7), 2, 5, 5, 1, 2),
        ((2, 2, 8, 9), 2, 7, 7, 2, 3),
    ],
    "large": [
        ((1, 1, 28, 28), 4, 3, 3, 1, 0),
        ((67, 1, 3, 4), 2, 2, 2, 1, 0),
        ((1, 131, 3, 4), 2, 3, 3, 1, 1),
        ((1, 2, 4, 3), 67, 2, 2, 1, 0),
        ((1, 1, 3, 523), 2, 2, 3, 1, 1),
        ((1, 1, 263, 3), 2, 3, 2, 1, 0),
        ((1, 2, 23, 29), 2, 9, 11, 4, 5),
        ((2, 3, 35, 37), 9, 3, 3, 1, 1),
        ((2, 2, 3, 77), 6, 2, 3, 1, 0),
    ],
}
SMALL = 24  # The first case of a group gets whole numbers, if x has this many elements at most.
# What is left of a weight when the loops over its rows, its columns or both fall short.
SHORT_FILTERS = [lambda w, part=part, axes=axes: only(w, part, *axes) for part in SHORT for axes in PLANE_AXES]


def add_convolution_limits(exercise: Exercise) -> None:
    weight_at = exercise.parameters.index("weight")
    add_window_limits(exercise, lambda *args: args[weight_at].shape[2:], sizes=[3, 5])

    @exercise.limit(Diagnosis.HEIGHT_WIDTH_SWAPPED, "Your kernel is right only for square filters.")
    def square_filter(*args: Any) -> bool:
        return args[weight_at].shape[2] == args[weight_at].shape[3]

    @exercise.limit(Diagnosis.FIXED_SIZE, "Your kernel is right only for {channels} input channel(s).", channels=[1, 3])
    def fixed_channels(*args: Any, channels: int) -> bool:
        return args[weight_at].shape[1] == channels

    @exercise.limit(
        Diagnosis.FIXED_SIZE, "Your kernel is right only for a 3×3 filter with a stride of 1 and no padding."
    )
    def course_layer(*args: Any) -> bool:
        return (*args[weight_at].shape[2:], *args[-2:]) == (3, 3, 1, 0)

    @exercise.limit(Diagnosis.PADDING_WRONG, "Your kernel is right only when there is no padding.")
    def unpadded(*args: Any) -> bool:
        return args[-1] == 0

    @exercise.limit(Diagnosis.PADDING_WRONG, "Your kernel is right only for a padding of 0 or 1.")
    def thin_padding(*args: Any) -> bool:
        return args[-1] <= 1

    @exercise.limit(Diagnosis.PADDING_WRONG, "Your kernel is right with padding or with a stride, but not with both.")
    def one_or_other(*args: Any) -> bool:
        return args[-1] == 0 or args[-2] == 1

    @exercise.limit(Diagnosis.PADDING_WRONG, "Your kernel is right only when the padding is narrower than the filter.")
    def narrow_padding(*args: Any) -> bool:
        return args[-1] < min(args[weight_at].shape[2:])
