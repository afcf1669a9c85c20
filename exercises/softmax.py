"""softmax(x): each row of scores (rows, cols) becomes probabilities."""

import numpy as np

from kernellab.exercises import Case, Exercise, Working

HUGE = 1000  # exp overflows at this, and is 0 at its negative, in both dtypes.


def softmax(x):
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def cases(draw):
    yield Case("one row", draw.whole(0, 3, 1, 4))
    yield Case("one row", draw.uniform(-3, 3, 1, 9))
    for shape in [(2, 3), (4, 4), (7, 2), (3, 1), (37, 131)]:
        yield Case("several rows", draw.uniform(-3, 3, *shape))
    yield Case("several rows", draw.inked(4, 6))  # equal scores
    for offsets in ([HUGE], [HUGE, HUGE]):
        yield Case("huge scores", draw.whole(0, 3, len(offsets), 4) + np.array(offsets)[:, None])
    yield Case("huge scores", HUGE * 2 * np.eye(4) + draw.uniform(-3, 3, 4, 4))
    for offsets in ([-HUGE], [0, HUGE, -HUGE]):
        yield Case("very negative scores", draw.whole(0, 3, len(offsets), 4) + np.array(offsets)[:, None])
    # Numba stops at a sum of 0. Here exp is nearly 0, so such a kernel returns the numbers that name its bug.
    faint = -740 if draw.dtype == np.float64 else -HUGE
    yield Case("very negative scores", draw.whole(0, 3, 2, 4) + np.array([[0], [faint]]))
    yield Case("very negative scores", np.where(np.tri(3, 4), draw.uniform(-3, 3, 3, 4) - HUGE, -np.inf))


def tolerance(x):
    """Relative, so that small probabilities count. The sum's terms are all positive, so its errors may add up."""
    largest = np.abs(x.max(axis=1, keepdims=True))
    return np.finfo(x.dtype).eps * (64 + x.shape[1] + 4 * largest) * (softmax(x) + 1e-3)


def explain(output, index, x):
    row, col = index
    less = x[row] - x[row].max()
    total = np.exp(less).sum()
    panels = {f"row {row} of x": x[row], "less its largest": less, "exp": np.exp(less)}
    return Working(panels, f"exp({less[col]:.4g}) / {total:.4g}")


exercise = Exercise(softmax, cases, tolerance=tolerance, outputs={"out": ("row", "column")}, explain=explain)

SHIFTS = {
    "You take exp of the scores as they are, so it overflows.": lambda x: 0,
    "You subtract the largest of all rows, so exp is 0 for a whole row.": np.max,
    "Your largest score starts at 0, so exp is 0 for a whole row.": lambda x: x.max(axis=1, keepdims=True, initial=0),
    "Your largest score is carried from row to row.": lambda x: np.maximum.accumulate(x.max(axis=1))[:, None],
}


def unstable(right, x, shift):
    powers = np.exp(x - shift(x))
    return powers / powers.sum(axis=1, keepdims=True)


for says, shift in SHIFTS.items():
    exercise.bug("unstable-softmax", says, shift=[shift])(unstable)
exercise.bug(
    "unstable-softmax",
    "What you subtract isn't the row's largest score, so exp can still overflow.",
    shift=[lambda x: x[:, :1], lambda x: x.min(axis=1, keepdims=True), lambda x: x.mean(axis=1, keepdims=True)],
)(unstable)


def powers_of(x):
    return np.exp(x - x.max(axis=1, keepdims=True))


@exercise.bug("wrong-axis", "Your columns add up to 1, and not your rows.", "Which index changes within one sum?")
def down_the_columns(right, x):
    return right(x.T).T


@exercise.bug("wrong-axis", "Your whole matrix adds up to 1, and not each row.", "How many sums should there be?")
def one_sum(right, x):
    return right(x.reshape(1, -1)).reshape(x.shape)


@exercise.bug("wrong-divisor", "You never divide by the row's sum.", "What should a row of probabilities add up to?")
def undivided(right, x):
    return powers_of(x)


@exercise.bug("wrong-divisor", "You divide by the sum so far.", "When is the row's sum complete?")
def divides_early(right, x):
    return powers_of(x) / powers_of(x).cumsum(axis=1)


@exercise.bug("accumulator-not-reset", "Your sum is carried from row to row.")
def carried(right, x):
    return powers_of(x) / powers_of(x).sum(axis=1).cumsum()[:, None]


@exercise.bug(
    "half-shifted",
    "You subtract the largest score in only one half of the fraction.",
    "Are the numbers that you add up the same ones that you divide?",
    sign=[1, -1],
)
def half_shifted(right, x, sign):
    return right(x) * np.exp(sign * x.max(axis=1, keepdims=True))
