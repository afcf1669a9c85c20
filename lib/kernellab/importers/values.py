"""A value while lowering is a node, or an array if it is already known. Operators on arrays alone run at once."""

from typing import Annotated, Any

import numpy as np

from kernellab.graph import Node, Operator
from kernellab.graph.shapes import Shape, axes_of, require
from kernellab.importers import limits

Value = Node | np.ndarray
# Marks an operator's input whose numbers must be known while lowering.
Known = Annotated[Any, "known"]


def as_value(x: Any) -> Value:
    if isinstance(x, Node):
        return x
    array = np.asarray(x)
    require(array.dtype.kind in "biuf", "expected a tensor or numbers")
    return array


def rank(x: Value) -> int:
    return len(x.shape)


def ints(values: Any) -> Shape:
    return tuple(int(value) for value in np.ravel(values))


def axis_of(axis: Any, dimensions: int) -> int:
    (axis,) = ints(axis)
    return axes_of(axis, dimensions)[0]


def apply(op: Operator, *inputs: Value | float, **attrs: Any) -> Value:
    values = [as_value(x) for x in inputs]
    shape = op.shape(*(value.shape for value in values), **attrs)
    arrays = [value for value in values if isinstance(value, np.ndarray)]
    if len(arrays) < len(values):
        limits.check_elements(shape[1:])
        return op(*values, **attrs)
    limits.check_elements(shape)
    return np.asarray(op.golden(*map(_widened, arrays), **attrs))


def _widened(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float64, copy=False) if array.dtype.kind == "f" else array
