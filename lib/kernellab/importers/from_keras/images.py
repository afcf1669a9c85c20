"""Keras's layers on images and 1-D signals. Parameters bear the names of the layer's settings and weights."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from kernellab.importers import arithmetic, movement, resizing, windows
from kernellab.importers.resizing import Stretch
from kernellab.importers.values import Value, ints, rank
from kernellab.importers.windows import Slide

DataFormat = Literal["channels_last", "channels_first"]
Padding = Literal["valid", "same", "causal"]
Interpolation = Literal["nearest", "bilinear"]


def either_format(function: Callable[..., Value]) -> Callable[..., Value]:
    """Gives a function on channels-first images the setting `data_format`."""

    @functools.wraps(function)
    def wrapper(x: Value, *args: Any, data_format: DataFormat = "channels_last", **settings: Any) -> Value:
        if data_format == "channels_first":
            return function(x, *args, **settings)
        return movement.move_axis(function(movement.move_axis(x, -1, 1), *args, **settings), 1, -1)

    added = inspect.signature(wrapper, follow_wrapped=False).parameters["data_format"]
    vars(wrapper)["__signature__"] = inspect.Signature([*inspect.signature(function).parameters.values(), added])
    return wrapper


def _window(x: Value, size: Any, strides: Any, dilation_rate: Any, padding: Padding) -> list[Slide]:
    window = windows.slides(x, size, strides, dilation_rate)
    if padding == "same":
        return [slide.same(length) for slide, length in zip(window, x.shape[2:], strict=True)]
    return [replace(slide, before=slide.span - 1) for slide in window] if padding == "causal" else window


def _filters_first(kernel: np.ndarray) -> np.ndarray:
    return np.moveaxis(kernel, (-1, -2), (0, 1))


@either_format
def conv(
    x: Value, kernel: np.ndarray, bias: Any = None, strides: Any = 1, padding: Padding = "valid",
    dilation_rate: Any = 1, groups: int = 1,
) -> Value:  # fmt: skip
    window = _window(x, kernel.shape[:-2], strides, dilation_rate, padding)
    return windows.convolve(x, _filters_first(kernel), bias, window, groups)


@either_format
def depthwise_conv(
    x: Value, kernel: np.ndarray, bias: Any = None, strides: Any = 1, padding: Padding = "valid", dilation_rate: Any = 1
) -> Value:
    """kernel: (*window, channels, depth multiplier)."""
    *size, channels, _ = kernel.shape
    weight = _filters_first(kernel.reshape(*size, 1, -1))
    return windows.convolve(x, weight, bias, _window(x, size, strides, dilation_rate, padding), channels)


@either_format
def separable_conv(
    x: Value, depthwise_kernel: np.ndarray, pointwise_kernel: np.ndarray, bias: Any = None, strides: Any = 1,
    padding: Padding = "valid", dilation_rate: Any = 1,
) -> Value:  # fmt: skip
    x = depthwise_conv(x, depthwise_kernel, None, strides, padding, dilation_rate, data_format="channels_first")
    return conv(x, pointwise_kernel, bias, data_format="channels_first")


@either_format
def conv_transpose(
    x: Value, kernel: np.ndarray, bias: Any = None, strides: Any = 1, padding: Literal["valid", "same"] = "valid",
    dilation_rate: Any = 1, output_padding: Any = None,
) -> Value:  # fmt: skip
    window = windows.slides(x, kernel.shape[:-2], strides, dilation_rate)
    for index, (slide, length) in enumerate(zip(window, x.shape[2:], strict=True)):
        whole = slide.spread(length)
        if output_padding is None:
            wanted = length * slide.stride if padding == "same" else max(whole, length * slide.stride)
        else:
            extra = ints(np.broadcast_to(output_padding, len(window)))[index]
            wanted = whole + extra - (slide.span // 2 * 2 if padding == "same" else 0)
        before = max(whole - wanted, 0) // 2
        window[index] = replace(slide, before=before, after=whole - wanted - before)
    return windows.convolve_transposed(x, _filters_first(kernel), bias, window)


@either_format
def max_pooling(x: Value, pool_size: Any = 2, strides: Any = None, padding: Padding = "valid") -> Value:
    return windows.max_pool(x, _window(x, pool_size, strides or pool_size, 1, padding))


@either_format
def average_pooling(x: Value, pool_size: Any = 2, strides: Any = None, padding: Padding = "valid") -> Value:
    return windows.average_pool(x, _window(x, pool_size, strides or pool_size, 1, padding))


def global_pooling(kind: str, x: Value, data_format: DataFormat = "channels_last", keepdims: bool = False) -> Value:
    last = data_format == "channels_last"
    x = arithmetic.reduce(kind, movement.move_axis(x, -1, 1) if last else x, range(2, rank(x)), keepdims)
    return movement.move_axis(x, 1, -1) if last else x


def _widths(x: Value, margins: Any) -> np.ndarray:
    """From a number, a pair for each dimension, or a number for each dimension of an image."""
    margins = np.reshape(margins, (rank(x) - 2, -1)) if np.ndim(margins) else margins
    return np.vstack([np.zeros((2, 2), int), np.broadcast_to(margins, (rank(x) - 2, 2))])


@either_format
def zero_padding(x: Value, padding: Any = 1) -> Value:
    return movement.pad(x, _widths(x, padding))


@either_format
def cropping(x: Value, cropping: Any = 0) -> Value:
    return movement.pad(x, -_widths(x, cropping))


def resized(x: Value, sizes: Any, interpolation: Interpolation, antialias: bool = False) -> Value:
    """A channels-first image, resized as TensorFlow 2 does it."""
    pairs = enumerate(zip(x.shape[2:], ints(sizes), strict=True), start=2)
    stretches = {axis: Stretch(old, new, new / old) for axis, (old, new) in pairs if old != new}
    if interpolation == "nearest":
        return resizing.nearest(x, stretches, "tf_half_pixel_for_nn", "floor")
    return resizing.smooth(x, stretches, "half_pixel", antialias=antialias, exclude_outside=antialias)


@either_format
def up_sampling(x: Value, size: Any = 2, interpolation: Interpolation = "nearest") -> Value:
    return resized(x, np.multiply(x.shape[2:], size), interpolation)


@either_format
def resize(
    x: Value, height: int, width: int, interpolation: Interpolation = "bilinear", antialias: bool = False,
    crop_to_aspect_ratio: Literal[False] = False, pad_to_aspect_ratio: Literal[False] = False,
) -> Value:  # fmt: skip
    return resized(x, (height, width), interpolation, antialias)
