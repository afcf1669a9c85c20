"""Plans a whole graph, one stretch of layers after another."""

import numpy as np

from kernellab.graph import Graph, Node
from kernellab_engine.planning.addresses import Placement, Value
from kernellab_engine.planning.fusion import Chain, chains
from kernellab_engine.planning.layout import CHANNELS, Layout, with_last
from kernellab_engine.planning.lowering import copy_unless_there, lower
from kernellab_engine.planning.plan import Plan
from kernellab_engine.planning.slices import Span, Stretch, stretches
from kernellab_engine.planning.windows import PlannedWindow

Values = dict[Node, Value]


def plan_graph(graph: Graph, dtype: np.dtype, images_in_lanes: bool, threads: int) -> Plan:
    plan = Layout(graph, dtype, images_in_lanes, threads)
    values: Values = graph.constants | dict(zip(graph.inputs, plan.inputs, strict=True))
    for stretch in stretches(graph, plan):
        if not images_in_lanes and stretch.gains(plan, copied_out=stretch.nodes[-1] in graph.outputs):
            values[stretch.nodes[-1]] = in_slices(plan, stretch, values)
        else:
            whole(plan, stretch.chains, values, {})
    plan.layers = ()
    for node, output in zip(graph.outputs, plan.outputs, strict=True):
        copy_unless_there(plan, values[node], output)
    return plan


def whole(plan: Layout, some: list[Chain], values: Values, origins: dict[Node, Node]) -> None:
    for chain in some:
        plan.layers = tuple(origins.get(node, node) for node in chain.nodes)
        lower(plan, chain, values)


def in_slices(plan: Layout, stretch: Stretch, values: Values) -> Placement:
    last = stretch.nodes[-1]
    if last in plan.graph.outputs:
        out = plan.outputs[plan.graph.outputs.index(last)]
    else:
        rank, is_image = len(last.shape), any(map(PlannedWindow.of, stretch.nodes))
        out = plan.destination(last, with_last(rank, CHANNELS if is_image else rank - 1))

    def part(value: Value, span: Span) -> Placement:
        placement = plan.placed(value)
        return placement.take(len(value.shape) + stretch.axis, slice(*span)) if span else placement

    for span in plan.jobs(stretch.spans(plan)):
        piece, target = stretch.slice(span), part(out, span)
        feeds = (part(values[node], needed) for node, needed in piece.feeds)
        own: Values = piece.graph.constants | dict(zip(piece.graph.inputs, feeds, strict=True))
        with plan.inside(piece.graph, [target]):
            whole(plan, chains(piece.graph), own, piece.origins)
        copy_unless_there(plan, own[piece.graph.outputs[0]], target)
    return out
