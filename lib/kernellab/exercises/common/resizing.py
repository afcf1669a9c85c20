"""The shapes and the mistakes that resizing and its gradient share."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from kernellab.exercises.common.exercise import Exercise
from kernellab.exercises.common.parts import on_either_axis
from kernellab.faults import Diagnosis

# group: [(x's shape, scale_h, scale_w), ...]. At these scales, right formulas can't differ by rounding.
SHAPES: dict[str, list[tuple[tuple[int, ...], float, float]]] = {
    "whole scales": [((1, 1, 2, 3), 2, 2), ((1, 1, 3, 2), 3, 3), ((1, 1, 3, 3), 4, 4), ((1, 1, 3, 4), 1, 1)],
    "shrinking": [((1, 1, 4, 6), 0.5, 0.5), ((1, 1, 7, 11), 0.5, 0.5), ((1, 1, 9, 14), 0.25, 0.25)],
    "fractions": [
        ((1, 1, 2, 4), 1.5, 1.5),
        ((1, 1, 5, 7), 1.5, 1.5),
        ((1, 1, 7, 6), 1.25, 1.25),
        ((1, 1, 5, 5), 2.5, 2.5),
        ((1, 1, 9, 10), 0.75, 0.75),
    ],
    "two scales": [
        ((1, 1, 2, 3), 2, 1),
        ((1, 1, 4, 4), 2, 3),
        ((1, 1, 3, 2), 1, 3),
        ((1, 1, 3, 8), 4, 0.5),
        ((1, 1, 6, 5), 0.5, 2),
    ],
    "channels and batch": [((1, 2, 2, 3), 2, 2), ((2, 1, 3, 2), 2, 2), ((3, 2, 4, 4), 2, 2)],
    "all together": [
        ((2, 3, 5, 7), 1.5, 0.75),
        ((3, 2, 11, 3), 0.25, 2.5),
        ((2, 2, 6, 9), 1.25, 3),
        ((2, 2, 1, 1), 2.5, 4),
    ],
    "large": [
        ((67, 2, 2, 3), 1.5, 2),
        ((2, 67, 3, 2), 2, 1.5),
        ((1, 1, 2, 263), 2, 1.25),
        ((1, 1, 351, 2), 0.75, 2),
        ((2, 2, 27, 29), 2.5, 2.5),
    ],
}

OTHER_AXES = [(-1, -2), (-2, -2), (-1, -1)]  # Which axis stands in for the rows, and which for the columns.

Source = Callable[[np.ndarray, float, int], np.ndarray]  # (output positions, scale, input length) -> input positions


def right_source(dst: np.ndarray, scale: float, length: int) -> np.ndarray:
    return dst / scale


def _corners(dst: np.ndarray, scale: float, length: int) -> np.ndarray:
    return dst * (length - 1) / max(len(dst) - 1, 1)


WRONG_SOURCES: list[tuple[str, str, list[Source]]] = [
    (
        Diagnosis.ROUNDED_INDEX,
        "You round the source index to the nearest, not down.",
        [lambda dst, scale, _: dst / scale + 0.5, lambda dst, scale, _: np.rint(dst / scale)],
    ),
    (Diagnosis.ROUNDED_INDEX, "You round the source index up, not down.", [lambda dst, scale, _: np.ceil(dst / scale)]),
    (
        Diagnosis.ROUNDED_INDEX,
        "You measure from the elements' centres, and this exercise measures from their corners.",
        [
            lambda dst, scale, _: (dst + 0.5) / scale,
            lambda dst, scale, _: np.maximum((dst + 0.5) / scale - 0.5, 0),
            lambda dst, scale, _: np.rint((dst + 0.5) / scale - 0.5),
        ],
    ),
    (
        Diagnosis.ROUNDED_INDEX,
        "You take the scale from the sizes, which are rounded, and not from the argument.",
        [lambda dst, _, length: dst * length / len(dst), _corners, lambda *args: np.rint(_corners(*args))],
    ),
    (
        Diagnosis.INTEGER_TRUNCATION,
        "You cut the scale, or its inverse, to a whole number.",
        [
            lambda dst, scale, _: dst / int(scale) if scale >= 1 else dst * (1 // int(scale)),
            lambda dst, scale, _: dst / max(int(scale), 1),
            lambda dst, scale, _: dst * int(1 / scale),
        ],
    ),
    (Diagnosis.FIXED_SIZE, "Your scale is always 2.", [lambda dst, scale, _: dst / 2]),
    (Diagnosis.OTHER, "You multiply by the scale where you should divide.", [lambda dst, scale, _: dst * scale]),
]


def shapes() -> Iterator[tuple[str, tuple[int, ...], float, float]]:
    for group, cases in SHAPES.items():
        for shape, scale_h, scale_w in cases:
            yield group, shape, float(scale_h), float(scale_w)


def sources(length: int, scale: float, source: Source = right_source, used: float | None = None) -> np.ndarray:
    """The input position of each output position, if the index is worked out with the scale `used`."""
    return np.minimum(source(np.arange(int(length * scale)), used or scale, length).astype(np.intp), length - 1)


def add_resizing_bugs(exercise: Exercise, with_sources: Callable[..., np.ndarray], image: Callable[..., Any]) -> None:
    """`with_sources(right, rows, cols, *args)` is the result with these sources. `image(*args)` is the input's size."""

    def misread(right: Any, *args: Any, pair: tuple[Source, Source]) -> np.ndarray:
        rows, cols = map(sources, image(*args), args[-2:], pair)
        return with_sources(right, rows, cols, *args)

    for slug, says, wrong in WRONG_SOURCES:
        exercise.bug(slug, says, pair=on_either_axis(right_source, *wrong))(misread)

    @exercise.bug(Diagnosis.HEIGHT_WIDTH_SWAPPED, "You use one axis's scale for the other.", used=OTHER_AXES)
    def other_scale(right: Any, *args: Any, used: tuple[int, int]) -> np.ndarray:
        rows, cols = map(sources, image(*args), args[-2:], [right_source] * 2, [args[at] for at in used])
        return with_sources(right, rows, cols, *args)

    @exercise.bug(
        Diagnosis.HEIGHT_WIDTH_SWAPPED, "You limit rows by the width, or columns by the height.", by=OTHER_AXES
    )
    def other_limit(right: Any, *args: Any, by: tuple[int, int]) -> np.ndarray:
        lines = map(sources, image(*args), args[-2:])
        rows, cols = (np.minimum(line, image(*args)[axis] - 1) for line, axis in zip(lines, by, strict=True))
        return with_sources(right, rows, cols, *args)

    @exercise.limit(Diagnosis.HEIGHT_WIDTH_SWAPPED, "Your kernel is right only when the two scales are equal.")
    def one_scale(*args: Any) -> bool:
        return args[-2] == args[-1]

    @exercise.limit(Diagnosis.HEIGHT_WIDTH_SWAPPED, "Your kernel is right only for square images.")
    def square(*args: Any) -> bool:
        return len(set(image(*args))) == 1 and one_scale(*args)

    @exercise.limit(Diagnosis.FIXED_SIZE, "Your kernel is right only for a scale of 2.")
    def doubling(*args: Any) -> bool:
        return args[-2:] == (2, 2)

    @exercise.limit(Diagnosis.INTEGER_TRUNCATION, "Your kernel is right only when the scales are whole numbers.")
    def whole_scales(*args: Any) -> bool:
        return all(scale == int(scale) for scale in args[-2:])
