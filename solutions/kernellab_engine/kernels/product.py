"""The sums of products behind every convolution, linear layer and matrix product.

    out[rows_out[row] + columns_out[column]] = bias[column] + sum of x[rows_in[row] + taps[tap]] * weight[tap, column]

A tile of `height` rows by `width` columns stays in registers for the whole sum, so each load feeds several
multiply-adds. The lanes of a vector hold neighbouring filters if `x_width` is 1, neighbouring pixels or images if
`weight_width` is 1, and the channels of a depthwise convolution if neither is.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from kernellab.numba_internals.instructions.unrolling import Number, Pointer, keep_order, moved, unrolled
from kernellab.numba_internals.instructions.vector import Vector
from kernellab_engine.kernels.jit import Floats, Table, kernel

Tile = list[list[Vector]]

# What happens to a finished tile. To pool, each four rows are one window.
STORE, CLAMP, POOL_AND_CLAMP = 0, 1, 2


def clamped(vector: Vector, limits: Pointer) -> Vector:
    return vector.maximum(limits.fetch(1, vector.lanes)).minimum((limits + 1).fetch(1, vector.lanes))


@unrolled
def row_pointers(x: Pointer, rows_in: Pointer, height: int) -> list[Pointer]:
    return [x + rows_in[row] for row in range(height)]


@unrolled
def start_tile(bias: Pointer, height: int, width: int, weight_width: int, lanes: int) -> Tile:
    return [[(bias + column * weight_width).fetch(weight_width, lanes) for column in range(width)]] * height


@unrolled
def add_tap(
    tile: Tile, sources: list[Pointer], tap: Pointer, weights: Pointer, x_width: int, weight_width: int
) -> Tile:
    height, width, lanes, offset = len(tile), len(tile[0]), tile[0][0].lanes, tap[0]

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


@unrolled
def store_tile(tile: Tile, out: Pointer, rows_out: Pointer, columns_out: Pointer, limits: Pointer, finish: int) -> None:
    rows: list[tuple[Number, list[Vector]]] = list(enumerate(tile))
    if finish == POOL_AND_CLAMP:
        rows = [
            (row, [reduce(Vector.maximum, window) for window in zip(*tile[row : row + 4], strict=True)])
            for row in range(0, len(tile), 4)
        ]
    if finish != STORE:
        rows = [(row, [clamped(vector, limits) for vector in vectors]) for row, vectors in rows]
    columns = [out + columns_out[column] for column in range(len(tile[0]))]
    for row, vectors in rows:
        offset = rows_out[row]
        for column, vector in zip(columns, vectors, strict=True):
            (column + offset).store(vector)


@kernel
def product(height: int, width: int, x_width: int, weight_width: int) -> Callable[..., None]:
    lanes, tap_size = max(x_width, weight_width), width * weight_width

    # A panel is the bias and weights of `width` columns, in order of use. An item is one panel on one chunk of rows.
    def product(
        first: int, last: int, x: Floats, panels: Floats, out: Floats, limits: Floats, finish: int,
        rows_in: Table, rows_out: Table, row_count: int, chunk: int, taps: Table, tap_count: int,
        panels_in: Table, columns_out: Table, panel_count: int,
    ) -> None:  # fmt: skip
        first_row, panel = first // panel_count * chunk, first % panel_count
        for _ in range(first, last):
            bias = moved(panels, panel * (tap_count + 1) * tap_size)
            source, columns = moved(x, panels_in[panel]), moved(columns_out, panel * width)
            row = first_row
            while row < first_row + chunk and row < row_count:
                sources = row_pointers(source, moved(rows_in, row), height)
                tile = start_tile(bias, height, width, weight_width, lanes)
                for tap in range(tap_count):
                    tile = add_tap(
                        tile, sources, moved(taps, tap), moved(bias, (tap + 1) * tap_size), x_width, weight_width
                    )
                if finish == STORE:
                    store_tile(tile, out, moved(rows_out, row), columns, limits, STORE)
                elif finish == CLAMP:
                    store_tile(tile, out, moved(rows_out, row), columns, limits, CLAMP)
                else:
                    store_tile(tile, out, moved(rows_out, row), columns, limits, POOL_AND_CLAMP)
                row += height
            panel += 1
            if panel == panel_count:
                first_row, panel = first_row + chunk, 0

    return product
