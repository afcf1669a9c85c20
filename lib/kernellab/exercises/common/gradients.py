"""Mistakes in a kernel that takes (grad, x, weight, ...) and returns (dx, dweight, dbias).

A mutant may spoil all three. They are matched one by one, so it also finds a kernel that spoils only one.
"""

import itertools
import math
from typing import Any

import numpy as np

from kernellab.exercises.common.exercise import Array, Exercise, Kernel
from kernellab.exercises.common.loops import add_output_bugs, each_output, loop_orders, never_reset
from kernellab.exercises.common.parts import FIRST, LAST, ONE_SHORT, PLANE_AXES, TILES, partly_read, whole_tiles
from kernellab.faults import Diagnosis

Gradients = tuple[Array, Array, Array]

ADDS_UP = "Gradients add up over everything that used the value. Should anything be divided?"


def add_gradient_bugs(exercise: Exercise, rank: int) -> None:
    """`rank` is that of grad, whose axes are the batch, the outputs, and any rows and columns."""
    pixels = [] if rank == 2 else PLANE_AXES

    @exercise.bug(Diagnosis.MISSING_BIAS, "It is never computed.", "Which elements of grad did each bias reach?")
    def no_dbias(right: Kernel, *args: Any) -> Gradients:
        dx, dweight, dbias = right(*args)
        return dx, dweight, 0 * dbias

    @exercise.bug(
        Diagnosis.REPEATED_BIAS, "Each gradient is added more than once.", loops=[np.s_[1:], *[np.s_[1:2]] * (rank > 2)]
    )
    def repeated(right: Kernel, *args: Any, loops: slice) -> Gradients:
        dx, dweight, dbias = right(*args)
        return dx, dweight, dbias * math.prod(dweight.shape[loops])

    @exercise.fit(Diagnosis.REPEATED_BIAS, "Each gradient is added more than once.")
    def any_repeats(got: Array, right: Kernel, *args: Any) -> Gradients:
        dx, dweight, dbias = right(*args)
        return dx, dweight, dbias * max(np.rint(got.flat[0] / dbias[0]), 1)

    sums = [(0,), (1,), *pixels, *((0, *p) for p in pixels)]
    edges = [*pixels, (0,), (1,)]
    for declare in (
        exercise.bug(Diagnosis.FIRST_IMAGE_ONLY, "Only the first item of the batch counts.", part=[FIRST], axes=[(0,)]),
        exercise.bug(Diagnosis.OVERWRITES_SUM, "Only the last terms of each sum count.", part=[LAST], axes=sums),
        exercise.bug(Diagnosis.EDGE_SKIPPED, "Part of grad is never read.", part=ONE_SHORT, axes=edges),
    ):
        declare(partly_read)

    @exercise.bug(
        Diagnosis.EDGE_SKIPPED, "What is left after the last whole tile is never read.", tile=TILES, axis=[0, 1]
    )
    def remainder_unread(right: Kernel, grad: Array, *rest: Any, tile: int, axis: int) -> Gradients:
        return right(whole_tiles(grad, tile, axis), *rest)

    @exercise.bug(
        Diagnosis.WRONG_DIVISOR,
        "You average where you should add up.",
        ADDS_UP,
        axes=[(0,), *((0, *p) for p in pixels[:1]), *pixels[:1]],
    )
    def averaged(right: Kernel, grad: Array, *rest: Any, axes: tuple[int, ...]) -> Gradients:
        return right(grad / math.prod(grad.shape[axis] for axis in axes), *rest)

    @exercise.bug(Diagnosis.ACCUMULATOR_NOT_RESET, "Each sum starts from the one before.", nest=loop_orders(rank))
    def not_reset(right: Kernel, *args: Any, nest: tuple[int, ...]) -> Gradients:
        return each_output(lambda out: never_reset(out, nest if out.ndim == rank else (0,)), right(*args))

    @exercise.bug(
        Diagnosis.FIRST_IMAGE_ONLY, "You pair every item's gradient with the same item of x.", part=[FIRST, LAST]
    )
    def same_input(right: Kernel, grad: Array, x: Array, *rest: Any, part: slice) -> Gradients:
        return right(grad, np.broadcast_to(x[part], x.shape), *rest)

    @exercise.bug(
        Diagnosis.WRONG_GATE, "You skip the negative elements of grad.", "Only a gradient of exactly 0 adds nothing."
    )
    def positive_only(right: Kernel, grad: Array, *rest: Any) -> Gradients:
        return right(np.maximum(grad, 0), *rest)

    @exercise.bug(
        Diagnosis.WRONG_SHAPE,
        "You return another of the gradients in its place.",
        "The order is dx, dweight, dbias.",
        order=list(itertools.permutations(range(3)))[1:],
    )
    def misordered(right: Kernel, *args: Any, order: tuple[int, ...]) -> tuple[Array, ...]:
        gradients = right(*args)
        return tuple(gradients[position] for position in order)

    add_output_bugs(exercise)
