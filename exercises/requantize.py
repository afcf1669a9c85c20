"""requantize(sums, multipliers, zero_point): a layer's int32 sums as the next layer's int8."""

from functools import partial

import numpy as np

from kernellab import exercises
from kernellab.exercises import Case, Exercise, Working

rule = exercises.get("quantize")


def requantize(sums, multipliers, zero_point):
    """sums: int32, (batch, channels, height, width). multipliers: (channels,). Returns int8, in the shape of sums."""
    return rule.golden(sums * multipliers[:, None, None], 1.0, zero_point)


def cases(draw):
    # As for quantize, a product is far from a tie or exactly on one, so float32 and float64 agree.
    def near(group, shape, low, high, multipliers, zero_point):
        offsets = np.resize([0.25, -0.25], shape) + draw.rng.uniform(-0.1, 0.1, shape)
        sums = (draw.whole(low, high, *shape) + offsets) / np.reshape(multipliers, (-1, 1, 1))
        return Case(group, np.rint(sums).astype(np.int32), np.array(multipliers), zero_point)

    yield near("rounding", (1, 1, 2, 3), -3, 3, [0.01], 0)
    yield near("rounding", (1, 1, 17, 15), -127, 127, [0.003], 0)
    yield near("rounding", (1, 1, 5, 7), -100, 100, [1e-7], 0)

    yield near("channels", (1, 2, 1, 3), 1, 9, [0.01, 0.05], 0)
    for shape in [(3, 3, 3, 3), (2, 5, 3, 4), (7, 19, 1, 1)]:
        yield near("channels", shape, -120, 120, draw.distinct(0.001, 0.05, shape[1]), 0)

    yield near("zero point and saturation", (1, 1, 2, 3), 1, 9, [0.01], -128)
    for zero_point in (-128, 0, 45):
        yield near("zero point and saturation", (1, 1, 27, 31), -400, 400, [0.002], zero_point)
    yield near("zero point and saturation", (2, 1, 4, 5), -70_000, 70_000, [0.01], -3)

    yield Case("ties", (2 * draw.whole(-3, 2, 1, 1, 2, 3) + 1).astype(np.int32), np.array([0.5]), 0)
    for zero_point in (7, -20):
        odd = 2 * draw.whole(-50, 49, 1, 1, 4, 25) + 1
        yield Case("ties", (odd * 32).astype(np.int32), np.array([1 / 64]), zero_point)


def explain(output, index, sums, multipliers, zero_point):
    total, multiplier = int(sums[index]), float(multipliers[index[1]])
    working = f"{total} · {multiplier:.4g} is {total * multiplier:.6g} steps: round, add {zero_point}, saturate"
    return Working({"multipliers": multipliers}, working)


exercise = Exercise(
    requantize, cases, outputs={"out": ("image", "channel", "row", "column")}, explain=explain, dtypes=[np.float32]
)


def as_in_quantize(bug, right, sums, multipliers, zero_point):
    return bug.function(rule.golden, sums * multipliers[:, None, None], 1.0, zero_point)


for bug in rule.bugs:
    if bug.slug != "inverted-scale":
        exercise.bug(bug.slug, bug.says, bug.hint)(partial(as_in_quantize, bug))


@exercise.bug("inverted-scale", "You divide by the multiplier.", "Should a large sum grow or shrink to fit a byte?")
def divides(right, sums, multipliers, zero_point):
    return right(sums, 1 / multipliers, zero_point)


@exercise.bug("one-scale", "Every channel gets the first multiplier.", "Which axis of sums counts the channels?")
def first_multiplier(right, sums, multipliers, zero_point):
    return right(sums, np.full_like(multipliers, multipliers[0]), zero_point)


@exercise.bug("narrow-sum", "You put the sums into {dtype} before you scale them.", dtype=["int8", "int16"])
def narrows_first(right, sums, multipliers, zero_point, dtype):
    return right(sums.astype(dtype), multipliers, zero_point)
