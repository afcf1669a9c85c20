"""The course CNN with each convolution and its ReLU as one layer, for a student's `conv2d_relu`."""

from kernellab import datasets, nn
from kernellab.graph import in_order


def fused_cnn() -> nn.Expr:
    """The trained CNN with `conv2d_relu` layers, from images (batch, 28, 28, 1) to logits (batch, 10).

    It is for plots and golden. The engine does its own fusing.
    """
    x, *rest = in_order([datasets.course_cnn()])
    for expr in rest:
        if isinstance(expr.layer, nn.Conv2d):
            weight, bias = expr.params.values()
            x = nn.Custom("conv2d_relu", expr.layer.name, weight=weight, bias=bias)(x)
        elif not isinstance(expr.layer, nn.ReLU):
            x = expr.layer(x)
    return x.resolve(datasets.cnn_params())
