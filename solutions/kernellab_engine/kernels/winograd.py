"""Winograd's F(4×4, 3×3): 16 outputs of a 3×3 filter from 36 multiplications, where the plain way takes 144.

A patch of 6×6 elements and the filter are both evaluated, as polynomials, at the points 0, ±A, ±B and infinity. There
they are simply multiplied, and the outputs are interpolated back. These points round less than the usual ±1 and ±2.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from kernellab.numba_internals.instructions.unrolling import Number, Pointer, keep_order, moved, unrolled
from kernellab.numba_internals.instructions.vector import Vector
from kernellab_engine.kernels.jit import Floats, Table, kernel
from kernellab_engine.kernels.product import clamped

OUTPUTS, PATCH, POINTS = 4, 6, 36
A2, B2 = 0.5, 2.0
A, B = A2**0.5, B2**0.5


def transform_filters(weight: np.ndarray) -> np.ndarray:
    """(filters, channels, 3, 3) to (POINTS, filters, channels)."""
    points = np.array([0, A, -A, B, -B])
    divisors = (points[:, None] - points + np.eye(5)).prod(axis=1)
    matrix = np.vstack([points[:, None] ** np.arange(3) / divisors[:, None], [0, 0, 1]])
    return (np.kron(matrix, matrix) @ weight.reshape(-1, 9).T).reshape(POINTS, *weight.shape[:2])


def evaluate(d: Sequence[Vector]) -> list[Vector]:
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
    even_a, odd_a, even_b, odd_b = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    return [
        m[0] + even_a + even_b,
        odd_a.fma(A, odd_b * B),
        even_a.fma(A2, even_b + even_b),
        odd_a.fma(A * A2, odd_b.fma(B * B2, m[5])),
    ]


@unrolled
def evaluate_patch(corner: Pointer, row_step: Number, col_step: Number, points: Pointer, lanes: int) -> None:
    rows = [
        evaluate([element.fetch(lanes, lanes) for element in row.every(col_step, PATCH)])
        for row in corner.every(row_step, PATCH)
    ]
    for col, column in enumerate(zip(*rows, strict=True)):
        for row, vector in enumerate(evaluate(column)):
            (points + (row * PATCH + col) * lanes).store(vector)


@unrolled
def interpolate_patch(
    points: Pointer, corner: Pointer, row_step: Number, col_step: Number,
    bias: Pointer, limits: Pointer, lanes: int, bias_width: int, pool: int,
) -> None:  # fmt: skip
    columns = [
        interpolate([(points + (row * PATCH + col) * lanes).fetch(lanes, lanes) for row in range(PATCH)])
        for col in range(PATCH)
    ]
    rows, shift = list(zip(*columns, strict=True)), bias.fetch(bias_width, lanes)
    for top, target in zip(range(0, OUTPUTS, pool), corner.every(row_step, OUTPUTS // pool), strict=True):
        band = [interpolate(row) for row in rows[top : top + pool]]
        for left, element in zip(range(0, OUTPUTS, pool), target.every(col_step, OUTPUTS // pool), strict=True):
            best = reduce(Vector.maximum, [vector for row in band for vector in row[left : left + pool]])
            element.store(clamped(best + shift, limits))


# A plane is an image of vectors. `points` is (patches, planes, POINTS, lanes), and an item is a patch.


@kernel
def to_points(lanes: int) -> Callable[..., None]:
    def to_points(
        first: int, last: int, x: Floats, points: Floats,
        patches: Table, planes: Table, plane_count: int, row_step: int, col_step: int,
    ) -> None:  # fmt: skip
        for patch in range(first, last):
            for plane in range(plane_count):
                target = moved(points, (patch * plane_count + plane) * POINTS * lanes)
                evaluate_patch(moved(x, patches[patch] + planes[plane]), row_step, col_step, target, lanes)

    return to_points


@kernel
def from_points(lanes: int, bias_width: int, pool: int) -> Callable[..., None]:
    def from_points(
        first: int, last: int, points: Floats, out: Floats, bias: Floats, limits: Floats,
        patches: Table, planes: Table, plane_count: int, row_step: int, col_step: int,
    ) -> None:  # fmt: skip
        for patch in range(first, last):
            for plane in range(plane_count):
                source = moved(points, (patch * plane_count + plane) * POINTS * lanes)
                corner, shift = moved(out, patches[patch] + planes[plane]), moved(bias, plane * bias_width)
                interpolate_patch(source, corner, row_step, col_step, shift, limits, lanes, bias_width, pool)

    return from_points


@unrolled
def multiply_tile(
    x: Pointer, weights: Pointer, out: Pointer, height: int, width: int,
    channels: int, planes_in: int, planes_out: int, x_width: int, weight_width: int,
) -> None:  # fmt: skip
    lanes = max(x_width, weight_width)
    tile: list[list[Vector]] = [[] for _ in range(height)]
    for channel in range(channels):
        plane, lane = divmod(channel, weight_width)
        held = [
            (weights + (channel * width + column) * weight_width).fetch(weight_width, lanes) for column in range(width)
        ]
        for row, sums in enumerate(tile):
            element = (x + ((row * planes_in + plane) * POINTS * lanes + lane)).fetch(x_width, lanes)
            sums[:] = [element.fma(w, sums[column]) if channel else element * w for column, w in enumerate(held)]
            keep_order(*sums)
    for row, sums in enumerate(tile):
        for column, vector in enumerate(sums):
            (out + (row * planes_out + column) * POINTS * lanes).store(vector)


@kernel
def multiply_points(
    height: int, width: int, channels: int, planes_out: int, x_width: int, weight_width: int
) -> Callable[..., None]:
    """The products between the transforms, for so few channels that `product` would spend its time starting tiles.

    Here every offset is a constant and the sum is written out. An item is a point.
    """
    lanes, planes_in = max(x_width, weight_width), -(-channels // weight_width)

    def multiply_points(first: int, last: int, x: Floats, weights: Floats, out: Floats, patch_count: int) -> None:
        for point in range(first, last):
            for plane in range(0, planes_out, width):
                panel = moved(weights, (point * planes_out + plane) * channels * weight_width)
                patch = 0
                while patch < patch_count:
                    source = moved(x, (patch * planes_in * POINTS + point) * lanes)
                    target = moved(out, ((patch * planes_out + plane) * POINTS + point) * lanes)
                    multiply_tile(
                        source, panel, target, height, width, channels, planes_in, planes_out, x_width, weight_width
                    )
                    patch += height

    return multiply_points
