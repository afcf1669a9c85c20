"""channel_statistics(x): the mean and the variance of each channel of a batch of images."""

import numpy as np

from kernellab.exercises import Case, Exercise, rounding

AXES = (0, 2, 3)


def channel_statistics(x):
    return x.mean(axis=AXES), x.var(axis=AXES)


def cases(draw):
    yield Case("one image", draw.whole(0, 9, 1, 1, 2, 2))
    yield Case("one image", draw.whole(-4, 9, 1, 2, 2, 3))
    yield Case("one image", draw.signed(1, 5, 7, 4) + draw.signed(5, 1, 1))
    yield Case("a batch", draw.whole(0, 9, 2, 2, 1, 2))
    yield Case("a batch", draw.signed(3, 4, 5, 6) + draw.signed(3, 4, 1, 1))
    yield Case("hard cases", draw.signed(1, 3, 1, 1))
    yield Case("hard cases", draw.zeros(2, 3, 4, 3) + draw.signed(3, 1, 1))  # Each channel is flat.
    yield Case("hard cases", draw.signed(2, 3, 4, 5) * 1e-6)
    yield Case("hard cases", draw.sparse(2, 67, 9, 11))


def tolerance(x):
    """It leaves room for the variance in one pass, as the mean square less the square of the mean."""
    terms = x[:, 0].size
    return rounding(x.dtype, terms, np.abs(x).mean(axis=AXES)), rounding(x.dtype, terms, 2 * (x * x).mean(axis=AXES))


exercise = Exercise(
    channel_statistics, cases, tolerance=tolerance, outputs={"mean": ("channel",), "variance": ("channel",)}
)


@exercise.bug("exchanged", "You return the variance first.", "What order does the docstring give?")
def exchanged(right, x):
    return right(x)[::-1]


@exercise.bug("deviation", "You return the root of the variance.", "Does the picture take a root?")
def deviation(right, x):
    mean, variance = right(x)
    return mean, np.sqrt(variance)


@exercise.bug("one-fewer", "You divide the squares by one less than their count.", "Both results are plain averages.")
def one_fewer(right, x):
    mean, variance = right(x)
    return mean, variance * (x[:, 0].size / (x[:, 0].size - 1))


@exercise.bug("not-centred", "You square the elements themselves.", "The variance measures distances from what?")
def not_centred(right, x):
    mean, variance = right(x)
    return mean, variance + mean**2


@exercise.bug("not-averaged", "Your squares are added up, but never averaged.", "How many went into the sum?")
def not_averaged(right, x):
    mean, variance = right(x)
    return mean, variance * x[:, 0].size


@exercise.bug("wrong-count", "You divide by the size of one image's channel.", "How many elements went into the sum?")
def wrong_count(right, x):
    mean = right(x)[0] * len(x)
    return mean, ((x - mean[:, None, None]) ** 2).mean(axis=AXES) * len(x)


@exercise.bug("one-image", "Only one image of the batch counts.", "Where do your sums start afresh?", image=[0, -1])
def one_image(right, x, image):
    return right(x[[image]])
