"""Turns a chain of layers that work element by element into one formula."""

import math

from kernellab.golden import operators
from kernellab.graph import Node
from kernellab_engine.planning import elementwise
from kernellab_engine.planning.addresses import Placement, Value
from kernellab_engine.planning.fusion import Chain, factor_and_offset
from kernellab_engine.planning.layout import Layout


def element_by_element(plan: Layout, chain: Chain, *sources: Value) -> Value:
    values = dict(zip(chain.sources, sources, strict=True))
    placements = [source for source in sources if isinstance(source, Placement)] or [plan.placed(sources[0])]
    out = plan.destination_like(chain.nodes[-1], max(placements, key=lambda placement: math.prod(placement.shape)))
    steps = [step_of(node, [values.get(source, elementwise.RESULT) for source in node.inputs]) for node in chain.nodes]
    return elementwise.apply(plan, steps, out)


def step_of(node: Node, operands: list[elementwise.Operand]) -> elementwise.Step:
    x, kind = operands[0], node.attrs.get("kind", "")
    if node.op is operators.relu:
        return "maximum", [x, 0.0]
    if node.op is operators.batch_norm:
        return "fma", [x, *factor_and_offset(node)]
    if node.op is operators.unary:
        return kind, [x, node.attrs.get("a", 0.0), node.attrs.get("b", 0.0)]
    # A power or a division takes many times as long as a multiplication.
    if (number := node.inputs[1].value) is not None and number.size == 1:
        if kind == "power" and number.item() == 2:
            return "multiply", [x, x]
        if kind == "divide" and 1e-30 < abs(number.item()) < 1e30:
            return "multiply", [x, 1 / number.item()]
    return kind, operands
