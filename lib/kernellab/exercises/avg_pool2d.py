"""avg_pool2d(x, size, stride), for x (batch, channels, height, width)."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, Working, rounding
from kernellab.exercises.common.exercise import IMAGES, Array, Kernel
from kernellab.exercises.common.loops import RESTARTED, loop_orders, never_reset
from kernellab.exercises.common.parts import LAST
from kernellab.exercises.common.pooling import SMALL, add_pooling_bugs, is_readable, shapes
from kernellab.exercises.common.windows import SHORT_WINDOWS
from kernellab.exercises.common.working import total
from kernellab.faults import Diagnosis
from kernellab.golden.forward import windows
from kernellab.golden.tolerance import largest


def cases(draw: Draw) -> Iterator[Case]:
    for group, shape, size, stride in shapes():
        x = draw.whole(1, SMALL, *shape) if is_readable(shape, size) else draw.signed(*shape)
        yield Case(group, x, size, stride)
    yield Case("all together", draw.sparse(2, 2, 6, 7), 3, 2)
    for scale in (1e-12, 1e9):
        yield Case("all together", draw.signed(1, 2, 6, 7) * scale, 3, 2)
    yield Case("all together", draw.inked(1, 2, 6, 8), 2, 2)


def tolerance(x: Array, size: int, stride: int) -> Array:
    # A right kernel may keep running sums over the whole image, so every pixel counts as a term.
    return rounding(x.dtype, x.shape[2] * x.shape[3], largest(x))


def explain(output: str, index: tuple[int, ...], x: Array, size: int, stride: int) -> Working:
    window = windows(x, size, stride)[index]
    return Working({"window": window}, f"({total(window)}) / {size * size}")


exercise = Exercise(golden.avg_pool2d, cases, tolerance=tolerance, outputs={"out": IMAGES}, explain=explain)

DIVISORS = {
    "size": lambda size, stride: size,
    "2 * size": lambda size, stride: 2 * size,
    "stride * stride": lambda size, stride: stride * stride,
    "size * stride": lambda size, stride: size * stride,
    "4": lambda size, stride: 4,
}


@exercise.bug(Diagnosis.WRONG_DIVISOR, "You divide each window's sum by {divisor}.", divisor=DIVISORS)
def divided(right: Kernel, x: Array, size: int, stride: int, divisor: str) -> Array:
    return right(x, size, stride) * size**2 / DIVISORS[divisor](size, stride)


@exercise.bug(Diagnosis.WRONG_DIVISOR, "You return each window's sum, not its mean.")
def undivided(right: Kernel, x: Array, size: int, stride: int) -> Array:
    return right(x, size, stride) * size**2


@exercise.bug(
    Diagnosis.WRONG_DIVISOR, "You divide before the sum is complete, and again after.", each=["row", "element"]
)
def divided_often(right: Kernel, x: Array, size: int, stride: int, each: str) -> Array:
    steps = size if each == "row" else size**2
    shares = (1 / size**2) ** np.arange(steps, 0, -1.0)
    return (windows(x, size, stride) * shares.reshape(size, -1)).sum(axis=(4, 5))


@exercise.fit(Diagnosis.WRONG_DIVISOR, "Your sums are right, but you divide them by the wrong number.")
def any_divisor(got: Array, right: Kernel, x: Array, size: int, stride: int) -> Array:
    means = right(x, size, stride)
    factor = (got * means).sum() / (means * means).sum()
    return means * (factor if factor > 0 else 1)


add_pooling_bugs(exercise)


@exercise.bug(
    Diagnosis.WINDOW_SHORT, "Your window leaves out some rows or columns.", part=SHORT_WINDOWS, mean=[False, True]
)
def short(right: Kernel, x: Array, size: int, stride: int, part: tuple[slice, slice], mean: bool) -> Array:
    elements = windows(x, size, stride)[..., *part]
    return elements.sum(axis=(4, 5)) / (math.prod(elements.shape[4:]) if mean else size**2)


@exercise.bug(Diagnosis.WINDOW_SHORT, "You look only at the window's diagonal.")
def diagonal(right: Kernel, x: Array, size: int, stride: int) -> Array:
    return windows(x, size, stride).diagonal(axis1=4, axis2=5).mean(axis=4)


@exercise.bug(Diagnosis.OVERWRITES_SUM, "Only the end of each window counts.", part=[(LAST, LAST), (np.s_[:], LAST)])
def overwritten(right: Kernel, x: Array, size: int, stride: int, part: tuple[slice, slice]) -> Array:
    return short(right, x, size, stride, part, mean=False)


exercise.bug(
    Diagnosis.OVERWRITES_SUM,
    "Only the last row of each window counts: your sum starts again inside the loop over its rows.",
    RESTARTED,
    part=[(LAST, np.s_[:])],
)(overwritten)


@exercise.bug(Diagnosis.ACCUMULATOR_NOT_RESET, "Each window's sum starts from the one before.", nest=loop_orders(4))
def not_reset(right: Kernel, x: Array, size: int, stride: int, nest: tuple[int, ...]) -> Array:
    return never_reset(right(x, size, stride), nest)


@exercise.bug(
    Diagnosis.ACCUMULATOR_NOT_RESET, "Each window's sum starts from the mean before.", nest=loop_orders(4)[:4]
)
def mean_carried(right: Kernel, x: Array, size: int, stride: int, nest: tuple[int, ...]) -> Array:
    def accumulate(means: Array, axis: int) -> Array:
        running = itertools.accumulate(np.moveaxis(means, axis, 0), lambda before, mean: before / size**2 + mean)
        return np.stack(list(running), axis)

    return never_reset(right(x, size, stride), nest, accumulate)


@exercise.bug(Diagnosis.WRONG_REDUCTION, "You take each window's {reduction}.", reduction=["max", "min", "median"])
def other_reduction(right: Kernel, x: Array, size: int, stride: int, reduction: str) -> Array:
    return getattr(np, reduction)(windows(x, size, stride), axis=(4, 5))
