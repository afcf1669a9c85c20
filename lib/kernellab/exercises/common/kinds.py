"""The kinds of layer that an exercise can compute, and the test that it means the same by their arguments.

An operator puts each of its layers into one of these forms, whatever the layer's rank, layout or settings.
"""

from collections.abc import Callable, Iterator
from functools import cache
from inspect import signature
from typing import Any

import numpy as np
from scipy import special

from kernellab import golden
from kernellab.exercises.common.cases import Draw
from kernellab.exercises.common.exercise import Array, Exercise, ranks, widened
from kernellab.golden import operators


def batch_norm(x: Array, scale: Array, shift: Array, mean: Array, variance: Array, epsilon: float) -> Array:
    scale, shift, mean, variance = (each[:, None, None] for each in (scale, shift, mean, variance))
    return operators.batch_norm.golden(x, scale, shift, mean, variance, epsilon)


def depthwise_conv2d(x: Array, weight: Array, bias: Array, stride: int, padding: int) -> Array:
    return golden.conv2d(x, weight, bias, stride, padding, groups=len(weight))


def layer_norm(x: Array, scale: Array, shift: Array, epsilon: float) -> Array:
    return operators.layer_norm.golden(x, scale, shift, (1,), epsilon)


def matmul(a: Array, b: Array) -> Array:
    return a @ b


def softmax(x: Array) -> Array:
    return special.softmax(x, axis=1)


_IMAGES = (2, 3, 7, 8)
# Each kind's golden function, and calls in which every argument counts. A tuple is an array's shape.
KINDS: dict[str, tuple[Callable[..., Array], list[list[Any]]]] = {
    "avg_pool2d": (golden.avg_pool2d, [[_IMAGES, 3, 2]]),
    "batch_norm": (batch_norm, [[_IMAGES, *[(3,)] * 4, 0.3]]),
    "conv2d": (golden.conv2d, [[_IMAGES, (4, 3, 3, 2), (4,), *settings] for settings in ((1, 0), (2, 1))]),
    "depthwise_conv2d": (depthwise_conv2d, [[_IMAGES, (3, 1, 3, 2), (3,), *settings] for settings in ((1, 0), (2, 1))]),
    "layer_norm": (layer_norm, [[(3, 5), (5,), (5,), 0.3]]),
    "linear": (golden.linear, [[(3, 5), (4, 5), (4,)]]),
    "matmul": (matmul, [[(3, 5), (5, 4)]]),
    "max_pool2d": (golden.max_pool2d, [[_IMAGES, 3, 2]]),
    "relu": (golden.relu, [[_IMAGES[:rank]] for rank in (1, 2, 3, 4)]),
    "resize_nearest": (golden.resize_nearest, [[_IMAGES, 2.0, 0.7]]),
    "softmax": (softmax, [[(3, 5)]]),
}


@cache
def misfit(exercise: Exercise) -> str:
    """Why its kernel can't be given a model's layers of the kind that it names, or "" if it can."""
    kind = exercise.computes or exercise.name
    if kind not in KINDS:
        return f"{exercise.name} computes none of the kinds of layer, which are {', '.join(KINDS)}"
    right = KINDS[kind][0]
    names = [name for name, each in signature(right).parameters.items() if each.kind != each.KEYWORD_ONLY]
    for args in _calls(kind, names):
        if problem := _problem(exercise, args, right(*args)):
            remedy = "Mend its adapter" if exercise.adapter else "Give the exercise an adapter"
            return f"{exercise.name} doesn't compute the layer {kind}({', '.join(names)}): {problem}. {remedy}"
    return ""


def _calls(kind: str, names: list[str]) -> Iterator[list[Any]]:
    draw = Draw(0, np.float64)
    for call in KINDS[kind][1]:
        args = [draw.signed(*arg) if isinstance(arg, tuple) else arg for arg in call]
        yield [np.abs(arg) if name == "variance" else arg for name, arg in zip(names, args, strict=True)]


def _problem(exercise: Exercise, args: list[Any], expected: Array) -> str:
    calls = []

    def kernel(*own: Any) -> Any:
        calls.append(ranks(own))
        return exercise.golden(*widened(own))

    try:
        with np.errstate(all="ignore"):
            got = np.asarray(exercise.adapter(kernel, *args) if exercise.adapter else kernel(*args), np.float64)
    except Exception as error:
        return f"such a call raises {type(error).__name__}: {error}"
    if got.shape != expected.shape or not np.allclose(got, expected, rtol=1e-6, atol=1e-9):
        return "with those arguments, in that order, its golden gives another answer"
    if unchecked := [call for call in calls if call not in exercise.ranks]:
        return f"no case checks the kernel on {unchecked[0]}"
    return "" if calls else "its adapter never calls the kernel"
