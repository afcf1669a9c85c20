"""A product of so few rows that each weight is used at once for all of them, and memory sets the pace.

A core reads about half as fast again from eight places as from one, since it fetches ahead along each. So the weights
are dealt out to streams, a vector at a time.
"""

from __future__ import annotations

from collections.abc import Callable

from kernellab.numba_internals.instructions.unrolling import Number, Pointer, keep_order, moved, unrolled
from kernellab_engine.kernels.jit import Floats, Table, kernel
from kernellab_engine.kernels.product import Tile, limited, start_tile, store_tile

STREAMS = 8
AHEAD = 64  # elements


@unrolled
def add_run(tile: Tile, x: Pointer, weights: Pointer, stream_step: Number, row_step: int) -> Tile:
    lanes = tile[0][0].lanes
    for tap, vector in enumerate(weights.every(stream_step, STREAMS)):
        (vector + AHEAD).prefetch(cache=1)
        weight = vector.fetch(lanes, lanes)
        tile = [[(x + (row * row_step + tap)).fetch(1, lanes).fma(weight, sums[0])] for row, sums in enumerate(tile)]
        keep_order(*(sums[0] for sums in tile))
    return tile


@kernel
def stream(height: int, row_step: int, lanes: int) -> Callable[..., None]:
    """An item is a vector of filters. The taps come in runs of neighbouring elements, one for each stream."""

    def stream(
        first: int, last: int, x: Floats, columns_in: Table, runs: Table, run_count: int, weights: Floats,
        stream_step: int, bias: Floats, limits: Floats, out: Floats, rows_out: Table, columns_out: Table,
    ) -> None:  # fmt: skip
        for column in range(first, last):
            tile = start_tile(moved(bias, column * lanes), height, 1, lanes, lanes)
            for each in range(run_count):
                own = moved(weights, (column * run_count + each) * lanes)
                tile = add_run(tile, moved(x, columns_in[column] + runs[each]), own, stream_step, row_step)
            tile = limited(limited(tile, limits, "maximum"), moved(limits, 1), "minimum")
            store_tile(tile, out, rows_out, moved(columns_out, column), 1)

    return stream
