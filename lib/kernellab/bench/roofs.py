"""The two limits of one core: how fast it multiplies and adds, and how fast it reads."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from kernellab import simd
from kernellab.numba_internals.instructions.unrolling import unrolled
from kernellab.numba_internals.instructions.vector import Vector

_SUMS = simd.REGISTERS * 3 // 4  # more than any core keeps in flight, and all in registers
_STREAMS = 8  # A core fetches ahead along each, so several read faster than one.


@unrolled
def _different_sums(x: Vector) -> list[Vector]:
    sums = [x]
    while len(sums) < _SUMS:
        sums.append(Vector.fma(sums[-1], x, x))
    return sums


@unrolled
def _advanced(sums: list[Vector], x: Vector) -> list[Vector]:
    return [Vector.fma(each, x, x) for each in sums]


@njit
def _multiply_add(halves: np.ndarray, steps: int) -> float:
    x: Any = simd.broadcast(halves, 0)
    sums = _different_sums(x)
    for _ in range(steps):
        sums = _advanced(sums, x)
    for each in sums:
        x = x + each
    return simd.total(x)


@njit
def _read(elements: np.ndarray) -> float:
    lanes, total = simd.lanes(elements), simd.zeros(elements)
    length = len(elements) // (_STREAMS * lanes) * lanes
    for start in range(0, length, lanes):
        part = simd.load(elements, start)
        for stream in range(1, _STREAMS):
            part = part + simd.load(elements, stream * length + start)
        total = total + part
    return simd.total(total)


def arithmetic() -> tuple[Callable[[], object], int]:
    """A call that does nothing but multiply-adds on vectors of float32, and its count of operations."""
    halves, steps = np.full(1, 0.5, np.float32), 200_000
    return lambda: _multiply_add(halves, steps), 2 * steps * _SUMS * simd.lanes(halves)


def reading(array: np.ndarray) -> tuple[Callable[[], object], int]:
    """array: large and contiguous, of floats. Returns a call that reads it once, and its count of bytes."""
    return lambda: _read(array.ravel()), array.nbytes
