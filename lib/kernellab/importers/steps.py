"""What both formats are read into: named steps, each a function of earlier steps' results."""

import graphlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from kernellab.errors import KernellabError, ShapeError
from kernellab.graph import Node, constant, placeholder
from kernellab.graph.model import InputSpec, Model
from kernellab.importers import layouts, names
from kernellab.importers.support import brief


@dataclass(frozen=True)
class Ref:
    """Stands for a value: an input, a stored constant or a step's result."""

    key: Hashable


def refs_in(structure: Any) -> Iterator[Ref]:
    """A dict is walked in the order of its keys, as Keras does."""
    if isinstance(structure, Ref):
        yield structure
    elif isinstance(structure, dict):
        yield from refs_in([structure[key] for key in sorted(structure)])
    elif isinstance(structure, list | tuple):
        for item in structure:
            yield from refs_in(item)


def replaced(structure: Any, value_of: Callable[[Ref], Any]) -> Any:
    if isinstance(structure, Ref):
        return value_of(structure)
    if isinstance(structure, dict):
        return {key: replaced(item, value_of) for key, item in structure.items()}
    if isinstance(structure, list | tuple):
        return [replaced(item, value_of) for item in structure]
    return structure


@dataclass(frozen=True, eq=False)
class Step:
    """`function` returns a value or a list of them. `outputs` says which of those are kept, and as what."""

    name: str
    function: Callable[..., Any]
    args: Sequence[Any]
    kwargs: dict[str, Any]
    outputs: dict[int, Ref]

    @property
    def inputs(self) -> list[Ref]:
        return list(refs_in([self.args, self.kwargs]))


def running_order(steps: Sequence[Step], outputs: Sequence[Ref]) -> list[Step]:
    """The steps that the outputs need, each after those that it reads."""
    makers = {ref: step for step in steps for ref in step.outputs.values()}
    needs: dict[Step, list[Step]] = {}
    pending = [makers[ref] for ref in outputs if ref in makers]
    while pending:
        if (step := pending.pop()) not in needs:
            needs[step] = [makers[ref] for ref in step.inputs if ref in makers]
            pending.extend(needs[step])
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        raise KernellabError(f"layer {brief(error.args[1][0].name)} depends on its own output") from None


def describe(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{brief(error.args[0].key if isinstance(error.args[0], Ref) else error.args[0])} is missing"
    return brief(error)


@dataclass(frozen=True)
class Network:
    """`steps` are in running order. An input's value is `Ref(its name)`."""

    inputs: Sequence[InputSpec]
    outputs: Sequence[tuple[str, Ref]]
    steps: Sequence[Step]
    constants: dict[Ref, np.ndarray] = field(default_factory=dict)

    def model(self, file: str) -> Model:
        """Lowers once if the file gives the shapes, so that a fault shows on loading rather than on first use."""
        if not self.outputs:
            raise KernellabError(f"{file}: the model has no outputs")
        shapes = {spec.name: spec.shape for spec in self.inputs if spec.shape is not None and not spec.static}
        if len(shapes) == len(self.inputs) and not any(None in shape[1:] for shape in shapes.values()):
            trial = {name: tuple(1 if size is None else size for size in shape) for name, shape in shapes.items()}
            try:
                self._lower(file, {name: placeholder(name, shape) for name, shape in trial.items()})
            except ShapeError:
                # A model that mixes its samples may need more than one of them.
                if not any(None in shape for shape in shapes.values()):
                    raise
        return Model(tuple(self.inputs), tuple(name for name, _ in self.outputs), partial(self._lower, file))

    def _lower(self, file: str, inputs: dict[str, Any]) -> list[Node]:
        values: dict[Ref, Any] = self.constants | {Ref(name): value for name, value in inputs.items()}
        layers: dict[Node, str] = {}
        for step in self.steps:
            try:
                args, kwargs = replaced([step.args, step.kwargs], values.__getitem__)
                with np.errstate(all="ignore"):
                    result = step.function(*args, **kwargs)
                results = result if isinstance(result, list) else [result]
                values.update({ref: results[index] for index, ref in step.outputs.items()})
            except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError) as error:
                kind = ShapeError if isinstance(error, ShapeError) else KernellabError
                raise kind(f"{file}: layer {brief(step.name)}: {describe(error)}") from error
            names.name_after(layers, step.name, results)
        if missing := [name for name, ref in self.outputs if ref not in values]:
            raise KernellabError(f"{file}: no layer gives the output {brief(missing[0])}")
        outputs = [x if isinstance(x := values[ref], Node) else constant(x, name) for name, ref in self.outputs]
        outputs = layouts.without_spare_transposes(names.renamed(outputs, layers.__getitem__))
        return names.made_unique(outputs, inputs)
