"""Mistakes in where a window lies.

A `TapRule` says which row tap `k` of window `i` reads (or which column). `unroll` lays the windows so placed side by
side, where a right kernel can finish the job. So one line describes a mistake for pooling, convolution and gradients.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from kernellab.exercises.common.exercise import Exercise, Kernel
from kernellab.exercises.common.parts import SHORT, on_either_axis
from kernellab.exercises.common.sizes import right_count
from kernellab.faults import Diagnosis

TapRule = Callable[[np.ndarray, np.ndarray, int, int, int], np.ndarray]  # (i, k, size, stride, padding) -> row
TapRules = tuple[TapRule, TapRule]


def right_rule(i: np.ndarray, k: np.ndarray, size: int, stride: int, padding: int) -> np.ndarray:
    """The input row under tap `k` of the window of output row `i`. The same holds for columns."""
    return i * stride + k - padding


WRONG_STEPS: dict[str, list[TapRule]] = {
    "Your window moves by 1, whatever the stride is.": [lambda i, k, size, stride, padding: i + k - padding],
    "Your window moves by its own size, whatever the stride is.": [
        lambda i, k, size, stride, padding: i * size + k - padding
    ],
    "Your window moves by 2, whatever the stride is.": [lambda i, k, size, stride, padding: i * 2 + k - padding],
    "The stride spreads the elements inside your window apart.": [
        lambda i, k, size, stride, padding: (i + k) * stride - padding,
        lambda i, k, size, stride, padding: i + k * stride - padding,
    ],
}
WRONG_OFFSETS: list[TapRule] = [
    lambda i, k, size, stride, padding: i * stride + k,
    lambda i, k, size, stride, padding: i * stride + k + padding,
    lambda i, k, size, stride, padding: i * stride + k - 2 * padding,
    lambda i, k, size, stride, padding: (i - padding) * stride + k,
    lambda i, k, size, stride, padding: i * stride + k - size // 2,
    lambda i, k, size, stride, padding: i * stride + k - min(padding, 1),
]
STUCK_TAPS = on_either_axis(right_rule, lambda i, k, size, stride, padding: i * stride + 0 * k - padding)
SHORT_WINDOWS = on_either_axis(slice(None), *SHORT)


def add_placement_bugs(exercise: Exercise, misplaced: Kernel) -> None:
    """`misplaced(right, *args, rules)` is the result of a kernel whose windows lie where those `TapRules` say."""
    for says, wrong in WRONG_STEPS.items():
        exercise.bug(Diagnosis.STRIDE_IGNORED, says, rules=on_either_axis(right_rule, *wrong))(misplaced)
    if "padding" in exercise.parameters:
        says = "Your windows are shifted: they don't start at −padding."
        exercise.bug(Diagnosis.PADDING_WRONG, says, rules=on_either_axis(right_rule, *WRONG_OFFSETS))(misplaced)


def positions(
    rules: TapRules, image: tuple[int, ...], window: tuple[int, ...], stride: int, padding: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns that each window reads in turn. A window takes up `max(window)` of either."""
    lines, taps = [], np.arange(max(window))
    for rule, length, size in zip(rules, image, window, strict=True):
        count = right_count(length, size, stride, padding)
        lines.append(rule(np.arange(count)[:, None], taps, size, stride, padding).ravel())
    return lines[0], lines[1]


def unroll(x: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """(batch, channels, len(rows), len(cols)) from x (batch, channels, height, width), with zeros outside it."""
    framed = np.pad(x, ((0, 0), (0, 0), (1, 1), (1, 1)))
    return framed[:, :, _in_frame(rows, x.shape[2])[:, None], _in_frame(cols, x.shape[3])]


def roll_up(values: np.ndarray, rows: np.ndarray, cols: np.ndarray, image: tuple[int, ...], *, add: bool) -> np.ndarray:
    """The way back from `unroll`: add each value to the element that it came from, or overwrite that element."""
    framed = np.zeros((*values.shape[:2], image[0] + 2, image[1] + 2))
    index: Any = np.s_[:, :, _in_frame(rows, image[0])[:, None], _in_frame(cols, image[1])]
    if add:
        np.add.at(framed, index, values)
    else:
        framed[index] = values
    return framed[:, :, 1:-1, 1:-1]


def _in_frame(index: np.ndarray, length: int) -> np.ndarray:
    return np.clip(index + 1, 0, length + 1)


def add_window_limits(exercise: Exercise, window: Callable[..., tuple[int, ...]], sizes: Iterable[int]) -> None:
    """Declare what a kernel that slides a window over `x` may wrongly assume. `window` gives its shape."""

    def argument(name: str, args: tuple[Any, ...]) -> Any:
        return args[exercise.parameters.index(name)]

    @exercise.limit(Diagnosis.FIXED_SIZE, "Your kernel is right only for a {size}×{size} window.", size=sizes)
    def one_window(*args: Any, size: int) -> bool:
        return window(*args) == (size, size)

    @exercise.limit(Diagnosis.FIXED_SIZE, "Your kernel is right only for 28×28 images.")
    def one_image(*args: Any) -> bool:
        return argument("x", args).shape[2:] == (28, 28)

    @exercise.limit(Diagnosis.HEIGHT_WIDTH_SWAPPED, "Your kernel is right only for square images.")
    def square_image(*args: Any) -> bool:
        height, width = argument("x", args).shape[2:]
        return height == width and len(set(window(*args))) == 1

    @exercise.limit(Diagnosis.STRIDE_IGNORED, "Your kernel is right only when the stride is {stride}.", stride=[1, 2])
    def one_stride(*args: Any, stride: int) -> bool:
        return argument("stride", args) == stride
