"""The parts of a transformer."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from kernellab.display.picture import Picture
from kernellab.display.style import BLUE, GREEN, GREY, ORANGE
from kernellab.plots.diagrams.paper import Box, Paper, number, products

_WORDS = ("the", "cat", "sat")
_Q = np.array([[1, 0, 2, 0], [0, 2, 1, 1], [2, 0, 1, 1]])
_K = np.array([[0, 1, 1, 1], [2, 1, 0, 2], [1, 0, 2, 0]])
_V = np.array([[4, 0, 1, 2], [0, 5, 3, 2], [1, 1, 9, 2]])
_SCORES = _Q @ _K.T / 2
_SEEN = np.tri(3, dtype=bool)
_WEIGHTS = special.softmax(np.where(_SEEN, _SCORES, -np.inf), axis=1)


def stable_softmax() -> Picture:
    """Two rows of scores that differ by 1000, step by step to the same probabilities."""
    scores = np.array([[1, 3, 0, 2], [1001, 1003, 1000, 1002]])
    less = scores - scores.max(axis=1, keepdims=True)
    steps = {"scores": scores, "less the largest": less, "exp": np.exp(less), "over the sum": special.softmax(less, 1)}
    return _steps("Softmax, row by row", steps)


def layer_norm() -> Picture:
    """Two rows of very different sizes, step by step to a mean of 0 and a variance of 1."""
    x = np.array([[1, 3, 5, 7], [90, 10, 10, 10]])
    centred = x - x.mean(axis=1, keepdims=True)
    unit = centred / x.std(axis=1, keepdims=True)
    steps = {"x": x, "less the mean": centred, "over √variance": unit, "· scale + shift": unit * [1, 1, 2, 2] + 1}
    return _steps("Layer norm, with scale [1, 1, 2, 2] and shift [1, 1, 1, 1]", steps)


def attention_weights() -> Picture:
    """Three queries and keys, their scores, the mask and the weights."""
    paper = Paper(24, 7.6, "From queries and keys to weights")
    q, k = _tokens(paper, _Q, 1.6, "q"), paper.grid(_K, 6.4, 2.4, "k")
    scores = paper.grid(_SCORES, 11.8, 2.4, "scores")
    masked = paper.grid(np.where(_SEEN, np.vectorize(number)(_SCORES), "−∞"), 16.2, 2.4, "masked")
    weights = paper.grid(_WEIGHTS.round(2), 20.6, 2.4, "weights")
    for box in (scores, masked, weights):
        paper.arrow((box.x - 1.2, box.middle), (box.x - 0.2, box.middle))
    paper.mark_product(q.part(2, 0, cols=4), k.part(1, 0, cols=4), scores.part(2, 1))
    working = f"score[2, 1] = ({products(_Q[2], _K[1])}) / √4 = {number(_SCORES[2, 1])}"
    paper.text(12, 6.5, working)
    return paper.picture(
        f"The queries and keys of three tokens give a 3 by 3 grid of scores, such as {working}. The scores above the "
        f"diagonal become minus infinity. A softmax of each row gives the weights: {_WEIGHTS.round(2).tolist()}."
    )


def attention_blend() -> Picture:
    """One head's weights and values, and the blend that each token gets."""
    out = (_WEIGHTS @ _V).round(2)
    paper = Paper(17.6, 7.6, "In one head, each token gets a blend of the values")
    weights, v = _tokens(paper, _WEIGHTS.round(2), 2, "weights"), paper.grid(_V, 6.4, 2.4, "v")
    blend = paper.grid(out, 12.4, 2.4, "out")
    paper.arrow((v.right + 0.4, v.middle), (blend.x - 0.4, v.middle))
    paper.mark_product(weights.part(2, 0, cols=3), v.part(0, 1, rows=3), blend.part(2, 1))
    working = f"out[2, 1] = {products(_WEIGHTS[2].round(2), _V[:, 1])} ≈ {out[2, 1]:.1f}"
    paper.text(8.8, 6.5, working)
    return paper.picture(f"A token's row of weights meets a column of the values to give one output: {working}.")


def key_value_cache() -> Picture:
    """A third token joins the cache of two, and gets the last row of the full attention."""
    out = (_WEIGHTS @ _V)[2:].round(2)
    paper = Paper(24, 7.6, "“sat” arrives, in one head")
    keys, values = _tokens(paper, _K, 1.6, "keys"), paper.grid(_V, 6.2, 2.4, "values")
    for box in (keys, values):
        paper.mark(box.part(0, 0, 2, 4), GREY)
        paper.mark(box.part(2, 0, cols=4), ORANGE)
    paper.mark(paper.grid(_Q[2:], 11.2, 4.4, "q"), BLUE)
    paper.grid(_WEIGHTS[2:].round(2), 15.9, 4.4, "weights")
    paper.mark(paper.grid(out, 19.6, 4.4, "out"), GREEN)
    paper.text(12, 6.5, "The first two rows come from the cache. The last are the new k and v.")
    return paper.picture(
        "The cache holds the keys and values of two tokens, and the new token's go below them. Its query alone meets "
        f"all three keys, which gives the weights {_WEIGHTS[2].round(2).tolist()} and the output {out[0].tolist()}."
    )


def transformer() -> Picture:
    """The layers of distilgpt2, with those that the student writes picked out."""
    layers = [
        ("look up a vector for each token and place", "NumPy"),
        ("layer norm", "yours"),
        ("linear: queries, keys and values", "NumPy"),
        ("attention, in 12 heads", "yours"),
        ("linear, added to the token's vector", "NumPy"),
        ("layer norm", "yours"),
        ("linear, GELU, linear, added likewise", "NumPy"),
        ("layer norm", "yours"),
        ("linear: a score for each of 50,257 tokens", "NumPy"),
        ("softmax", "yours"),
    ]
    paper = Paper(19, 13.8, "distilgpt2, from the text so far to the next token")
    for index, (label, whose) in enumerate(layers):
        colour, line, weight = (GREEN, 2.4, "bold") if whose == "yours" else (GREY, 0.6, "normal")
        paper.mark(box := Box(4.2, 1.6 + 1.2 * index, 0.8, 11.4), colour, label, line)
        paper.text(box.right + 0.4, box.middle, whose, ha="left", weight=weight)
        if index:
            paper.arrow((box.centre, box.y - 0.47), (box.centre, box.y + 0.07))
    paper.mark(Box(3.6, 2.8, 6.8, 0.1), BLUE, line=1)
    paper.text(3.2, 6.2, "one block,\nof six", ha="right")
    listed = "; ".join(f"{label} ({whose})" for label, whose in layers)
    return paper.picture(f"The layers of distilgpt2: {listed}. The second to the seventh are one block, of six.")


def _tokens(paper: Paper, values: np.ndarray, x: float, title: str) -> Box:
    box = paper.grid(values, x, 2.4, title)
    for row, word in enumerate(_WORDS):
        paper.text(x - 0.2, box.y + row + 0.5, word, ha="right")
    return box


def _steps(title: str, steps: Mapping[str, np.ndarray]) -> Picture:
    paper = Paper(5.6 * len(steps), 5, title)
    for index, (name, values) in enumerate(steps.items()):
        box = paper.grid(values.round(2), 0.8 + 5.6 * index, 2.4, name)
        if index:
            paper.arrow((box.x - 1.3, box.middle), (box.x - 0.3, box.middle))
    listed = "; ".join(f"{name}: {values.round(2).tolist()}" for name, values in steps.items())
    return paper.picture(f"{title}. {listed}.")
