"""Arithmetic written out, for the element that a report works through."""

import numpy as np

MOST_TERMS = 9


def number(value: float, digits: int = 4) -> str:
    if isinstance(value, np.integer):  # It must be exact, so every digit counts.
        return str(value)
    return f"{value + 0:.{digits}g}"  # Adding 0 turns −0 into 0.


def term(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)


def joined(terms: list[str], sign: str = " + ") -> str:
    return sign.join(terms if len(terms) <= MOST_TERMS else [*terms[: MOST_TERMS - 3], "…", terms[-1]])


def total(values: np.ndarray) -> str:
    return joined([term(value) for value in values.flat])


def dot(left: np.ndarray, right: np.ndarray, bias: float = 0) -> str:
    products = joined([f"{term(a)}·{term(b)}" for a, b in zip(left.flat, right.flat, strict=True)])
    return f"{products} + bias {term(bias)}" if bias else products
