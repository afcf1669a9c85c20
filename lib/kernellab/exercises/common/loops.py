"""Mistakes that any nest of loops can make."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from kernellab.exercises.common.exercise import Exercise, Kernel
from kernellab.exercises.common.parts import FIRST, LAST, ONE_SHORT, TILES, only, same_shape, whole_tiles
from kernellab.faults import Diagnosis

RESTARTED = (
    "Where does an element's sum get its first value, and where is it stored? Each should happen once for that element."
)


def each_output(change: Callable[[np.ndarray], np.ndarray], result: Any) -> Any:
    """`result`, an array or a tuple of them, with `change` applied to each array."""
    return tuple(map(change, result)) if isinstance(result, tuple) else change(result)


def loop_orders(rank: int) -> list[tuple[int, ...]]:
    """Each set of loops that an accumulator can outlive, outermost first. The usual orders lead."""
    usual = [tuple(range(start, rank)) for start in range(rank)]
    every = (nest for depth in range(1, rank + 1) for nest in itertools.permutations(range(rank), depth))
    return list(dict.fromkeys([*usual, *every]))


def never_reset(
    array: np.ndarray, nest: tuple[int, ...], accumulate: Callable[..., np.ndarray] = np.add.accumulate
) -> np.ndarray:
    """What is stored when the accumulator is set outside the loops over the axes in `nest`."""
    inner = range(array.ndim - len(nest), array.ndim)
    moved = np.moveaxis(array, nest, inner)
    running = accumulate(moved.reshape(*moved.shape[: inner.start], -1), axis=-1)
    return np.moveaxis(running.reshape(moved.shape), inner, nest)


def add_output_bugs(exercise: Exercise) -> None:
    """Declare the mistakes that show in the output alone."""

    @exercise.bug(
        Diagnosis.INTEGER_TRUNCATION, "Your results are cut to whole numbers.", cut=[np.trunc, np.floor, np.rint]
    )
    def truncated(right: Kernel, *args: Any, cut: np.ufunc) -> Any:
        return each_output(cut, right(*args))

    def edge_skipped(right: Kernel, *args: Any, part: slice, axes: tuple[int, ...]) -> Any:
        return each_output(lambda out: only(out, part, *(axis % out.ndim for axis in axes)), right(*args))

    for edge, part in zip(("last", "first"), ONE_SHORT, strict=True):
        says = f"The {edge} elements along an axis are never computed."
        exercise.bug(Diagnosis.EDGE_SKIPPED, says, part=[part], axes=[(-2, -1), (-1,), (-2,)])(edge_skipped)

    @exercise.bug(
        Diagnosis.EDGE_SKIPPED,
        "The elements left over after the last whole tile are never computed.",
        "What happens when a size isn't a multiple of the tile?",
        tile=TILES,
        axis=[-1, -2],
    )
    def drops_remainder(right: Kernel, *args: Any, tile: int, axis: int) -> Any:
        return each_output(lambda out: whole_tiles(out, tile, axis % out.ndim), right(*args))

    @exercise.bug(Diagnosis.FIRST_IMAGE_ONLY, "Only the first item of the batch is computed.")
    def first_item(right: Kernel, *args: Any) -> Any:
        return each_output(lambda out: only(out, FIRST, 0), right(*args))

    @exercise.bug(
        Diagnosis.FIRST_IMAGE_ONLY, "Every item of the batch gets the result of the same one.", part=[FIRST, LAST]
    )
    def same_item(right: Kernel, *args: Any, part: slice) -> Any:
        return each_output(lambda out: np.broadcast_to(out[part], out.shape), right(*args))

    @exercise.bug(Diagnosis.FIRST_IMAGE_ONLY, "Every item's result is written over the first one's.")
    def same_slot(right: Kernel, *args: Any) -> Any:
        return each_output(lambda out: only(out[::-1], FIRST, 0), right(*args))


def add_image_bugs(exercise: Exercise) -> None:
    """Declare the mistakes of a kernel that takes images first and returns images."""
    add_output_bugs(exercise)

    @exercise.bug(Diagnosis.HEIGHT_WIDTH_SWAPPED, "Your output has its rows and columns exchanged.")
    def output_transposed(right: Kernel, *args: Any) -> np.ndarray:
        return right(*args).swapaxes(2, 3)

    @exercise.bug(Diagnosis.HEIGHT_WIDTH_SWAPPED, "You read the input with row and column exchanged.")
    def input_transposed(right: Kernel, images: np.ndarray, *args: Any) -> np.ndarray:
        return right(same_shape(images.swapaxes(2, 3), images), *args)

    @exercise.bug(
        Diagnosis.FIRST_IMAGE_ONLY,
        "You read the same channel of the input every time.",
        "Does the channel loop's variable appear in every index that needs it?",
    )
    def same_channel(right: Kernel, images: np.ndarray, *args: Any) -> np.ndarray:
        return right(np.broadcast_to(images[:, :1], images.shape), *args)
