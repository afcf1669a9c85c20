"""fold_batch_norm(weight, bias, scale, shift, mean, variance, epsilon): one convolution that does both layers' work."""

import numpy as np

from kernellab.exercises import Case, Exercise, rounding


def fold_batch_norm(weight, bias, scale, shift, mean, variance, epsilon):
    gain = scale * (variance + epsilon) ** -0.5
    return np.einsum("fchw,f->fchw", weight, gain), shift + gain * (bias - mean)


def cases(draw):
    def drawn(*shape):
        return draw.signed(*shape), *draw.signed(4, shape[0]), draw.uniform(0.2, 9, shape[0])

    one, small = np.ones(1), draw.whole(1, 9, 1, 1, 2, 2)
    yield Case("scale and variance", small, 0 * one, draw.whole(3, 7, 1), 0 * one, 0 * one, 4 * one, 0.0)
    yield Case("mean and shift", small, 0 * one, 6 * one, *draw.whole(1, 9, 2, 1), 4 * one, 0.0)
    yield Case("bias", small, draw.whole(1, 9, 1), 6 * one, 0 * one, 0 * one, 4 * one, 0.0)
    yield Case("epsilon", small, 0 * one, draw.whole(3, 7, 1), 0 * one, 0 * one, 3.75 * one, 0.25)
    yield Case("epsilon", small, 0 * one, draw.signed(1), 0 * one, 0 * one, 0 * one, 1e-5)
    for shape in [(2, 2, 1, 2), (3, 1, 3, 3), (2, 5, 3, 2)]:
        yield Case("filters", *drawn(*shape), 0.0)
    for shape in [(4, 3, 7, 7), (67, 35, 1, 1)]:
        yield Case("all together", *drawn(*shape), 1e-3)


def tolerance(weight, bias, scale, shift, mean, variance, epsilon):
    sizes = fold_batch_norm(abs(weight), abs(bias), abs(scale), abs(shift), -abs(mean), variance, epsilon)
    return tuple(rounding(weight.dtype, 4, size) for size in sizes)


exercise = Exercise(
    fold_batch_norm,
    cases,
    tolerance=tolerance,
    outputs={"new_weight": ("filter", "channel", "row", "column"), "new_bias": ("filter",)},
)
THROUGH = "If the image is all zeros, the convolution gives its bias. What does batch norm make of that?"


@exercise.bug("bias-kept", "You return the old bias.", THROUGH)
def bias_kept(right, weight, bias, *rest):
    return right(weight, bias, *rest)[0], bias


@exercise.bug("bias-dropped", "The convolution's own bias is lost.", THROUGH)
def bias_dropped(right, weight, bias, *rest):
    return right(weight, 0 * bias, *rest)


@exercise.bug("bias-not-scaled", "The old bias is added, but never scaled.", THROUGH)
def bias_not_scaled(right, weight, bias, *rest):
    new_weight, new_bias = right(weight, 0 * bias, *rest)
    return new_weight, new_bias + bias


@exercise.bug("mean-not-scaled", "The mean is subtracted, but never scaled.", THROUGH)
def mean_not_scaled(right, weight, bias, scale, shift, mean, *rest):
    return right(weight, bias, scale, shift - mean, 0 * mean, *rest)


@exercise.bug("mean-unused", "The mean is {how}.", THROUGH, how=["unused", "added"])
def mean_unused(right, weight, bias, scale, shift, mean, *rest, how):
    return right(weight, bias, scale, shift, -mean * (how == "added"), *rest)


@exercise.bug("no-shift", "The shift is never added.", THROUGH)
def no_shift(right, weight, bias, scale, shift, *rest):
    return right(weight, bias, scale, 0 * shift, *rest)


@exercise.bug("weights-normalized", "You put each weight through all of batch norm.", "What must be added only once?")
def weights_normalized(right, weight, bias, *rest):
    new_weight, offset = right(weight, 0 * bias, *rest)
    return new_weight + offset[:, None, None, None], right(weight, bias, *rest)[1]


@exercise.bug("wrong-axis", "You scale the weights by their input channel.", "Whose output does batch norm see?")
def wrong_axis(right, weight, bias, *rest):
    gain, new_bias = right(np.ones((len(weight), 1, 1, 1)), bias, *rest)
    return weight * gain[np.arange(weight.shape[1]), 0], new_bias


@exercise.bug("no-root", "You divide by the variance, and not by its root.", "Compare with step 2's formula.")
def no_root(right, *args):
    return right(*args[:5], (args[5] + args[6]) ** 2, 0.0)


@exercise.bug("epsilon-outside", "You add epsilon after taking the root.", "Look at your brackets.")
def epsilon_outside(right, *args):
    return right(*args[:5], (np.sqrt(args[5]) + args[6]) ** 2, 0.0)


@exercise.bug("epsilon-ignored", "You never use the argument epsilon.", "What if a variance is 0?", used=[0.0, 1e-5])
def epsilon_ignored(right, *args, used):
    return right(*args[:6], used)
