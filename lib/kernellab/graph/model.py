"""A network before its input shapes are known, and the function that compiling it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernellab.errors import KernellabError, ShapeError
from kernellab.graph.arrays import working_dtype
from kernellab.graph.interpreter import Builder, Run
from kernellab.graph.nodes import Graph, Node, placeholder

BUILDS_KEPT = 8


@dataclass(frozen=True)
class InputSpec:
    """None stands for any size, or any shape. A `static` input's values decide shapes, as a resize's scales do.

    An input with a `vocabulary` holds tokens, each the number of a row in a table of so many rows.
    """

    name: str
    shape: tuple[int | None, ...] | None = None
    static: bool = False
    vocabulary: int = 0

    def tokens(self, array: np.ndarray) -> np.ndarray:
        """The array, if all of it is tokens. As in NumPy, a negative one counts from the end."""
        size = self.vocabulary
        if (strays := array[~((-size <= array) & (array < size) & (array == array.round()))]).size:
            raise KernellabError(f"input {self.name}: expected tokens from 0 to {size - 1}, but got {strays[0]}")
        return array

    def accepts(self, shape: tuple[int, ...]) -> bool:
        if self.shape is None:
            return True
        return len(shape) == len(self.shape) and all(a in (None, b) for a, b in zip(self.shape, shape, strict=True))


@dataclass(frozen=True, eq=False)
class Model:
    """`lower` gets a node for each input, or the array of a static one, by name. It returns the output nodes."""

    inputs: tuple[InputSpec, ...]
    output_names: tuple[str, ...]
    lower: Callable[[dict[str, Any]], Sequence[Node]]

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[np.ndarray]:
        """One array for each input, in order, from arguments by position or by name."""
        names = [spec.name for spec in self.inputs]
        given = dict(zip(names, args, strict=False)) | dict(kwargs)
        if len(args) + len(kwargs) != len(names) or given.keys() != set(names):
            got = [*(["an array"] * len(args)), *kwargs]
            raise KernellabError(f"the inputs are: {', '.join(names) or 'none'}, but got: {', '.join(got) or 'none'}")
        arrays = [np.asarray(given[name]) for name in names]
        for name, array in zip(names, arrays, strict=True):
            if array.dtype.kind not in "biuf":
                raise KernellabError(f"input {name}: expected real numbers, but got dtype {array.dtype}")
        return arrays

    def fed(self, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The arrays that the graph takes: all but the static ones. Tokens take the dtype that the others decide."""
        given = [(spec, array) for spec, array in zip(self.inputs, arrays, strict=True) if not spec.static]
        dtype = working_dtype([array for spec, array in given if not spec.vocabulary] or [array for _, array in given])
        return [spec.tokens(array).astype(dtype) if spec.vocabulary else array for spec, array in given]

    def graph(self, arrays: Sequence[np.ndarray]) -> Graph:
        """The graph for inputs like these. A file saved for one sample takes a batch too, if samples never mix."""
        given = list(zip(self.inputs, arrays, strict=True))
        misfits = [(spec, array.shape) for spec, array in given if not spec.accepts(array.shape)]
        if not misfits:
            return self._lowered(given)
        singles = [(spec, array[:1] if array.ndim and not spec.static else array) for spec, array in given]
        batches = {array.shape[:1] for array in self.fed(arrays)}
        if len(batches) == 1 and all(spec.accepts(array.shape) for spec, array in singles):
            single = self._lowered(singles)
            if single.batch == 1:
                return single.with_batch(*batches.pop())
        spec, shape = misfits[0]
        raise ShapeError(f"input {spec.name}: expected shape {str(spec.shape).replace('None', 'N')}, but got {shape}")

    def _lowered(self, given: list[tuple[InputSpec, np.ndarray]]) -> Graph:
        nodes = {spec.name: placeholder(spec.name, array.shape) for spec, array in given if not spec.static}
        statics = {spec.name: array for spec, array in given if spec.static}
        return Graph(tuple(nodes.values()), tuple(self.lower(nodes | statics)))

    def compile(self, builder: Builder) -> "CompiledModel":
        if not isinstance(builder, Builder):
            raise KernellabError(f"compile takes a builder, such as golden.Builder(), not {builder!r}")
        return CompiledModel(self, builder)


class CompiledModel:
    """Call it with the inputs, by position or by name. It returns one array, or a tuple for several outputs."""

    def __init__(self, model: Model, builder: Builder) -> None:
        self._model, self._builder = model, builder
        self._known: dict[tuple[Any, ...], tuple[list[int], Run]] = {}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # A small network takes microseconds, so a call like an earlier one is matched with the least work.
        arrays = [np.asarray(value) for value in (*args, *kwargs.values())]
        key = (*kwargs, *[(x.shape, x.dtype) for x in arrays])
        order, run = self._known.get(key) or self._prepare(key, args, kwargs)
        outputs = run(*[arrays[position] for position in order])
        return outputs[0] if len(outputs) == 1 else outputs

    def _prepare(self, key: tuple[Any, ...], args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[list[int], Run]:
        """Which of the arguments the graph takes, in what order, and the built graph."""
        specs, arrays = self._model.inputs, self._model.bind(args, kwargs)
        key += tuple(array.tobytes() for spec, array in zip(specs, arrays, strict=True) if spec.static)
        if key not in self._known:
            given = [*(spec.name for spec in specs[: len(args)]), *kwargs]
            run = self._builder.build(self._model.graph(arrays), self._builder.dtype(self._model.fed(arrays)))
            self._known = dict(list(self._known.items())[1 - BUILDS_KEPT :])
            if any(spec.vocabulary for spec in specs):  # Tokens are checked at every call.
                self._known[key] = [given.index(spec.name) for spec in specs], lambda *x: run(*self._model.fed(x))
            else:
                self._known[key] = [given.index(spec.name) for spec in specs if not spec.static], run
        return self._known[key]
