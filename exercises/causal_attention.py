"""causal_attention(q, k, v): each token's blend of the values up to its own. All are (heads, tokens, size)."""

import numpy as np

from kernellab import exercises
from kernellab.exercises import Case, Exercise, Working

one_head = exercises.get("attention_weights")
weights_of = one_head.golden


def causal_attention(q, k, v):
    return weights_of(q, k) @ v


def cases(draw):
    yield Case("one head", *draw.whole(-1, 2, 3, 1, 2, 4))
    for shape in [(1, 3, 4), (1, 4, 2), (1, 3, 3), (1, 1, 5)]:
        yield Case("one head", *draw.uniform(-2, 2, 3, *shape))
    for shape in [(2, 3, 4), (3, 3, 3), (5, 2, 1), (3, 19, 64)]:
        yield Case("several heads", *draw.uniform(-2, 2, 3, *shape))
    for case in one_head.cases(seed=int(draw.rng.integers(1 << 32))):
        q, k = case.args
        if case.group == "huge scores" and q.dtype == draw.dtype:
            yield Case(case.group, q[None], k[None], draw.signed(1, *q.shape))


def tolerance(q, k, v):
    return 2 * one_head.tolerance((q, k), [np.zeros(())])[0] * np.abs(v).max()


def explain(output, index, q, k, v):
    head, token, col = index
    weights, values = weights_of(q, k)[head, token, : token + 1], v[head, : token + 1, col]
    terms = [f"{weight:.4g}·({value:.4g})" for weight, value in zip(weights, values, strict=True)]
    panels = {f"token {token}'s weights": weights, f"v[{head}]": v[head]}
    return Working(panels, " + ".join(terms if len(terms) < 7 else [*terms[:4], "…", terms[-1]]))


exercise = Exercise(
    causal_attention,
    cases,
    tolerance=tolerance,
    outputs={"out": ("head", "token", "column")},
    explain=explain,
    dtypes=[np.float32],  # as the model has
)


def with_wrong_weights(right, q, k, v, wrong):
    return wrong(q, k) @ v


for bug in one_head.bugs:
    exercise.bug(bug.slug, bug.says, bug.hint, wrong=[bug.mutate(weights_of)])(with_wrong_weights)


@exercise.bug("transposed-weights", "You read the weights down a column.", "Which index of the weights is the query?")
def transposed(right, q, k, v):
    return weights_of(q, k).mT @ v


@exercise.bug("wrong-values", "You blend the {name}, and not the values.", "Where is v read?", name=["keys", "queries"])
def blends_others(right, q, k, v, name):
    return right(q, k, k if name == "keys" else q)


@exercise.bug("wrong-values", "Each token gets its own value back.", "Which token's value does each weight multiply?")
def own_value(right, q, k, v):
    return v


@exercise.bug("wrong-values", "Your blend leaves out the token's own value.", "Where does your loop over keys stop?")
def skips_itself(right, q, k, v):
    return np.tril(weights_of(q, k), -1) @ v


@exercise.bug("overwrites-sum", "Only the last term of each blend counts.", last=["seen", "of all"])
def last_term(right, q, k, v, last):
    tokens = q.shape[1]
    return (weights_of(q, k) * (np.eye(tokens) if last == "seen" else np.arange(tokens) == tokens - 1)) @ v


@exercise.bug("one-head-only", "Every head uses the weights of head 0.", "Each head has its own queries and keys.")
def shared_weights(right, q, k, v):
    return right(q[:1], k[:1], v)


@exercise.bug("one-head-only", "You compute only head 0.", "Is `return` outside the loop over the heads?")
def first_head(right, q, k, v):
    return right(q, k, v) * (np.arange(len(q)) == 0)[:, None, None]
