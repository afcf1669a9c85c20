"""What squeeze and expand_dims share. `questions.Reshape` adds what values can't show: views, copies and refusals."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from kernellab.exercises.common.cases import Case, Draw
from kernellab.exercises.common.exercise import Array, Exercise, Kernel
from kernellab.faults import Diagnosis
from kernellab.golden.tolerance import exact
from kernellab.graph.shapes import Shape


def reshaping(golden: Kernel, shapes: Mapping[str, Sequence[tuple[Shape, Shape]]]) -> Exercise:
    """`shapes` has each group's pairs of x's shape and dims. Each is tried as a view and as a copy."""

    def cases(draw: Draw) -> Iterator[Case]:
        for group, pairs in shapes.items():
            for shape, dims in pairs:
                for copy in (False, True):
                    yield Case(group, draw.signed(*shape), dims, copy)

    exercise = Exercise(golden, cases, tolerance=exact, outputs={"out": ()}, views=True)

    @exercise.bug(Diagnosis.WRONG_SHAPE, "You use only one of the dims.", "dims can name several.", which=[0, -1])
    def one_dim(right: Kernel, x: Array, dims: Shape, copy: bool, which: int) -> Array:
        return right(x, (dims[which],), copy)

    @exercise.bug(Diagnosis.WRONG_SHAPE, "You pass over negative dims.", "Which position does −1 stand for?")
    def no_negatives(right: Kernel, x: Array, dims: Shape, copy: bool) -> Array:
        return right(x, tuple(dim for dim in dims if dim >= 0), copy)

    @exercise.bug(
        Diagnosis.WRONG_SHAPE, "Your copy is flat, or keeps the shape of x.", "Is it reshaped?", flat=[True, False]
    )
    def copy_not_reshaped(right: Kernel, x: Array, dims: Shape, copy: bool, flat: bool) -> Array:
        return (x.ravel() if flat else x) if copy else right(x, dims, copy)

    @exercise.bug(Diagnosis.EDGE_SKIPPED, "Your copy misses its last element.")
    def copy_short(right: Kernel, x: Array, dims: Shape, copy: bool) -> Array:
        return right(np.append(x.ravel()[:-1], 0).reshape(x.shape) if copy else x, dims, copy)

    return exercise
