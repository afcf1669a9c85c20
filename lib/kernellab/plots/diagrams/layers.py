"""A network as a list of its layers, with the shape that leaves each."""

from kernellab import nn
from kernellab.display.picture import Picture
from kernellab.display.style import BLUE, GREEN, GREY, ORANGE
from kernellab.graph import in_order
from kernellab.plots.diagrams.paper import Box, Paper

_ROW_HEIGHT = 1.2


def network(output: nn.Expr) -> Picture:
    """Draw the layers that lead to `output`, in running order. They need no parameters yet."""
    steps = [(*_describe(expr), expr.shape or "any shape") for expr in in_order([output])]
    paper = Paper(16.5, 1.6 + _ROW_HEIGHT * len(steps))
    paper.text(5.2, 0.7, "layer", weight="bold")
    paper.text(10.6, 0.7, "shape of its output", weight="bold", ha="left")
    for index, (label, colour, shape) in enumerate(steps):
        box = Box(0.5, 1.4 + _ROW_HEIGHT * index, 0.8, 9.4)
        paper.mark(box, colour, label, line=1)
        paper.text(10.6, box.middle, str(shape), ha="left")
        if index:
            paper.arrow((box.centre, box.y - 0.47), (box.centre, box.y + 0.07))
    layers = "; ".join(f"{label}, giving shape {shape}" for label, _, shape in steps)
    return paper.picture(f"A network, from its input to its output: {layers}.")


def _describe(expr: nn.Expr) -> tuple[str, str]:
    """A layer's label and colour."""
    layer = expr.layer
    match layer:
        case nn.Conv2d():
            return f"{layer.name}: convolution, {layer.out_channels} filters", ORANGE
        case nn.Linear():
            return f"{layer.name}: linear, {layer.out_features} neurons", ORANGE
        case nn.MaxPool2d() | nn.AvgPool2d():
            kind = "max" if isinstance(layer, nn.MaxPool2d) else "average"
            return f"{kind} pooling, size {layer.kernel_size}, stride {layer.stride}", BLUE
        case nn.ReLU():
            return "ReLU", GREEN
        case nn.Flatten():
            return "flatten: one row per image", GREY
    kind = type(layer).__name__
    return {"Feed": "input", "ToNCHW": "move the channel axis forward"}.get(kind, kind), GREY
