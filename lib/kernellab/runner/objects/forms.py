"""How each type of data is taken apart and put together. Putting together must be safe with any parts."""

from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from types import FunctionType, GeneratorType, MethodType
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

CODE_TYPES = (FunctionType, GeneratorType, MethodType)
ATOMS = {type(None), bool, int, float, complex, str, bytes}


@dataclass(frozen=True)
class Form:
    """A value that can't change is built from its parts. One that can is built empty, from its header, and filled."""

    parts: Callable[[Any], Sequence[Any]]
    build: Callable[..., Any]
    fill: Callable[[Any, list[Any]], object] | None = None
    header: Callable[[Any], Sequence[Any]] = lambda _: ()  # plain data
    content: Callable[[Any], object] | None = None  # tells whether it has changed, where its parts' identity doesn't
    is_whole: bool = False  # its parts are made afresh each time, so there is no use in keeping them alike


def _refill(add: str) -> Callable[[Any, list[Any]], object]:
    return lambda container, parts: (container.clear(), getattr(container, add)(parts))


def _dict_parts(mapping: dict[Any, Any]) -> list[Any]:
    return [getattr(mapping, "default_factory", None), *mapping, *mapping.values()]


def _fill_dict(mapping: dict[Any, Any], parts: list[Any]) -> None:
    if isinstance(mapping, defaultdict):
        mapping.default_factory = parts[0]
    mapping.clear()
    for key, value in zip(parts[1:], parts[len(parts) // 2 + 1 :], strict=False):
        mapping[key] = value


def _dtype(description: Any) -> np.dtype:
    dtype = descr_to_dtype(description)
    if dtype.hasobject and dtype.kind != "O":
        raise TypeError(f"an array of dtype {dtype} can't be copied")
    return dtype


def _from_bytes(data: bytes, dtype: np.dtype) -> np.ndarray:
    return np.frombuffer(data, dtype) if dtype.itemsize else np.zeros(1, dtype)  # NumPy refuses this for objects


def _array_parts(array: np.ndarray) -> list[Any]:
    elements = array.flat if array.dtype == object else [array.tobytes()]
    return [array.shape, array.flags.writeable, *elements]


def _fill_array(array: np.ndarray, parts: list[Any]) -> None:
    shape, is_writeable, *elements = parts
    if array.shape != shape:
        array.resize(array.reshape(shape).shape, refcheck=False)  # as many elements as before, so none moves
    if array.dtype == object:
        array[...] = np.fromiter(elements, object, len(elements)).reshape(shape)
    else:
        array[...] = _from_bytes(elements[0], array.dtype).reshape(shape)
    array.flags.writeable = is_writeable


def _fields(*names: str) -> Callable[[Any], list[Any]]:
    return lambda value: [getattr(value, name) for name in names]


FORMS: dict[type, Form] = {
    list: Form(list, list, _refill("extend")),
    set: Form(list, set, _refill("update")),
    deque: Form(list, lambda most: deque(maxlen=most), _refill("extend"), _fields("maxlen")),
    bytearray: Form(list, bytearray, _refill("extend")),
    **{
        kind: Form(_dict_parts, lambda kind=kind: kind(), _fill_dict)
        for kind in (dict, OrderedDict, Counter, defaultdict)
    },
    np.ndarray: Form(
        _array_parts,
        lambda dtype, shape, order: np.zeros(shape, _dtype(dtype), order),
        _fill_array,
        lambda array: [dtype_to_descr(array.dtype), array.shape, "F" if np.isfortran(array) else "C"],
        lambda array: (array.shape, array.tobytes()),
    ),
    np.generic: Form(lambda number: [number.dtype, number.tobytes()], lambda dtype, data: _from_bytes(data, dtype)[0]),
    np.dtype: Form(lambda dtype: [dtype_to_descr(dtype)], _dtype, is_whole=True),
    frozenset: Form(list, lambda *parts: frozenset(parts)),
    range: Form(_fields("start", "stop", "step"), range),
    slice: Form(_fields("start", "stop", "step"), slice),
    Fraction: Form(_fields("numerator", "denominator"), Fraction),
    Decimal: Form(lambda number: [str(number)], Decimal),
    date: Form(_fields("year", "month", "day"), date),
    datetime: Form(_fields("year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo"), datetime),
    timedelta: Form(_fields("days", "seconds", "microseconds"), timedelta),
    timezone: Form(lambda zone: [zone.utcoffset(None)], timezone),
    type(NotImplemented): Form(lambda _: [], lambda: NotImplemented),
    type(...): Form(lambda _: [], lambda: ...),
}
DATA_TYPES = (*ATOMS, *FORMS, tuple)
NAMED = {kind.__name__: form for kind, form in FORMS.items()}
# The only classes that a student's process can put into the judge's hands, besides exceptions.
HARMLESS = {*ATOMS, *FORMS, *np.sctypeDict.values(), *CODE_TYPES, tuple, object, type}


def form_name(value: Any) -> str | None:
    """None for an object that isn't copied. A subclass isn't, since its methods may be the student's."""
    kind = type(value)
    if issubclass(kind, np.dtype):
        return "dtype"
    if issubclass(kind, np.generic) and kind is value.dtype.type:
        return "generic"
    if kind in FORMS:
        is_odd_zone = kind is datetime and type(value.tzinfo) not in (timezone, type(None))
        return None if is_odd_zone else kind.__name__
    return None
