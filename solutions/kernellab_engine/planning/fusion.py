"""Finds the chains of layers that one kernel can do, so that the values between them never reach memory."""

from dataclasses import dataclass, field

import numpy as np

from kernellab.golden import operators
from kernellab.golden.operators.windows import window_of
from kernellab.graph import Graph, Node
from kernellab_engine.planning.plan import NO_LIMITS, Limits


@dataclass
class Chain:
    """The first node, then times `scale`, plus `shift`, held within `limits`, and max pooled over `pool`² elements."""

    nodes: list[Node]
    scale: np.ndarray = field(default_factory=lambda: np.ones(()))
    shift: np.ndarray | None = None
    limits: Limits = NO_LIMITS
    pool: int = 1

    def absorb(self, node: Node) -> bool:
        """Takes in the next layer, if it can."""
        head = self.nodes[0]
        if head.op not in (operators.conv2d, operators.linear, operators.binary, operators.unary):
            return False
        if limits := limits_of(node):
            if self.limits != NO_LIMITS or limits_of(head):
                return False
            self.limits = limits
        elif halves(node) and head.op is operators.conv2d and self.pool == 1:
            self.pool = 2
        elif not (node.op is operators.binary and self.limits == NO_LIMITS and self.pool == 1 and self._fold(node)):
            return False
        self.nodes.append(node)
        return True

    def _fold(self, node: Node) -> bool:
        """Batch normalisation and biases, which arrive as arithmetic with constants."""
        head, last, kind = self.nodes[0], self.nodes[-1], node.attrs["kind"]
        left, right = node.inputs
        other = (right if left is last else left).value
        if other is None or node.shape != last.shape or not np.isfinite(other).all():
            return False
        other = other.astype(np.float64)
        if head.op is operators.binary:
            fits = kind == "add" and head.attrs["kind"] == "multiply" and self.shift is None
        else:
            sizes = (1,) * (len(last.shape) - other.ndim) + other.shape
            fits = head.op is not operators.unary and all(source.value is not None for source in head.inputs[1:])
            fits = fits and other.size == sizes[1]
            other = other.ravel()
        if not fits:
            return False
        shift = np.zeros(()) if self.shift is None else self.shift
        if kind == "add" or (kind == "subtract" and left is last):
            self.shift = shift + (other if kind == "add" else -other)
        elif kind == "multiply" or (kind == "divide" and left is last and other.all()):
            factor = other if kind == "multiply" else 1 / other
            self.scale, self.shift = self.scale * factor, shift * factor
        else:
            return False
        return True


def limits_of(node: Node) -> Limits | None:
    if node.op is operators.unary and node.attrs["kind"] == "clip":
        return float(node.attrs.get("a", 0)), float(node.attrs.get("b", 0))
    return (0.0, np.inf) if node.op is operators.relu else None


def halves(node: Node) -> bool:
    return node.op is operators.max_pool2d and window_of(node) == ((2, 2), (2, 2), (0, 0, 0, 0), (1, 1))


def chains(graph: Graph) -> list[Chain]:
    """Every layer in exactly one chain, in an order in which they can run."""
    found: list[Chain] = []
    open_ends: dict[Node, Chain] = {}
    for node in graph.layers:
        chain = next((open_ends.pop(source) for source in node.inputs if source in open_ends), None)
        if chain is None or not chain.absorb(node):
            chain = Chain([node])
            found.append(chain)
        if len(graph.readers[node]) == 1 and node not in graph.outputs:
            open_ends[node] = chain
    return found
