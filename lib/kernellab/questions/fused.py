"""The course CNN with each convolution and its ReLU as one layer, for a student's `conv2d_relu`."""

from dataclasses import dataclass

from kernellab import datasets, exercises, nn
from kernellab.graph import Node, Operator, in_order, shapes

conv2d_relu = Operator("conv2d_relu", shapes.conv2d, exercises.get("conv2d_relu").golden)


@dataclass(frozen=True)
class Conv2dReLU(nn.Conv2d):
    def lower(self, *inputs: Node, name: str) -> Node:
        return conv2d_relu(*inputs, name=name)


def fused_cnn() -> nn.Expr:
    """For plots and golden. The engine does its own fusing."""
    x, *rest = in_order([datasets.course_cnn()])
    for layer in (expr.layer for expr in rest if not isinstance(expr.layer, nn.ReLU)):
        x = (Conv2dReLU(**vars(layer)) if isinstance(layer, nn.Conv2d) else layer)(x)
    return x.resolve(datasets.cnn_params())
