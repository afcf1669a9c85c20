"""cuda_relu(x): relu on the GPU."""

from collections.abc import Iterator

from kernellab.exercises import Case, Draw, relu
from kernellab.exercises.common.cuda import on_gpu


def many_blocks(draw: Draw) -> Iterator[Case]:
    yield Case("many blocks", draw.signed(1031))
    yield Case("many blocks", draw.uniform(0.1, 8, 3, 7, 13))


exercise = on_gpu(relu.exercise, many_blocks)
