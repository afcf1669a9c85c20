"""Kernels that visit each output element once: formulas, reductions, look-ups and transposes.

An element's offset is the sum of an entry of `outer` and one of `inner`. An entry has one offset for each array, the
output's first.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

from kernellab.numba_internals.instructions.unrolling import Pointer, moved, unrolled
from kernellab.numba_internals.instructions.vector import Vector
from kernellab_engine.kernels.formulas import FORMULAS
from kernellab_engine.kernels.jit import Floats, Table, kernel

MOST_SOURCES = 4


@unrolled
def moved_each(pointers: list[Pointer], entry: Pointer, arrays: int) -> list[Pointer]:
    return [pointers[array] + entry[array] for array in range(arrays)]


@unrolled
def apply_formula(pointers: list[Pointer], numbers: Pointer, formula: str, lanes: int, widths: str) -> None:
    out, *sources = pointers
    values = {
        str(position): source.fetch(lanes if width == "v" else 1, lanes)
        for position, (source, width) in enumerate(zip(sources, widths, strict=True))
    }
    scalars = ((numbers + position).fetch(1, lanes) for position in count())
    for name, *operands in map(str.split, formula.split(",")):
        values["_"] = FORMULAS[name](*(next(scalars) if operand == "n" else values[operand] for operand in operands))
    out.store(values["_"])


@kernel
def map_elements(formula: str, lanes: int, widths: str) -> Callable[..., None]:
    """A formula reads like "subtract 0 1, multiply _ n". A digit is a source, _ the last result, n the next number.

    `widths` has a letter for each source: v to load a vector, or s to repeat a single element.
    """
    arrays = 1 + len(widths)

    def map_elements(
        first: int, last: int, outer: Table, inner: Table, inner_count: int, numbers: Floats,
        out: Floats, a: Floats, b: Floats, c: Floats, d: Floats,
    ) -> None:  # fmt: skip
        for item in range(first, last):
            starts = moved_each((out, a, b, c, d), moved(outer, item * arrays), arrays)
            for entry in range(inner_count):
                apply_formula(moved_each(starts, moved(inner, entry * arrays), arrays), numbers, formula, lanes, widths)

    return map_elements


@unrolled
def fetch(element: Pointer, width: int, lanes: int) -> Vector:
    return element.fetch(width, lanes)


@unrolled
def combine(result: Vector, element: Pointer, formula: str) -> Vector:
    return FORMULAS[formula](result, element.fetch(result.lanes, result.lanes))


@unrolled
def fold(result: Vector, formula: str, lanes: int) -> Vector:
    return result if result.lanes == lanes else result.folded(FORMULAS[formula])


@unrolled
def store_result(out: Pointer, result: Vector, divisor: Pointer, formula: str) -> None:
    out.store(result / divisor.fetch(1, result.lanes) if formula == "add" else result)


@kernel
def reduce_elements(formula: str, lanes: int, lanes_out: int) -> Callable[..., None]:
    """Combines the elements at `taps`. `settings` holds the value to start from, and the divisor of a sum.

    If the output has one lane, the first `vector_count` taps are vectors, whose lanes are combined too.
    """

    def reduce_elements(
        first: int, last: int, outer: Table, inner: Table, inner_count: int, settings: Floats,
        out: Floats, x: Floats, taps: Table, vector_count: int, tap_count: int,
    ) -> None:  # fmt: skip
        start = fetch(settings, 1, lanes)
        for item in range(first, last):
            starts = moved_each((out, x), moved(outer, item * 2), 2)
            for entry in range(inner_count):
                target, window = moved_each(starts, moved(inner, entry * 2), 2)
                vector = start
                for tap in range(vector_count):
                    vector = combine(vector, moved(window, taps[tap]), formula)
                result = fold(vector, formula, lanes_out)
                if lanes_out == 1:
                    for tap in range(vector_count, tap_count):
                        result = combine(result, moved(window, taps[tap]), formula)
                store_result(target, result, moved(settings, 1), formula)

    return reduce_elements


@kernel
def pick_rows() -> Callable[..., None]:
    """An item copies the row of the table that an element of `x` names."""

    def pick_rows(
        first: int, last: int, x: Floats, tokens: Table, out: Floats, rows_out: Table,
        table: Floats, height: int, width: int,
    ) -> None:  # fmt: skip
        for item in range(first, last):
            token = x[tokens[item]]
            row = int(token) % height if -height <= token < height else 0  # never beyond the table, whatever x holds
            for column in range(width):
                out[rows_out[item] + column] = table[row * width + column]

    return pick_rows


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
    """out[rows_out[j] + i] = x[rows_in[i] + j], by squares. An entry has offsets in `out`, `x` and the two tables."""

    def transpose(
        first: int, last: int, outer: Table, inner: Table, inner_count: int,
        out: Floats, x: Floats, rows_out: Table, rows_in: Table,
    ) -> None:  # fmt: skip
        for item in range(first, last):
            starts = moved_each((out, x, rows_out, rows_in), moved(outer, item * 4), 4)
            for entry in range(inner_count):
                target, source, own_out, own_in = moved_each(starts, moved(inner, entry * 4), 4)
                transpose_square(source, own_in, target, own_out, lanes)

    return transpose
