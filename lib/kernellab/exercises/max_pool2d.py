"""max_pool2d(x, size, stride), for x (batch, channels, height, width)."""

from collections.abc import Iterator

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, Working, exact
from kernellab.exercises.common.exercise import IMAGES, Array, Kernel
from kernellab.exercises.common.loops import loop_orders, never_reset
from kernellab.exercises.common.parts import LAST
from kernellab.exercises.common.pooling import add_pooling_bugs, untied
from kernellab.exercises.common.windows import SHORT_WINDOWS
from kernellab.exercises.common.working import joined, number
from kernellab.faults import Diagnosis
from kernellab.golden.forward import windows


def cases(draw: Draw) -> Iterator[Case]:
    for group, x, size, stride in untied(draw):
        yield Case(group, x, size, stride)
    yield Case("all together", draw.whole(-1, 1, 2, 2, 6, 7), 2, 1)  # Ties, and maxima of exactly 0.
    yield Case("all together", draw.distinct(0.1, 8, 1, 1, 4, 6) * 1e-12, 2, 2)  # Closer than any margin.

    limits = np.finfo(draw.dtype)
    yield Case("negative values", draw.whole(-24, -1, 1, 1, 4, 6), 2, 2)
    yield Case("negative values", draw.signed(1, 1, 9, 12), 3, 3)
    for scale in (8, 1e6, 1e12, 1e35, float(limits.max)):
        yield Case("negative values", draw.distinct(-0.99, -0.6, 1, 1, 4, 6) * scale, 2, 2)
    yield Case("negative values", draw.distinct(-0.99, -0.6, 1, 1, 5, 7) * limits.max, 3, 2)
    yield Case("all together", draw.inked(1, 2, 6, 8), 2, 2)


def explain(output: str, index: tuple[int, ...], x: Array, size: int, stride: int) -> Working:
    window = windows(x, size, stride)[index]
    return Working({"window": window}, f"max({joined([number(value) for value in window.flat], ', ')})")


exercise = Exercise(golden.max_pool2d, cases, tolerance=exact, outputs={"out": IMAGES}, explain=explain)


@exercise.bug(
    Diagnosis.MAX_STARTS_AT_ZERO,
    "Your running maximum starts at {start:g}, so a window with nothing above that gives {start:g}.",
    start=[0, -1, -1e9, -1e30, float(np.finfo(np.float32).min)],
)
def starts_high(right: Kernel, x: Array, size: int, stride: int, start: float) -> Array:
    return np.maximum(right(x, size, stride), start)


@exercise.fit(
    Diagnosis.MAX_STARTS_AT_ZERO, "Your running maximum starts at a fixed number, and some windows lie below it."
)
def starts_anywhere(got: Array, right: Kernel, x: Array, size: int, stride: int) -> Array:
    return np.maximum(right(x, size, stride), got.min() if got.min() < 1e-30 else -np.inf)


add_pooling_bugs(exercise)


@exercise.bug(Diagnosis.WINDOW_SHORT, "Your window leaves out some of its rows or columns.", part=SHORT_WINDOWS)
def short(right: Kernel, x: Array, size: int, stride: int, part: tuple[slice, slice]) -> Array:
    return windows(x, size, stride)[..., *part].max(axis=(4, 5))


@exercise.bug(Diagnosis.WINDOW_SHORT, "You look only at the window's first element and at its inner rows and columns.")
def skips_first_row_and_column(right: Kernel, x: Array, size: int, stride: int) -> Array:
    elements = windows(x, size, stride)
    return np.maximum(elements[..., 0, 0], elements[..., 1:, 1:].max(axis=(4, 5), initial=-np.inf))


@exercise.bug(Diagnosis.WINDOW_SHORT, "You look only at the window's diagonal.")
def diagonal(right: Kernel, x: Array, size: int, stride: int) -> Array:
    return windows(x, size, stride).diagonal(axis1=4, axis2=5).max(axis=4)


exercise.bug(
    Diagnosis.OVERWRITES_SUM,
    "Only the end of each window counts: later values replace the maximum so far.",
    "Where does your maximum start afresh, and is every value compared with it?",
    part=[(LAST, LAST), (LAST, np.s_[:]), (np.s_[:], LAST)],
)(short)


@exercise.bug(Diagnosis.ACCUMULATOR_NOT_RESET, "Each window's maximum starts from the one before.", nest=loop_orders(4))
def not_reset(right: Kernel, x: Array, size: int, stride: int, nest: tuple[int, ...]) -> Array:
    return never_reset(right(x, size, stride), nest, np.maximum.accumulate)


@exercise.bug(
    Diagnosis.MAX_STARTS_AT_ZERO,
    "Your running maximum starts from an element outside the window.",
    part=[np.s_[..., :1, :1], np.s_[:1, :1, :1, :1]],
)
def starts_outside(right: Kernel, x: Array, size: int, stride: int, part: tuple[slice, ...]) -> Array:
    return np.maximum(right(x, size, stride), x[part])


@exercise.bug(Diagnosis.WRONG_REDUCTION, "You take each window's minimum.")
def minimum(right: Kernel, x: Array, size: int, stride: int) -> Array:
    return -right(-x, size, stride)


@exercise.bug(Diagnosis.WRONG_REDUCTION, "You take each window's {reduction}.", reduction=["mean", "sum"])
def other_reduction(right: Kernel, x: Array, size: int, stride: int, reduction: str) -> Array:
    return getattr(np, reduction)(windows(x, size, stride), axis=(4, 5))


@exercise.bug(
    Diagnosis.WRONG_REDUCTION, "You compare the values' sizes and ignore their signs.", keeps_sign=[True, False]
)
def by_magnitude(right: Kernel, x: Array, size: int, stride: int, keeps_sign: bool) -> Array:
    furthest, highest = right(np.abs(x), size, stride), right(x, size, stride)
    return np.where(keeps_sign & (highest < furthest), -furthest, furthest)
