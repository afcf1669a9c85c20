"""resize_nearest_nhwc(x, scale_h, scale_w), for x (batch, height, width, channels)."""

from kernellab import golden
from kernellab.exercises import Working, resize_nearest
from kernellab.exercises.common.exercise import Array
from kernellab.exercises.common.layouts import channels_last


def resize_nearest_nhwc(x: Array, scale_h: float, scale_w: float) -> Array:
    return golden.resize_nearest(x, scale_h, scale_w, layout="NHWC")


def explain(output: str, index: tuple[int, ...], x: Array, scale_h: float, scale_w: float) -> Working:
    image, row, col, channel = index
    element = f"x[{image}, int({row} / {scale_h:g}), int({col} / {scale_w:g}), {channel}]"
    return Working({f"x[{image}, :, :, {channel}]": x[image, :, :, channel]}, element)


exercise = channels_last(resize_nearest.exercise, resize_nearest_nhwc, explain)
