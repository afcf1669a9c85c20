"""Small formulas on arrays, and their gradients. These come from nudging the inputs, so no backward rule is here."""

import ast
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from kernellab.errors import KernellabError

# By the name of a tensor's method. Each must also work on complex numbers.
METHODS: dict[str, Callable[..., Any]] = {
    "__add__": np.add,
    "__mul__": np.multiply,
    "__matmul__": np.matmul,
    "relu": lambda x: np.where(x.real > 0, x, 0),
    "exp": np.exp,
    "sum": np.sum,
}
_SIGNS = {ast.Add: "__add__", ast.Mult: "__mul__", ast.MatMult: "__matmul__"}
_NUDGE = 1e-30  # An imaginary nudge gives the slope with no subtraction, so it is exact up to rounding.

Use = tuple[int, int]  # a term, and a place among its parents


class CalculationTerm(NamedTuple):
    name: str
    method: str = ""  # empty for an input
    parents: tuple[int, ...] = ()


class Calculation:
    """Text such as `h = a * b; out = h + a`, and its inputs. `terms` has the inputs, and then each result in turn."""

    def __init__(self, text: str, inputs: Mapping[str, Any]) -> None:
        self.text, self.inputs = text, {name: np.array(value, float) for name, value in inputs.items()}
        self.terms = [CalculationTerm(name) for name in inputs]
        self._named = {name: index for index, name in enumerate(inputs)}
        try:
            for statement in ast.parse(text.strip()).body:
                match statement:
                    case ast.Assign([ast.Name(name)], value):
                        self._named[name] = self._add(value, name)
                    case _:
                        self._add(statement.value if isinstance(statement, ast.Expr) else statement)
            if len(self.terms) == len(inputs):
                raise ValueError("it has no operation")
            self.values = [value.real for value in self._run()]
        except (SyntaxError, ValueError, RecursionError) as error:
            raise KernellabError(f"the formula {text[:200]!r} can't be worked out: {error}") from None

    def gradient(self, term: int, weight: Any = 1, cut: Collection[Use] = ()) -> np.ndarray:
        """The slope of `sum(weight * the last term)` at each element of a term. Uses that are `cut` don't count."""
        slopes = np.zeros(self.values[term].shape)
        for index in np.ndindex(slopes.shape):
            slopes[index] = np.sum(weight * self._run((term, index), cut)[-1]).imag / _NUDGE
        return slopes

    def uses(self, term: int) -> list[Use]:
        return [
            (user, at) for user, each in enumerate(self.terms) for at, one in enumerate(each.parents) if one == term
        ]

    def needed(self) -> set[int]:
        """The last term, and all that it comes from."""
        needed = {len(self.terms) - 1}
        for index in reversed(range(len(self.terms))):
            needed.update(self.terms[index].parents if index in needed else ())
        return needed

    def _run(self, nudged: tuple[int, Any] = (-1, ()), cut: Collection[Use] = ()) -> list[np.ndarray]:
        values: list[np.ndarray] = []
        for index, (name, method, parents) in enumerate(self.terms):
            args = [values[one].real if (index, at) in cut else values[one] for at, one in enumerate(parents)]
            values.append(np.array(METHODS[method](*args) if method else self.inputs[name], complex))
            if index == nudged[0]:
                values[-1][nudged[1]] += _NUDGE * 1j
        return values

    def _add(self, node: ast.AST, name: str = "") -> int:
        match node:
            case ast.Name(known) if known in self._named and not name:
                return self._named[known]
            case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
                method, parents = _SIGNS[type(sign)], (self._add(left), self._add(right))
                self.terms.append(CalculationTerm(name or ast.unparse(node), method, parents))
            case ast.Call(ast.Attribute(owner, "relu" | "exp" | "sum" as method), [], []):
                parent = self._add(owner)
                self.terms.append(CalculationTerm(name or ast.unparse(node), method, (parent,)))
            case _:
                raise ValueError(f"{ast.unparse(node)} is no use of an input with +, *, @, .relu(), .exp() or .sum()")
        return len(self.terms) - 1
