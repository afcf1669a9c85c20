"""expand_dims(x, dims, copy): add dimensions of size 1. dims is a tuple of positions in the result."""

import numpy as np

from kernellab import golden
from kernellab.exercises.common.exercise import Kernel
from kernellab.exercises.common.reshaping import reshaping
from kernellab.faults import Diagnosis
from kernellab.graph.shapes import Shape

exercise = reshaping(
    golden.expand_dims,
    {
        "one dimension": [((3,), (0,)), ((4,), (1,)), ((2, 3), (1,)), ((3, 2), (2,))],
        "several dimensions": [((3,), (0, 2)), ((2, 3), (0, 1)), ((2, 67), (3, 0)), ((2, 3), (2, 0)), ((2, 4), ())],
        "counted from the end": [((2, 3), (-1,)), ((3, 2), (-2,)), ((2, 5), (0, -1)), ((2, 3), (-1, -3))],
        "named twice": [((3,), (0, 0)), ((2, 3), (1, 3, 1)), ((3, 2), (-1, -1))],
    },
)


@exercise.bug(Diagnosis.WRONG_SHAPE, "You count negative dims from the end of x.", "dims are positions in the result.")
def from_the_input(right: Kernel, x: np.ndarray, dims: Shape, copy: bool) -> np.ndarray:
    return right(x, tuple(dim + x.ndim if dim < 0 else dim for dim in dims), copy)


@exercise.bug(
    Diagnosis.WRONG_SHAPE,
    "You insert the dimensions one at a time, so they move each other.",
    "All dims are positions in the finished result, and one named twice counts once.",
    order=[list, sorted, lambda dims: sorted(set(dims))],
)
def one_by_one(right: Kernel, x: np.ndarray, dims: Shape, copy: bool, order: Kernel) -> np.ndarray:
    shape = list(x.shape)
    for dim in order(dims):
        shape.insert(dim, 1)
    return x.reshape(shape)
