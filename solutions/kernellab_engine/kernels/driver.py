"""Runs a whole plan in one call from Python.

A step is a row of int64: a kernel's address, its number of items, whether threads should share them, and a pair
(base, offset) for each argument, whose value is bases[base] + offset.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import njit, prange

from kernellab.numba_internals.instructions.unrolling import caller, claim
from kernellab_engine.kernels.jit import cached

KERNEL, ITEMS, SHARED, HEADER = 0, 1, 2, 3
ARGUMENTS = 14
# The bases: zero, the thread's scratch memory, and then the graph's inputs and outputs.
ABSOLUTE, SCRATCH, EXTERNAL = 0, 1, 2

call = caller(KERNEL, range(HEADER, HEADER + 2 * ARGUMENTS, 2))


def compiled(**options: bool) -> Callable[..., Any]:
    return partial(cached, partial(njit, nogil=True, error_model="numpy", **options))


@compiled()
def address(array: np.ndarray) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]


@compiled()
def aim(bases: np.ndarray, arrays: np.ndarray, sample: int) -> None:
    """`arrays` has a row (address, bytes a sample) for each input and output."""
    for array in range(len(arrays)):
        bases[EXTERNAL + array] = arrays[array, 0] + sample * arrays[array, 1]


@compiled()
def run_chunks(steps: np.ndarray, bases: np.ndarray, arrays: np.ndarray, starts: np.ndarray) -> None:
    """Takes each chunk of the batch through the whole network, while it is in the cache."""
    for sample in starts:
        aim(bases, arrays, sample)
        for step in range(len(steps)):
            call(steps[step], bases, 0, steps[step, ITEMS])


@compiled()
def run_claimed(
    steps: np.ndarray, bases: np.ndarray, arrays: np.ndarray, starts: np.ndarray, taken: np.ndarray, count: int
) -> None:
    own = bases.copy()  # or the threads' rows would share a cache line
    while True:
        first = claim(taken, count)
        if first >= len(starts):
            return
        run_chunks(steps, own, arrays, starts[first : first + count])


@compiled(parallel=True)
def share_chunks(steps: np.ndarray, bases: np.ndarray, arrays: np.ndarray, starts: np.ndarray, threads: int) -> None:
    """`bases` has a row for each thread. Chunks are claimed a few at a time, since cores are seldom equally free."""
    taken, count = np.zeros(1, np.int64), 1 + len(starts) // (32 * threads)
    for thread in prange(threads):
        run_claimed(steps, bases[thread], arrays, starts, taken, count)


@compiled(parallel=True)
def share_steps(steps: np.ndarray, bases: np.ndarray, arrays: np.ndarray, starts: np.ndarray, threads: int) -> None:
    """For fewer chunks than threads: the threads share each step that is worth it."""
    for sample in starts:
        aim(bases, arrays, sample)
        for step in steps:
            items = step[ITEMS]
            if step[SHARED]:
                for thread in prange(threads):
                    call(step, bases, items * thread // threads, items * (thread + 1) // threads)
            else:
                call(step, bases, 0, items)
