"""Winograd's F(4×4, 3×3): 16 outputs of a 3×3 filter from 36 multiplications, where the plain way takes 144.

A patch of 6×6 elements and the filter are both evaluated, as polynomials, at the points 0, ±A, ±B and infinity. There
they are simply multiplied, and the outputs are interpolated back. These points round less than the usual ±1 and ±2.

The filter's 9 weights become 36. Where memory can't deliver so many in time, F(2×2, 3×3) makes do with the points 0, ±1
and infinity: 4 outputs from 16 multiplications. `side` is that of the square of outputs, 4 or 2.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from kernellab.numba_internals.instructions.unrolling import Number, Pointer, keep_order, moved, unrolled
from kernellab.numba_internals.instructions.vector import Vector
from kernellab_engine.kernels.jit import Floats, Table, kernel

A2, B2 = 0.5, 2.0
A, B = A2**0.5, B2**0.5
FINITE_POINTS = {4: (0, A, -A, B, -B), 2: (0, 1, -1)}
# A plane is an image of vectors, and its points are laid out as (planes, patches, ROOM, lanes).
# The room is odd, so that one point of all the patches is spread over the sets of the cache. Smaller patches get
# as much, which costs them a few percent, and lets one compiled product serve both.
ROOM = 37

# A corner, and the steps to the next row and the next column.
Image = tuple[Pointer, Number, Number]


def filter_transform(side: int) -> np.ndarray:
    """(points, 9): times a filter's weights, it gives the filter's value at each point."""
    points = np.array(FINITE_POINTS[side])
    divisors = (points[:, None] - points + np.eye(len(points))).prod(axis=1)
    matrix = np.vstack([points[:, None] ** np.arange(3) / divisors[:, None], [0, 0, 1]])
    return np.kron(matrix, matrix)


def evaluate(d: Sequence[Vector]) -> list[Vector]:
    if len(d) == 4:
        return [d[2] - d[0], d[2] + d[1], d[2] - d[1], d[3] - d[1]]
    even_a, odd_a = d[2].fma(-B2, d[4]), d[1].fma(-B2, d[3])
    even_b, odd_b = d[2].fma(-A2, d[4]), d[1].fma(-A2, d[3])
    return [
        d[2].fma(-A2 - B2, d[0] + d[4]),
        odd_a.fma(A, even_a),
        (-odd_a).fma(A, even_a),
        odd_b.fma(B, even_b),
        (-odd_b).fma(B, even_b),
        d[3].fma(-A2 - B2, d[1] + d[5]),
    ]


def interpolate(m: Sequence[Vector]) -> list[Vector]:
    if len(m) == 4:
        return [m[0] + m[1] + m[2], m[1] - m[2] + m[3]]
    even_a, odd_a, even_b, odd_b = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    return [
        m[0] + even_a + even_b,
        odd_a.fma(A, odd_b * B),
        even_a.fma(A2, even_b + even_b),
        odd_a.fma(A * A2, odd_b.fma(B * B2, m[5])),
    ]


def square(image: Image, side: int) -> list[list[Pointer]]:
    corner, row_step, col_step = image
    return [row.every(col_step, side) for row in corner.every(row_step, side)]


@unrolled
def evaluate_patch(x: Image, points: Pointer, side: int, lanes: int) -> None:
    """Two columns of points at a time, which share their arithmetic and fit in the registers. LLVM drops the rest."""
    elements = square(x, side + 2)
    for cols in [(0, side + 1), *((col, col + 1) for col in range(1, side, 2))]:
        rows = []
        for row in elements:
            values = evaluate([element.fetch(lanes, lanes) for element in row])
            rows.append([values[col] for col in cols])
            keep_order(*rows[-1])
        for col, column in zip(cols, zip(*rows, strict=True), strict=True):
            for position, vector in enumerate(evaluate(column)):
                (points + (position * (side + 2) + col) * lanes).store(vector)


@unrolled
def interpolate_patch(
    points: Pointer, out: Image, residual: Image, bias: Pointer, limits: Pointer,
    side: int, lanes: int, bias_width: int, pool: int, adds: int,
) -> None:  # fmt: skip
    columns = [
        interpolate([(points + (row * (side + 2) + col) * lanes).fetch(lanes, lanes) for row in range(side + 2)])
        for col in range(side + 2)
    ]
    rows, shift = list(zip(*columns, strict=True)), bias.fetch(bias_width, lanes)
    low, high = limits.fetch(1, lanes), (limits + 1).fetch(1, lanes)
    targets, others = square(out, side // pool), square(residual, side)
    for top in range(0, side, pool):
        band = [interpolate(row) for row in rows[top : top + pool]]
        for left in range(0, side, pool):
            vector = reduce(Vector.maximum, [vector for row in band for vector in row[left : left + pool]]) + shift
            vector = vector + others[top][left].fetch(lanes, lanes) if adds else vector
            targets[top // pool][left // pool].store(vector.maximum(low).minimum(high))


@kernel
def to_points(side: int, lanes: int) -> Callable[..., None]:
    """An item is a patch."""

    def to_points(
        first: int, last: int, points: Floats, plane_size: int, plane_count: int,
        x: Floats, patches: Table, planes: Table, row_step: int, col_step: int,
    ) -> None:  # fmt: skip
        for patch in range(first, last):
            for plane in range(plane_count):
                target = moved(points, plane * plane_size + patch * (ROOM * lanes))
                evaluate_patch((moved(x, patches[patch] + planes[plane]), row_step, col_step), target, side, lanes)

    return to_points


@kernel
def from_points(side: int, lanes: int, bias_width: int, pool: int, adds: int) -> Callable[..., None]:
    def from_points(
        first: int, last: int, points: Floats, plane_size: int, plane_count: int, bias: Floats, limits: Floats,
        out: Floats, patches: Table, planes: Table, row_step: int, col_step: int,
        residual: Floats, patches_added: Table, planes_added: Table, row_step_added: int, col_step_added: int,
    ) -> None:  # fmt: skip
        for patch in range(first, last):
            for plane in range(plane_count):
                source = moved(points, plane * plane_size + patch * (ROOM * lanes))
                target = moved(out, patches[patch] + planes[plane]), row_step, col_step
                other = moved(residual, patches_added[patch] + planes_added[plane]), row_step_added, col_step_added
                shift = moved(bias, plane * bias_width)
                interpolate_patch(source, target, other, shift, limits, side, lanes, bias_width, pool, adds)

    return from_points


@unrolled
def multiply_tile(
    x: Pointer, weights: Pointer, out: Pointer,
    height: int, width: int, channels: int, plane_size: int, x_width: int, weight_width: int,
) -> None:  # fmt: skip
    lanes = max(x_width, weight_width)
    tile: list[list[Vector]] = [[] for _ in range(height)]
    for channel in range(channels):
        plane, lane = divmod(channel, weight_width)
        held = [
            (weights + (channel * width + column) * weight_width).fetch(weight_width, lanes) for column in range(width)
        ]
        for row, sums in enumerate(tile):
            element = (x + (plane * plane_size + row * ROOM * lanes + lane)).fetch(x_width, lanes)
            sums[:] = [element.fma(w, sums[column]) if channel else element * w for column, w in enumerate(held)]
            keep_order(*sums)
    for row, sums in enumerate(tile):
        for column, vector in enumerate(sums):
            (out + (column * plane_size + row * ROOM * lanes)).store(vector)


@kernel
def multiply_points(
    height: int, width: int, channels: int, planes_out: int, plane_size: int, x_width: int, weight_width: int
) -> Callable[..., None]:
    """The products between the transforms, for so few channels that `product` would spend its time starting tiles.

    Here every offset is a constant and the sum is written out. An item is a point.
    """
    lanes = max(x_width, weight_width)

    def multiply_points(first: int, last: int, x: Floats, weights: Floats, out: Floats, patch_count: int) -> None:
        for point in range(first, last):
            for plane in range(0, planes_out, width):
                panel = moved(weights, (point * planes_out + plane) * channels * weight_width)
                patch = 0
                while patch < patch_count:
                    offset = (patch * ROOM + point) * lanes
                    source, target = moved(x, offset), moved(out, plane * plane_size + offset)
                    multiply_tile(source, panel, target, height, width, channels, plane_size, x_width, weight_width)
                    patch += height

    return multiply_points
