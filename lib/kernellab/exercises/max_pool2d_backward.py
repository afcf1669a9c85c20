"""max_pool2d_backward(grad, x, size, stride) -> dx. In a tie, any one element may get the gradient, or all equally."""

import math
from collections.abc import Iterator

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, Working, rounding
from kernellab.exercises.common.exercise import IMAGES, Array, Kernel
from kernellab.exercises.common.loops import add_output_bugs, loop_orders, never_reset
from kernellab.exercises.common.parts import LAST, ONE_SHORT, PLANE_AXES, only, partly_read
from kernellab.exercises.common.pooling import SMALL, add_pooling_limits, untied
from kernellab.exercises.common.windows import (
    SHORT_WINDOWS,
    TapRules,
    add_placement_bugs,
    positions,
    right_rule,
    roll_up,
)
from kernellab.exercises.common.working import total
from kernellab.faults import Diagnosis
from kernellab.golden.backward import add_windows
from kernellab.golden.forward import windows
from kernellab.golden.tolerance import largest


def cases(draw: Draw) -> Iterator[Case]:
    def case(group: str, x: Array, size: int, stride: int) -> Case:
        shape = windows(x, size, stride).shape[:4]
        return Case(group, draw.whole(2, 9, *shape) if x.size <= SMALL else draw.signed(*shape), x, size, stride)

    for group, x, size, stride in untied(draw):
        yield case(group, x, size, stride)
    yield case("negative values", draw.whole(-24, -1, 1, 1, 4, 6), 2, 2)
    for scale in (8, 1e6, 1e12, 1e35, float(np.finfo(draw.dtype).max)):
        yield case("negative values", draw.distinct(-0.99, -0.6, 1, 1, 6, 9) * scale, 3, 3)
    # Neighbouring floats: a comparison in float32, or with a margin, picks the wrong winner.
    yield case("all together", 1 + draw.whole(0, 62, 1, 1, 7, 9) * np.finfo(draw.dtype).eps, 3, 2)
    yield case("ties", draw.whole(1, 9, 1, 1, 1, 2).repeat(2, axis=2).repeat(2, axis=3), 2, 2)
    yield case("ties", draw.inked(2, 2, 8, 12), 2, 2)
    yield case("ties", draw.whole(1, 3, 1, 2, 6, 9), 3, 3)
    # Only windows that share no element have a gradient, so that the result shows where each one's went.
    grad = draw.signed(1, 2, 3, 5) * np.outer([1, 0, 1], [1, 0, 1, 0, 1])
    yield Case("ties", grad, draw.whole(1, 3, 1, 2, 7, 11), 3, 2)


def maxima(elements: Array) -> Array:
    """Marks all the largest elements in each window."""
    return elements == elements.max(axis=(4, 5), keepdims=True)


def nearest(got: Array, grad: Array, x: Array, size: int, stride: int) -> Array | None:
    """The right dx that settles each tie as `got` does."""
    tied, passed = maxima(windows(x, size, stride)), grad[..., None, None].astype(np.float64)
    count = tied.sum(axis=(4, 5), keepdims=True)
    if count.max() == 1:
        return None
    given = np.nan_to_num(windows(got, size, stride).astype(np.float64))
    is_split = (np.isclose(given, passed / count, rtol=0.01, atol=0) | ~tied).all(axis=(4, 5), keepdims=True)
    read_off = np.where(is_split, tied / count, winners(np.where(tied, abs(given), -1)))
    # Where windows overlap, their gradients mix and can't be read off. The usual rules are still recognised.
    last = winners(tied[..., ::-1, ::-1])[..., ::-1, ::-1]
    answers = [
        add_windows(shares * passed, x.shape, stride) for shares in (read_off, winners(tied), last, tied / count)
    ]
    return min(answers, key=lambda dx: np.count_nonzero(~np.isclose(got, dx, rtol=0.01, atol=0)))


def tolerance(grad: Array, x: Array, size: int, stride: int) -> Array:
    overlaps = math.ceil(size / stride) ** 2
    return rounding(x.dtype, overlaps, largest(grad) * overlaps)


def explain(output: str, index: tuple[int, ...], grad: Array, x: Array, size: int, stride: int) -> Working:
    plane = index[:2]
    panels, name = {"x": x[plane], "grad": grad[plane]}, f"x[{', '.join(map(str, index))}]"
    here = np.zeros(x.shape, bool)
    here[index] = True
    tied = maxima(windows(x, size, stride))
    wins = (tied & windows(here, size, stride)).any(axis=(4, 5))
    if tied[wins].sum() > wins.sum():
        return Working(
            panels, f"{name} ties for the maximum. The tied elements get the gradient once in all, so its share"
        )
    element = f"{name} is the maximum of {wins.sum()} window(s), so its gradient"
    return Working(panels, f"{element} is {total(grad[wins])}" if wins.any() else element)


exercise = Exercise(
    golden.max_pool2d_backward, cases, tolerance=tolerance, outputs={"dx": IMAGES}, explain=explain, nearest=nearest
)
add_pooling_limits(exercise)


def winners(elements: Array) -> Array:
    """Marks the first of the largest elements in each window."""
    best = elements.reshape(*elements.shape[:4], -1).argmax(axis=4)
    return best[..., None, None] == np.arange(math.prod(elements.shape[4:])).reshape(elements.shape[4:])


def routing_bug(slug: str, says: str, *shares: Kernel, hint: str = "") -> None:
    """Declare a bug by the share of a window's gradient that it gives each of the window's elements."""

    @exercise.bug(slug, says, hint, share=shares)
    def routed(right: Kernel, grad: Array, x: Array, size: int, stride: int, share: Kernel) -> Array:
        return add_windows(share(windows(x, size, stride)) * grad[..., None, None], x.shape, stride)


def within(part: tuple[slice, slice]) -> Kernel:
    return lambda elements: winners(
        np.where(only(only(np.ones(elements.shape), part[0], 4), part[1], 5), elements, -np.inf)
    )


def running_maxima(elements: Array) -> Array:
    line = elements.reshape(*elements.shape[:4], -1)
    return (line == np.maximum.accumulate(line, axis=4)).reshape(elements.shape)


STARTS = (0, -1, -1e9, -1e30, float(np.finfo(np.float32).min))
routing_bug(
    Diagnosis.MAX_STARTS_AT_ZERO,
    "Your running maximum starts too high, so a window with nothing above that finds no winner.",
    *(lambda elements, start=start: winners(np.maximum(elements, start)) for start in STARTS),
    *(lambda elements, start=start: winners(elements) * (elements > start) for start in STARTS),
)
routing_bug(
    Diagnosis.WINDOW_SHORT, "Your search leaves out some of the window's rows or columns.", *map(within, SHORT_WINDOWS)
)
routing_bug(
    Diagnosis.OVERWRITES_SUM, "Only the end of each window is searched.", within((LAST, LAST)), within((LAST, np.s_[:]))
)
routing_bug(
    Diagnosis.HEIGHT_WIDTH_SWAPPED, "The winner's row and column are exchanged.", lambda elements: winners(elements).mT
)
routing_bug(
    Diagnosis.WRONG_REDUCTION, "The gradient goes to each window's minimum.", lambda elements: winners(-elements)
)
routing_bug(
    Diagnosis.WRONG_REDUCTION,
    "You compare the values' sizes, without their signs.",
    lambda elements: winners(abs(elements)),
)
routing_bug(
    Diagnosis.WRONG_REDUCTION,
    "The gradient goes to other elements than the window's maximum too.",
    lambda elements: np.ones(elements.shape),
    lambda elements: np.ones(elements.shape) / elements.shape[4] ** 2,
    running_maxima,
    hint="Which element of the window made the output?",
)
routing_bug(
    Diagnosis.WRONG_REDUCTION,
    "Where elements tie for the maximum, each gets the whole gradient, so the window passes on more than it got.",
    maxima,
    hint="Blank parts of a digit are all ties. Any one tied element may have the gradient. How many of yours do?",
)
routing_bug(
    Diagnosis.WRONG_DIVISOR, "You divide the gradient by the window's area.", lambda c: winners(c) / c.shape[4] ** 2
)
routing_bug(Diagnosis.OTHER, "You multiply the gradient by the maximum.", lambda elements: winners(elements) * elements)


@exercise.bug(
    Diagnosis.OVERWRITES_SUM, "An element that wins several windows gets the gradient of just one.", order=[1, -1]
)
def one_window(right: Kernel, grad: Array, x: Array, size: int, stride: int, order: int) -> Array:
    element = windows(np.arange(x.size).reshape(x.shape), size, stride)[winners(windows(x, size, stride))]
    dx = np.zeros(x.size)
    dx[element[::order]] = grad.ravel()[::order]
    return dx.reshape(x.shape)


def misplaced(right: Kernel, grad: Array, x: Array, size: int, stride: int, rules: TapRules, add: bool = True) -> Array:
    rows, cols = positions(rules, x.shape[2:], (size, size), stride, 0)
    return roll_up(right(grad, x[:, :, rows[:, None], cols], size, size), rows, cols, x.shape[2:], add=add)


add_placement_bugs(exercise, misplaced)
exercise.bug(
    Diagnosis.OVERWRITES_SUM, "Each window wipes out what earlier ones left.", rules=[(right_rule,) * 2], add=[False]
)(misplaced)


@exercise.bug(Diagnosis.STRIDE_IGNORED, "You find the winner in the right window, but write as if the stride were 1.")
def written_unstrided(right: Kernel, grad: Array, x: Array, size: int, stride: int) -> Array:
    return add_windows(winners(windows(x, size, stride)) * grad[..., None, None], x.shape, 1)


@exercise.bug(
    Diagnosis.STRIDE_IGNORED,
    "You write at the winner's place within its window, so every gradient lands in the top left corner.",
    "Where in x does that window start?",
)
def written_in_corner(right: Kernel, grad: Array, x: Array, size: int, stride: int) -> Array:
    dx = np.zeros(x.shape)
    dx[:, :, :size, :size] = (winners(windows(x, size, stride)) * grad[..., None, None]).sum(axis=(2, 3))
    return dx


exercise.bug(Diagnosis.EDGE_SKIPPED, "An edge of grad is never read.", part=ONE_SHORT, axes=PLANE_AXES)(partly_read)


@exercise.bug(
    Diagnosis.ACCUMULATOR_NOT_RESET, "Each window's maximum starts from the one before.", nest=loop_orders(4)[:4]
)
def not_reset(right: Kernel, grad: Array, x: Array, size: int, stride: int, nest: tuple[int, ...]) -> Array:
    best = never_reset(windows(x, size, stride).max(axis=(4, 5)), nest, np.maximum.accumulate)
    dx = np.zeros(x.shape)
    order = x.argsort(axis=None)
    _, _, rows, cols = np.unravel_index(order[x.ravel()[order].searchsorted(best)], x.shape)
    images, channels, _, _ = np.indices(grad.shape)
    np.add.at(dx, (images, channels, rows, cols), grad)
    return dx


@exercise.bug(
    Diagnosis.ACCUMULATOR_NOT_RESET, "Each window's maximum starts from the one before.", first=[2, 3, 0], kept=[1, 0]
)
def offset_not_reset(right: Kernel, grad: Array, x: Array, size: int, stride: int, first: int, kept: int) -> Array:
    """A window that sets no record uses the last winner's place within its window, or else the top left."""
    elements = windows(x, size, stride)
    best = np.maximum.accumulate(elements.max(axis=(4, 5)).reshape(*grad.shape[:first], -1), axis=-1)
    is_record = (np.diff(best, prepend=-np.inf) > 0).ravel()
    won = winners(elements).reshape(-1, size, size)
    stale = (
        won[np.maximum.accumulate(np.arange(len(won)) * is_record)]
        if kept
        else winners(0 * elements).reshape(won.shape)
    )
    shares = np.where(is_record[:, None, None], won, stale).reshape(elements.shape)
    return add_windows(shares * grad[..., None, None], x.shape, stride)


@exercise.limit(
    Diagnosis.MAX_STARTS_AT_ZERO,
    "Your kernel is right only when every window has a value above {start:g}.",
    start=[0, -1e3, -1e9, -1e20, -1e36],
)
def above(grad: Array, x: Array, size: int, stride: int, start: float) -> bool:
    return bool((windows(x, size, stride).max(axis=(4, 5)) > start).all())


add_output_bugs(exercise)
