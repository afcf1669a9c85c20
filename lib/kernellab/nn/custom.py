"""Any exercise as a layer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernellab import exercises
from kernellab.errors import KernellabError, ShapeError
from kernellab.exercises import Exercise
from kernellab.exercises.common.exercise import Array, as_tuple, cast, ranks
from kernellab.golden.rounding import Rounding
from kernellab.graph import Node, Operator
from kernellab.graph.nodes import Kernel, Kernels, Reads
from kernellab.graph.shapes import Shape, require
from kernellab.nn.expr import Expr, Layer


def Custom(exercise: str, name: str, /, **arguments: Any) -> Callable[..., Expr]:
    """A layer that computes an exercise: `Custom("batch_norm", "bn1", scale=np.ones(8), ..., epsilon=1e-5)(x)`.

    arguments: some of the kernel's, by name. An array is the parameter `NAME.scale`, which has this value until
        `resolve` or training gives it another. Anything else is a setting. The layer's inputs are the other arguments.
    """
    arrays = {key: value.copy() for key, value in arguments.items() if isinstance(value, np.ndarray)}
    settings = {key: value for key, value in arguments.items() if key not in arrays}
    layer = CustomLayer(exercise, name, {key: value.shape for key, value in arrays.items()}, settings)

    def apply(*inputs: Expr) -> Expr:
        expr = layer(*inputs)
        expr.params = dict(zip(layer.parameters(), arrays.values(), strict=True))
        return expr

    return apply


@dataclass(frozen=True)
class CustomLayer(Layer):
    exercise: str
    name: str
    shapes: dict[str, Shape]
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        if not isinstance(self.exercise, str) or not self.exercise.isidentifier():
            raise KernellabError(f"layer {self.name}: give the exercise by its name, not as {self.exercise!r}")
        exercise, given = exercises.get(self.exercise), [*self.shapes, *self.settings]
        if unknown := [key for key in given if key not in exercise.parameters]:
            raise KernellabError(f"layer {self.name}: {exercise.name} takes {exercise.parameters}, and no {unknown[0]}")
        if counts := [key for key, value in self.settings.items() if isinstance(value, Expr | list)]:
            raise KernellabError(f"layer {self.name}: {counts[0]}= takes an array, a number or a tuple")
        fed = [key for key in exercise.parameters if key not in given]
        vars(self).update(arity=len(fed), operator=CustomOperator(exercise, fed, list(self.shapes), self.settings))

    def parameters(self) -> dict[str, Shape]:
        return {f"{self.name}.{key}": tuple(shape) for key, shape in self.shapes.items()}

    def lower(self, *inputs: Node, name: str) -> Node:
        return vars(self)["operator"](*inputs, kind=self.exercise, name=name)


class CustomOperator(Operator):
    """Its nodes' inputs are the arguments named in `fed`, and then those in `parameters`."""

    name, reads, any_layout = "custom", Reads.EVERYTHING, False

    def __init__(self, exercise: Exercise, fed: list[str], parameters: list[str], settings: dict[str, Any]) -> None:
        super().__init__()
        self.exercise, self._fed, self._arrays, self._settings = exercise, fed, [*fed, *parameters], settings

    def _named(self, inputs: Sequence[Any]) -> dict[str, Any]:
        given = dict(zip(self._arrays, inputs, strict=True)) | self._settings
        return {key: given[key] for key in self.exercise.parameters}

    def _args(self, inputs: Sequence[Any]) -> list[Any]:
        return list(self._named(inputs).values())

    def _blanks(self, shapes: Sequence[Shape]) -> list[Any]:
        return self._args([np.broadcast_to(1.0, shape) for shape in shapes])

    def shape(self, *shapes: Shape, kind: str) -> Shape:
        args, checked = self._blanks(shapes), self.exercise.ranks
        require(ranks(args) in checked, f"it gives {kind} {ranks(args)}, but the cases have {' or '.join(checked)}")
        return self.exercise.shape(args)

    def golden(self, *inputs: Array, kind: str) -> Array:
        return self.exercise.expected(self._args(inputs))[0]

    def mixes_samples(self, kind: str) -> bool:
        return list(self.exercise.batched) != self._fed

    def multiply_adds(self, node: Node) -> float | None:
        count = self.exercise.operations
        args = self._blanks([source.shape for source in node.inputs])
        return count(*args) / 2 / max(math.prod(node.shape), 1) if count else None

    def rounding(self, layer: Rounding, kind: str) -> Array:
        args = [cast(arg, layer.dtype) for arg in self._args(layer.inputs)]
        return self.exercise.tolerance(args, [cast(layer.output, layer.dtype)])[0]

    def kinds(self, node: Node) -> Kernels:
        return {self.exercise.name: self.adapt}

    def adapt(self, call: Kernel, *inputs: Array, kind: str) -> Array:
        args = self._args(inputs)
        return call(self.exercise.shape(args), *args)

    def gradient(self, kernels: Kernels, grad: Array, out: Array, *inputs: Array, kind: str) -> list[Any]:
        """The exercise `NAME_backward` takes `grad`, and then what it needs by name. It gives `dx` for x, and so on."""
        name, known = f"{kind}_backward", {"out": out} | self._named(inputs)
        if name not in exercises.names():
            raise KernellabError(f"nn has no gradient for {kind}: write the exercise {name}")
        backward = exercises.get(name)
        if unknown := [key for key in backward.parameters[1:] if key not in known]:
            raise KernellabError(f"{name} takes {unknown[0]}, but after the gradient it can have: {', '.join(known)}")
        possible = [f"d{key}" for key in self.exercise.parameters if key in self._arrays]
        outputs = list(backward.outputs) or possible
        if not {f"d{key}" for key in self._fed} <= set(outputs) <= set(possible):
            raise KernellabError(f"name {name}'s outputs from {', '.join(possible)}, with one for each of its inputs")
        parts = as_tuple(kernels.get(name, backward.golden)(grad, *(known[key] for key in backward.parameters[1:])))
        if len(parts) != len(outputs):
            raise ShapeError(f"{name} must return {', '.join(outputs)}, or say in outputs= which it returns")
        named = dict(zip(outputs, parts, strict=True))
        return [named.get(f"d{key}", np.zeros_like(x)) for key, x in zip(self._arrays, inputs, strict=True)]
