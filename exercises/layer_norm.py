"""layer_norm(x, scale, shift, epsilon): x is (rows, cols), and scale and shift are (cols,)."""

import numpy as np

from kernellab.exercises import Case, Exercise, Working, rounding


def layer_norm(x, scale, shift, epsilon):
    return centred(x) / np.sqrt(variance(x) + epsilon) * scale + shift


def centred(x):
    return x - x.mean(axis=1, keepdims=True)


def variance(x):
    return x.var(axis=1, keepdims=True)


def cases(draw):
    def case(group, x, epsilon=1e-5):
        return Case(group, x, *draw.signed(2, x.shape[1]), epsilon)

    yield Case("mean and variance", draw.whole(0, 9, 1, 4), np.ones(4), np.zeros(4), 1e-5)
    yield Case("mean and variance", draw.uniform(-2, 6, 1, 7), np.ones(7), np.zeros(7), 1e-5)
    yield Case("scale and shift", draw.whole(0, 9, 1, 4), draw.whole(2, 5, 4), draw.whole(-3, 3, 4), 1e-5)
    yield case("scale and shift", draw.signed(1, 9))
    for rows, cols in [(2, 3), (4, 4), (7, 5), (37, 131)]:
        yield case("several rows", draw.signed(rows, cols) * draw.uniform(0.5, 3, rows, 1) + draw.signed(rows, 1))
    yield case("epsilon", draw.whole(0, 9, 2, 4), 0.5)
    yield case("epsilon", draw.signed(3, 5) / 1000)
    yield case("epsilon", draw.whole(1, 4, 2, 1).repeat(4, axis=1), 0.01)  # no variance at all
    yield case("epsilon", draw.signed(3, 1), 0.01)


def tolerance(x, scale, shift, epsilon):
    """It leaves room for a variance that is taken in one pass, as the mean square less the squared mean."""
    spread = np.sqrt(variance(x) + epsilon)
    cancelled = np.abs(centred(x)) * (1 + (x.mean(axis=1, keepdims=True) / spread) ** 2)
    size = (np.abs(x).max(axis=1, keepdims=True) + cancelled) / spread
    return rounding(x.dtype, x.shape[1], size * np.abs(scale) + np.abs(shift))


def explain(output, index, x, scale, shift, epsilon):
    row, col = index
    mean, var = x[row].mean(), x[row].var()
    return Working(
        {f"row {row} of x": x[row], "mean": mean, "variance": var, "scale": scale, "shift": shift},
        f"({x[index]:.4g} − {mean:.4g}) / √({var:.4g} + {epsilon:g}) · {scale[col]:.4g} + {shift[col]:.4g}",
    )


exercise = Exercise(layer_norm, cases, tolerance=tolerance, outputs={"out": ("row", "column")}, explain=explain)

DIVISORS = {
    "Your variance divides by one less than the row's length.": lambda x, e: np.sqrt(
        variance(x) * x.shape[1] / np.float64(x.shape[1] - 1) + e
    ),
    "Your variance is a sum of squares, and not their mean.": lambda x, e: np.sqrt(variance(x) * x.shape[1] + e),
    "You square the elements without subtracting their mean.": lambda x, e: np.sqrt((x**2).mean(axis=1)[:, None] + e),
    "You divide by the variance, and not by its root.": lambda x, e: variance(x) + e,
}
EPSILONS = {
    "You never add epsilon.": lambda x, e: np.sqrt(variance(x)),
    "You add epsilon after taking the root.": lambda x, e: np.sqrt(variance(x)) + e,
    "Your epsilon is always 0.00001.": lambda x, e: np.sqrt(variance(x) + 1e-5),
}


def divided(right, x, scale, shift, epsilon, divisor):
    return centred(x) / divisor(x, epsilon) * scale + shift


for slug, hint, divisors in [
    ("wrong-variance", "The variance is the mean of the squared distances from the mean.", DIVISORS),
    ("wrong-epsilon", "Where does the argument epsilon stand in the formula?", EPSILONS),
]:
    for says, divisor in divisors.items():
        exercise.bug(slug, says, hint, divisor=[divisor])(divided)


@exercise.bug("not-centred", "You never subtract the mean from an element.", "What should a row's mean be afterwards?")
def not_centred(right, x, scale, shift, epsilon):
    return x / np.sqrt(variance(x) + epsilon) * scale + shift


@exercise.bug("wrong-axis", "Your mean and variance mix the rows.", "Each row has its own.", axis=[0, None])
def mixes_rows(right, x, scale, shift, epsilon, axis):
    return (x - x.mean(axis=axis)) / np.sqrt(x.var(axis=axis) + epsilon) * scale + shift


@exercise.bug("missing-scale", "You never multiply by scale.", "Which of your arguments do you never read?")
def no_scale(right, x, scale, shift, epsilon):
    return right(x, np.ones_like(scale), shift, epsilon)


@exercise.bug("missing-shift", "You never add shift.", "Which of your arguments do you never read?")
def no_shift(right, x, scale, shift, epsilon):
    return right(x, scale, np.zeros_like(shift), epsilon)


@exercise.bug("early-shift", "You add shift before you multiply by scale.", "Which comes last in the formula?")
def early_shift(right, x, scale, shift, epsilon):
    return right(x, scale, shift * scale, epsilon)


@exercise.bug("wrong-axis", "You choose scale and shift by the row.", "How many elements does scale have?")
def by_row(right, x, scale, shift, epsilon):
    rows = np.arange(len(x))[:, None]
    return right(x, 1, 0, epsilon) * scale[rows] + shift[rows]
