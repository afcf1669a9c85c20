"""Mistakes in where a window lies.

A `TapRule` says which row tap `k` of window `i` reads (or which column). `unroll` lays the windows so placed side by
side, where a right kernel can finish the job. So one line describes a mistake for pooling, convolution and gradients.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kernellab.exercises.common.exercise import Exercise
from kernellab.faults import Diagnosis

TapRule = Callable[[np.ndarray, np.ndarray, int, int, int], np.ndarray]  # (i, k, size, stride, padding) -> row
TapRules = tuple[TapRule, TapRule]


def right_rule(i: np.ndarray, k: np.ndarray, size: int, stride: int, padding: int) -> np.ndarray:
    """The input row under tap `k` of the window of output row `i`. The same holds for columns."""
    return i * stride + k - padding


def on_either_axis(*rules: TapRule) -> list[TapRules]:
    return [pair for rule in rules for pair in ((rule, rule), (rule, right_rule), (right_rule, rule))]


STEP_OF_ONE = on_either_axis(lambda i, k, size, stride, padding: i + k - padding)
STEP_OF_TWO = on_either_axis(lambda i, k, size, stride, padding: i * 2 + k - padding)
STEP_OF_SIZE = on_either_axis(lambda i, k, size, stride, padding: i * size + k - padding)
STRIDED_TAPS = on_either_axis(
    lambda i, k, size, stride, padding: (i + k) * stride - padding,
    lambda i, k, size, stride, padding: i + k * stride - padding,
)
STUCK_TAPS = on_either_axis(lambda i, k, size, stride, padding: i * stride + 0 * k - padding)
WRONG_STEPS = {
    "Your window moves by 1, whatever the stride is.": STEP_OF_ONE,
    "Your window moves by its own size, whatever the stride is.": STEP_OF_SIZE,
    "Your window moves by 2, whatever the stride is.": STEP_OF_TWO,
    "The stride spreads the elements inside your window apart.": STRIDED_TAPS,
}
WRONG_OFFSETS = on_either_axis(
    lambda i, k, size, stride, padding: i * stride + k,
    lambda i, k, size, stride, padding: i * stride + k + padding,
    lambda i, k, size, stride, padding: i * stride + k - 2 * padding,
    lambda i, k, size, stride, padding: (i - padding) * stride + k,
    lambda i, k, size, stride, padding: i * stride + k - size // 2,
    lambda i, k, size, stride, padding: i * stride + k - min(padding, 1),
)

SHORT_WINDOWS = [
    (part, other)
    for short in (np.s_[:-1], np.s_[1:], np.s_[:1])
    for part, other in ((short, short), (short, np.s_[:]), (np.s_[:], short))
]


def windows(x: np.ndarray, size: int, stride: int) -> np.ndarray:
    """A view (batch, channels, out_height, out_width, size, size) of x (batch, channels, height, width)."""
    return sliding_window_view(x, (size, size), axis=(2, 3))[:, :, ::stride, ::stride]


def positions(
    rules: TapRules, image: tuple[int, ...], window: tuple[int, ...], stride: int, padding: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns that each window reads in turn. A window takes up `max(window)` of either."""
    lines, taps = [], np.arange(max(window))
    for rule, length, size in zip(rules, image, window, strict=True):
        count = (length + 2 * padding - size) // stride + 1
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
