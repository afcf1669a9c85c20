"""3×3 filters that each read one channel: a depthwise layer, or the first layer on a grey image.

With so short a sum, `product` would do a load for every multiply-add. Here the nine weights stay in registers while
they slide along a strip of a row, and each element is loaded once for all the windows that hold it.
"""

from __future__ import annotations

from collections.abc import Callable

from kernellab.numba_internals.instructions.unrolling import Number, Pointer, keep_order, moved, unrolled
from kernellab_engine.kernels.elementwise import moved_each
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
    """It loops over strips of `length` output pixels and over planes, or vectors of filters. Either may be `outer`.

    An entry of either table has offsets in x, in the panels (a plane's bias and weights) and in the output.
    """

    def slide(
        first: int, last: int, x: Floats, panels: Floats, out: Floats, limits: Floats,
        outer: Table, inner: Table, inner_count: int, row_step: int, col_step: int, out_step: int,
    ) -> None:  # fmt: skip
        for item in range(first, last):
            starts = moved_each((x, panels, out), moved(outer, item * 3), 3)
            for entry in range(inner_count):
                source, panel, target = moved_each(starts, moved(inner, entry * 3), 3)
                slide_along(source, row_step, col_step, panel, target, out_step, limits, length, stride, x_width, lanes)

    return slide
