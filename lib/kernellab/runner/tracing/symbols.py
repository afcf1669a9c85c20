"""Numbers that remember how they were made. Each has its value too, so the code takes its usual branches."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

MOST_SYMBOLS = 60_000
_SAME_NUMBER = (float, np.float32, np.float64)
_EXTREMES = {"max": max, "amax": max, "maximum": max, "min": min, "amin": min, "minimum": min}


class Tape:
    """Every symbol of one run, oldest first. `step` numbers the statement that is running."""

    def __init__(self) -> None:
        self.symbols: list[Symbol] = []
        self.step = -1
        self.compares = False  # whether the data may have chosen a branch

    def array(self, position: int, values: np.ndarray) -> np.ndarray:
        """The argument at `position`, with a symbol in each element."""
        elements = np.empty(values.shape, object)
        for index in np.ndindex(values.shape):
            elements[index] = Symbol(self, "element", float(values[index]), detail=(position, *index))
        return elements

    def apply(self, name: str, function: Callable[..., Any], *operands: Any) -> Any:
        value = function(*map(value_of, operands))
        self.compares |= isinstance(value, bool | np.bool_) or name in ("max", "min")
        if isinstance(value, bool | np.bool_) or not any(isinstance(each, Symbol) for each in operands):
            return value
        return Symbol(self, name, value, [self.symbol(each) for each in operands])

    def symbol(self, value: Any) -> "Symbol":
        return value if isinstance(value, Symbol) else Symbol(self, "number", float(value))

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """`function(*args)`, for functions that would turn symbols into floats, or make arrays that can't hold any."""
        name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
        operands = (owner, *args) if isinstance(owner, np.ndarray) else args
        is_library = not hasattr(function, "__code__")
        if is_library and not kwargs and any(map(_is_symbolic, operands)):
            if function in _SAME_NUMBER:
                return args[0]
            if name == "astype" and np.dtype(args[0]).kind == "f":
                return operands[0].copy()
            if isinstance(function, np.ufunc) and function.signature is None and len(args) == function.nin:
                label = _EXTREMES[name].__name__ if name in _EXTREMES else name
                result = np.frompyfunc(lambda *each: self.apply(label, function, *each), function.nin, 1)(*args)
                return result.astype(bool) if function.types[0].endswith("->?") and name.startswith("is") else result
            if name in _EXTREMES and (len(operands) == 1 or function in (max, min)):
                choose, among = _EXTREMES[name], np.ravel(operands[0]) if len(operands) == 1 else operands
                return self.apply(choose.__name__, lambda *values: choose(values), *among)
            if function in (int, round) or owner is math:
                return self.apply(name, function, *args)
        if is_library:
            args = tuple(arg.value if isinstance(arg, Symbol) and arg.constant else arg for arg in args)
        result = function(*args, **kwargs)
        return result.astype(object) if isinstance(result, np.ndarray) and result.dtype.kind == "f" else result


def _arithmetic(name: str, function: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def forward(self: "Symbol", other: Any) -> Any:
        return NotImplemented if isinstance(other, np.ndarray) else self.tape.apply(name, function, self, other)

    return forward, lambda self, other: self.tape.apply(name, function, other, self)


class Symbol:
    """`operation` made it from `operands`. It is `constant` if no element of an argument went into it."""

    __slots__ = ("constant", "detail", "number", "operands", "operation", "step", "tape", "value")

    def __init__(
        self, tape: Tape, operation: str, value: Any, operands: Sequence["Symbol"] = (), detail: Any = None
    ) -> None:
        self.tape, self.operation, self.value, self.operands, self.detail = tape, operation, value, operands, detail
        self.constant: bool = operation != "element" and all(operand.constant for operand in operands)
        self.step, self.number = tape.step, len(tape.symbols)
        if self.number > MOST_SYMBOLS:
            raise MemoryError
        tape.symbols.append(self)

    __add__, __radd__ = _arithmetic("add", operator.add)
    __sub__, __rsub__ = _arithmetic("subtract", operator.sub)
    __mul__, __rmul__ = _arithmetic("multiply", operator.mul)
    __truediv__, __rtruediv__ = _arithmetic("divide", operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic("floor_divide", operator.floordiv)
    __mod__, __rmod__ = _arithmetic("mod", operator.mod)
    __pow__, __rpow__ = _arithmetic("power", operator.pow)
    __lt__, __le__ = _arithmetic("", operator.lt)[0], _arithmetic("", operator.le)[0]
    __gt__, __ge__ = _arithmetic("", operator.gt)[0], _arithmetic("", operator.ge)[0]
    __eq__, __ne__ = _arithmetic("", operator.eq)[0], _arithmetic("", operator.ne)[0]
    __hash__ = None  # type: ignore[assignment]

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return self.tape.apply("abs", abs, self)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __float__(self) -> float:
        if not self.constant:
            raise TypeError("a float would forget where this came from")
        return float(self.value)

    def __int__(self) -> int:
        return int(float(self))


def value_of(value: Any) -> Any:
    return value.value if isinstance(value, Symbol) else value


def _is_symbolic(value: Any) -> bool:
    if isinstance(value, Symbol):
        return not value.constant
    return isinstance(value, np.ndarray) and value.dtype == object
