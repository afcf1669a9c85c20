"""Runs a whole plan in one call from Python.

A call is a row of words: a kernel's address, its first and last item, and a pair (base, offset) for each argument,
whose value is bases[base] + offset. The loops over a plan's calls and stages are kernels too, called in the same way.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numba import prange

from kernellab.numba_internals.instructions.calls import caller, claim, pause, watch, words_at
from kernellab.numba_internals.instructions.unrolling import moved
from kernellab_engine.kernels.jit import Words, compiled, kernel

ROW = 3 + 2 * 19
# The bases: zero, where this thread's bases are, the scratch memory of all threads and of this one, and outside arrays.
ABSOLUTE, OWN_BASES, SHARED, PRIVATE, EXTERNAL = range(5)
# Words from one counter to the next. If they shared a cache line, threads would pass it to and fro.
LINE = 8

call = caller(range(3, ROW, 2))


@compiled()
def address(array: np.ndarray) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]


@compiled()
def run_alone(row: int, bases: int) -> None:
    call(words_at(row), words_at(bases))


@compiled(parallel=True)
def run_together(rows: int, bases: int, row_bytes: int, bases_bytes: int, threads: int) -> None:
    """Each thread makes one call, with bases of its own."""
    for thread in prange(threads):
        call(words_at(rows + np.int64(thread) * row_bytes), words_at(bases + np.int64(thread) * bases_bytes))


@kernel
def run_chunks() -> Callable[..., None]:
    """An item takes a chunk of the batch through the calls. `arrays` has each outside array's address and step."""

    def run_chunks(
        first: int,
        last: int,
        starts: Words,
        calls: Words,
        call_count: int,
        bases: Words,
        arrays: Words,
        array_count: int,
    ) -> None:
        for chunk in range(first, last):
            for array in range(array_count):
                bases[EXTERNAL + array] = arrays[2 * array] + starts[chunk] * arrays[2 * array + 1]
            for row in range(call_count):
                call(moved(calls, row * ROW), bases)

    return run_chunks


@kernel
def run_stages() -> Callable[..., None]:
    """A job is a call. A stage has `threads` + 1 words of `shares`, between which are each thread's jobs.

    A thread takes its own, whose input is in its cache, and then the others'. It waits for jobs and never for threads,
    so it can't hang if Numba starts fewer than it was asked to. `counters` is a line of zeros for each such word.
    """

    def run_stages(
        thread: int, threads: int, jobs: Words, shares: Words, share_count: int, counters: Words, bases: Words
    ) -> None:
        for stage in range(0, share_count, threads + 1):
            finished = moved(counters, (stage + threads) * LINE)
            for turn in range(threads):
                share = stage + (thread + turn) % threads
                taken, count = moved(counters, share * LINE), shares[share + 1] - shares[share]
                while watch(taken) < count:
                    job = claim(taken, 1)
                    if job < count:
                        call(moved(jobs, (shares[share] + job) * ROW), bases)
                        claim(finished, 1)
            while watch(finished) < shares[stage + threads] - shares[stage]:
                pause()

    return run_stages
