"""The layers of the course. Between them, images are (batch, channels, height, width) unless it says NHWC."""

import math
from dataclasses import dataclass
from numbers import Integral

from kernellab.errors import KernellabError, ShapeError
from kernellab.golden import operators
from kernellab.graph import Node, shapes
from kernellab.graph.arrays import TO_NCHW, TO_NHWC, TO_OIHW
from kernellab.graph.shapes import Ints, Shape
from kernellab.nn.expr import Expr, Feed, Layer, ScaledBy


@dataclass(frozen=True)
class ToNHWC(Layer):
    """From (batch, channels, height, width) to (batch, height, width, channels)."""

    def lower(self, *inputs: Node, name: str) -> Node:
        return operators.transpose(*inputs, order=TO_NHWC, name=name)


@dataclass(frozen=True)
class ToNCHW(Layer):
    """From (batch, height, width, channels) to (batch, channels, height, width)."""

    def lower(self, *inputs: Node, name: str) -> Node:
        return operators.transpose(*inputs, order=TO_NCHW, name=name)


def Input2d(name: str, height: int, width: int, in_channels: int) -> Expr:
    """Images, fed as (batch, height, width, channels) and not scaled. Gives (batch, channels, height, width)."""
    return ToNCHW()(Feed(name, (None, height, width, in_channels))())


@dataclass(frozen=True)
class ReLU(Layer):
    """Sets each negative element to 0, in any shape."""

    def lower(self, *inputs: Node, name: str) -> Node:
        return operators.relu(*inputs, name=name)


@dataclass(frozen=True)
class Softmax(Layer):
    """Probabilities over the last dimension, in the input's shape."""

    def lower(self, *inputs: Node, name: str) -> Node:
        return operators.softmax(*inputs, axis=len(inputs[0].shape) - 1, name=name)


@dataclass(frozen=True)
class Flatten(Layer):
    """From (batch, channels, height, width) to (batch, channels * height * width)."""

    def lower(self, *inputs: Node, name: str) -> Node:
        (x,) = inputs
        return operators.reshaped(x, (*x.shape[:1], math.prod(x.shape[1:])), name)


@dataclass(frozen=True)
class Linear(Layer):
    """From (batch, in_features) to (batch, out_features). Its parameters are `NAME.weight` and `NAME.bias`."""

    name: str
    in_features: int
    out_features: int

    def parameters(self) -> dict[str, Shape]:
        return {f"{self.name}.weight": (self.out_features, self.in_features), f"{self.name}.bias": (self.out_features,)}

    def lower(self, *inputs: Node, name: str) -> Node:
        return operators.linear(*inputs, name=name)


@dataclass(frozen=True)
class Conv2d(Layer):
    """From (batch, in_channels, height, width) to (batch, out_channels, out_height, out_width).

    `NAME.weight` is (out_channels, in_channels / groups, rows, cols), and `NAME.bias` is (out_channels,).
    Each of `groups` equal parts of the filters sees one part of the channels. With a channel each, it is depthwise.
    """

    name: str
    in_channels: int
    out_channels: int
    kernel_size: Ints
    stride: Ints = 1
    padding: Ints = 0
    groups: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.groups, Integral) or self.groups < 1 or self.in_channels % self.groups:
            raise ShapeError(f"layer {self.name}: {self.in_channels} channels can't form {self.groups!r} equal groups")

    def parameters(self) -> dict[str, Shape]:
        weight = (self.out_channels, self.in_channels // self.groups, *shapes.pair(self.kernel_size))
        return {f"{self.name}.weight": weight, f"{self.name}.bias": (self.out_channels,)}

    def lower(self, *inputs: Node, name: str) -> Node:
        return operators.conv2d(*inputs, stride=self.stride, padding=self.padding, groups=self.groups, name=name)


@dataclass(frozen=True)
class Conv2dNHWC(Conv2d):
    """Takes and gives NHWC images. Its weight is HWIO: (height, width, in_channels, out_channels)."""

    def parameters(self) -> dict[str, Shape]:
        weight = (*shapes.pair(self.kernel_size), self.in_channels // self.groups, self.out_channels)
        return super().parameters() | {f"{self.name}.weight": weight}

    def lower(self, *inputs: Node, name: str) -> Node:
        x, weight, bias = inputs
        x = operators.transpose(x, order=TO_NCHW, name=f"{name}/to_nchw")
        weight = operators.transpose(weight, order=TO_OIHW, name=f"{name}/to_oihw")
        return operators.transpose(super().lower(x, weight, bias, name=name), order=TO_NHWC, name=f"{name}/to_nhwc")


@dataclass(frozen=True)
class MaxPool2d(Layer):
    """Each window's maximum. From (batch, channels, height, width) to (batch, channels, out_height, out_width)."""

    kernel_size: Ints
    stride: Ints
    padding: Ints = 0

    def lower(self, *inputs: Node, name: str) -> Node:
        return operators.max_pool2d(*inputs, size=self.kernel_size, stride=self.stride, padding=self.padding, name=name)


@dataclass(frozen=True)
class AvgPool2d(Layer):
    """Each window's mean. From (batch, channels, height, width) to (batch, channels, out_height, out_width)."""

    kernel_size: Ints
    stride: Ints

    def lower(self, *inputs: Node, name: str) -> Node:
        return operators.avg_pool2d(*inputs, size=self.kernel_size, stride=self.stride, name=name)


@dataclass(frozen=True)
class ResizeNearest(Layer):
    """`ResizeNearest(2, 3)(x)`, or `ResizeNearest()(x, scales)` with an Input that holds (scale_h, scale_w)."""

    scale_h: float | None = None
    scale_w: float | None = None

    def __call__(self, *inputs: Expr) -> Expr:
        if (self.scale_h is None) != (self.scale_w is None):
            raise KernellabError(f"{self} needs both scales, or neither")
        return ScaledBy()(*inputs) if self.scale_h is None else super().__call__(*inputs)

    def lower(self, *inputs: Node, name: str) -> Node:
        return operators.resize_nearest(*inputs, scale_h=self.scale_h, scale_w=self.scale_w, name=name)


@dataclass(frozen=True)
class Squeeze(Layer):
    """Drops the given dimensions, each of size 1."""

    dims: Ints
    rule = staticmethod(shapes.squeeze)

    def lower(self, *inputs: Node, name: str) -> Node:
        (x,) = inputs
        try:
            return operators.reshaped(x, self.rule(x.shape, self.dims), name)
        except ShapeError as error:
            raise ShapeError(f"layer {name}: {error}") from None


@dataclass(frozen=True)
class ExpandDims(Squeeze):
    """Adds dimensions of size 1, at the given positions of the result."""

    rule = staticmethod(shapes.expand_dims)
