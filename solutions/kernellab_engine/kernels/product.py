"""The sums of products behind every convolution, linear layer and matrix product.

    out[rows_out[row] + columns_out[column]] = bias[column] + sum of x[rows_in[row] + taps[tap]] * weight[tap, column]

A tile of `height` rows by `width` columns stays in registers for the whole sum, so each load feeds several
multiply-adds. The lanes of a vector hold neighbouring filters if `x_width` is 1, neighbouring pixels or images if
`weight_width` is 1, and the channels of a depthwise convolution if neither is.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from kernellab.numba_internals.instructions.unrolling import Pointer, keep_order, moved, unrolled
from kernellab.numba_internals.instructions.vector import Vector
from kernellab_engine.kernels.jit import Floats, Table, kernel

Tile = list[list[Vector]]

# What happens to a finished tile. To pool, each four rows are one window.
FLAGS = ADD, FLOOR, CEILING, POOL = 1, 2, 4, 8


@unrolled
def row_pointers(x: Pointer, rows_in: Pointer, height: int) -> list[Pointer]:
    return [x + rows_in[row] for row in range(height)]


@unrolled
def start_tile(bias: Pointer, height: int, width: int, weight_width: int, lanes: int) -> Tile:
    return [[(bias + column * weight_width).fetch(weight_width, lanes) for column in range(width)]] * height


@unrolled
def add_tap(
    tile: Tile, sources: list[Pointer], tap: Pointer, weights: Pointer, ahead: Pointer, x_width: int, weight_width: int
) -> Tile:
    height, width, lanes, offset = len(tile), len(tile[0]), tile[0][0].lanes, tap[0]
    (ahead + tap[1]).prefetch()

    def element(row: int) -> Vector:
        return (sources[row] + offset).fetch(x_width, lanes)

    def weight(column: int) -> Vector:
        return (weights + column * weight_width).fetch(weight_width, lanes)

    # The shorter side waits in registers while the longer one streams past.
    if width <= height:
        held = [weight(column) for column in range(width)]
        for row in range(height):
            value = element(row)
            tile[row] = [value.fma(held[column], tile[row][column]) for column in range(width)]
            keep_order(*tile[row])
    else:
        held = [element(row) for row in range(height)]
        for column in range(width):
            value = weight(column)
            for row in range(height):
                tile[row][column] = value.fma(held[row], tile[row][column])
            keep_order(*(vectors[column] for vectors in tile))
    return tile


def corners(tile: Tile, origin: Pointer, rows: Pointer, columns: Pointer, every: int = 1) -> list[list[Pointer]]:
    offsets = [columns[column] for column in range(len(tile[0]))]
    starts = [origin + rows[row * every] for row in range(len(tile))]
    return [[start + offset for offset in offsets] for start in starts]


@unrolled
def added(tile: Tile, residual: Pointer, rows: Pointer, columns: Pointer) -> Tile:
    pairs = map(zip, tile, corners(tile, residual, rows, columns))
    return [[vector + element.fetch(vector.lanes, vector.lanes) for vector, element in row] for row in pairs]


@unrolled
def limited(tile: Tile, limit: Pointer, how: str) -> Tile:
    bound = limit.fetch(1, tile[0][0].lanes)
    return [[getattr(vector, how)(bound) for vector in row] for row in tile]


@unrolled
def store_tile(tile: Tile, out: Pointer, rows: Pointer, columns: Pointer, window: int) -> None:
    windows = [zip(*tile[row : row + window], strict=True) for row in range(0, len(tile), window)]
    pooled = [[reduce(Vector.maximum, vectors) for vectors in row] for row in windows]
    for row in map(zip, pooled, corners(pooled, out, rows, columns, window)):
        for vector, element in row:
            element.store(vector)


@kernel
def product(height: int, width: int, x_width: int, weight_width: int) -> Callable[..., None]:
    lanes, tap_size, can_pool = max(x_width, weight_width), width * weight_width, height % 4 == 0

    # A tap is two entries of `taps`: its offset in x, and that of the line to fetch ahead.
    # A panel is the bias and weights of `width` columns, in order of use. An item is one panel on one chunk of rows.
    def product(
        first: int, last: int, x: Floats, rows_in: Table, panels_in: Table, taps: Table, tap_count: int,
        panels: Floats, panel_count: int, row_count: int, chunk: int, ahead_step: int, flags: int, limits: Floats,
        out: Floats, rows_out: Table, columns_out: Table, residual: Floats, rows_added: Table, columns_added: Table,
        residual_taps: int,
    ) -> None:  # fmt: skip
        first_row, panel = first // panel_count * chunk, first % panel_count
        panel_size = (tap_count + 1) * tap_size
        for _ in range(first, last):
            bias, source = moved(panels, panel * panel_size), moved(x, panels_in[panel])
            # The next panel comes from memory a little at each tap, and is there when this one is done.
            ahead = moved(bias, panel_size)
            row, column = first_row, panel * width
            while row < first_row + chunk and row < row_count:
                sources = row_pointers(source, moved(rows_in, row), height)
                tile = start_tile(bias, height, width, weight_width, lanes)
                tap, stop, fetched = 0, tap_count, ahead
                if residual_taps:
                    stop, fetched = residual_taps, moved(residual, rows_added[row] + columns_added[column])
                while tap < tap_count:
                    while tap < stop:
                        weights = moved(bias, (tap + 1) * tap_size)
                        tile = add_tap(tile, sources, moved(taps, 2 * tap), weights, fetched, x_width, weight_width)
                        tap += 1
                    stop, fetched = tap_count, ahead
                if flags & ADD:
                    tile = added(tile, residual, moved(rows_added, row), moved(columns_added, column))
                if flags & FLOOR:
                    tile = limited(tile, limits, "maximum")
                if flags & CEILING:
                    tile = limited(tile, moved(limits, 1), "minimum")
                if can_pool and flags & POOL:
                    store_tile(tile, out, moved(rows_out, row), moved(columns_out, column), 4)
                else:
                    store_tile(tile, out, moved(rows_out, row), moved(columns_out, column), 1)
                row, ahead = row + height, moved(ahead, ahead_step)
            panel += 1
            if panel == panel_count:
                first_row, panel = first_row + chunk, 0

    return product
