"""Turns each operator into calls of a plan."""

import math
from collections.abc import Callable

import numpy as np

from kernellab.golden import operators
from kernellab.golden.forward import nearest_sources
from kernellab.golden.operators.elementwise import BINARY, UNARY
from kernellab.golden.operators.reductions import REDUCE
from kernellab.graph import Graph, Node, placeholder
from kernellab_engine.kernels.elementwise import pick_rows
from kernellab_engine.kernels.formulas import FORMULAS
from kernellab_engine.planning import elementwise
from kernellab_engine.planning.addresses import Placement, Value, grid
from kernellab_engine.planning.compositions import interpolate, layer_norm, softmax
from kernellab_engine.planning.convolution import convolve
from kernellab_engine.planning.dense import dense
from kernellab_engine.planning.fusion import Chain, chains
from kernellab_engine.planning.layout import CHANNELS, Layout, with_last
from kernellab_engine.planning.plan import Plan
from kernellab_engine.planning.pointwise import element_by_element
from kernellab_engine.planning.windows import PlannedWindow

REDUCTIONS = {"mean": "add", "sum": "add", "max": "maximum", "min": "minimum"}


def lower(plan: Layout, chain: Chain, values: dict[Node, Value]) -> None:
    """Plans the chain, and adds its result to `values`."""
    last, sources = chain.nodes[-1], (values[source] for source in chain.sources)
    values[last] = Placement.new(last.shape) if 0 in last.shape else RULES[chain.nodes[0].op](plan, chain, *sources)


def copy_unless_there(plan: Plan, value: Value, out: Placement) -> None:
    if isinstance(value, Placement) and value.buffer is out.buffer and 0 not in out.shape:
        corners = [placement.origin + sum(table[0] for table in placement.tables) for placement in (value, out)]
        pairs = zip(value.tables, out.tables, strict=True)
        if corners[0] == corners[1] and all(np.array_equal(a - a[0], b - b[0]) for a, b in pairs):
            return
    elementwise.copy(plan, value, out)


def reshaped(plan: Plan, value: Value, shape: tuple[int, ...]) -> Value:
    if isinstance(value, np.ndarray):
        return value.reshape(shape)
    if 0 in shape:
        return Placement.new(shape)
    view = value.reshape(shape) or elementwise.copy(plan, value, Placement.new(value.shape)).reshape(shape)
    assert view is not None
    return view


def folded(plan: Plan, chain: Chain, weight: Value, bias: Value) -> tuple[Value, Value]:
    """The weight as (filters, taps) and the bias, with the chain's scale and shift worked in."""
    weight = reshaped(plan, weight, (weight.shape[0], math.prod(weight.shape[1:])))
    if chain.shift is None:
        return weight, bias
    return weight * chain.scale[..., None], bias * chain.scale + chain.shift  # type: ignore[operator]


def conv2d(plan: Layout, chain: Chain, x: Value, weight: Value, bias: Value, *residual: Value) -> Value:
    out = convolve(plan, chain, plan.placed(x), *folded(plan, chain, weight, bias), *map(plan.placed, residual))
    plan.convolved.update(chain.nodes)
    return out


def linear(plan: Layout, chain: Chain, x: Value, weight: Value, bias: Value, *residual: Value) -> Value:
    return dense(plan, chain, 0, plan.placed(x), *folded(plan, chain, weight, bias), *map(plan.placed, residual))


def matmul(plan: Layout, chain: Chain, a: Value, b: Value, *residual: Value) -> Value:
    *stack, _, filters = chain.nodes[0].shape
    if len(b.shape) == 2:
        return linear(plan, chain, a, b.transpose((1, 0)), np.zeros(filters), *residual)
    a, b = (plan.placed(value).broadcast((*stack, *value.shape[-2:])) for value in (a, b))
    weight = reshaped(plan, b.transpose(with_last(len(b.shape), len(stack))), (math.prod(stack) * filters, a.shape[-1]))
    return dense(plan, chain, len(stack), a, weight, np.zeros(weight.shape[0]), *map(plan.placed, residual))


def lookup(plan: Layout, chain: Chain, x: Value, table: Value) -> Value:
    (node,), x = chain.nodes, plan.placed(x)
    if isinstance(table, Placement):
        table = elementwise.copy(plan, table, Placement.new(table.shape))
    out, tokens = plan.scratch(node.shape, range(len(node.shape))), grid(*x.tables)
    args = x, tokens, out, grid(*out.tables[:-1]), plan.placed(table)
    plan.call(pick_rows(plan.dtype), *args, *table.shape, items=len(tokens), work=math.prod(node.shape))
    return out


def pool2d(plan: Layout, chain: Chain, x: Value) -> Value:
    (node,) = chain.nodes
    window, averages = PlannedWindow(node), node.op is operators.avg_pool2d
    axis = plan.lane_axis(x.shape, CHANNELS)
    in_vectors = axis if x.shape[axis] >= plan.lanes else None
    x = plan.padded(plan.placed(x), window.border(), 0.0 if averages else -np.inf, in_vectors)
    corners, taps = window.corners(x), window.taps(x)
    out = plan.destination_like(node, x)
    if not averages:
        return elementwise.reduce(plan, "maximum", corners, taps, out)
    if not any(window.padding):
        return elementwise.reduce(plan, "add", corners, taps, out, len(taps))
    # Windows that reach into the padding hold fewer elements.
    inside = np.pad(np.ones(node.inputs[0].shape[2:]), window.border()[2:])
    elements = Placement.new((1, 1, *inside.shape))
    counts = inside.ravel()[grid(*window.corners(elements).tables)[:, None] + window.taps(elements)].sum(axis=1)
    totals = elementwise.reduce(plan, "add", corners, taps, plan.scratch(node.shape, x.order))
    return elementwise.apply(plan, [("divide", [totals, counts.reshape(node.shape[2:])])], out)


def reduction(plan: Layout, chain: Chain, x: Value) -> Value:
    (node,) = chain.nodes
    kind, (corners, taps) = node.attrs["kind"], plan.placed(x).collapsed(node.attrs["axes"])
    out = plan.destination_like(node, corners)
    return elementwise.reduce(plan, REDUCTIONS[kind], corners, taps, out, len(taps) if kind == "mean" else 1)


def concat(plan: Layout, chain: Chain, *parts: Value) -> Value:
    for part, placement in zip(parts, plan.parts(chain.nodes[0]), strict=True):
        copy_unless_there(plan, part, placement)
    return plan.joined(chain.nodes[0])


def pad(plan: Layout, chain: Chain, x: Value) -> Value:
    (node,) = chain.nodes
    out = plan.destination_like(node, plan.placed(x))
    elementwise.copy(plan, x, elementwise.fill_border(plan, out, node.attrs["widths"], node.attrs.get("value", 0.0)))
    return out


def resize_nearest(plan: Layout, chain: Chain, x: Value) -> Value:
    attrs = chain.nodes[0].attrs
    rows, cols = nearest_sources(x.shape[2], attrs["scale_h"]), nearest_sources(x.shape[3], attrs["scale_w"])
    return plan.placed(x).take(2, rows).take(3, cols)


def composed(build: Callable[..., Node]) -> Callable[..., Value]:
    """A rule for an operator that is made of other operators."""

    def rule(plan: Layout, chain: Chain, x: Value, *constants: Value) -> Value:
        source = placeholder("x", x.shape)
        graph = Graph((source,), (build(source, *constants, **chain.nodes[0].attrs),))
        values: dict[Node, Value] = graph.constants | {source: plan.placed(x)}
        for part in chains(graph):
            lower(plan, part, values)
        return values[graph.outputs[0]]

    return rule


RULES: dict[object, Callable[..., Value]] = {
    operators.conv2d: conv2d,
    operators.linear: linear,
    operators.matmul: matmul,
    operators.relu: element_by_element,
    operators.unary: element_by_element,
    operators.binary: element_by_element,
    operators.max_pool2d: pool2d,
    operators.avg_pool2d: pool2d,
    operators.reduce: reduction,
    operators.concat: concat,
    operators.pad: pad,
    operators.resize_nearest: resize_nearest,
    operators.batch_norm: element_by_element,
    operators.layer_norm: composed(layer_norm),
    operators.softmax: composed(softmax),
    operators.interpolate: composed(interpolate),
    operators.reshape: lambda plan, chain, x: reshaped(plan, x, chain.nodes[0].shape),
    operators.transpose: lambda plan, chain, x: x.transpose(chain.nodes[0].attrs["order"]),
    operators.take: lambda plan, chain, x: plan.placed(x).take(**chain.nodes[0].attrs),
    operators.lookup: lookup,
}

_lacking = [name for name, operator in operators.ALL.items() if operator not in RULES]
_lacking += sorted({*UNARY, *BINARY, *REDUCE} - {*FORMULAS, *REDUCTIONS})
if _lacking:
    raise ImportError(f"the engine has no kernel for {', '.join(_lacking)}")
