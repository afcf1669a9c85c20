"""Operators that the engine spells out in other operators."""

from functools import partial, reduce

import numpy as np

from kernellab.golden import operators
from kernellab.graph import Node


def softmax(x: Node, axis: int, log: bool = False) -> Node:
    minus, total = partial(operators.binary, kind="subtract"), partial(operators.reduce, kind="sum", axes=(axis,))
    shifted = minus(x, operators.reduce(x, kind="max", axes=(axis,)))
    powers = operators.unary(shifted, kind="exp")
    if not log:
        return operators.binary(powers, operators.binary(1.0, total(powers), kind="divide"), kind="multiply")
    # As in golden, the largest power's 1 comes off before the small ones are added.
    large = operators.unary(powers, kind="thresholded_relu", a=0.5)
    rest = operators.binary(total(minus(powers, large)), minus(total(large), 1.0), kind="add")
    return minus(shifted, operators.unary(rest, kind="log1p"))


def layer_norm(x: Node, scale: np.ndarray, shift: np.ndarray, axes: tuple[int, ...], epsilon: float) -> Node:
    add, times = partial(operators.binary, kind="add"), partial(operators.binary, kind="multiply")
    centred = operators.binary(x, operators.reduce(x, kind="mean", axes=axes), kind="subtract")
    variance = operators.reduce(times(centred, centred), kind="mean", axes=axes)
    unit = operators.binary(centred, operators.unary(add(variance, epsilon), kind="sqrt"), kind="divide")
    return add(times(unit, scale), shift)


def interpolate(x: Node, axis: int, indices: np.ndarray, weights: np.ndarray) -> Node:
    shape = (-1, *[1] * (len(x.shape) - axis - 1))
    terms = [
        operators.binary(operators.take(x, axis=axis, indices=picks), factors.reshape(shape), kind="multiply")
        for picks, factors in zip(indices.T, weights.T, strict=True)
    ]
    return reduce(lambda a, b: operators.binary(a, b, kind="add"), terms)
