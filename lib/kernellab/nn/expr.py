"""An expression: a layer applied to other expressions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from kernellab.errors import KernellabError, ShapeError
from kernellab.golden import operators
from kernellab.graph import Node, constant, in_order, placeholder
from kernellab.graph.interpreter import Builder
from kernellab.graph.model import CompiledModel, InputSpec, Model
from kernellab.graph.shapes import Shape


class AnyBatch(int):
    """A batch of one that prints as N, for checking shapes before there is any input."""

    def __repr__(self) -> str:
        return "N"


class Layer:
    """A dataclass of settings. Calling it on expressions gives a new expression."""

    kinds: ClassVar[dict[str, type[Layer]]] = {}
    arity: ClassVar[int] = 1

    def __init_subclass__(cls) -> None:
        Layer.kinds[cls.__name__] = cls

    def __call__(self, *inputs: Expr) -> Expr:
        if len(inputs) != self.arity or not all(isinstance(source, Expr) for source in inputs):
            raise KernellabError(f"{self} takes {self.arity} nn expression(s), such as the result of nn.Input2d(...)")
        return Expr(self, inputs)

    def parameters(self) -> dict[str, Shape]:
        return {}

    def lower(self, *inputs: Any, name: str) -> Node:
        """The node for this layer, from those of its inputs and then of its parameters."""
        raise NotImplementedError


@dataclass(frozen=True)
class Feed(Layer):
    name: str
    shape: tuple[int | None, ...] | None = None
    arity = 0


@dataclass(frozen=True, eq=False)
class Constant(Layer):
    value: np.ndarray
    arity = 0

    def lower(self, *inputs: Node, name: str) -> Node:
        return constant(self.value, name)


@dataclass(frozen=True)
class Arithmetic(Layer):
    kind: str
    arity = 2

    def lower(self, *inputs: Node, name: str) -> Node:
        if self.kind == "multiply" and all(source.shape for source in inputs):
            return operators.matmul(*inputs, name=name)
        return operators.binary(*inputs, kind=self.kind, name=name)


@dataclass(frozen=True)
class Negative(Layer):
    def lower(self, *inputs: Node, name: str) -> Node:
        return operators.unary(*inputs, kind="negative", name=name)


def Input(name: str) -> Expr:
    """A number or an array of any shape, fed by name."""
    return Feed(name)()


def Const(value: Any) -> Expr:
    """An expression that always gives this number or array."""
    array = np.array(value)
    if array.dtype.kind not in "biuf":
        raise KernellabError(f"a constant is a real number or an array of them, not {value!r}")
    return Constant(array)()


def expression(value: Any) -> Expr:
    return value if isinstance(value, Expr) else Const(value)


class Expr:
    __array_ufunc__ = None  # so that `array * expr` comes to __rmul__

    def __init__(self, layer: Layer, inputs: tuple[Expr, ...]) -> None:
        self.layer, self.inputs = layer, inputs
        self.params: dict[str, np.ndarray] = {}
        self.shape = self._early_shape()

    def __repr__(self) -> str:
        return f"<{self.layer}: {self.shape or 'any shape'}>"

    def __add__(self, other: Any) -> Expr:
        return Arithmetic("add")(self, expression(other))

    def __radd__(self, other: Any) -> Expr:
        return expression(other) + self

    def __sub__(self, other: Any) -> Expr:
        return Arithmetic("subtract")(self, expression(other))

    def __rsub__(self, other: Any) -> Expr:
        return expression(other) - self

    def __mul__(self, other: Any) -> Expr:
        """Scaling by a number, or the product of two matrices."""
        return Arithmetic("multiply")(self, expression(other))

    def __rmul__(self, other: Any) -> Expr:
        return expression(other) * self

    def __neg__(self) -> Expr:
        return Negative()(self)

    def _early_shape(self) -> Shape | None:
        """The shape, if it is known without input, so that a mistake is reported on the line that makes it."""
        if isinstance(self.layer, Feed):
            sizes = self.layer.shape
            return None if sizes is None else tuple(AnyBatch(1) if size is None else size for size in sizes)
        known = [source.shape for source in self.inputs if source.shape is not None]
        # A product's fit may depend on the batch size.
        if len(known) < len(self.inputs) or self.layer in (Arithmetic("multiply"), ScaledBy()):
            return None
        nodes = [placeholder("", shape) for shape in (*known, *self.layer.parameters().values())]
        shape = self.layer.lower(*nodes, name=getattr(self.layer, "name", repr(self.layer))).shape
        batch = known[0][:1] if known else ()
        return (*batch, *shape[1:]) if shape[:1] == batch != () else shape

    def resolve(self, params: Mapping[str, Any]) -> Expr:
        """Takes each layer's parameters, such as "c1.weight", from a dict or an .npz. On an error, it takes none."""
        found = {
            expr: {key: _parameter(params, key, shape) for key, shape in expr.layer.parameters().items()}
            for expr in in_order([self])
        }
        for expr, values in found.items():
            expr.params = values
        return self

    def model(self) -> Model:
        """The network with the parameters that it has now."""
        return self.model_and_parameters()[0]

    def current(self, key: str) -> np.ndarray:
        """A copy of one of this layer's own parameters."""
        return _parameter(self.params, key, self.layer.parameters()[key])

    def model_and_parameters(self) -> tuple[Model, dict[Node, Expr]]:
        """Also the node of each parameter in the model's graphs, with the expression that holds it."""
        exprs = in_order([self])
        params = {expr: [constant(expr.current(key), key) for key in expr.layer.parameters()] for expr in exprs}
        scales = {expr.inputs[1] for expr in exprs if isinstance(expr.layer, ScaledBy)}
        specs: dict[str, InputSpec] = {}
        for expr in exprs:
            if isinstance(expr.layer, Feed):
                spec = InputSpec(expr.layer.name, expr.layer.shape, static=expr in scales)
                if specs.setdefault(spec.name, spec) != spec:
                    raise KernellabError(f"two different inputs are named {spec.name}")

        def lower(inputs: dict[str, Any]) -> list[Node]:
            nodes: dict[Expr, Node] = {}
            for expr, name in zip(exprs, _names(exprs), strict=True):
                if isinstance(expr.layer, Feed):
                    nodes[expr] = constant(inputs[name]) if specs[name].static else inputs[name]
                else:
                    nodes[expr] = expr.layer.lower(*(nodes[source] for source in expr.inputs), *params[expr], name=name)
            return [nodes[self]]

        holders = {node: expr for expr in exprs for node in params[expr]}
        return Model(tuple(specs.values()), (_names(exprs)[-1],), lower), holders

    def compile(self, builder: Builder) -> CompiledModel:
        return self.model().compile(builder)

    def to_plain(self) -> list[dict[str, Any]]:
        """The network as lists, dicts, text, numbers and arrays, to cross between processes without a pickle."""
        positions = {expr: position for position, expr in enumerate(in_order([self]))}
        return [
            {
                "kind": type(expr.layer).__name__,
                "settings": {field.name: getattr(expr.layer, field.name) for field in fields(expr.layer)},  # type: ignore[arg-type]
                "inputs": [positions[source] for source in expr.inputs],
                "params": expr.params,
            }
            for expr in positions
        ]

    @staticmethod
    def from_plain(plain: list[dict[str, Any]]) -> Expr:
        exprs: list[Expr] = []
        try:
            for entry in plain:
                exprs.append(Layer.kinds[entry["kind"]](**entry["settings"])(*(exprs[i] for i in entry["inputs"])))
                exprs[-1].params = dict(entry["params"])
            return exprs[-1]
        except (LookupError, TypeError, AttributeError, NotImplementedError) as error:
            raise KernellabError(f"this isn't a network made of nn's layers ({error!r})") from error


@dataclass(frozen=True)
class ScaledBy(Layer):
    """A nearest resize whose scales, (scale_h, scale_w), are its second input."""

    arity = 2

    def lower(self, *inputs: Node, name: str) -> Node:
        x, scales = inputs
        if scales.value is None or scales.shape != (2,):
            raise ShapeError(f"layer {name}: scales must be an Input or a Const of shape (2,), not {scales.shape}")
        return operators.resize_nearest(x, scale_h=float(scales.value[0]), scale_w=float(scales.value[1]), name=name)


def _parameter(params: Mapping[str, Any], key: str, shape: Shape) -> np.ndarray:
    layer = key.rpartition(".")[0]
    if key not in params:
        given = ", ".join(f"{name} {np.shape(params[name])}" for name in list(params)[:12])
        remedy = f"Given: {given}" if given else "Call resolve(params) first"
        raise KernellabError(f"layer {layer}: the parameter {key}, of shape {shape}, is missing. {remedy}")
    value = np.array(params[key])
    if value.shape != shape:
        raise ShapeError(f"layer {layer}: {key} should have shape {shape}, but has shape {value.shape}")
    if value.dtype.kind not in "biuf":
        raise KernellabError(f"layer {layer}: {key} should hold real numbers, but has dtype {value.dtype}")
    return value


def _names(exprs: list[Expr]) -> list[str]:
    """A layer's own name, or else its kind and a count: relu1, relu2."""
    counts: Counter[str] = Counter()
    names = []
    for expr in exprs:
        kind = getattr(expr.layer, "kind", type(expr.layer).__name__.lower().removesuffix("2d"))
        counts[kind] += 1
        names.append(getattr(expr.layer, "name", f"{kind}{counts[kind]}"))
    return names
