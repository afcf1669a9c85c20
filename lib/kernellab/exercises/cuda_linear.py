"""cuda_linear(x, weight, bias): linear on the GPU."""

from collections.abc import Iterator

from kernellab.exercises import Case, Draw, linear
from kernellab.exercises.common.cuda import on_gpu


def many_blocks(draw: Draw) -> Iterator[Case]:
    # A grid with its axes exchanged still covers an output that is nearly square.
    for batch, inputs, outputs in [(35, 2, 37), (2, 37, 3), (37, 2, 2), (2, 2, 37)]:
        yield Case("many blocks", draw.signed(batch, inputs), draw.signed(outputs, inputs), draw.signed(outputs))


exercise = on_gpu(linear.exercise, many_blocks)
