"""cuda_max_pool2d(x, size, stride): max_pool2d on the GPU."""

from collections.abc import Iterator

from kernellab.exercises import Case, Draw, max_pool2d
from kernellab.exercises.common.cuda import on_gpu


def many_blocks(draw: Draw) -> Iterator[Case]:
    yield Case("many blocks", draw.distinct(-8, 2, 1, 1, 34, 38), 2, 1)
    yield Case("many blocks", draw.distinct(-8, 2, 2, 3, 7, 39), 3, 2)
    yield Case("many blocks", draw.distinct(-8, 2, 1, 1, 3, 38), 2, 1)


exercise = on_gpu(max_pool2d.exercise, many_blocks)
