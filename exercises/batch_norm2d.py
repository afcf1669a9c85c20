"""batch_norm2d(x, scale, shift, mean, variance, epsilon): batch normalization with stored statistics."""

import numpy as np

from kernellab.exercises import Case, Exercise, Working, rounding


def planes(*arrays):
    return (array[:, None, None] for array in arrays)


def batch_norm2d(x, scale, shift, mean, variance, epsilon):
    scale, shift, mean, variance = planes(scale, shift, mean, variance)
    return (x - mean) / np.sqrt(variance + epsilon) * scale + shift


def cases(draw):
    def drawn(*shape):
        return draw.signed(*shape), *draw.signed(3, shape[1]), draw.uniform(0.2, 9, shape[1])

    one, small = np.ones(1), draw.whole(-4, 9, 1, 1, 2, 3)
    yield Case("normalize", small, one, 0 * one, draw.whole(1, 5, 1), 4 * one, 0.0)
    yield Case("normalize", draw.signed(1, 1, 5, 4), one, 0 * one, draw.signed(1), draw.uniform(2, 9, 1), 0.0)
    yield Case("scale and shift", small, draw.whole(3, 5, 1), draw.whole(1, 9, 1), draw.whole(1, 5, 1), 4 * one, 0.0)
    yield Case("scale and shift", *drawn(1, 1, 4, 5), 0.0)
    yield Case("epsilon", small, one, 0 * one, draw.whole(1, 5, 1), 3.75 * one, 0.25)
    yield Case("epsilon", small, one, 0 * one, draw.whole(1, 5, 1), 0 * one, 1e-5)  # a channel that never varied
    for shape in [(1, 2, 2, 3), (1, 3, 3, 3), (1, 67, 1, 1)]:
        yield Case("channels", *drawn(*shape), 0.0)
    for shape in [(2, 2, 2, 3), (3, 5, 7, 4), (2, 3, 35, 37)]:
        yield Case("all together", *drawn(*shape), 1e-3)


def tolerance(x, scale, shift, mean, variance, epsilon):
    """The size of the terms, so that one multiply and one add for each element is as right as the definition."""
    return rounding(x.dtype, 4, batch_norm2d(abs(x), abs(scale), abs(shift), -abs(mean), variance, epsilon))


def explain(output, index, x, scale, shift, mean, variance, epsilon):
    c = index[1]
    spread = f"sqrt({variance[c]:.4g} + {epsilon:g})"
    return Working({}, f"({x[index]:.4g} − {mean[c]:.4g}) / {spread} · {scale[c]:.4g} + {shift[c]:.4g}")


exercise = Exercise(
    batch_norm2d,
    cases,
    tolerance=tolerance,
    outputs={"out": ("image", "channel", "row", "column")},
    explain=explain,
    computes="batch_norm",
)


@exercise.bug("no-root", "You divide by the variance, and not by its root.", "The variance is a mean of squares.")
def no_root(right, x, scale, shift, mean, variance, epsilon):
    return right(x, scale, shift, mean, (variance + epsilon) ** 2, 0.0)


@exercise.bug("epsilon-outside", "You add epsilon after taking the root.", "Look at your brackets.")
def epsilon_outside(right, x, scale, shift, mean, variance, epsilon):
    return right(x, scale, shift, mean, (np.sqrt(variance) + epsilon) ** 2, 0.0)


@exercise.bug("epsilon-ignored", "You never use the argument epsilon.", "What if a variance is 0?", used=[0.0, 1e-5])
def epsilon_ignored(right, x, scale, shift, mean, variance, epsilon, used):
    return right(x, scale, shift, mean, variance, used)


@exercise.bug("own-statistics", "You measure the mean and variance of x.", "Here they are arguments: use those.")
def own_statistics(right, x, scale, shift, mean, variance, epsilon):
    return right(x, scale, shift, x.mean(axis=(0, 2, 3)), x.var(axis=(0, 2, 3)), epsilon)


@exercise.bug("mean-unused", "The mean is {how}.", "Where should an element equal to it land?", how=["unused", "added"])
def mean_unused(right, x, scale, shift, mean, variance, epsilon, how):
    return right(x, scale, shift, -mean * (how == "added"), variance, epsilon)


@exercise.bug("only-mean-divided", "You divide the mean alone by the root.", "Python divides before it subtracts.")
def only_mean_divided(right, x, scale, shift, mean, variance, epsilon):
    return right(x, scale, shift, mean / np.sqrt(variance + epsilon), np.ones_like(variance), 0.0)


@exercise.bug("shift-scaled", "You add the shift before you multiply by the scale.", "Which comes last?")
def shift_scaled(right, x, scale, shift, *rest):
    return right(x, scale, shift * scale, *rest)


@exercise.bug("no-shift", "The shift is never added.", "Which argument do you never read?")
def no_shift(right, x, scale, shift, *rest):
    return right(x, scale, 0 * shift, *rest)


@exercise.bug("no-scale", "The scale is never used.", "Which argument do you never read?")
def no_scale(right, x, scale, *rest):
    return right(x, np.ones_like(scale), *rest)


@exercise.bug("wrong-channel", "Every channel gets the same four numbers.", "Which loop's variable should pick them?")
def wrong_channel(right, x, *rest):
    return right(x, *(np.full_like(each, each[0]) for each in rest[:4]), rest[4])
