"""The shapes and the mistakes that the pooling exercises share."""

import math
from collections.abc import Iterator

import numpy as np

from kernellab.exercises.common.cases import Draw
from kernellab.exercises.common.exercise import Exercise, Kernel
from kernellab.exercises.common.loops import add_image_bugs
from kernellab.exercises.common.sizes import add_size_bugs
from kernellab.exercises.common.windows import TapRules, add_placement_bugs, add_window_limits, positions, unroll
from kernellab.faults import Diagnosis

# group: [(x's shape, size, stride), ...]
SHAPES = {
    "windows": [
        ((1, 1, 4, 6), 2, 2),
        ((1, 1, 4, 4), 2, 2),
        ((1, 1, 9, 6), 3, 3),
        ((1, 1, 8, 12), 4, 4),
        ((1, 1, 3, 3), 3, 3),
        ((1, 1, 2, 3), 1, 1),
        ((1, 1, 9, 9), 3, 3),
        ((1, 1, 28, 28), 2, 2),
    ],
    "leftover rows": [((1, 1, 5, 7), 2, 2), ((1, 1, 11, 7), 3, 3), ((1, 1, 9, 14), 5, 5), ((1, 1, 13, 17), 2, 2)],
    "stride": [
        ((1, 1, 3, 4), 2, 1),
        ((1, 1, 7, 5), 3, 2),
        ((1, 1, 7, 7), 3, 1),
        ((1, 1, 8, 11), 2, 3),
        ((1, 1, 6, 7), 1, 2),
        ((1, 1, 13, 10), 4, 3),
        ((1, 1, 12, 16), 2, 5),
    ],
    "channels and batch": [((1, 2, 4, 6), 2, 2), ((2, 1, 6, 4), 2, 2), ((3, 2, 6, 9), 3, 3), ((2, 3, 8, 8), 2, 2)],
    "all together": [
        ((2, 3, 8, 11), 3, 2),
        ((3, 2, 9, 7), 2, 1),
        ((2, 2, 5, 12), 5, 3),
        ((2, 3, 10, 10), 2, 3),
        ((2, 3, 7, 9), 2, 2),
        ((2, 2, 7, 10), 3, 3),
        ((2, 3, 5, 5), 5, 1),
        ((2, 2, 3, 4), 1, 1),
    ],
    "large": [
        ((67, 2, 5, 4), 2, 2),
        ((2, 67, 4, 7), 3, 1),
        ((1, 1, 5, 523), 2, 2),
        ((1, 1, 263, 4), 3, 1),
        ((1, 2, 23, 29), 17, 4),
        ((2, 3, 73, 77), 3, 2),
    ],
}
SMALL = 24


def is_readable(shape: tuple[int, ...], size: int) -> bool:
    """Such cases get whole numbers, and so a report prefers them."""
    return math.prod(shape) <= SMALL and size == 2


def shapes() -> Iterator[tuple[str, tuple[int, ...], int, int]]:
    for group, cases in SHAPES.items():
        for shape, size, stride in cases:
            yield group, shape, size, stride


def untied(draw: Draw) -> Iterator[tuple[str, np.ndarray, int, int]]:
    """The group, x, size and stride for each of `SHAPES`, with one largest element in every window."""
    # The first groups are positive, so that a maximum that starts at 0 loses the same groups with every seed.
    for group, shape, size, stride in shapes():
        if group in ("all together", "large"):
            x = draw.distinct(-8, 2, *shape)
        else:
            x = draw.whole(1, SMALL, *shape) if is_readable(shape, size) else draw.distinct(0.1, 8, *shape)
        yield group, x, size, stride


def add_pooling_limits(exercise: Exercise) -> None:
    add_window_limits(exercise, lambda *args: (args[-2], args[-2]), sizes=[2, 3])

    @exercise.limit(Diagnosis.FIXED_SIZE, "Your kernel is right only for a 2×2 window with a stride of 2.")
    def halving(*args: object) -> bool:
        return args[-2:] == (2, 2)

    @exercise.limit(Diagnosis.STRIDE_IGNORED, "Your kernel is right only when the stride equals the window's size.")
    def side_by_side(*args: object) -> bool:
        return args[-2] == args[-1]


def add_pooling_bugs(exercise: Exercise) -> None:
    add_image_bugs(exercise)
    add_size_bugs(exercise, lambda x, size, stride: ((size, size), stride, 0))
    add_pooling_limits(exercise)

    def misplaced(right: Kernel, x: np.ndarray, size: int, stride: int, rules: TapRules) -> np.ndarray:
        rows, cols = positions(rules, x.shape[2:], (size, size), stride, 0)
        return right(x[:, :, rows[:, None], cols], size, size)

    add_placement_bugs(exercise, misplaced)

    @exercise.bug(
        Diagnosis.STRIDE_IGNORED, "The stride is never used.", step=[lambda size: size, lambda size: 1, lambda _: 2]
    )
    def own_stride(right: Kernel, x: np.ndarray, size: int, stride: int, step: Kernel) -> np.ndarray:
        return right(x, size, step(size))

    @exercise.bug(Diagnosis.STRIDE_IGNORED, "The window's size and the stride have changed places.")
    def exchanged(right: Kernel, x: np.ndarray, size: int, stride: int) -> np.ndarray:
        return right(x, stride, size)

    @exercise.bug(Diagnosis.FIXED_SIZE, "Your window is always {used}×{used}.", used=[2, 3])
    def other_window(right: Kernel, x: np.ndarray, size: int, stride: int, used: int) -> np.ndarray:
        rule = lambda i, k, *_: i * stride + np.arange(used)  # noqa: E731
        rows, cols = positions((rule, rule), x.shape[2:], (size, size), stride, 0)
        if rows.max() >= x.shape[2] or cols.max() >= x.shape[3]:
            raise IndexError("the window leaves the image")
        return right(unroll(x, rows, cols), used, used)

    @exercise.bug(Diagnosis.WINDOW_SHORT, "Your window is as wide as the stride, not as `size`.")
    def window_of_stride(right: Kernel, x: np.ndarray, size: int, stride: int) -> np.ndarray:
        return other_window(right, x, size, stride, stride)
