"""cuda_conv2d_shared(x, weight, bias): stride 1, no padding, filters up to 5×5, by way of shared memory."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, Working, conv2d
from kernellab.exercises.common.cuda import bugs_shown
from kernellab.exercises.common.exercise import IMAGES, Array, Kernel
from kernellab.faults import Diagnosis

# group: [(x's shape, filters, filter height, filter width), ...]. Windows overlap in all, so there is much to share.
SHAPES = {
    "one tile": [((1, 1, 6, 5), 1, 3, 2), ((1, 1, 4, 7), 1, 1, 4), ((1, 1, 7, 8), 1, 5, 5)],
    "channels and batch": [((1, 2, 3, 4), 1, 2, 2), ((2, 3, 4, 5), 3, 3, 3)],
    "many tiles": [((1, 1, 6, 39), 1, 5, 5), ((1, 1, 39, 6), 1, 5, 5), ((1, 2, 18, 20), 1, 2, 2)],
}


def cuda_conv2d_shared(x: Array, weight: Array, bias: Array) -> Array:
    return golden.conv2d(x, weight, bias)


def cases(draw: Draw) -> Iterator[Case]:
    yield Case("one tile", draw.ramp(1, 1, 3, 4), draw.ramp(1, 1, 2, 2, start=1), draw.zeros(1))
    for group, shapes in SHAPES.items():
        for shape, filters, height, width in shapes:
            yield Case(group, draw.signed(*shape), draw.signed(filters, shape[1], height, width), draw.signed(filters))


def explain(output: str, index: tuple[int, ...], x: Array, weight: Array, bias: Array) -> Working:
    return conv2d.explain(output, index, x, weight, bias, 1, 0)


def with_unit_stride(bug: Kernel, right: Kernel, *args: Array) -> Array:
    return bug(golden.conv2d, *args, 1, 0)


exercise = Exercise(
    cuda_conv2d_shared,
    cases,
    tolerance=partial(conv2d.tolerance, stride=1, padding=0),
    outputs={"out": IMAGES},
    explain=explain,
    device="cuda-shared",
)
exercise.bugs = bugs_shown(
    exercise,
    [
        replace(bug, function=partial(with_unit_stride, bug.function), typical=False)
        for bug in conv2d.exercise.bugs
        if bug.slug not in (Diagnosis.STRIDE_IGNORED, Diagnosis.PADDING_WRONG)
    ],
)
