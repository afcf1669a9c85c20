"""The part of an array that mistaken loops read or write."""

from typing import Any, TypeVar

import numpy as np

from kernellab.exercises.common.exercise import Kernel

Rule = TypeVar("Rule")

TILES = (4, 2, 8, 16, 32, 64)
FIRST, LAST = np.s_[:1], np.s_[-1:]
ONE_SHORT = (np.s_[:-1], np.s_[1:])  # a loop that stops early, and one that starts late
SHORT = (*ONE_SHORT, FIRST)
PLANE_AXES = [(2, 3), (2,), (3,)]  # of images or filters: rows and columns, rows alone, columns alone


def only(array: np.ndarray, part: slice, *axes: int) -> np.ndarray:
    """What loops that cover only `part` of these axes see, or leave behind: zeros everywhere else."""
    index = [slice(None)] * array.ndim
    for axis in axes:
        index[axis] = part
    kept = np.zeros_like(array)
    kept[tuple(index)] = array[tuple(index)]
    return kept


def whole_tiles(array: np.ndarray, tile: int, axis: int) -> np.ndarray:
    """A copy of `array` with zeros after the last whole tile along `axis`."""
    return only(array, np.s_[: array.shape[axis] // tile * tile], axis)


def partly_read(right: Kernel, first: np.ndarray, *rest: Any, part: slice, axes: tuple[int, ...]) -> Any:
    """The mutant whose loops read only `part` of these axes of its first argument."""
    return right(only(first, part, *axes), *rest)


def same_shape(array: np.ndarray, like: np.ndarray) -> np.ndarray:
    """`array`, if it has the shape of `like`. Otherwise it raises IndexError, as a mutant should."""
    if array.shape != like.shape:
        raise IndexError("swapped indices leave an array that isn't square")
    return array


def on_either_axis(right: Rule, *mistakes: Rule) -> list[tuple[Rule, Rule]]:
    """Pairs of a rule for the rows and one for the columns: each mistake in both, and then in each alone."""
    return [pair for wrong in mistakes for pair in ((wrong, wrong), (wrong, right), (right, wrong))]
