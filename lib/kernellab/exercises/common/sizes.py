"""Mistakes in the formula for how many windows fit along an axis."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kernellab.exercises.common.exercise import Exercise, Kernel
from kernellab.exercises.common.parts import on_either_axis
from kernellab.faults import Diagnosis

Count = Callable[[int, int, int, int], int]  # (the input's length, window, stride, padding) -> the output's length


def right_count(length: int, window: int, stride: int, padding: int) -> int:
    return (length + 2 * padding - window) // stride + 1


# What the report says, its hint, and the formula.
WRONG_COUNTS: list[tuple[str, str, Count]] = [
    (
        "Your output is one window short: you count the steps that the window takes, and not its first position.",
        "If the window is as large as the image, it takes no step. How many outputs are there then?",
        lambda *sizes: right_count(*sizes) - 1,
    ),
    (
        "Your output's size counts the padding on one side only.",
        "How tall is the image once it has its border of zeros all the way round?",
        lambda length, window, stride, padding: right_count(length + padding, window, stride, 0),
    ),
    (
        "Your output's size leaves the padding out.",
        "The window slides over the padded image. How tall is that?",
        lambda length, window, stride, padding: right_count(length, window, stride, 0),
    ),
    (
        "Your output's size is right for a stride of 1, and otherwise sometimes one short.",
        "The first window is there before any step is taken. Should the stride divide it too?",
        lambda length, window, stride, padding: (length + 2 * padding - window + 1) // stride,
    ),
]


def add_size_bugs(exercise: Exercise, sliding: Callable[..., tuple[tuple[int, ...], int, int]]) -> None:
    """For kernels from images to images. `sliding(*args)` gives the window's shape, the stride and the padding."""

    def cropped(right: Kernel, x: np.ndarray, *rest: Any, counts: tuple[Count, Count]) -> np.ndarray:
        window, stride, padding = sliding(x, *rest)
        rows, cols = (counts[axis](x.shape[2 + axis], window[axis], stride, padding) for axis in (0, 1))
        if min(rows, cols) < 0:
            raise ValueError("no array has a negative size")
        return right(x, *rest)[:, :, :rows, :cols]

    for says, hint, wrong in WRONG_COUNTS:
        if "padding" in exercise.parameters or "padding" not in says:
            exercise.bug(Diagnosis.WRONG_SHAPE, says, hint, counts=on_either_axis(right_count, wrong))(cropped)
