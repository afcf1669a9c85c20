"""quantize(x, scale, zero_point): a row of floats as int8."""

import numpy as np

from kernellab.exercises import Case, Exercise, Working


def quantize(x, scale, zero_point):
    """x: (length,). Returns int8, (length,). Ties go to the even step, before the zero point is added."""
    return saturated(np.rint(x / scale) + zero_point)


def saturated(values):
    return np.clip(values, -128, 127).astype(np.int8)


def cases(draw):
    # A value is a tenth of a step or more from a tie, or else exactly on one with a scale that is a power of two.
    # So float32 and float64 agree, and so do a division and a product with the reciprocal.
    def near(group, steps, scale, zero_point):
        offsets = np.resize([0.25, -0.25], len(steps)) + draw.rng.uniform(-0.15, 0.15, len(steps))
        return Case(group, (steps + offsets) * scale, scale, zero_point)

    for scale in (0.1, 3.0, 1e-9):
        yield near("rounding", np.repeat([-7, 4], 2) + draw.whole(-2, 2, 4), scale, 0)
    yield near("rounding", draw.whole(-127, 127, 1031), 0.037, 0)

    yield Case("zero point", draw.whole(-3, 3, 4) * 0.5, 0.5, 10)
    for zero_point in (-128, -37, 127):
        yield near("zero point", draw.whole(-127, 127, 255) - zero_point, 0.02, zero_point)

    yield Case("saturation", np.array([-200.0, -128, 127, 200]), 1.0, 0)
    for zero_point in (0, -128, 50):
        yield near("saturation", draw.whole(-400, 400, 801), 0.3, zero_point)
    yield near("saturation", draw.whole(1, 9, 6) * np.resize([100_000, -100_000], 6), 0.01, -5)

    yield Case("ties", draw.whole(-3, 2, 6) + 0.5, 1.0, 0)
    for scale, zero_point in [(0.25, 0), (2.0, 7), (0.125, -20)]:
        yield Case("ties", (draw.whole(-50, 49, 100) + 0.5) * scale, scale, zero_point)


def explain(output, index, x, scale, zero_point):
    steps = float(x[index]) / scale
    return Working({}, f"{x[index]:.6g} / {scale:g} is {steps:.6g} steps: round, add {zero_point}, saturate")


exercise = Exercise(quantize, cases, outputs={"out": ("element",)}, explain=explain, dtypes=[np.float32])
TO_EVEN = "Which of the two neighbours is even? Try Python's round on 0.5, 1.5 and 2.5."


@exercise.bug("truncates", "You cut the fraction off, and don't round.", "What does storing 2.9 as an integer give?")
def truncates(right, x, scale, zero_point):
    return right(np.trunc(x / scale), 1.0, zero_point)


@exercise.bug("truncates", "You cut the fraction off, and don't round.", "What does storing 2.9 as an integer give?")
def truncates_last(right, x, scale, zero_point):
    return saturated(np.trunc(x / scale + zero_point))


@exercise.bug("rounds-down", "You always round down.", "Which whole number is nearest to 2.9?")
def rounds_down(right, x, scale, zero_point):
    return right(np.floor(x / scale), 1.0, zero_point)


@exercise.bug("truncates", "Adding a half and cutting off rounds negative values wrongly.", "Try it on −2.9.")
def adds_a_half(right, x, scale, zero_point):
    return right(np.trunc(x / scale + 0.5), 1.0, zero_point)


@exercise.bug("wrong-ties", "You round every tie upwards.", TO_EVEN)
def ties_up(right, x, scale, zero_point):
    return right(np.floor(x / scale + 0.5), 1.0, zero_point)


@exercise.bug("wrong-ties", "You round ties away from zero.", TO_EVEN)
def ties_away(right, x, scale, zero_point):
    return right(np.trunc(x / scale + np.copysign(0.5, x)), 1.0, zero_point)


@exercise.bug("wrong-ties", "You add the zero point before you round.", "An odd one changes which neighbour is even.")
def rounds_last(right, x, scale, zero_point):
    return right(x / scale + zero_point, 1.0, 0)


@exercise.bug("wraps", "Values beyond int8's range wrap around.", "What must happen to 200 before it is stored?")
def wraps(right, x, scale, zero_point):
    return (np.rint(x / scale) + zero_point).astype(np.int64).astype(np.int8)


@exercise.bug("wraps", "You saturate before you add the zero point.", "Which number must fit into int8?")
def saturates_first(right, x, scale, zero_point):
    return (right(x, scale, 0).astype(np.int64) + zero_point).astype(np.int8)


@exercise.bug(
    "wrong-range",
    "You saturate at {ends[0]} and {ends[1]}.",
    "What are the smallest and the largest int8?",
    ends=[(-127, 127), (-128, 128), (0, 255)],
)
def wrong_range(right, x, scale, zero_point, ends):
    return np.clip(np.rint(x / scale) + zero_point, *ends).astype(np.int64).astype(np.int8)


@exercise.bug("missing-zero-point", "You never add the zero point.", "Which integer should 0.0 become?")
def no_zero_point(right, x, scale, zero_point):
    return right(x, scale, 0)


@exercise.bug("zero-point-sign", "You subtract the zero point.", "Which integer should 0.0 become?")
def subtracts(right, x, scale, zero_point):
    return right(x, scale, -zero_point)


@exercise.bug("inverted-scale", "You multiply by the scale.", "How many steps of 0.5 make 3?")
def multiplies(right, x, scale, zero_point):
    return right(x, 1 / scale, zero_point)
