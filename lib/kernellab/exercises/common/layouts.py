"""Exercises that change an image's layout, and those that are an NCHW exercise with the channels last."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from kernellab.exercises.common.cases import Case, Draw
from kernellab.exercises.common.exercise import Array, Exercise, Kernel, Working
from kernellab.exercises.common.loops import add_output_bugs
from kernellab.faults import Diagnosis
from kernellab.golden.tolerance import exact
from kernellab.graph.arrays import TO_HWIO, TO_NCHW, TO_NHWC, TO_OIHW

PIXELS = ("image", "row", "column", "channel")
SHAPES = {
    "one image": [(1, 2, 2, 3), (1, 3, 3, 3), (1, 3, 4, 2), (1, 1, 5, 4), (1, 4, 5, 1)],
    "batch": [(2, 2, 2, 2), (2, 3, 4, 5), (3, 5, 2, 4)],
    "large": [(67, 2, 3, 2), (1, 67, 3, 2), (2, 3, 37, 41), (1, 2, 3, 131)],
}


def layout_change(golden: Kernel, order: tuple[int, ...], axes: Sequence[str]) -> Exercise:
    """`golden` copies x with its axes in this order. `axes` names those of the result."""

    def cases(draw: Draw) -> Iterator[Case]:
        for group, shapes in SHAPES.items():
            for shape in shapes:
                yield Case(group, draw.whole(1, 24, *shape) if math.prod(shape) <= 24 else draw.signed(*shape))
        yield Case("batch", draw.inked(2, 3, 4, 5))

    def explain(output: str, index: tuple[int, ...], x: Array) -> Working:
        return Working({}, f"x{[index[order.index(axis)] for axis in range(4)]}")

    exercise = Exercise(golden, cases, tolerance=exact, outputs={"out": axes}, explain=explain)

    @exercise.bug(
        Diagnosis.WRONG_LAYOUT,
        "You change the shape, and leave the elements in their old order.",
        "reshape moves nothing. Where in the result does each element of x belong?",
    )
    def reshaped(right: Kernel, x: Array) -> Array:
        return x.reshape(right(x).shape)

    _, *others = itertools.permutations(range(4))
    orders = {", ".join(axes[axis] for axis in other): other for other in others}
    hint = f"They should be ({', '.join(axes)})."

    @exercise.bug(Diagnosis.WRONG_LAYOUT, "Your result's axes are ({names}).", hint, names=orders)
    def reordered(right: Kernel, x: Array, names: str) -> Array:
        return right(x).transpose(orders[names])

    add_output_bugs(exercise)
    return exercise


def as_nchw(args: Sequence[Any]) -> list[Any]:
    """A call's arguments, images first and any filters second, from NHWC and HWIO to NCHW and OIHW."""
    return _transposed(args, TO_NCHW, TO_OIHW)


def as_nhwc(args: Sequence[Any]) -> list[Any]:
    """The way back from `as_nchw`."""
    return _transposed(args, TO_NHWC, TO_HWIO)


def _transposed(args: Sequence[Any], images: tuple[int, ...], filters: tuple[int, ...]) -> list[Any]:
    x, *rest = args
    return [x.transpose(images), *(arg.transpose(filters) if np.ndim(arg) == 4 else arg for arg in rest)]


def channels_last(first: Exercise, golden: Kernel, explain: Kernel) -> Exercise:
    """The NCHW exercise `first` in NHWC, with its cases, its tolerance and its known bugs."""

    def cases(draw: Draw) -> Iterator[Case]:
        for case in first.cases(seed=int(draw.rng.integers(1 << 32))):
            if case.args[0].dtype == draw.dtype:
                yield Case(case.group, *as_nhwc(case.args))

    def tolerance(*args: Any) -> Array:
        return first.tolerance(as_nchw(args), first.expected(as_nchw(args)))[0].transpose(TO_NHWC)

    def in_nchw(right: Kernel) -> Kernel:
        return lambda *args: right(*as_nhwc(args)).transpose(TO_NCHW)

    def mutant(bug: Kernel, right: Kernel, *args: Any) -> Array:
        return bug(in_nchw(right), *as_nchw(args)).transpose(TO_NHWC)

    def fitted(bug: Kernel, got: Array, right: Kernel, *args: Any) -> Array:
        return bug(got.transpose(TO_NCHW), in_nchw(right), *as_nchw(args)).transpose(TO_NHWC)

    def limit(holds: Kernel, *args: Any) -> bool:
        return holds(*as_nchw(args))

    exercise = Exercise(golden, cases, tolerance=tolerance, outputs={"out": PIXELS}, explain=explain)

    @exercise.bug(Diagnosis.WRONG_LAYOUT, "Your values are right, but your output is NCHW.")
    def nchw_output(right: Kernel, *args: Any) -> Array:
        return right(*args).transpose(TO_NCHW)

    @exercise.bug(Diagnosis.WRONG_LAYOUT, "You treat the arrays as if they were NCHW.")
    def nchw_throughout(right: Kernel, *args: Any) -> Array:
        return in_nchw(right)(*args)

    # A bug whose sentence spells out an order of axes would mislead here.
    shared = [bug for bug in first.bugs if "(batch," not in bug.says and "(filters," not in bug.says]
    exercise.bugs += [replace(bug, function=partial(mutant, bug.function)) for bug in shared]
    exercise.fits += [replace(bug, function=partial(fitted, bug.function)) for bug in first.fits]
    exercise.limits += [replace(bug, function=partial(limit, bug.function)) for bug in first.limits]
    return exercise
