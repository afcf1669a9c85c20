"""conv2d_relu(x, weight, bias): a convolution with stride 1 and no padding, fused with the ReLU after it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, Working, conv2d
from kernellab.exercises.common.exercise import IMAGES, Array, Kernel
from kernellab.faults import Diagnosis
from kernellab.runner.outcome import MARKED

# group: [(x's shape, filters, filter height, filter width), ...]. Rows of 64 outputs are whole vectors everywhere.
SHAPES = {
    "window": [((1, 1, 3, 4), 1, 2, 2), ((1, 1, 6, 5), 1, 3, 2), ((1, 1, 4, 7), 1, 1, 4), ((1, 1, 5, 66), 1, 3, 3)],
    "channels and batch": [((1, 2, 3, 4), 1, 2, 2), ((2, 3, 4, 5), 4, 3, 3), ((3, 5, 3, 65), 8, 2, 2)],
    "leftover columns": [((1, 1, 3, width), 4, 2, 3) for width in (7, 11, 12, 19, 24, 35, 50, 77)],
    "leftover filters": [((2, 2, 3, 9), filters, 2, 2) for filters in (2, 3, 5, 6, 7, 9, 17)],
}
PROBE_MULTIPLY_ADDS = 48 * 4 * 192 * 144


def conv2d_relu(x: Array, weight: Array, bias: Array) -> Array:
    return golden.relu(golden.conv2d(x, weight, bias))


def cases(draw: Draw) -> Iterator[Case]:
    yield Case("window", draw.ramp(1, 1, 3, 4), draw.ramp(1, 1, 2, 2, start=1), draw.zeros(1) - 50)
    for group, shapes in SHAPES.items():
        for shape, filters, height, width in shapes:
            yield Case(group, draw.signed(*shape), draw.signed(filters, shape[1], height, width), draw.signed(filters))
    yield Case("window", draw.inked(1, 1, 6, 23), draw.signed(1, 1, 3, 3), draw.uniform(1, 8, 1))


def probe() -> tuple[Array, Array, Array]:
    """48 filters and rows of 192 outputs, which the usual tiles fit exactly. Only a finished sum is `MARKED`."""
    x, weight = np.ones((1, 16, 6, 194), np.float32), np.full((48, 16, 3, 3), MARKED / 144, np.float32)
    return x, weight, np.zeros(48, np.float32)


def explain(output: str, index: tuple[int, ...], x: Array, weight: Array, bias: Array) -> Working:
    working = conv2d.explain(output, index, x, weight, bias)
    return replace(working, arithmetic=f"{working.arithmetic}, and then ReLU")


exercise = Exercise(
    conv2d_relu,
    cases,
    tolerance=conv2d.tolerance,
    outputs={"out": IMAGES},
    explain=explain,
    workload=lambda draw: conv2d.workload(draw)[:3],
    operations=conv2d.operations,
)
exercise.probe = probe


@exercise.bug(Diagnosis.MISSING_RELU, "Your negative outputs stay negative.")
def no_relu(right: Kernel, x: Array, weight: Array, bias: Array) -> Array:
    return right(x, weight, bias) - right(x, -weight, -bias)


@exercise.bug(Diagnosis.EARLY_RELU, "You apply ReLU before the bias is in the sum.")
def relu_before_bias(right: Kernel, x: Array, weight: Array, bias: Array) -> Array:
    return right(x, weight, 0 * bias) + bias[:, None, None]


@exercise.bug(Diagnosis.EARLY_RELU, "You apply ReLU after every input channel.")
def relu_each_channel(right: Kernel, x: Array, weight: Array, bias: Array) -> Array:
    out = bias[:, None, None]
    for channel in range(x.shape[1]):
        out = golden.relu(out + golden.conv2d(x[:, [channel]], weight[:, [channel]], 0 * bias))
    return out


# Convolution's own bugs, apart from those that take a stride or a padding to show.
SHARED = (
    Diagnosis.MISSING_BIAS,
    Diagnosis.REPEATED_BIAS,
    Diagnosis.FLIPPED_KERNEL,
    Diagnosis.FIRST_IMAGE_ONLY,
    Diagnosis.OVERWRITES_SUM,
    Diagnosis.WINDOW_SHORT,
)
inherited = conv2d.exercise.bugs_through(lambda convolve, *args: golden.relu(convolve(*args, 1, 0)))
exercise.bugs += [bug for bug in inherited if bug.slug in SHARED]
