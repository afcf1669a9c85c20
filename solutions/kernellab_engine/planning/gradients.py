"""Plans the way back through a network, for a chunk with an image in each lane.

A rule gets the gradient of a layer's output, and returns those of its inputs. A parameter's is summed over the chunk.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from kernellab.golden import operators
from kernellab.golden.operators.windows import window_of
from kernellab.graph import Graph, Node, Operator, placeholder
from kernellab_engine.planning import elementwise
from kernellab_engine.planning.addresses import Placement, Value, grid
from kernellab_engine.planning.elementwise import RESULT
from kernellab_engine.planning.fusion import Chain
from kernellab_engine.planning.layout import IMAGES, Layout, with_last
from kernellab_engine.planning.lowering import lower, reshaped
from kernellab_engine.planning.products import Matrix, Product, Terms
from kernellab_engine.planning.windows import PlannedWindow

Values = dict[Node, Placement]


def has_rule(node: Node, graph: Graph) -> bool:
    """A layer's first input must differ from image to image, and its parameters mustn't. Those may be transposed."""
    varies = [source in graph.varying for source in node.inputs]
    if 0 in node.shape or any(0 in source.shape for source in node.inputs):
        return False
    if node.op is operators.binary:
        return node.attrs["kind"] == "add" and all(varies) and node.inputs[0].shape == node.inputs[1].shape
    if node.op is not operators.transpose and (not varies[0] or any(varies[1:])):
        return False
    if node.op is operators.conv2d:
        size, _, padding, dilation = window_of(node)
        return node.attrs.get("groups", 1) == 1 and dilation == (1, 1) and all(np.less(padding, size * 2))
    if node.op is operators.max_pool2d:
        size, stride, padding, dilation = window_of(node)
        return (size, dilation) == (stride, (1, 1)) and not any(padding)
    return node.op in RULES


def forward(plan: Layout, graph: Graph, values: Values) -> None:
    """Only ReLU is fused, since its gradient needs no more than its result."""
    for node in graph.layers:
        if node not in values:
            chain, readers = Chain([node]), graph.readers[node]
            if node.op in (operators.conv2d, operators.linear) and [each.op for each in readers] == [operators.relu]:
                chain.absorb(readers[0])
            lower(plan, chain, values)  # type: ignore[arg-type]


def backward(plan: Layout, graph: Graph, values: Values, grad: Placement) -> Values:
    """The gradients of the graph's inputs, from that of its output."""
    grads = {graph.outputs[0]: grad}
    for node in reversed(graph.layers):
        plan.layers = (node,)
        for source, part in zip(node.inputs, RULES[node.op](plan, node, grads.pop(node), values), strict=True):
            if source in grads:
                part = elementwise.apply(plan, [("add", [grads[source], part])], plan.scratch(part.shape, part.order))
            grads[source] = part
    return grads


def room_for(plan: Layout, node: Node) -> Placement:
    """A place for the node's gradient. A convolution's has room for the border that its own rule will add."""
    sizes = window_of(node).size if node.op is operators.conv2d else ()
    widths = [(0, 0)] * (len(node.shape) - len(sizes)) + [(size - 1, size - 1) for size in sizes]
    return plan.scratch(node.shape, with_last(len(node.shape), IMAGES), widths)


def pooled_alone(plan: Layout, node: Node) -> bool:
    """Whether it is a ReLU whose gradient the pool after it can work out, on far fewer elements."""
    return node.op is operators.relu and [each.op for each in plan.graph.readers[node]] == [operators.max_pool2d]


def relu(plan: Layout, node: Node, grad: Placement, values: Values) -> list[Placement]:
    if pooled_alone(plan, node):
        return [grad]
    grad = plan.readable(grad, IMAGES)
    return [elementwise.apply(plan, [("gate", [grad, values[node]])], room_for(plan, node.inputs[0]))]


def max_pool2d(plan: Layout, node: Node, grad: Placement, values: Values) -> list[Placement]:
    """Each element of a window in turn passes the gradient on if it is below the maximum, and else keeps it."""
    (source,), (height, width) = node.inputs, window_of(node).size
    x, dx = values[source], room_for(plan, source.inputs[0] if pooled_alone(plan, source) else source)
    rows, cols, rest = height * np.arange(node.shape[2]), width * np.arange(node.shape[3]), plan.readable(grad, IMAGES)
    if pooled_alone(plan, source):
        rest = elementwise.apply(plan, [("gate", [rest, values[node]])], room_for(plan, node))
    beyond = [(0, 0), (0, 0), (0, x.shape[2] % height), (0, x.shape[3] % width)]
    elementwise.fill_border(plan, dx, beyond, 0.0)
    for row, col in np.ndindex(height, width):
        element, kept = (each.take(2, rows + row).take(3, cols + col) for each in (x, dx))
        passes: list[elementwise.Step] = [("subtract", [values[node], element]), ("gate", [rest, RESULT])]
        passed = elementwise.apply(plan, passes, room_for(plan, node))
        elementwise.apply(plan, [("subtract", [rest, passed])], kept)
        rest = passed
    return [dx]


def linear(plan: Layout, node: Node, grad: Placement, values: Values) -> list[Placement]:
    x, weight, grad = values[node.inputs[0]], values[node.inputs[1]], plan.readable(grad, IMAGES)
    dx, dweight = (applied(plan, operators.matmul, *pair) for pair in [(grad, weight), (grad.transpose((1, 0)), x)])
    return [dx, dweight, summed(plan, grad, (0,))]


def conv2d(plan: Layout, node: Node, grad: Placement, values: Values) -> list[Placement]:
    x, weight, grad = values[node.inputs[0]], values[node.inputs[1]], plan.readable(grad, IMAGES)
    window = PlannedWindow(node)
    return [of_x(plan, window, grad, x, weight), of_weight(plan, window, grad, x), summed(plan, grad, (0, 2, 3))]


def of_x(plan: Layout, window: PlannedWindow, grad: Placement, x: Placement, weight: Placement) -> Placement:
    """A convolution of the gradient, spaced out by the stride, with the filters turned round."""
    if window.stride != (1, 1):
        (top, left, bottom, right), (height, width) = window.padding, window.size
        shape = (*grad.shape[:2], top + x.shape[2] + bottom - height + 1, left + x.shape[3] + right - width + 1)
        spaced = elementwise.copy(plan, 0.0, plan.scratch(shape, with_last(4, IMAGES)))
        elementwise.copy(plan, grad, window.corners(spaced))
        grad = spaced
    turned = weight.transpose((1, 0, 2, 3)).take(2, slice(None, None, -1)).take(3, slice(None, None, -1))
    padding = tuple(size - 1 - side for size, side in zip(window.size * 2, window.padding, strict=True))
    return applied(plan, operators.conv2d, grad, turned, np.zeros(x.shape[1]), padding=padding)


def of_weight(plan: Layout, window: PlannedWindow, grad: Placement, x: Placement) -> Placement:
    """A product whose taps are the pixels, and whose weights are the gradient. Each lane sums its own image."""
    x, (lanes, filters) = plan.padded(x, window.border(), 0.0, IMAGES), grad.shape[:2]
    rows, pixels = grid(x.tables[1], window.taps(x)), grid(*window.corners(x).tables[2:]) + x.tables[0][0]
    weights = view(plan, grad.transpose((1, 0, 2, 3)), (filters * lanes, len(pixels)))
    lane_filters, bias = np.arange(filters * lanes).reshape(1, filters, lanes), np.zeros(filters * lanes)
    terms = Terms(weights, bias, rows, pixels, lane_filters, np.zeros(1, np.int64), lanes)
    each = Placement.new((filters, len(rows), lanes))
    Product(plan, terms).apply(x, Matrix(each, each.tables[1], each.tables[0][None]))
    return view(plan, summed(plan, each, (2,)), (filters, x.shape[1], *window.size))


def applied(plan: Layout, operator: Operator, *inputs: Value, **attrs: Any) -> Placement:
    values = {placeholder("", value.shape): value for value in inputs}
    lower(plan, Chain([node := operator(*values, **attrs)]), values)
    return plan.placed(values[node])


def summed(plan: Layout, x: Placement, axes: tuple[int, ...]) -> Placement:
    """Over these axes, which then vanish."""
    corners, taps = x.collapsed(axes)
    total = elementwise.reduce(plan, "add", corners, taps, Placement.new(corners.shape))
    return view(plan, total, tuple(size for axis, size in enumerate(x.shape) if axis not in axes))


def view(plan: Layout, x: Placement, shape: tuple[int, ...]) -> Placement:
    return plan.placed(reshaped(plan, x, shape))


RULES: dict[object, Callable[[Layout, Node, Placement, Values], list[Placement]]] = {
    operators.conv2d: conv2d,
    operators.linear: linear,
    operators.relu: relu,
    operators.max_pool2d: max_pool2d,
    operators.binary: lambda plan, node, grad, values: [grad, grad],
    operators.reshape: lambda plan, node, grad, values: [view(plan, grad, node.inputs[0].shape)],
    operators.transpose: lambda plan, node, grad, values: [grad.transpose(np.argsort(node.attrs["order"]))],
}
