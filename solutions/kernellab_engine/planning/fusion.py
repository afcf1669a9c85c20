"""Finds the chains of layers that one kernel can do, so that the values between them never reach memory."""

from dataclasses import dataclass, field

import numpy as np

from kernellab.golden import operators
from kernellab.golden.operators.windows import window_of
from kernellab.graph import Graph, Node
from kernellab_engine.kernels.elementwise import MOST_SOURCES
from kernellab_engine.planning.plan import NO_LIMITS, Limits

PRODUCTS = (operators.conv2d, operators.linear, operators.matmul)
ELEMENTWISE = (operators.relu, operators.unary, operators.binary, operators.batch_norm)
LONGEST_FORMULA = 8


@dataclass(eq=False)
class Chain:
    """Layers that work element by element make one formula.

    A product goes on: times `scale`, plus `shift`, plus `residual`, held within `limits`, max pooled over `pool`².
    """

    nodes: list[Node]
    scale: np.ndarray = field(default_factory=lambda: np.ones(()))
    shift: np.ndarray | None = None
    residual: Node | None = None
    limits: Limits = NO_LIMITS
    pool: int = 1

    @property
    def sources(self) -> list[Node]:
        """The values that its rule is given."""
        if self.nodes[0].op in ELEMENTWISE:
            return outside(self.nodes)
        return [*self.nodes[0].inputs, *([self.residual] if self.residual else [])]

    def absorb(self, node: Node) -> bool:
        """Takes in a layer that reads the last one, if it can."""
        head = self.nodes[0]
        fits = self._finishes(node) if head.op in PRODUCTS else head.op in ELEMENTWISE and self._extends(node)
        if fits:
            self.nodes.append(node)
        return fits

    def _extends(self, node: Node) -> bool:
        if node.op not in ELEMENTWISE or node.shape != self.nodes[-1].shape or len(self.nodes) == LONGEST_FORMULA:
            return False
        nodes = [*self.nodes, node]
        norms = [each for each in nodes if each.op is operators.batch_norm]  # Each has a factor and an offset.
        operands = {source for each in nodes for source in each.inputs[: 1 if each in norms else None]}
        arrays = [source for source in operands.difference(nodes) if source.value is None or source.value.size > 1]
        return len(arrays) + 2 * len(norms) <= MOST_SOURCES

    def _finishes(self, node: Node) -> bool:
        if limits := limits_of(node):
            if self.limits != NO_LIMITS:
                return False
            self.limits = limits
            return True
        if self.pool > 1 or self.residual:
            return False
        if halves(node) and self.nodes[0].op is operators.conv2d:
            self.pool = 2
            return True
        if self.limits != NO_LIMITS or node.shape != self.nodes[-1].shape:
            return False
        if node.op is operators.batch_norm:
            return self._fold(*factor_and_offset(node))
        return node.op is operators.binary and self._take_arithmetic(node)

    def _take_arithmetic(self, node: Node) -> bool:
        """Biases and scales arrive as arithmetic with constants."""
        (left, right), kind, last = node.inputs, node.attrs["kind"], self.nodes[-1]
        other = right if left is last else left
        if other.value is None:
            self.residual = other if kind == "add" and other.shape == node.shape else None
            return self.residual is not None
        value = other.value.astype(np.float64)
        one, zero = np.ones_like(value), np.zeros_like(value)
        with np.errstate(all="ignore"):
            forms = {"add": (one, value), "multiply": (value, zero)}
            forms |= {"subtract": (one, -value), "divide": (1 / value, zero)} if left is last else {}
        return kind in forms and self._fold(*forms[kind])

    def _fold(self, factor: np.ndarray, offset: np.ndarray) -> bool:
        """Works them into stored weights, if there is one of each for each output channel."""
        head = self.nodes[0]
        by_matrix = head.op is operators.matmul
        sizes = (1,) * (len(head.shape) - offset.ndim) + offset.shape
        stored = all(source.value is not None for source in head.inputs[1:])
        if not stored or (by_matrix and len(head.inputs[1].shape) != 2) or offset.size != sizes[-1 if by_matrix else 1]:
            return False
        if not np.isfinite([factor, offset]).all():
            return False
        self.scale = self.scale * factor.ravel()
        self.shift = (0 if self.shift is None else self.shift) * factor.ravel() + offset.ravel()
        return True


def outside(nodes: list[Node]) -> list[Node]:
    """What these layers read, apart from each other."""
    return list(dict.fromkeys(source for node in nodes for source in node.inputs if source not in nodes))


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
    """Every layer in exactly one chain. They are in the order of their last layers, in which they can run."""
    ends: dict[Node, Chain] = {}
    for node in graph.layers:
        alone = [s for s in node.inputs if s in ends and len(graph.readers[s]) == 1 and s not in graph.outputs]
        taker = next((source for source in reversed(alone) if ends[source].absorb(node)), None)
        ends[node] = ends.pop(taker) if taker else Chain([node])
    return list(ends.values())
