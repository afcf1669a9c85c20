"""conv2d_nhwc(x, weight, bias, stride, padding), with x NHWC and weight (height, width, channels, filters)."""

from typing import Any

from kernellab import golden
from kernellab.exercises import Working, conv2d
from kernellab.exercises.common.exercise import Array, Kernel
from kernellab.exercises.common.layouts import as_nchw, channels_last
from kernellab.exercises.common.parts import same_shape
from kernellab.faults import Diagnosis
from kernellab.graph.arrays import TO_NCHW


def conv2d_nhwc(x: Array, weight: Array, bias: Array, stride: int, padding: int) -> Array:
    return golden.conv2d(x, weight, bias, stride, padding, layout="NHWC")


def explain(output: str, index: tuple[int, ...], *args: Any) -> Working:
    return conv2d.explain(output, tuple(index[axis] for axis in TO_NCHW), *as_nchw(args))


exercise = channels_last(conv2d.exercise, conv2d_nhwc, explain)


@exercise.bug(
    Diagnosis.TRANSPOSED_WEIGHT, "You read the weight's last axes as (filters, channels), not (channels, filters)."
)
def hwoi(right: Kernel, x: Array, weight: Array, *rest: Any) -> Array:
    return right(x, same_shape(weight.swapaxes(2, 3), weight), *rest)
