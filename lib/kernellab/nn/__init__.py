"""Describe a network by applying layers to an input. Then `resolve` its parameters, and `compile` it."""

from kernellab.nn.custom import Custom
from kernellab.nn.expr import Const, Expr, Input, Layer
from kernellab.nn.gradients import differentiate
from kernellab.nn.layers import (
    AvgPool2d,
    Conv2d,
    Conv2dNHWC,
    ExpandDims,
    Flatten,
    Input2d,
    Linear,
    MaxPool2d,
    ReLU,
    ResizeNearest,
    Softmax,
    Squeeze,
    ToNCHW,
    ToNHWC,
)

__all__ = [
    "AvgPool2d",
    "Const",
    "Conv2d",
    "Conv2dNHWC",
    "Custom",
    "ExpandDims",
    "Expr",
    "Flatten",
    "Input",
    "Input2d",
    "Layer",
    "Linear",
    "MaxPool2d",
    "ReLU",
    "ResizeNearest",
    "Softmax",
    "Squeeze",
    "ToNCHW",
    "ToNHWC",
    "differentiate",
]
