"""Watches a plain Python wrapper, which may allocate and move numbers but must leave arithmetic to compiled code.

The wrapper gets arrays of a subclass that reports arithmetic. Compiled functions still get plain arrays.
"""

import functools
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernellab.numba_internals.checked import numpy_names, sites
from kernellab.numba_internals.functions import CompileListener, GUFunc, intercepted, python_function
from kernellab.runner.checks import findings

# NumPy doesn't tell a subclass about these, so they are replaced while a wrapper runs.
_UNANNOUNCED = {
    np: (
        *("empty", "empty_like", "zeros", "ones", "full"),
        *("array", "asarray", "ascontiguousarray", "asfortranarray", "require", "frombuffer"),
    ),
    np.lib.stride_tricks: ("as_strided",),
}
# A wrapper may take a few numbers out of an array for each compiled call, such as a bias, but not all of them.
NUMBERS_PER_CALL = 4


class Watch:
    """What one call of a wrapper did."""

    def __init__(self, namespaces: list[dict[str, Any]]) -> None:
        self.compiled_calls = 0
        self.numbers_taken = 0
        self.first_taken: sites.Site | None = None
        self.arithmetic: tuple[str, sites.Site | None] | None = None
        self.rearrangements: list[tuple[str, sites.Site]] = []
        self._swaps = [
            (namespace, key, original, _announcing(original))
            for module, names in _UNANNOUNCED.items()
            for original in (getattr(module, name) for name in names)
            for namespace in (vars(module), *namespaces)
            for key, value in namespace.items()
            if value is original
        ]

    def call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        global _watch
        _watch = self
        self._swap(True)
        try:
            # Numba knows NumPy's functions by identity, so its compiler must see the real ones.
            with CompileListener(lambda compiling: self._swap(not compiling)).listening(), intercepted(_as_compiled):
                return _plain(function(*_watched(args, True), **_watched(kwargs, True)))
        finally:
            self._swap(False)
            if self.numbers_taken > NUMBERS_PER_CALL * max(self.compiled_calls, 1) and not self.arithmetic:
                self.arithmetic = ("Python, number by number", self.first_taken)

    def note_arithmetic(self, name: str) -> None:
        self.arithmetic = self.arithmetic or (f"NumPy's {name}", sites.here())

    def note_rearrangement(self, worker: str) -> None:
        if site := sites.here():
            self.rearrangements.append((worker, site))

    def note_copy(self, source: Any) -> None:
        if isinstance(source, Watched) and source.contents.is_data:
            steps = [abs(step) for step, length in zip(source.strides, source.shape, strict=True) if length > 1]
            if steps != sorted(steps, reverse=True):
                self.note_rearrangement(numpy_names.REORDERED_COPY)

    def note_taken(self, count: int) -> None:
        self.numbers_taken += count
        self.first_taken = self.first_taken or sites.here()

    def _swap(self, replaced: bool) -> None:
        for namespace, key, original, replacement in self._swaps:
            namespace[key] = replacement if replaced else original


_watch: Watch
_one_at_a_time = threading.RLock()  # the monitor follows a single thread


@dataclass
class _Contents:
    """Shared by an array and its views. Arithmetic on constants, as in -np.inf * np.ones(n), is no work."""

    is_data: bool


class Watched(np.ndarray):
    contents: _Contents
    is_scalar = False  # a single element stays an array, so that Python's own arithmetic on it is seen too

    def __array_finalize__(self, source: Any) -> None:
        self.contents = getattr(source, "contents", None) or _Contents(False)
        if self.base is None:
            _watch.note_copy(source)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return _through(ufunc.__name__, getattr(ufunc, method), args, kwargs)

    def __array_function__(self, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
        return _through(function.__name__, function, args, kwargs)

    def __getitem__(self, index: Any) -> Any:
        part = _watched(self.view(np.ndarray)[_plain(index)], True, scalars=True)
        if isinstance(part, Watched):
            part.contents = self.contents
            as_items = index if isinstance(index, tuple) else (index,)
            if self.contents.is_data and any(isinstance(item, np.ndarray | list) for item in as_items):
                _watch.note_rearrangement("an array of indices")
        return part

    def __setitem__(self, index: Any, value: Any) -> None:
        self.contents.is_data |= _has_data(value)
        _watch.note_copy(value)
        self.view(np.ndarray)[_plain(index)] = _plain(value)

    @property
    def flat(self) -> Any:
        return self.reshape(-1) if self.flags.c_contiguous else self.view(np.ndarray).flat

    def __repr__(self) -> str:
        return repr(_plain(self))

    def __str__(self) -> str:
        return str(_plain(self))

    def __format__(self, spec: str) -> str:
        return format(_plain(self), spec)


def _reporting(name: str, takes_numbers: bool) -> Callable[..., Any]:
    def method(self: Watched, *args: Any, **kwargs: Any) -> Any:
        if not takes_numbers:
            return _through(name, getattr(np.ndarray, name), (self, *args), kwargs)
        if self.contents.is_data:
            _watch.note_taken(self.size if name == "tolist" else 1)
        return getattr(self.view(np.ndarray), name)(*args, **kwargs)

    return method


# These use no ufunc.
for _name in ("dot", "argmax", "argmin", "argsort", "sort", "partition", "nonzero", "repeat", "take"):
    setattr(Watched, _name, _reporting(_name, takes_numbers=False))
for _name in ("__float__", "item", "tolist"):
    setattr(Watched, _name, _reporting(_name, takes_numbers=True))


def _through(name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    is_data = _has_data((args, kwargs))
    if is_data and numpy_names.computes(name):
        _watch.note_arithmetic(name)
    elif is_data and name in numpy_names.GATHERS:
        _watch.note_rearrangement(f"{name}()")
    elif name in numpy_names.MOVES | numpy_names.STRAIGHTENS | numpy_names.OVERWRITES:
        for array in findings.arrays_in(args):
            _watch.note_copy(array)
    result = function(*_plain(args, scalars=False), **_plain(kwargs, scalars=False))
    first = args[0] if args else None
    if name in numpy_names.OVERWRITES and isinstance(first, Watched):
        first.contents.is_data |= is_data
    watched = _watched(result, is_data and not name.endswith("_like"))
    if isinstance(first, Watched) and isinstance(watched, Watched) and np.may_share_memory(result, _plain(first)):
        watched.contents = first.contents
    return watched


@functools.cache
def _announcing(function: Callable[..., Any]) -> Callable[..., Any]:
    name = function.__name__

    @functools.wraps(function)
    def announced(*args: Any, **kwargs: Any) -> Any:
        site = sites.of_frame(sys._getframe(1))
        if not site:
            return function(*args, **kwargs)
        if "array" in name and not any(isinstance(array, Watched) for array in findings.arrays_in((args, kwargs))):
            return function(*args, **kwargs)
        result = _through(name, function, args, kwargs)
        if name.startswith("empty"):
            findings.poison(_plain(result), site)
        return result

    return announced


def _as_compiled(original: Callable[..., Any]) -> Callable[..., Any]:
    def call(function: Any, *args: Any, **kwargs: Any) -> Any:
        _watch.compiled_calls += 1
        for array in findings.arrays_in((args, kwargs)):
            if isinstance(array, Watched):
                array.contents.is_data = True
        with _one_at_a_time:
            result = original(function, *_plain(args), **_plain(kwargs))
            if isinstance(function, GUFunc) and len(args) == function.nin and not kwargs:
                result = _again_on_poison(original, function, _plain(args), result)
            return _watched(result, True)

    return call


@contextmanager
def unwatched() -> Iterator[None]:
    """For a CUDA kernel on the simulator. It is Python too, but its calls and its arithmetic aren't the wrapper's."""
    before = _watch.compiled_calls
    _watch._swap(False)
    try:
        yield
    finally:
        _watch._swap(True)
        _watch.compiled_calls = before


def as_data(array: np.ndarray) -> np.ndarray:
    return _watched(array, True)


def _again_on_poison(call: Callable[..., Any], function: GUFunc, args: Any, result: Any) -> Any:
    """NumPy allocates a gufunc's results out of sight, so only a second call can show the elements that it skips."""
    outputs = list(findings.arrays_in(result))
    code = python_function(function).__code__  # type: ignore[union-attr]
    if len(outputs) == function.nout and sites.is_students(code.co_filename):
        for output in outputs:
            findings.poison(output, sites.Site(code.co_filename, code.co_firstlineno, code.co_name))
        call(function, *args, *outputs)
    return result


def _has_data(value: Any) -> bool:
    return any(isinstance(array, Watched) and array.contents.is_data for array in findings.arrays_in(value))


def _watched(value: Any, is_data: bool, scalars: bool = False) -> Any:
    def watch(item: Any) -> Any:
        is_scalar = scalars and isinstance(item, np.floating)
        if not is_scalar and not (isinstance(item, np.ndarray) and item.dtype.kind in "fO"):
            return item
        array = np.asanyarray(item).view(Watched)
        array.contents, array.is_scalar = _Contents(is_data), is_scalar
        return array

    return _each(value, watch)


def _plain(value: Any, scalars: bool = True) -> Any:
    def unwatch(item: Any) -> Any:
        if not isinstance(item, Watched):
            return item
        return item.view(np.ndarray)[()] if scalars and item.is_scalar else item.view(np.ndarray)

    return _each(value, unwatch)


def _each(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) is dict:
        return {key: _each(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_each(item, change) for item in value)
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(_each(item, change) for item in value)
    return change(value)
