"""Puts off each transpose until a layer needs it, so that those between two layers on NHWC images cancel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernellab.golden import operators
from kernellab.graph import Node, constant, in_order
from kernellab.graph.shapes import Shape


@dataclass(frozen=True)
class Transposed:
    """Stands for `node.transpose(order)`."""

    node: Node
    order: Shape

    @property
    def plain(self) -> bool:
        return self.order == _plain(self.node)

    @property
    def same_elements(self) -> bool:
        """Whether the transpose would leave the elements in their order, whatever the batch size."""
        moved = [axis for axis in self.order if axis == 0 or self.node.shape[axis] != 1]
        return moved == sorted(moved)


def _plain(node: Node) -> Shape:
    return tuple(range(len(node.shape)))


def without_spare_transposes(outputs: Sequence[Node]) -> list[Node]:
    views: dict[Node, Transposed] = {}
    made: dict[Transposed, Node] = {}

    def laid_out(old: Node, order: Shape) -> Node:
        """The node that, transposed by `order`, has the old one's value."""
        back = np.argsort(order).tolist()
        if old.value is not None:
            return old if order == _plain(old) else constant(np.array(old.value, ndmin=len(order)).transpose(back))
        view = Transposed(views[old].node, tuple(views[old].order[axis] for axis in back))
        if view.plain:
            return view.node
        if view not in made:
            name = old.name if old.op is operators.transpose else f"{old.name}/transpose"
            made[view] = operators.transpose(view.node, order=view.order, name=name)
        return made[view]

    for node in in_order(outputs):
        sources = [views[source] for source in node.inputs if source.value is None]
        turned = [view.order for view in sources if not view.plain]
        if not sources:
            views[node] = Transposed(node, _plain(node))
        elif node.op is operators.transpose:
            views[node] = Transposed(sources[0].node, tuple(sources[0].order[axis] for axis in node.attrs["order"]))
        elif node.op is operators.reshape and sources[0].same_elements:
            views[node] = Transposed(node.applied_to([sources[0].node]), _plain(node))
        elif node.op.any_layout and turned and all(len(view.order) == len(node.shape) for view in sources):
            inputs = [laid_out(source, turned[0]) for source in node.inputs]
            views[node] = Transposed(node.op(*inputs, name=node.name, **_renumbered(node, turned[0])), turned[0])
        else:
            inputs = [laid_out(source, _plain(source)) for source in node.inputs]
            views[node] = Transposed(node.applied_to(inputs), _plain(node))
    return [laid_out(node, _plain(node)) for node in outputs]


def _renumbered(node: Node, order: Shape) -> dict:
    attrs = dict(node.attrs)
    if "axis" in attrs:
        attrs["axis"] = order[attrs["axis"]]
    if "axes" in attrs:
        attrs["axes"] = tuple(sorted(order[axis] for axis in attrs["axes"]))
    if "widths" in attrs:
        attrs["widths"] = tuple(attrs["widths"][axis] for axis in np.argsort(order))
    return attrs
