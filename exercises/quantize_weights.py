"""quantize_weights(weight): int8 weights, with a scale for each output channel."""

import numpy as np

from kernellab.exercises import Case, Exercise, Working, rounding


def quantize_weights(weight):
    """weight: (outputs, inputs). Returns int8 of that shape, and the scales, (outputs,). A row of zeros has scale 1."""
    return reaching(weight, np.abs(weight).max(axis=1))


def reaching(weight, peaks, top=127, rounded=np.rint):
    scales = np.where(peaks == 0, 1, peaks / top)
    return np.clip(rounded(weight / scales[:, None]), -128, 127).astype(np.int8), scales


def cases(draw):
    def rows(inputs, signs, sizes):
        """No weight is near a tie, so float32 and float64 agree. Each row's largest has the sign given."""
        shape = len(signs), inputs
        steps = draw.whole(-100, 100, *shape) + np.resize([0.25, -0.25], shape) + draw.uniform(-0.15, 0.15, *shape)
        steps[range(len(signs)), np.resize([-1, 0, inputs // 2], len(signs))] = 127 * np.array(signs)
        return steps * (np.array(sizes) * draw.uniform(1, 2, len(signs)))[:, None]

    yield Case("one channel", rows(4, [1], [0.01]))
    yield Case("one channel", rows(201, [1], [1e-9]))
    yield Case("a scale for each channel", rows(3, [1, 1], [0.01, 1]))
    yield Case("a scale for each channel", rows(4, [1] * 4, [1, 1e-3, 30, 0.1]))
    yield Case("a scale for each channel", rows(35, [1] * 67, draw.distinct(0.001, 0.1, 67)))
    yield Case("negative weights", rows(3, [-1], [0.01]))
    yield Case("negative weights", -np.abs(rows(7, [1, 1, 1], [0.01, 0.1, 1])))
    yield Case("negative weights", rows(1, [-1, 1, -1], [0.01, 0.1, 1]))
    yield Case("a channel of zeros", rows(4, [1, 1, 1], [0.01, 0, 0.1]))


def tolerance(weight):
    return 0, rounding(weight.dtype, 1, quantize_weights(weight)[1])


def explain(output, index, weight):
    row = weight[index[0]]
    scale = quantize_weights(weight)[1][index[0]]
    if output == "scales":
        working = f"{np.abs(row).max():.4g} / 127" if row.any() else "the scale of a row of zeros"
    else:
        working = f"{weight[index]:.4g} / {scale:.4g}, rounded"
    return Working({f"weight[{index[0]}]": row}, working)


exercise = Exercise(
    quantize_weights,
    cases,
    tolerance=tolerance,
    outputs={"integers": ("channel", "input"), "scales": ("channel",)},
    explain=explain,
    dtypes=[np.float32],
)


@exercise.bug("one-scale", "All channels share one scale.", "Over which weights do you look for the largest?")
def one_scale(right, weight):
    return reaching(weight, np.full(len(weight), np.abs(weight).max()))


@exercise.bug("one-scale", "A channel's largest weight carries over to the next.", "When does the search start afresh?")
def never_reset(right, weight):
    return reaching(weight, np.maximum.accumulate(np.abs(weight).max(axis=1)))


@exercise.bug("ignores-negatives", "Your scales overlook negative weights.", "Which is further from 0: −5 or 2?")
def largest_value(right, weight):
    return reaching(weight, weight.max(axis=1, initial=0))


@exercise.bug("ignores-negatives", "Your scales overlook negative weights.", "Which is further from 0: −5 or 2?")
def largest_value_of_any_sign(right, weight):
    return reaching(weight, weight.max(axis=1))


@exercise.bug("wrong-range", "Your largest weight is {top} steps from 0.", "It should become ±127.", top=[128, 255])
def wrong_top(right, weight, top):
    return reaching(weight, np.abs(weight).max(axis=1), top)


@exercise.bug("truncates", "You cut the fraction off, and don't round.", "What does storing 2.9 as an integer give?")
def truncates(right, weight):
    integers, scales = right(weight)
    return np.where(np.abs(integers) == 127, integers, weight / scales[:, None]).astype(np.int8), scales


@exercise.bug("zero-scale", "A channel of zeros gets a scale of 0.", "A later step divides by it. What should it be?")
def zero_scale(right, weight):
    integers, scales = right(weight)
    return integers, scales * weight.any(axis=1)


@exercise.bug("inverted-scale", "You return the reciprocal of each scale.", "A scale is the size of one step.")
def reciprocal(right, weight):
    integers, scales = right(weight)
    return integers, 1 / scales
