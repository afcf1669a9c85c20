"""Finds the chains of layers that one kernel can do, so that the values between them never reach memory."""

from dataclasses import dataclass, field

import numpy as np

from kernellab.golden import operators
from kernellab.golden.operators.products import Weighted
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
        if head.op not in (operators.conv2d, operators.linear, operators.binary, operators.unary, operators.batch_norm):
            return False
        if limits := limits_of(node):
            if self.limits != NO_LIMITS or limits_of(head):
                return False
            self.limits = limits
        elif halves(node) and head.op is operators.conv2d and self.pool == 1:
            self.pool = 2
        elif not (self.limits == NO_LIMITS and self.pool == 1 and self._fold(node)):
            return False
        self.nodes.append(node)
        return True

    def _fold(self, node: Node) -> bool:
        if node.op is not operators.batch_norm:
            return node.op is operators.binary and self._fold_arithmetic(node)
        factor, offset = factor_and_offset(node)
        if not (np.isfinite([factor, offset]).all() and self._takes(offset)):
            return False
        self.scale = self.scale * factor.ravel()
        self.shift = (0 if self.shift is None else self.shift) * factor.ravel() + offset.ravel()
        return True

    def _takes(self, numbers: np.ndarray) -> bool:
        """Whether they are one for each output channel, and the weights are there to be changed."""
        head = self.nodes[0]
        sizes = (1,) * (len(head.shape) - numbers.ndim) + numbers.shape
        stored = isinstance(head.op, Weighted) and all(source.value is not None for source in head.inputs[1:])
        return stored and numbers.size == sizes[1]

    def _fold_arithmetic(self, node: Node) -> bool:
        """Biases and scales, which arrive as arithmetic with constants."""
        head, last, kind = self.nodes[0], self.nodes[-1], node.attrs["kind"]
        left, right = node.inputs
        other = (right if left is last else left).value
        if other is None or node.shape != last.shape or not np.isfinite(other).all():
            return False
        other = other.astype(np.float64)
        if head.op is operators.binary:
            fits = kind == "add" and head.attrs["kind"] == "multiply" and self.shift is None
        else:
            fits, other = self._takes(other), other.ravel()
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


def factor_and_offset(node: Node) -> tuple[np.ndarray, ...]:
    """A batch normalisation as x * factor + offset."""
    scale, shift, mean, variance = (np.asarray(source.value, np.float64) for source in node.inputs[1:])
    with np.errstate(all="ignore"):
        factor = scale / np.sqrt(variance + node.attrs["epsilon"])
        return np.broadcast_arrays(factor, shift - mean * factor)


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
