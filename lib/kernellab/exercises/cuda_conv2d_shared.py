"""cuda_conv2d_shared(x, weight, bias): stride 1, no padding, filters up to 5×5, by way of shared memory."""

from collections.abc import Iterator

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, conv2d
from kernellab.exercises.common.cuda import bugs_shown
from kernellab.exercises.common.exercise import IMAGES, Array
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


exercise = Exercise(
    cuda_conv2d_shared,
    cases,
    tolerance=conv2d.tolerance,
    outputs={"out": IMAGES},
    explain=conv2d.explain,
    device="cuda-shared",
)
inherited = conv2d.exercise.bugs_through(lambda convolve, *args: convolve(*args, 1, 0))
exercise.bugs = bugs_shown(
    exercise, [bug for bug in inherited if bug.slug not in (Diagnosis.STRIDE_IGNORED, Diagnosis.PADDING_WRONG)]
)
