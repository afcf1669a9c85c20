"""Element-by-element functions, on vectors. A unary one takes the two settings of golden's `unary` as well."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from kernellab.numba_internals.instructions.vector import Vector

# ln 2 in two parts, the first with so few digits that its multiples are exact.
LN2_HIGH, LN2_LOW = 0.693359375, -2.1219444005469057e-4
# Up to its reach, erf(x) / x is this ratio of polynomials in x², to 0.4 of float32's epsilon. Beyond it, erf is ±1.
# They were fitted by least squares, again and again, each time with more weight where the relative error was large.
ERF_REACH = 3.9
ERF_NUMERATOR = (1.12837911, 0.198180184, 0.0503446572, 3.63220694e-3, 1.40597898e-4, -1.96321344e-6, 2.0148482e-8)
ERF_DENOMINATOR = (1.0, 0.50896436, 0.114280038, 0.0142076975, 9.4056438e-4)


def polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    """The constant's coefficient comes first."""
    *lower, second, highest = coefficients
    return reduce(lambda total, coefficient: total.fma(x, coefficient), reversed(lower), x.fma(highest, second))


def exp_parts(x: Vector) -> tuple[Vector, Vector]:
    """(power, rest), with exp(x) = power * (1 + rest) and `power` a power of two."""
    info = np.finfo(f"f{x.bits // 8}")
    limit, terms = (80, 7) if x.bits == 32 else (700, 13)
    x = x.maximum(-limit).minimum(limit)
    # Adding so large a number rounds to a whole one, and leaves it in the low bits, with the exponent's bias added.
    rounder = 1.5 * 2.0**info.nmant + info.maxexp - 1
    shifted = x.fma(1 / math.log(2), rounder)
    whole = shifted - rounder
    small = whole.fma(-LN2_LOW, whole.fma(-LN2_HIGH, x))
    series = polynomial(small, [1 / math.factorial(term) for term in range(1, terms + 1)])
    return shifted << int(info.nmant), series * small


def exp(x: Vector) -> Vector:
    """As a square, so that it overflows and underflows where it should."""
    power, rest = exp_parts(x * 0.5)
    root = power.fma(rest, power)
    return root * root


def expm1(x: Vector) -> Vector:
    power, rest = exp_parts(x)
    return power.fma(rest, power - 1)


def tanh(x: Vector) -> Vector:
    """Near 1 it is computed as 1 less a little, which rounds only once."""
    size = x.intrinsic("fabs")
    grown = expm1(size * 2)
    return (size.if_greater(1, -2, grown) / (grown + 2) + size.if_greater(1, 1, 0)).intrinsic("copysign", x)


def sigmoid(x: Vector) -> Vector:
    small = exp(-x.intrinsic("fabs"))
    return x.if_greater(0, 1, small) / (small + 1)


def erf(x: Vector) -> Vector:
    if x.bits == 64:
        return x.c_function("erf")
    x = x.maximum(-ERF_REACH).minimum(ERF_REACH)
    square = x * x
    return (x * polynomial(square, ERF_NUMERATOR) / polynomial(square, ERF_DENOMINATOR)).maximum(-1).minimum(1)


FORMULAS: dict[str, Callable[..., Vector]] = {
    "copy": lambda x: x,
    "fma": Vector.fma,
    "add": Vector.__add__,
    "subtract": Vector.__sub__,
    "multiply": Vector.__mul__,
    "divide": Vector.__truediv__,
    "maximum": Vector.maximum,
    "minimum": Vector.minimum,
    "gate": lambda x, y: y.if_greater(0, x, 0),
    "power": lambda x, y: x.intrinsic("pow", y),
    "abs": lambda x, a, b: x.intrinsic("fabs"),
    "clip": lambda x, a, b: x.maximum(a).minimum(b),
    "elu": lambda x, a, b: x.if_greater(0, x, expm1(x) * a) * b,
    "erf": lambda x, a, b: erf(x),
    "exp": lambda x, a, b: exp(x),
    "hard_sigmoid": lambda x, a, b: x.fma(a, b).maximum(0).minimum(1),
    "leaky_relu": lambda x, a, b: x.if_greater(0, x, x * a),
    "log": lambda x, a, b: x.intrinsic("log"),
    "log1p": lambda x, a, b: x.c_function("log1p"),
    "negative": lambda x, a, b: -x,
    "sigmoid": lambda x, a, b: sigmoid(x),
    "softplus": lambda x, a, b: x.maximum(0) + exp(-x.intrinsic("fabs")).c_function("log1p"),
    "softsign": lambda x, a, b: x / (x.intrinsic("fabs") + 1),
    "sqrt": lambda x, a, b: x.intrinsic("sqrt"),
    "tanh": lambda x, a, b: tanh(x),
    "thresholded_relu": lambda x, a, b: x.if_greater(a, x, 0),
}
