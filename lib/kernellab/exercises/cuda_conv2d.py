"""cuda_conv2d(x, weight, bias, stride, padding): conv2d on the GPU."""

from collections.abc import Iterator

from kernellab.exercises import Case, Draw, conv2d
from kernellab.exercises.common.cuda import on_gpu


def many_blocks(draw: Draw) -> Iterator[Case]:
    yield Case("many blocks", draw.signed(1, 1, 33, 38), draw.signed(1, 1, 1, 2), draw.signed(1), 1, 0)
    yield Case("many blocks", draw.signed(2, 2, 3, 37), draw.signed(3, 2, 2, 3), draw.signed(3), 2, 1)
    yield Case("many blocks", draw.signed(1, 1, 2, 38), draw.signed(1, 1, 1, 2), draw.signed(1), 1, 0)


exercise = on_gpu(conv2d.exercise, many_blocks)
