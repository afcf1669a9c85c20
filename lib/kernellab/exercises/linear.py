"""linear(x, weight, bias), for x (batch, inputs), weight (outputs, inputs) and bias (outputs,)."""

from collections.abc import Iterator

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, Working, rounding
from kernellab.exercises.common.bias import add_bias_bugs
from kernellab.exercises.common.exercise import Array, Kernel
from kernellab.exercises.common.loops import RESTARTED, add_output_bugs
from kernellab.exercises.common.parts import LAST, SHORT, TILES, only, same_shape, whole_tiles
from kernellab.exercises.common.working import dot
from kernellab.faults import Diagnosis
from kernellab.golden.tolerance import largest


def cases(draw: Draw) -> Iterator[Case]:
    def layer(group: str, batch: int, inputs: int, outputs: int, *, bias: bool = True) -> Case:
        return Case(group, draw.signed(batch, inputs), draw.signed(outputs, inputs), draw.signed(outputs) * bias)

    yield Case("weights", draw.whole(1, 5, 1, 3), draw.whole(1, 9, 2, 3), draw.zeros(2))
    yield Case("weights", draw.whole(1, 5, 1, 2), draw.whole(1, 9, 2, 2), draw.zeros(2))
    for inputs, outputs in [(4, 4), (2, 5), (7, 3), (1, 3), (6, 1)]:
        yield layer("weights", 1, inputs, outputs, bias=False)

    yield Case("bias", draw.whole(1, 5, 1, 3), draw.whole(1, 9, 2, 3), draw.whole(1, 9, 2) * 10)
    for inputs, outputs in [(3, 3), (5, 2), (2, 4), (1, 1)]:
        yield layer("bias", 1, inputs, outputs)

    yield Case("batch", draw.whole(1, 6, 2, 3), draw.whole(1, 9, 2, 3), draw.zeros(2))
    for shape in [(3, 3, 3), (5, 4, 2), (2, 5, 7)]:
        yield layer("batch", *shape, bias=False)

    for shape in [(2, 3, 4), (3, 5, 5), (4, 8, 4), (7, 6, 3), (3, 16, 10)]:
        yield layer("all together", *shape)
    yield Case("all together", draw.sparse(4, 9), draw.sparse(5, 9), draw.signed(5))
    yield Case("all together", draw.zeros(2, 3), draw.signed(4, 3), draw.signed(4))
    for scale in (1e-12, 1e9):
        yield Case("all together", draw.signed(2, 5) * scale, draw.signed(3, 5), draw.signed(3) * scale)
    yield Case("all together", draw.signed(2, 5), draw.signed(3, 5) * 1e-12, draw.signed(3) * 1e-12)

    for shape in [(2, 784, 10), (261, 3, 2), (2, 3, 261), (2, 4099, 3), (35, 67, 37), (67, 131, 70)]:
        yield layer("large", *shape)
    yield Case("all together", draw.inked(4, 8), draw.signed(3, 8), draw.signed(3))


def tolerance(x: Array, weight: Array, bias: Array) -> Array:
    return rounding(x.dtype, x.shape[1], largest(x) * np.abs(weight).sum(axis=1) + np.abs(bias))


def explain(output: str, index: tuple[int, ...], x: Array, weight: Array, bias: Array) -> Working:
    sample, unit = index
    panels = {f"x[{sample}]" if len(x) > 1 else "x": x[sample], f"weight[{unit}]": weight[unit]}
    return Working(panels, dot(x[sample], weight[unit], bias[unit]))


exercise = Exercise(
    golden.linear,
    cases,
    tolerance=tolerance,
    outputs={"out": ("sample", "output")},
    explain=explain,
    workload=lambda draw: (draw.uniform(-1, 1, 320, 512), draw.uniform(-1, 1, 320, 512), draw.uniform(-1, 1, 320)),
    operations=lambda x, weight, bias: 2 * len(x) * weight.size,
)
add_bias_bugs(exercise, rank=2, repeats=[lambda weight: weight.shape[1]])
add_output_bugs(exercise)


@exercise.bug(Diagnosis.TRANSPOSED_WEIGHT, "You read the weight as (inputs, outputs), but it is (outputs, inputs).")
def transposed(right: Kernel, x: Array, weight: Array, bias: Array) -> Array:
    return right(x, same_shape(weight.T, weight), bias)


@exercise.bug(
    Diagnosis.TRANSPOSED_WEIGHT, "You read the weight's memory as (inputs, outputs), but it is (outputs, inputs)."
)
def reshaped(right: Kernel, x: Array, weight: Array, bias: Array) -> Array:
    return right(x, weight.reshape(weight.shape[::-1]).T, bias)


@exercise.bug(Diagnosis.FLIPPED_KERNEL, "You read each row of the weight back to front.", "Which weight meets x[n, 0]?")
def flipped(right: Kernel, x: Array, weight: Array, bias: Array) -> Array:
    return right(x, weight[:, ::-1], bias)


@exercise.bug(Diagnosis.OVERWRITES_SUM, "Only the last product of each sum counts.", keeps_bias=[True, False])
def last_product(right: Kernel, x: Array, weight: Array, bias: Array, keeps_bias: bool) -> Array:
    return right(x, only(weight, LAST, 1), bias * keeps_bias)


@exercise.bug(
    Diagnosis.OVERWRITES_SUM, "Only the last tile of products counts.", RESTARTED, tile=TILES, keeps_bias=[True, False]
)
def last_tile(right: Kernel, x: Array, weight: Array, bias: Array, tile: int, keeps_bias: bool) -> Array:
    start = (x.shape[1] - 1) // tile * tile
    return right(x, only(weight, np.s_[start:], 1), bias * (keeps_bias or start == 0))


@exercise.bug(Diagnosis.WINDOW_SHORT, "Your sums leave out some of the inputs.", part=SHORT)
def short(right: Kernel, x: Array, weight: Array, bias: Array, part: slice) -> Array:
    return right(x, only(weight, part, 1), bias)


@exercise.bug(Diagnosis.WINDOW_SHORT, "Your sums run over as many inputs as there are outputs.")
def wrong_count(right: Kernel, x: Array, weight: Array, bias: Array) -> Array:
    return right(x, only(weight, np.s_[: len(weight)], 1), bias)


@exercise.bug(Diagnosis.WINDOW_SHORT, "Your sums leave out the inputs after the last whole tile.", tile=[*TILES, 128])
def drops_remainder(right: Kernel, x: Array, weight: Array, bias: Array, tile: int) -> Array:
    return right(x, whole_tiles(weight, tile, 1), bias)


@exercise.bug(Diagnosis.FIXED_SIZE, "Your sums stop after {most} inputs.", most=[784, 64, 128, 256, 512, 1024])
def capped(right: Kernel, x: Array, weight: Array, bias: Array, most: int) -> Array:
    return right(x, only(weight, np.s_[:most], 1), bias)


@exercise.bug(
    Diagnosis.WRONG_REDUCTION, "You average the products instead of adding them up.", "Should anything be divided?"
)
def averaged(right: Kernel, x: Array, weight: Array, bias: Array) -> Array:
    return right(x, weight / x.shape[1], bias)


@exercise.limit(Diagnosis.FIXED_SIZE, "Your kernel is right only for 784 inputs.")
def mnist_inputs(x: Array, weight: Array, bias: Array) -> bool:
    return x.shape[1] == 784


@exercise.limit(Diagnosis.FIXED_SIZE, "Your kernel is right only for 10 outputs.")
def mnist_outputs(x: Array, weight: Array, bias: Array) -> bool:
    return len(weight) == 10
