"""calibrate(x): the scale and the zero point with which int8 covers these values and 0."""

import numpy as np

from kernellab.exercises import Case, Exercise, Working, rounding


def calibrate(x):
    """x: (length,). Returns the scale and the zero point. For zeros alone they are 1 and -128."""
    return covering(x.min(initial=0), x.max(initial=0))


def covering(low, high, steps=255, rounded=np.rint):
    scale = (high - low) / steps or 1.0
    return scale, int(-128 - rounded(low / scale))


def cases(draw):
    # The zero point is kept away from a tie, so float32 and float64 agree on it.
    for length, fraction, size in [(4, 0.25, 0.02), (5, 0.75, 0.5), (1031, 0.75, 1e-9), (67, 0.25, 1e4)]:
        below = draw.rng.integers(20, 100) + 130 * (length % 2) + fraction + draw.rng.uniform(-0.1, 0.1)
        steps = np.concatenate([[0, 255], draw.uniform(1, 254, length - 2)]) - below
        yield Case("both signs", np.roll(steps, -(length % 2) * 2) * size * draw.rng.uniform(1, 2))
    for sign in (1, -1):
        for length in (4, 1):  # These scales are exact, so a missing round costs only the group above.
            yield Case("one sign", sign * 255 / 64 * draw.whole(2, 9, length))
    yield Case("zeros", np.maximum(draw.signed(6), 0))
    yield Case("zeros", draw.zeros(3))


def explain(output, index, x):
    low, high = x.min(initial=0), x.max(initial=0)
    if low == high:
        return Working({"x": x}, f"for zeros alone, the {output}")
    if output == "scale":
        return Working({"x": x}, f"one of 255 steps from {low:.4g} to {high:.4g}")
    return Working({"x": x}, f"0 lies {abs(low) / calibrate(x)[0]:.4g} steps above −128, so the nearest integer")


exercise = Exercise(
    calibrate,
    cases,
    tolerance=lambda x: (rounding(x.dtype, 1, calibrate(x)[0]), 0),
    outputs={"scale": (), "zero_point": ()},
    explain=explain,
    dtypes=[np.float32],
)


@exercise.bug("zero-left-out", "Your range doesn't always reach 0.", "Which integer is 0.0, if all values are over 2?")
def without_zero(right, x):
    return covering(x.min(), x.max())


@exercise.bug("wrong-range", "You cut the range into {steps} steps.", "Count gaps, not posts.", steps=[256, 254, 127])
def wrong_steps(right, x, steps):
    return covering(x.min(initial=0), x.max(initial=0), steps)


@exercise.bug("truncates", "You cut the fraction off, and don't round.", "What does int(2.9) give?")
def truncates(right, x):
    return covering(x.min(initial=0), x.max(initial=0), rounded=np.trunc)


@exercise.bug("zero-point-sign", "You count from −128 in the wrong direction.", "Is 0 above or below the low end?")
def wrong_direction(right, x):
    scale, zero_point = right(x)
    return scale, -256 - zero_point


@exercise.bug("wrong-range", "Your integers run from 0 to 255.", "Which int8 stands for the low end?")
def unsigned(right, x):
    scale, zero_point = right(x)
    return scale, zero_point + 128
