"""ONNX's operators on images. Parameters bear the names of the operator's inputs and attributes."""

import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from kernellab.graph.shapes import require
from kernellab.importers import arithmetic, movement, resizing, windows
from kernellab.importers.resizing import Alignment, Rounding, Stretch
from kernellab.importers.values import Known, Value, axis_of, ints, rank
from kernellab.importers.windows import Slide

AutoPad = Literal["", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]


def _window(x: Value, size: Any, strides: Any, dilations: Any, pads: Any, auto_pad: AutoPad) -> list[Slide]:
    window = windows.slides(x, size, strides, dilations, None if auto_pad == "VALID" else pads)
    if auto_pad.startswith("SAME"):
        return [slide.same(length, auto_pad == "SAME_LOWER") for slide, length in zip(window, x.shape[2:], strict=True)]
    return window


def _size(weight: Value, kernel_shape: Any) -> tuple[int, ...]:
    size = weight.shape[2:]
    require(ints(kernel_shape or size) == size, f"kernel_shape is {kernel_shape}, but the filters are {size}")
    return size


def _rounded_up(x: Value, window: list[Slide]) -> list[Slide]:
    return [slide.rounded_up(length) for slide, length in zip(window, x.shape[2:], strict=True)]


def conv(
    x: Value, weight: Value, bias: Value | None = None, *, kernel_shape: Any = None, strides: Any = None,
    dilations: Any = None, pads: Any = None, auto_pad: AutoPad = "", group: int = 1,
) -> Value:  # fmt: skip
    window = _window(x, _size(weight, kernel_shape), strides, dilations, pads, auto_pad)
    return windows.convolve(x, weight, bias, window, group)


def conv_transpose(
    x: Value, weight: Value, bias: Value | None = None, *, kernel_shape: Any = None, strides: Any = None,
    dilations: Any = None, pads: Any = None, auto_pad: AutoPad = "", group: int = 1, output_padding: Any = None,
    output_shape: Any = None,
) -> Value:  # fmt: skip
    window = windows.slides(x, _size(weight, kernel_shape), strides, dilations, None if auto_pad == "VALID" else pads)
    for index, (slide, length) in enumerate(zip(window, x.shape[2:], strict=True)):
        extra = output_padding[index] if output_padding else 0
        if output_shape or auto_pad.startswith("SAME"):
            wanted = output_shape[index - len(window)] if output_shape else length * slide.stride
            spare = slide.spread(length) + extra - wanted
            slide = slide.padded(max(spare, 0), odd_before=auto_pad != "SAME_UPPER")
            extra += max(-spare, 0) if output_shape else 0
        window[index] = replace(slide, after=slide.after - extra)
    return windows.convolve_transposed(x, weight, bias, window, group)


def max_pool(
    x: Value, *, kernel_shape: Any, strides: Any = None, dilations: Any = None, pads: Any = None,
    auto_pad: AutoPad = "", ceil_mode: int = 0, storage_order: int = 0,
) -> Value:  # fmt: skip
    window = _window(x, kernel_shape, strides, dilations, pads, auto_pad)
    return windows.max_pool(x, _rounded_up(x, window) if ceil_mode else window)


def average_pool(
    x: Value, *, kernel_shape: Any, strides: Any = None, dilations: Any = None, pads: Any = None,
    auto_pad: AutoPad = "", ceil_mode: int = 0, count_include_pad: int = 0,
) -> Value:  # fmt: skip
    padded = _window(x, kernel_shape, strides, dilations, pads, auto_pad)
    window = _rounded_up(x, padded) if ceil_mode else padded
    if count_include_pad:  # the padding that ceil_mode adds still isn't counted
        x = movement.pad(x, [(0, 0), (0, 0), *((slide.before, slide.after) for slide in padded)])
        window = [replace(new, before=0, after=new.after - old.after) for old, new in zip(padded, window, strict=True)]
    return windows.average_pool(x, window)


def global_pool(kind: str, x: Value) -> Value:
    return arithmetic.reduce(kind, x, range(2, rank(x)), keepdims=True)


def _per_channel(x: Value, *vectors: Value) -> list[Value]:
    return [movement.along(vector, 1, rank(x)) if rank(x) > 1 else vector for vector in vectors]


def batch_normalization(
    x: Value, scale: Value, shift: Value, mean: Value, variance: Value, *, output_count: int, epsilon: float = 1e-5,
    momentum: float = 0.9, training_mode: int = 0, spatial: Literal[1] = 1,
) -> list[Value]:  # fmt: skip
    require(training_mode or output_count == 1, "training mode isn't supported before opset 14")
    stored = _per_channel(x, mean, variance)
    used = arithmetic.moments(x, [0, *range(2, rank(x))]) if training_mode else stored
    results = [arithmetic.normalize(x, used[0], used[1], epsilon, *_per_channel(x, scale, shift))]
    for old, new in zip(stored, used, strict=True) if training_mode else ():
        running = arithmetic.add(arithmetic.multiply(old, momentum), arithmetic.multiply(new, 1 - momentum))
        results.append(movement.reshape(running, mean.shape))
    return results


def instance_normalization(x: Value, scale: Value, shift: Value, *, epsilon: float = 1e-5) -> Value:
    mean, variance = arithmetic.moments(x, range(2, rank(x)))
    return arithmetic.normalize(x, mean, variance, epsilon, *_per_channel(x, scale, shift))


def group_normalization(
    x: Value, scale: Value, shift: Value, *, num_groups: int, epsilon: float = 1e-5, stash_type: int = 1
) -> Value:
    grouped = movement.reshape(x, (x.shape[0], num_groups, -1))
    normalized = arithmetic.normalize(grouped, *arithmetic.moments(grouped, 2), epsilon)
    # Opset 18 has a scale for each group, and opset 21 one for each channel.
    parts = movement.reshape(normalized, (x.shape[0], scale.shape[0], -1))
    scale, shift = _per_channel(parts, scale, shift)
    return movement.reshape(arithmetic.add(arithmetic.multiply(parts, scale), shift), x.shape)


def layer_normalization(
    x: Value, scale: Value, shift: Value | None = None, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> list[Value]:
    axes = range(axis_of(axis, rank(x)), rank(x))
    mean, variance = arithmetic.moments(x, axes)
    normalized = arithmetic.layer_norm(x, axes, epsilon, scale, 0.0 if shift is None else shift)
    return [normalized, mean, arithmetic.rsqrt(arithmetic.add(variance, epsilon))]


def depth_to_space(x: Value, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Value:
    return movement.depth_to_space(x, blocksize, blocks_first=mode == "DCR")


def space_to_depth(x: Value, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Value:
    return movement.space_to_depth(x, blocksize, blocks_first=mode == "DCR")


def upsample(x: Value, scales: Known, *, mode: Literal["nearest", "linear", "bilinear"] = "nearest") -> Value:
    stretches = _changing(_scaled(x, range(rank(x)), scales))
    if mode != "nearest":
        return resizing.smooth(x, stretches, "asymmetric")
    # Opset 10 doesn't say how to round. ONNX Runtime rounds up where it shrinks.
    x = resizing.nearest(x, {axis: s for axis, s in stretches.items() if s.scale < 1}, "asymmetric", "ceil")
    return resizing.nearest(x, {axis: s for axis, s in stretches.items() if s.scale >= 1}, "asymmetric", "floor")


def resize(
    x: Value, roi: Known = None, scales: Known = None, sizes: Known = None, *, opset: int, axes: Any = None,
    mode: Literal["nearest", "linear", "cubic"] = "nearest", coordinate_transformation_mode: Alignment = "half_pixel",
    nearest_mode: Rounding = "round_prefer_floor", cubic_coeff_a: float = -0.75, exclude_outside: int = 0,
    antialias: int = 0, extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: Literal["stretch", "not_larger", "not_smaller"] = "stretch",
) -> Value:  # fmt: skip
    if opset < 11:  # the second input was the scales then
        require(mode != "cubic", "cubic resizing needs opset 11")
        return upsample(x, roi, mode="nearest" if mode == "nearest" else "linear")
    alignment, cropping = coordinate_transformation_mode, coordinate_transformation_mode == "tf_crop_and_resize"
    axes = [axis_of(axis, rank(x)) for axis in axes or range(rank(x))]
    has_sizes = sizes is not None and np.size(sizes)
    stretches = _sized(x, axes, ints(sizes), keep_aspect_ratio_policy) if has_sizes else _scaled(x, axes, scales)
    if cropping:
        for axis, (start, end) in zip(axes, np.reshape(roi, (2, -1)).T.tolist(), strict=True):
            stretches[axis] = replace(stretches[axis], region=(start, end))
    stretches = _changing(stretches)
    if mode == "nearest":
        x = resizing.nearest(x, stretches, alignment, nearest_mode)
    else:
        cubic = cubic_coeff_a if mode == "cubic" else None
        x = resizing.smooth(x, stretches, alignment, cubic, bool(antialias), bool(exclude_outside))
    return resizing.fill_outside(x, stretches, extrapolation_value) if cropping else x


def _scaled(x: Value, axes: Any, scales: Any) -> dict[int, Stretch]:
    pairs = zip(axes, np.asarray(scales, np.float32), strict=True)
    return {axis: Stretch(x.shape[axis], int(x.shape[axis] * scale), float(scale)) for axis, scale in pairs}


def _sized(x: Value, axes: list[int], sizes: tuple[int, ...], policy: str) -> dict[int, Stretch]:
    scales = {axis: size / x.shape[axis] for axis, size in zip(axes, sizes, strict=True)}
    if policy != "stretch":
        scales = dict.fromkeys(axes, (min if policy == "not_larger" else max)(scales.values()))
    return {axis: Stretch(x.shape[axis], math.floor(x.shape[axis] * s + 0.5), s) for axis, s in scales.items()}


def _changing(stretches: dict[int, Stretch]) -> dict[int, Stretch]:
    return {axis: stretch for axis, stretch in stretches.items() if stretch != Stretch(stretch.old, stretch.old, 1)}
