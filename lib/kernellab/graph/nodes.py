"""A network for inputs of known shapes: nodes, each one operator applied to earlier nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from kernellab.errors import ShapeError
from kernellab.graph.shapes import Shape


@dataclass(frozen=True, eq=False)
class Operator:
    """`shape` takes the inputs' shapes and `golden` their values; both take the node's attrs by name."""

    name: str
    shape: Callable[..., Shape]
    golden: Callable[..., np.ndarray]

    def __call__(self, *inputs: Node | np.ndarray | float, name: str = "", **attrs: Any) -> Node:
        """A new node. Arrays and numbers among the inputs become constants."""
        nodes = tuple(value if isinstance(value, Node) else constant(value) for value in inputs)
        try:
            shape = self.shape(*(node.shape for node in nodes), **attrs)
        except ShapeError as error:
            raise ShapeError(f"layer {name or self.name}: {error}") from None
        return Node(self, nodes, attrs, name or self.name, shape)


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    op: Operator
    inputs: tuple[Node, ...]
    attrs: dict[str, Any]
    name: str
    shape: Shape

    def __repr__(self) -> str:
        return f"<{self.op.name} {self.name!r} {self.shape}>"

    @property
    def value(self) -> np.ndarray | None:
        """A constant's array, and None for any other node."""
        return self.attrs["value"] if self.op is CONSTANT else None

    def applied_to(self, inputs: Iterable[Node]) -> Node:
        return self.op(*inputs, name=self.name, **self.attrs)


def _unfed(shape: Shape) -> np.ndarray:
    raise AssertionError("an input is fed, never computed")


INPUT = Operator("input", lambda shape: shape, _unfed)
CONSTANT = Operator("constant", lambda value: value.shape, lambda value: value)


def placeholder(name: str, shape: Shape) -> Node:
    return INPUT(name=name, shape=tuple(shape))


def constant(value: np.ndarray | float, name: str = "") -> Node:
    return CONSTANT(name=name, value=np.asarray(value))


class HasInputs(Protocol):
    @property
    def inputs(self) -> Sequence[Self]: ...


T = TypeVar("T", bound=HasInputs)


def in_order(outputs: Iterable[T]) -> list[T]:
    """All that the outputs depend on, inputs first. It doesn't recurse, so depth is no limit."""
    done: dict[T, None] = {}
    pending = list(outputs)[::-1]
    while pending:
        waiting = [source for source in pending[-1].inputs if source not in done]
        if waiting:
            pending.extend(reversed(waiting))
        else:
            done[pending.pop()] = None
    return list(done)


@dataclass(frozen=True, eq=False)
class Graph:
    inputs: tuple[Node, ...]
    outputs: tuple[Node, ...]

    @cached_property
    def nodes(self) -> list[Node]:
        return in_order([*self.inputs, *self.outputs])

    @cached_property
    def layers(self) -> list[Node]:
        """The nodes that compute, in an order in which they can run."""
        return [node for node in self.nodes if node.inputs]

    @cached_property
    def readers(self) -> dict[Node, list[Node]]:
        readers: dict[Node, list[Node]] = {node: [] for node in self.nodes}
        for node in self.layers:
            for source in node.inputs:
                readers[source].append(node)
        return readers

    @cached_property
    def varying(self) -> set[Node]:
        """The inputs, and the layers that depend on them."""
        nodes = set(self.inputs)
        for node in self.layers:
            if nodes.intersection(node.inputs):
                nodes.add(node)
        return nodes

    def last_read_by(self, node: Node) -> list[Node]:
        """The nodes whose values can be dropped once this layer has run."""
        return [source for source in set(node.inputs).difference(self.outputs) if self.readers[source][-1] is node]

    def with_inputs(self, shapes: Iterable[Shape]) -> Graph:
        """The same network, node for node, for inputs of other shapes."""
        new = {node: placeholder(node.name, shape) for node, shape in zip(self.inputs, shapes, strict=True)}
        for node in self.layers:
            new[node] = node.applied_to(new.get(source, source) for source in node.inputs)
        return Graph(tuple(new[node] for node in self.inputs), tuple(new.get(node, node) for node in self.outputs))

    def with_batch(self, batch: int) -> Graph:
        return self.with_inputs((batch, *node.shape[1:]) for node in self.inputs)

    @cached_property
    def batch(self) -> int | None:
        """The number of samples, if dimension 0 holds samples that never mix, so that they can run in chunks."""
        sizes = {node.shape[:1] for node in self.inputs}
        if len(sizes) != 1 or sizes == {()}:
            return None
        ((batch,),) = sizes
        varying = self.varying
        along_batch = (0 in (node.attrs.get("axis"), *node.attrs.get("axes", ())) for node in varying)
        if any(along_batch) or not varying.issuperset(self.outputs):
            return None
        # Whatever else mixes samples shows in the shapes, once the batch is a size that nothing else has.
        other = batch + 1_000_003
        try:
            pairs = zip(self.nodes, self.with_batch(other).nodes, strict=True)
        except ShapeError:
            return None
        apart = all(
            (old.shape[:1], new.shape) == ((batch,), (other, *old.shape[1:])) for old, new in pairs if old in varying
        )
        return batch if apart else None


def isolate(layers: Sequence[Node]) -> tuple[Graph, tuple[Node, ...]]:
    """A graph of these layers alone, whose output is the last one's, and the outside nodes that feed it."""
    new: dict[Node, Node] = {}
    feeds = []
    for node in layers:
        for source in node.inputs:
            if source not in new and source.op is not CONSTANT:
                new[source] = placeholder(source.name, source.shape)
                feeds.append(source)
        new[node] = node.applied_to(new.get(source, source) for source in node.inputs)
    return Graph(tuple(new[source] for source in feeds), (new[layers[-1]],)), tuple(feeds)
