"""Kernels that visit each output element once: formulas, reductions and transposes.

An element's offset is the sum of an entry of `outer` and one of `inner`. An entry has one offset for each array, the
output's first.
"""

from __future__ import annotations

from collections.abc import Callable

from kernellab.numba_internals.instructions.unrolling import Pointer, moved, unrolled
from kernellab.numba_internals.instructions.vector import Vector
from kernellab_engine.kernels.formulas import FORMULAS
from kernellab_engine.kernels.jit import Floats, Table, kernel
from kernellab_engine.kernels.product import clamped


@unrolled
def moved_each(pointers: list[Pointer], entry: Pointer, count: int) -> list[Pointer]:
    return [pointers[array] + entry[array] for array in range(count)]


@unrolled
def apply_formula(pointers: list[Pointer], limits: Pointer, formula: str, lanes: int, widths: str) -> None:
    out, *sources = pointers
    vectors = [source.fetch(lanes if width == "v" else 1, lanes) for source, width in zip(sources, widths, strict=True)]
    out.store(clamped(FORMULAS[formula](*vectors), limits))


@kernel
def map_elements(formula: str, lanes: int, widths: str) -> Callable[..., None]:
    """`widths` has a letter for each of up to three sources: v to load a vector, or s to repeat a single element."""
    arrays = 1 + len(widths)

    def map_elements(
        first: int, last: int, outer: Table, inner: Table, inner_count: int, limits: Floats,
        out: Floats, a: Floats, b: Floats, c: Floats,
    ) -> None:  # fmt: skip
        for item in range(first, last):
            starts = moved_each((out, a, b, c), moved(outer, item * arrays), arrays)
            for entry in range(inner_count):
                apply_formula(moved_each(starts, moved(inner, entry * arrays), arrays), limits, formula, lanes, widths)

    return map_elements


@unrolled
def fetch(element: Pointer, width: int, lanes: int) -> Vector:
    return element.fetch(width, lanes)


@unrolled
def combine(result: Vector, element: Pointer, formula: str) -> Vector:
    return FORMULAS[formula](result, element.fetch(result.lanes, result.lanes))


@unrolled
def store_divided(out: Pointer, result: Vector, divisor: Vector) -> None:
    out.store(result / divisor)


@kernel
def reduce_elements(formula: str, lanes: int) -> Callable[..., None]:
    """Combines the elements at `taps`. `settings` holds the value to start from, and the divisor of the result."""

    def reduce_elements(
        first: int, last: int, outer: Table, inner: Table, inner_count: int, settings: Floats,
        out: Floats, x: Floats, taps: Table, tap_count: int,
    ) -> None:  # fmt: skip
        start, divisor = fetch(settings, 1, lanes), fetch(moved(settings, 1), 1, lanes)
        for item in range(first, last):
            starts = moved_each((out, x), moved(outer, item * 2), 2)
            for entry in range(inner_count):
                target, window = moved_each(starts, moved(inner, entry * 2), 2)
                result = start
                for tap in range(tap_count):
                    result = combine(result, moved(window, taps[tap]), formula)
                store_divided(target, result, divisor)

    return reduce_elements


@unrolled
def transpose_square(x: Pointer, rows_in: Pointer, out: Pointer, rows_out: Pointer, lanes: int) -> None:
    rows = [(x + rows_in[row]).fetch(lanes, lanes) for row in range(lanes)]
    # Swap the two off-diagonal blocks of every 2×2 group of blocks, for blocks of 1, 2, 4... elements.
    for size in (1 << bit for bit in range(lanes.bit_length() - 1)):
        for top in (row for row in range(lanes) if not row & size):
            upper, lower = rows[top], rows[top + size]
            rows[top] = upper.shuffle(lower, [lanes + i - size if i & size else i for i in range(lanes)])
            rows[top + size] = upper.shuffle(lower, [lanes + i if i & size else i + size for i in range(lanes)])
    for row, vector in enumerate(rows):
        (out + rows_out[row]).store(vector)


@kernel
def transpose(lanes: int) -> Callable[..., None]:
    """out[rows_out[j] + i] = x[rows_in[i] + j]. An item's entry is its offsets in `out` and `x`, and its first i."""

    def transpose(
        first: int, last: int, items: Table, out: Floats, x: Floats, rows_in: Table, rows_out: Table, length: int
    ) -> None:
        for item in range(first, last):
            target, source, rows = moved_each((out, x, rows_in), moved(items, item * 3), 3)
            for start in range(0, length, lanes):
                j = min(start, length - lanes)
                transpose_square(moved(source, j), rows, target, moved(rows_out, j), lanes)

    return transpose
