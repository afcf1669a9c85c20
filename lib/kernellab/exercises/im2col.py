"""im2col(image, filter_height, filter_width): each window of one image as a column of a matrix."""

from collections.abc import Iterator

import numpy as np

from kernellab.exercises import Case, Draw, Exercise, exact
from kernellab.exercises.common.exercise import Array, Kernel
from kernellab.faults import Diagnosis
from kernellab.golden.forward import windows


def im2col(image: Array, filter_height: int, filter_width: int) -> Array:
    """(channels, height, width) to (channels × filter_height × filter_width, out_height × out_width)."""
    elements = windows(image[None], (filter_height, filter_width), 1)[0].transpose(0, 3, 4, 1, 2)
    return elements.reshape(len(image) * filter_height * filter_width, -1)


def cases(draw: Draw) -> Iterator[Case]:
    yield Case("window", draw.ramp(1, 3, 4), 2, 2)
    yield Case("window", draw.signed(1, 5, 4), 3, 2)
    yield Case("window", draw.signed(1, 4, 7), 1, 4)
    yield Case("channels", draw.signed(2, 3, 4), 2, 2)
    yield Case("channels", draw.signed(5, 6, 19), 2, 3)


exercise = Exercise(im2col, cases, tolerance=exact, outputs={"columns": ("weight", "window")})


@exercise.bug(Diagnosis.WRONG_SHAPE, "Your windows are the matrix's rows, and should be its columns.")
def transposed(right: Kernel, image: Array, height: int, width: int) -> Array:
    return right(image, height, width).T


@exercise.bug(
    Diagnosis.TRANSPOSED_WEIGHT, "Your rows aren't in the order of a flattened filter.", order=[(0, 2, 1), (1, 2, 0)]
)
def rows_reordered(right: Kernel, image: Array, height: int, width: int, order: tuple[int, ...]) -> Array:
    return right(image, height, width)[
        np.arange(len(image) * height * width).reshape(-1, height, width).transpose(order).ravel()
    ]


@exercise.bug(Diagnosis.HEIGHT_WIDTH_SWAPPED, "Your windows go down the image first, and should go across it first.")
def columns_reordered(right: Kernel, image: Array, height: int, width: int) -> Array:
    columns = right(image, height, width)
    return columns[:, np.arange(columns.shape[1]).reshape(image.shape[1] - height + 1, -1).T.ravel()]
