"""resize_nearest(x, scale_h, scale_w), for x (batch, channels, height, width)."""

import math
from collections.abc import Iterator

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, Working, exact
from kernellab.exercises.common.exercise import IMAGES, Array, Kernel
from kernellab.exercises.common.loops import add_image_bugs
from kernellab.exercises.common.resizing import add_resizing_bugs, shapes, sources
from kernellab.faults import Diagnosis


def cases(draw: Draw) -> Iterator[Case]:
    for group, shape, scale_h, scale_w in shapes():
        x = draw.whole(1, 24, *shape) if math.prod(shape) <= 8 else draw.signed(*shape)
        yield Case(group, x, scale_h, scale_w)
    yield Case("all together", draw.inked(1, 2, 4, 6), 1.5, 2.0)


def explain(output: str, index: tuple[int, ...], x: Array, scale_h: float, scale_w: float) -> Working:
    image, channel, row, col = index
    source = f"{sources(x.shape[2], scale_h)[row]}, {sources(x.shape[3], scale_w)[col]}"
    element = f"x[{image}, {channel}, int({row} / {scale_h:g}), int({col} / {scale_w:g})]"
    return Working({f"x[{image}, {channel}]": x[image, channel]}, f"{element} = x[{image}, {channel}, {source}]")


def with_sources(right: Kernel, rows: Array, cols: Array, x: Array, scale_h: float, scale_w: float) -> Array:
    return right(x[:, :, rows[:, None], cols], 1.0, 1.0)


exercise = Exercise(golden.resize_nearest, cases, tolerance=exact, outputs={"out": IMAGES}, explain=explain)
add_resizing_bugs(exercise, with_sources, image=lambda x, *scales: x.shape[2:])
add_image_bugs(exercise)


@exercise.bug(Diagnosis.HEIGHT_WIDTH_SWAPPED, "The two scales have changed places.")
def scales_exchanged(right: Kernel, x: Array, scale_h: float, scale_w: float) -> Array:
    return right(x, scale_w, scale_h)


@exercise.bug(Diagnosis.INTEGER_TRUNCATION, "You cut the scales to whole numbers.")
def whole_scales(right: Kernel, x: Array, scale_h: float, scale_w: float) -> Array:
    return x.repeat(int(scale_h), axis=2).repeat(int(scale_w), axis=3)


@exercise.fit(Diagnosis.ROUNDED_INDEX, "Some elements come from a neighbour of the right source.")
def neighbour(got: Array, right: Kernel, x: Array, scale_h: float, scale_w: float) -> Array:
    rows, cols = sources(x.shape[2], scale_h), sources(x.shape[3], scale_w)
    out = right(x, scale_h, scale_w)
    for down, across in np.ndindex(3, 3):
        near = x.take(rows + down - 1, axis=2, mode="clip").take(cols + across - 1, axis=3, mode="clip")
        out = np.where(got == near, near, out)
    return out
