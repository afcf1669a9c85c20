"""A network for inputs of known shapes: nodes, each one operator applied to earlier nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, partial
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from kernellab.errors import ShapeError
from kernellab.graph.shapes import Shape

Kernel = Callable[..., Any]
Kernels = Mapping[str, Kernel]

# The receptive field of an element. The explorer works each of these out in the browser, in fields.js.
Reads = StrEnum(
    "Reads",
    "SAME_CELL WINDOW WINDOW_OF_GROUP SAMPLE AXIS AXES SCALED TRANSPOSED RESHAPED JOINED PADDED PICKED EVERYTHING",
)


def none(*_: Any, **__: Any) -> Any:
    return None


def own_kind(operator: Any, node: Node) -> Any:
    return {operator.name: operator.adapt}


def plainly(call: Kernel, shape: Shape, *args: Any) -> np.ndarray:
    """Call a kernel as the check does: Numba compiles anew for an array that is strided or read-only."""
    return call(shape, *(np.require(x, None, ("C", "W")) if isinstance(x, np.ndarray) else x for x in args))


class Operator:
    """All that is true of one kind of layer. A subclass states every fact below, or can't be instantiated.

    The functions that take arrays or shapes also take the node's attrs, by name. `none` says that a fact doesn't apply.
    """

    name: str
    shape: Callable[..., Shape]  # (*input shapes)
    golden: Callable[..., np.ndarray]  # (*inputs)
    gradient: Callable[..., Any]  # (backward kernels by name, grad, output, *inputs): a gradient for each input
    rounding: Callable[..., np.ndarray]  # (golden.rounding.Rounding): how far off a right kernel may be
    multiply_adds: Callable[..., Any]  # (node): how many for each element of the output
    mixes_samples: Callable[..., Any]  # (): whether it works along dimension 0, though the shapes may not show it
    any_layout: bool  # whether it leaves each axis in its place, and so works on NHWC as on NCHW
    reads: Reads
    # (node): the kinds of kernel that can run this layer, the closest first, each with its `adapt(call, *inputs)`. That
    # gives the output, from `call(shape of the result, *arguments)` of the kernel. A kernel is simpler than a layer:
    # one stride, even padding, no groups. So `adapt` moves data about, and leaves the arithmetic to the kernel.
    kinds: Callable[..., Any]

    def __init__(self) -> None:
        if missing := [fact for fact in Operator.__annotations__ if not hasattr(self, fact)]:
            raise TypeError(f"the operator {type(self).__name__} doesn't state its {', '.join(missing)}")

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

    @property
    def operation(self) -> str:
        """Its operator's name. For an operator that does several things, it is the one done here, such as "add"."""
        return self.attrs.get("kind", self.op.name)

    def applied_to(self, inputs: Iterable[Node]) -> Node:
        return self.op(*inputs, name=self.name, **self.attrs)

    def golden(self, *inputs: np.ndarray) -> np.ndarray:
        return self.op.golden(*inputs, **self.attrs)

    @cached_property
    def kinds(self) -> Kernels:
        """The kinds of kernel that can run this layer, the closest first. None takes an empty array."""
        return {} if any(0 in node.shape for node in (self, *self.inputs)) else self.op.kinds(self) or {}

    def run_on(self, kind: str, call: Kernel, *inputs: np.ndarray) -> np.ndarray:
        """The output, from `call(shape, *arguments)`: a kernel of this kind, whose result it must hold to the shape."""
        return self.kinds[kind](partial(plainly, call), *inputs, **self.attrs)

    def arguments(self, *inputs: np.ndarray) -> tuple[Any, ...] | None:
        """What the kernel of its operator's name is given, if the layer is just one call of it on this very x."""
        calls = []

        def record(shape: Shape, *args: Any) -> np.ndarray:
            calls.append((shape, args))
            return np.zeros(shape)

        if self.op.name not in self.kinds:
            return None
        out = self.run_on(self.op.name, record, *inputs)
        (shape, args), *others = calls
        return args if not others and shape == out.shape and np.array_equal(args[0], inputs[0], True) else None


class Source(Operator):
    """A value that is given, and never computed."""

    reads, any_layout = Reads.EVERYTHING, False
    golden = gradient = rounding = multiply_adds = mixes_samples = kinds = none

    def __init__(self, name: str, shape: Callable[..., Shape]) -> None:
        self.name, self.shape = name, shape


INPUT, CONSTANT = Source("input", lambda shape: shape), Source("constant", lambda value: value.shape)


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

    @property
    def constants(self) -> dict[Node, np.ndarray]:
        return {node: node.value for node in self.nodes if node.value is not None}

    def last_read_by(self, node: Node) -> list[Node]:
        """The nodes whose values can be dropped once this layer has run."""
        return [source for source in set(node.inputs).difference(self.outputs) if self.readers[source][-1] is node]

    def with_batch(self, batch: int) -> Graph:
        """The same network, node for node, for another number of samples."""
        new = {node: placeholder(node.name, (batch, *node.shape[1:])) for node in self.inputs}
        for node in self.layers:
            new[node] = node.applied_to(new.get(source, source) for source in node.inputs)
        return Graph(tuple(new[node] for node in self.inputs), tuple(new.get(node, node) for node in self.outputs))

    @cached_property
    def batch(self) -> int | None:
        """The number of samples, if dimension 0 holds samples that never mix, so that they can run in chunks."""
        sizes = {node.shape[:1] for node in self.inputs}
        if len(sizes) != 1 or sizes == {()}:
            return None
        ((batch,),) = sizes
        varying = self.varying
        if any(node.op.mixes_samples(**node.attrs) for node in varying) or not varying.issuperset(self.outputs):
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
