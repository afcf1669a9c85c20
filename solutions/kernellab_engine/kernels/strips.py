"""3×3 filters that each read one channel: a depthwise layer, or the first layer on a grey image.

With so short a sum, `product` would do a load for every multiply-add. Here the nine weights stay in registers while
they slide along a strip of a row, and each element is loaded once for all the windows that hold it.
"""

from __future__ import annotations

from collections.abc import Callable

from kernellab.numba_internals.instructions.unrolling import Number, Pointer, keep_order, moved, unrolled
from kernellab_engine.kernels.jit import Floats, Table, kernel

SIDE = 3
PANEL = 1 + SIDE * SIDE


@unrolled
def slide_along(
    x: Pointer, row_step: Number, col_step: Number, panel: Pointer, out: Pointer, out_step: Number, limits: Pointer,
    length: int, stride: int, x_width: int, lanes: int,
) -> None:  # fmt: skip
    weights = [(panel + tap * lanes).fetch(lanes, lanes) for tap in range(1, PANEL)]
    low, high = limits.fetch(1, lanes), (limits + 1).fetch(1, lanes)
    sums, targets = {}, out.every(out_step, length)
    for col, top in enumerate(x.every(col_step, (length - 1) * stride + SIDE)):
        windows = [pixel for pixel in range(length) if 0 <= col - pixel * stride < SIDE]
        if col % stride == 0 and col // stride < length:
            sums[col // stride] = panel.fetch(lanes, lanes)
        for row, element in enumerate(top.every(row_step, SIDE)):
            value = element.fetch(x_width, lanes)
            for pixel in windows:
                sums[pixel] = value.fma(weights[row * SIDE + col - pixel * stride], sums[pixel])
            keep_order(*sums.values())
        if col - windows[0] * stride == SIDE - 1:
            targets[windows[0]].store(sums.pop(windows[0]).maximum(low).minimum(high))


@kernel
def slide(length: int, stride: int, x_width: int, lanes: int) -> Callable[..., None]:
    """An item is a strip of `length` output pixels. A plane is a vector of filters, with its bias and weights."""

    def slide(
        first: int, last: int, x: Floats, panels: Floats, out: Floats, limits: Floats, strips_in: Table,
        strips_out: Table, planes_in: Table, planes_out: Table, plane_count: int, row_step: int, col_step: int,
        out_step: int,
    ) -> None:  # fmt: skip
        for strip in range(first, last):
            for plane in range(plane_count):
                source, target = (
                    moved(x, strips_in[strip] + planes_in[plane]),
                    moved(out, strips_out[strip] + planes_out[plane]),
                )
                panel = moved(panels, plane * PANEL * lanes)
                slide_along(source, row_step, col_step, panel, target, out_step, limits, length, stride, x_width, lanes)

    return slide
