"""Runs a whole plan in one call from Python.

A call is a row of int64: a kernel's address, its first and last item, and a pair (base, offset) for each argument,
whose value is bases[base] + offset. Calls make up jobs, and jobs make up stages, as `planning/plan.py` tells.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import njit, prange

from kernellab.numba_internals.instructions.calls import caller, claim, watch
from kernellab_engine.kernels.jit import cached

HEADER, ARGUMENTS = 3, 18
# The bases: zero, the scratch memory of all threads and of this one, and then the graph's inputs and outputs.
ABSOLUTE, SHARED, PRIVATE, EXTERNAL = 0, 1, 2, 3
# Each counter has a cache line to itself, or threads would pass the line to and fro.
COUNTER_SIZE = 8

call = caller(range(HEADER, HEADER + 2 * ARGUMENTS, 2))


def compiled(**options: bool) -> Callable[..., Any]:
    return partial(cached, partial(njit, nogil=True, error_model="numpy", **options))


@compiled()
def address(array: np.ndarray) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]


@compiled()
def run_chunks(calls: np.ndarray, bases: np.ndarray, arrays: np.ndarray, starts: np.ndarray) -> None:
    """Takes each chunk of the batch through these calls. `arrays` has a row (address, bytes a sample) for each."""
    for sample in starts:
        for array in range(len(arrays)):
            bases[EXTERNAL + array] = arrays[array, 0] + sample * arrays[array, 1]
        for row in range(len(calls)):
            call(calls[row], bases)


@compiled()
def run_stages(
    calls: np.ndarray, bases: np.ndarray, arrays: np.ndarray, jobs: np.ndarray, shares: np.ndarray,
    counters: np.ndarray, thread: int, starts: np.ndarray,
) -> None:  # fmt: skip
    """One thread's part. It takes jobs from its own share, whose input is in its cache, and then from the others'.

    It waits for jobs, and never for threads, so it can't hang if Numba starts fewer threads than it was asked to.
    """
    threads = shares.shape[1] - 1
    for stage in range(len(shares)):
        done = 0
        for turn in range(threads):
            owner = (thread + turn) % threads
            while True:
                job = shares[stage, owner] + claim(counters[stage, owner], 1)
                if job >= shares[stage, owner + 1]:
                    break
                run_chunks(calls[jobs[job, 0] : jobs[job, 1]], bases, arrays, starts[jobs[job, 2] : jobs[job, 3]])
                done += 1
        claim(counters[stage, threads], done)
        while watch(counters[stage, threads]) < shares[stage, threads] - shares[stage, 0]:
            pass


@compiled(parallel=True)
def run_on_threads(
    calls: np.ndarray, bases: np.ndarray, arrays: np.ndarray, jobs: np.ndarray, shares: np.ndarray,
    counters: np.ndarray, starts: np.ndarray,
) -> None:  # fmt: skip
    """A job is a range of calls and a range of `starts`. Thread t's are from shares[stage, t] to the next thread's.

    `bases` has a row for each thread. `counters` is zeros, in the shape of `shares` with `COUNTER_SIZE` added.
    """
    for thread in prange(len(bases)):
        run_stages(calls, bases[thread], arrays, jobs, shares, counters, np.int64(thread), starts)
