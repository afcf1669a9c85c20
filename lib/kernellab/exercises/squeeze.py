"""squeeze(x, dims, copy): drop dimensions of size 1. dims is a tuple."""

import numpy as np

from kernellab import golden
from kernellab.exercises.common.exercise import Kernel
from kernellab.exercises.common.reshaping import reshaping
from kernellab.faults import Diagnosis
from kernellab.graph.shapes import Shape

exercise = reshaping(
    golden.squeeze,
    {
        "one dimension": [((1, 3), (0,)), ((4, 1), (1,)), ((2, 1, 3), (1,)), ((1, 3, 1), (2,)), ((1, 2, 1), (0,))],
        "several dimensions": [((1, 3, 1), (0, 2)), ((1, 1, 1, 5), (0, 1)), ((2, 1, 67, 1), (3, 1)), ((1, 4), ())],
        "counted from the end": [((1, 3, 1), (-1,)), ((1, 2, 1, 3), (-2,)), ((1, 5, 1, 1), (0, -1))],
        "named twice": [((1, 1, 3), (0, 0)), ((2, 1, 1, 3), (1, 2, 1)), ((3, 1, 1), (2, -1))],
    },
)


@exercise.bug(Diagnosis.WRONG_SHAPE, "You drop every dimension of size 1, named or not.", "Where do you read dims?")
def all_ones(right: Kernel, x: np.ndarray, dims: Shape, copy: bool) -> np.ndarray:
    return x.squeeze()


@exercise.bug(
    Diagnosis.WRONG_SHAPE,
    "You drop the dimensions one at a time, so the later ones have moved.",
    "All dims are positions in x, and one named twice counts once.",
    order=[list, sorted, lambda dims: sorted(dims, reverse=True)],
)
def one_by_one(right: Kernel, x: np.ndarray, dims: Shape, copy: bool, order: Kernel) -> np.ndarray:
    for dim in order(dims):
        x = x.squeeze(dim)
    return x
