"""Stand-ins for an object, and for a class, that live in the other process."""

import copy
import sys
import types
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from kernellab.runner.objects.forms import CODE_TYPES

_ARITHMETIC = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
_OTHERS = (
    "call repr str format bytes hash bool len iter next reversed contains getitem setitem delitem enter exit "
    "eq ne lt le gt ge neg pos abs invert int float complex index round trunc floor ceil fspath array"
)
SPECIAL = {f"__{name}__" for name in _OTHERS.split()}
SPECIAL |= {f"__{side}{name}__" for name in _ARITHMETIC.split() for side in ("", "r", "i")}
# Those that no module has under its own name.
_NAMELESS = {("builtins", kind.__name__): kind for kind in (*CODE_TYPES, types.NoneType)}


class Whereabouts(NamedTuple):
    request: Callable[..., Any]  # of the link
    number: int
    module: str = ""  # of a class
    name: str = ""
    own: type | None = None  # the class here that its objects pass for


def place_of(value: Any) -> Whereabouts | None:
    """Where the real thing is, if the value stands in for one."""
    if type(value) is RemoteClass:
        return type.__getattribute__(value, "_class_place")
    return object.__getattribute__(value, "_place") if issubclass(type(value), Remote) else None


def class_here(module: str, name: str) -> type | None:
    """This process's own class of that name, if it is loaded. Nothing is imported."""
    found: Any = _NAMELESS.get((module, name)) or getattr(sys.modules.get(module), "__dict__", {}).get(name)
    is_class = issubclass(type(found), type) and type(found) is not RemoteClass
    return found if is_class and (found.__module__, found.__qualname__) == (module, name) else None


def _ask(operation: str) -> Callable[..., Any]:
    return lambda target, *args: place_of(target).request(operation, target, *args)  # type: ignore[union-attr]


def _special(name: str) -> Callable[..., Any]:
    return lambda target, /, *args, **kwargs: _ask("special")(target, name, args, (*kwargs.items(),))


def _is_local(name: str) -> bool:
    """NumPy takes a memory address from `__array_interface__`, and lets `__array_function__` answer for np.allclose."""
    is_numpys = name.startswith("__array_") and name != "__array_priority__"
    return is_numpys or name in ("__class__", "__copy__", "__deepcopy__", "__reduce__", "__reduce_ex__")


def _comparison(name: str, agreeing: bool) -> Callable[[Any, Any], Any]:
    """An object that is equal to a stranger too is equal to nothing."""

    def agrees(result: Any) -> bool:
        return type(result) in (bool, int, np.bool_) and bool(result) is agreeing

    def compare(target: Any, other: Any) -> Any:
        result = _special(name)(target, other)
        if not agrees(result) or place_of(other):
            return result
        try:
            return not agreeing if agrees(_special(name)(target, object())) else result
        except Exception:  # as an honest one may, on meeting a stranger
            return result

    return compare


class Remote:
    """Its class is a RemoteClass, which has the special methods of the real one."""

    __slots__ = ("__weakref__", "_place")
    __setattr__, __delattr__, __dir__ = _ask("setattr"), _ask("delattr"), _ask("dir")

    def __getattribute__(self, name: str) -> Any:
        if name == "__class__":  # which isinstance asks for
            return place_of(type(self)).own or type(self)  # type: ignore[union-attr]
        return object.__getattribute__(self, name) if _is_local(name) else _ask("getattr")(self, name)

    def __copy__(self) -> Any:
        return place_of(self).request("call", copy.copy, (self,), ())  # type: ignore[union-attr]

    def __deepcopy__(self, _: object) -> Any:
        return place_of(self).request("call", copy.deepcopy, (self,), ())  # type: ignore[union-attr]


class RemoteClass(type):
    __setattr__, __delattr__, __dir__ = _ask("setattr"), _ask("delattr"), _ask("dir")
    __call__, __getitem__, __iter__ = _special("__call__"), _special("__getitem__"), _special("__iter__")
    __instancecheck__, __subclasscheck__ = _ask("isinstance"), _ask("issubclass")
    __hash__ = type.__hash__

    def __new__(cls, name: str, *_: Any) -> Any:
        raise RuntimeError(f"the class {name} can't inherit from one that lives in another process")

    def __getattribute__(cls, name: str) -> Any:
        if _is_local(name) or name in ("__name__", "__qualname__", "__module__", "__new__"):
            return type.__getattribute__(cls, name)
        try:
            return _ask("getattr")(cls, name)
        except AttributeError:
            if name not in ("__mro__", "__dict__"):  # the judge keeps these to itself, but `Iterable` asks for them
                raise
            return type.__getattribute__(cls, name)

    def __eq__(cls, other: object) -> bool:
        return other is cls or (other is not None and other is class_here(*place_of(cls)[2:4]))  # type: ignore[index]


def special_methods(kind: type) -> tuple[str, ...]:
    """Those that its objects don't just have from `object`. A "-" goes before one that is set to None."""
    found = {name: value for base in reversed(kind.__mro__[:-1]) for name, value in vars(base).items()}
    return tuple("-" * (found[name] is None) + name for name in found.keys() & {*SPECIAL, "__array_ufunc__"})


def remote_class(place: Whereabouts, methods: Collection[str], errors: tuple[type, ...]) -> type:
    """`errors` are the bases of a class of exceptions, whose objects are copied, so that `except` can catch them."""
    members: dict[str, Any] = {"_class_place": place, "__module__": place.module, "__qualname__": place.name}
    if errors:
        members["__str__"] = lambda error: vars(error).get("_text", "")
    else:
        members |= {name: _special(name) for name in SPECIAL & {*methods, "__repr__", "__str__"}}
        members |= {name: None for name in (*SPECIAL, "__array_ufunc__") if f"-{name}" in methods}
        members |= {name: _comparison(name, name == "__eq__") for name in ("__eq__", "__ne__") if name in methods}
        members["__slots__"] = ()
    return type.__new__(RemoteClass, place.name.rpartition(".")[2], errors or (Remote,), members)


def remote(kind: type, place: Whereabouts) -> Remote:
    stand_in: Remote = object.__new__(kind)
    object.__setattr__(stand_in, "_place", place)
    return stand_in
