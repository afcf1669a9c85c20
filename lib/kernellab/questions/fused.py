"""The course CNN with each convolution and its ReLU as one layer, for a student's `conv2d_relu`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernellab import datasets, exercises, nn
from kernellab.golden.operators.windows import Conv2d
from kernellab.graph import Node, in_order, shapes
from kernellab.graph.nodes import Kernel, none


class FusedOperator(Conv2d):
    name, golden, gradient = "conv2d_relu", staticmethod(exercises.get("conv2d_relu").golden), none

    def adapt(self, call: Kernel, x: np.ndarray, weight: np.ndarray, bias: np.ndarray, **_: Any) -> np.ndarray:
        return call(shapes.conv2d(x.shape, weight.shape, bias.shape), x, weight, bias)


conv2d_relu = FusedOperator()


@dataclass(frozen=True)
class Conv2dReLU(nn.Conv2d):
    def lower(self, *inputs: Node, name: str) -> Node:
        return conv2d_relu(*inputs, name=name)


def fused_cnn() -> nn.Expr:
    """The trained CNN with `conv2d_relu` layers, from images (batch, 28, 28, 1) to logits (batch, 10).

    It is for plots and golden. The engine does its own fusing.
    """
    x, *rest = in_order([datasets.course_cnn()])
    for layer in (expr.layer for expr in rest if not isinstance(expr.layer, nn.ReLU)):
        x = (Conv2dReLU(**vars(layer)) if isinstance(layer, nn.Conv2d) else layer)(x)
    return x.resolve(datasets.cnn_params())
