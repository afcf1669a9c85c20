"""attention_weights(q, k): from two arrays (tokens, size), how much each token attends to each, (tokens, tokens).

Its golden function and known bugs also take a leading axis of heads, so that later exercises can share them.
"""

import numpy as np
from scipy.special import softmax

from kernellab.exercises import Case, Exercise, Working, rounding

HUGE = 1000  # exp overflows at this, and is 0 at its negative, in both dtypes.


def attention_weights(q, k):
    return softmax(masked(scores(q, k)), axis=-1)


def scores(q, k):
    return q @ k.mT / np.sqrt(q.shape[-1])


def masked(scores, fill=-np.inf, reach=0):
    return np.where(np.tri(scores.shape[-1], k=reach), scores, fill)


def cases(draw):
    yield Case("a few tokens", *draw.whole(-1, 2, 2, 3, 4))
    for shape in [(2, 4), (3, 4), (1, 4), (4, 4)]:
        yield Case("a few tokens", *draw.uniform(-2, 2, 2, *shape))
    for shape in [(3, 2), (5, 1), (4, 9), (37, 64)]:
        yield Case("other sizes", *draw.uniform(-2, 2, 2, *shape))
    for offset, last in [(HUGE, 1), (-HUGE, 1), (HUGE, 2)]:  # With a 2, the largest score is a masked one.
        q, k = draw.uniform(-2, 2, 2, 3, 4)
        q[:, 0], k[:, 0] = 2 * offset, [1, 1, last]
        yield Case("huge scores", q, k)


def tolerance(q, k):
    """A weight is at most 1, so it is off by no more than its row's scores and sum are."""
    return rounding(q.dtype, sum(k.shape[-2:]), 1 + scores(np.abs(q), np.abs(k)).max())


def explain(output, index, q, k):
    row, col = index
    seen = scores(q, k)[row, : row + 1]
    panels = {f"q[{row}]": q[row], "k": k, f"scores of the keys 0 to {row}": seen}
    if col > row:
        return Working(panels, f"key {col} comes after query {row}, so it gets no weight")
    return Working(panels, f"exp({seen[col] - seen.max():.4g}) / {np.exp(seen - seen.max()).sum():.4g}")


exercise = Exercise(attention_weights, cases, tolerance=tolerance, outputs={"out": ("query", "key")}, explain=explain)

DIVISORS = {
    "You never divide the scores by the root of size.": lambda tokens, size: 1,
    "You divide the scores by size, and not by its root.": lambda tokens, size: size,
    "You divide the scores by the root of the number of tokens.": lambda tokens, size: np.sqrt(tokens),
    "You multiply the scores by the root of size.": lambda tokens, size: 1 / np.sqrt(size),
}


def rescaled(right, q, k, divisor):
    return right(q * np.sqrt(q.shape[-1]) / divisor(*k.shape[-2:]), k)


for says, divisor in DIVISORS.items():
    exercise.bug("wrong-scale", says, "How many products are in one score?", divisor=[divisor])(rescaled)

MASKS = {
    "Your tokens attend to later ones too.": lambda s: s,
    "Your tokens attend to later ones, and not to earlier ones.": lambda s: masked(s.mT).mT,
    "Each token also attends to the next one.": lambda s: masked(s, reach=1),
    "No token attends to itself.": lambda s: masked(s, reach=-1),
}


def mismasked(right, q, k, mask):
    return softmax(mask(scores(q, k)), axis=-1)


for says, mask in MASKS.items():
    exercise.bug("wrong-mask", says, "Which keys may query 0 see? And query 1?", mask=[mask])(mismasked)


@exercise.bug("wrong-mask", "You give later tokens a score of 0, so they still get weight.", "What is exp(0)?")
def masks_with_zero(right, q, k):
    return softmax(masked(scores(q, k), fill=0), axis=-1)


@exercise.bug("wrong-mask", "You mask after the softmax, so the weights add up to less than 1.", "What is in its sum?")
def masks_late(right, q, k):
    return masked(softmax(scores(q, k), axis=-1), fill=0)


@exercise.bug("swapped-query-key", "Your queries and keys have changed places.", "Whose query does a row use?")
def swapped(right, q, k):
    return right(k, q)


@exercise.bug("no-softmax", "Your weights are bare scores.", "What should they add up to?", fill=[-np.inf, 0])
def no_softmax(right, q, k, fill):
    return masked(scores(q, k), fill)


@exercise.bug("wrong-axis", "Your softmax runs over the queries.", "Which of the weights should add up to 1?")
def down_the_columns(right, q, k):
    return softmax(masked(scores(q, k)), axis=-2)


@exercise.bug("overwrites-sum", "Each score is only the last of its products.")
def last_product(right, q, k):
    return right(q * (np.arange(q.shape[-1]) == q.shape[-1] - 1), k)


@exercise.bug("accumulator-not-reset", "Your dot product is carried from key to key.")
def carried(right, q, k):
    return right(q, k.cumsum(axis=-2))


SHIFTS = {
    "You take exp of the scores as they are, so it overflows.": lambda s: 0,
    "You subtract a masked score, so exp is 0 for a whole row.": lambda s: s.max(axis=-1, keepdims=True),
    "Your largest score starts at 0, so exp is 0 for a whole row.": lambda s: masked(s).max(-1, initial=0)[..., None],
}


def unstable(right, q, k, shift):
    powers = np.exp(masked(scores(q, k)) - shift(scores(q, k)))
    return powers / powers.sum(axis=-1, keepdims=True)


for says, shift in SHIFTS.items():
    exercise.bug("unstable-softmax", says, shift=[shift])(unstable)
