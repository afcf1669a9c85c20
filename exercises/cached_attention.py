"""cached_attention(q, k, v, keys, values) -> (out, keys, values): attention for one new token.

q, k, v and out are (heads, size). The cache goes in as (heads, past, size), and comes out as (heads, past + 1, size).
"""

import numpy as np
from scipy.special import softmax

from kernellab.exercises import Case, Exercise, Working, rounding

HUGE = 1000  # exp overflows at this, and is 0 at its negative.


def cached_attention(q, k, v, keys, values):
    keys, values = appended(keys, k), appended(values, v)
    return blend(softmax(scores(q, keys), axis=1), values), keys, values


def appended(cache, new):
    return np.concatenate([cache, new[:, None]], axis=1)


def scores(q, keys):
    return np.einsum("hs,hts->ht", q, keys) / np.sqrt(q.shape[1])


def blend(weights, values):
    return np.einsum("ht,hts->hs", weights, values)


def cases(draw):
    def arrays(heads, past, size):
        return *draw.uniform(-2, 2, 3, heads, size), *draw.uniform(-2, 2, 2, heads, past, size)

    yield Case("one head", *draw.whole(-1, 2, 3, 1, 4), *draw.whole(-1, 2, 2, 1, 2, 4))
    for shape in [(1, 1, 4), (1, 3, 2), (1, 3, 3), (1, 0, 3)]:
        yield Case("one head", *arrays(*shape))
    for shape in [(2, 3, 5), (3, 3, 3), (5, 2, 1), (2, 0, 4), (3, 37, 64)]:
        yield Case("several heads", *arrays(*shape))
    for offset, new in [(HUGE, 1), (-HUGE, 1), (HUGE, 2)]:  # With a 2, the new token's score is far above the rest.
        q, k, v, keys, values = arrays(1, 2, 4)
        q[:, 0], k[:, 0], keys[..., 0] = 2 * offset, new, 1
        yield Case("huge scores", q, k, v, keys, values)


def tolerance(q, k, v, keys, values):
    keys, values = np.abs(appended(keys, k)), np.abs(appended(values, v))
    return rounding(q.dtype, sum(keys.shape[1:]), 2 * (1 + scores(np.abs(q), keys).max()) * values.max()), 0, 0


def explain(output, index, q, k, v, keys, values):
    head, past = index[0], keys.shape[1]
    if output != "out":
        old, new = (keys, k) if output == "keys" else (values, v)
        source = "the cache's own element" if index[1] < past else "the new token's element, which goes last"
        return Working({f"{output}[{head}]": old[head], "new": new[head]} if past else {"new": new[head]}, source)
    weights, values = softmax(scores(q, appended(keys, k)), axis=1)[head], appended(values, v)[head]
    terms = [f"{weight:.4g}·({value:.4g})" for weight, value in zip(weights, values[:, index[1]], strict=True)]
    panels = {"weights": weights, "values, with the new one last": values}
    return Working(panels, " + ".join(terms if len(terms) < 7 else [*terms[:4], "…", terms[-1]]))


CACHE = ("head", "token", "column")
exercise = Exercise(
    cached_attention,
    cases,
    tolerance=tolerance,
    outputs={"out": ("head", "column"), "keys": CACHE, "values": CACHE},
    explain=explain,
    dtypes=[np.float32],  # as the model has
)


@exercise.bug("stale-cache", "The new token never attends to itself.", "Do you attend to the old cache or the new one?")
def attends_first(right, q, k, v, keys, values):
    out = blend(softmax(scores(q, keys), axis=1), values) if keys.size else np.zeros_like(q)
    return out, *right(q, k, v, keys, values)[1:]


@exercise.bug("stale-cache", "You return the cache as it came.", "What will the next token need?")
def never_grows(right, q, k, v, keys, values):
    return right(q, k, v, keys, values)[0], keys, values


@exercise.bug("cache-order", "You put the new token first in the cache.", "Row t of the cache belongs to token t.")
def prepends(right, q, k, v, keys, values):
    out, *cache = right(q, k, v, keys, values)
    return out, *(np.roll(each, 1, axis=1) for each in cache)


@exercise.bug("cache-order", "You return the values before the keys.", "What order does the docstring give?")
def returns_swapped(right, q, k, v, keys, values):
    out, keys, values = right(q, k, v, keys, values)
    return out, values, keys


@exercise.bug("cache-lost", "Your new cache has zeros in place of the earlier tokens.", "Where do you copy them?")
def forgets(right, q, k, v, keys, values):
    return right(q, k, v, 0 * keys, 0 * values)


@exercise.bug("wrong-entry", "You store q as the new key.", "A query is used once. What do later tokens need?")
def stores_query(right, q, k, v, keys, values):
    return right(q, q, v, keys, values)


@exercise.bug("wrong-entry", "You store k as the new value.", "Where is v read?")
def stores_key(right, q, k, v, keys, values):
    return right(q, k, k, keys, values)


@exercise.bug("wrong-mask", "The new token attends only to token 0.", "It is the latest. Which tokens may it see?")
def masked_as_first(right, q, k, v, keys, values):
    _, keys, values = right(q, k, v, keys, values)
    return values[:, 0], keys, values


DIVISORS = {
    "You never divide the scores by the root of size.": lambda past, size: 1,
    "You divide the scores by size, and not by its root.": lambda past, size: size,
    "You divide the scores by the root of the number of tokens.": lambda past, size: np.sqrt(past + 1),
}


def rescaled(right, q, k, v, keys, values, divisor):
    return right(q * np.sqrt(q.shape[1]) / divisor(*keys.shape[1:]), k, v, keys, values)


for says, divisor in DIVISORS.items():
    exercise.bug("wrong-scale", says, "How many products are in one score?", divisor=[divisor])(rescaled)


@exercise.bug("unstable-softmax", "You take exp of the scores as they are, so it overflows.")
def unstable(right, q, k, v, keys, values):
    _, keys, values = right(q, k, v, keys, values)
    powers = np.exp(scores(q, keys))
    return blend(powers / powers.sum(axis=1, keepdims=True), values), keys, values
