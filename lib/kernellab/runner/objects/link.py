"""One end of the conversation. The ends take turns: each message asks for an operation, or answers the last request.

A message is plain data (see `wire`). The judge's end believes nothing in it: it builds only data, exceptions and
stand-ins.
"""

import itertools
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernellab.runner.objects import forms
from kernellab.runner.objects.remotes import Whereabouts, class_here, place_of, remote, remote_class, special_methods
from kernellab.runner.objects.surroundings import Surroundings

Message = dict[str, Any]
LOST = "an object was lost when the notebook had to start again"


def _special(target: Any, name: str, args: tuple[Any, ...], kwargs: Any) -> Any:
    if name == "__call__":
        return target(*args, **dict(kwargs))
    if name == "__getitem__":  # which a class can have by two ways
        return target[args[0]]
    if isinstance(target, type):
        return getattr(type(target), name)(target, *args, **dict(kwargs))
    return getattr(target, name)(*args, **dict(kwargs))


OPERATIONS: dict[str, Callable[..., Any]] = {
    "getattr": getattr,
    "setattr": setattr,
    "delattr": delattr,
    "dir": dir,
    "isinstance": lambda kind, value: isinstance(value, kind),
    "issubclass": lambda kind, other: issubclass(other, kind),
    "call": lambda function, args, kwargs: function(*args, **dict(kwargs)),
    "special": _special,
}


class LinkError(Exception):
    """A value couldn't cross. The link is of no more use."""


@dataclass
class _Twin:
    """Data that can change, of which the other side has a copy."""

    value: Any
    name: str  # of its form
    is_flat: bool = False  # an array that is contiguous on both sides, so that a view of it can cross as a view
    content: object = None
    parts: object = None  # held, so that no new part can have the id of an old one

    def has_changed(self) -> bool:
        """Since this was last asked."""
        form, before = _form(self.name), self.content
        self.parts = None if form.content else form.parts(self.value)
        self.content = form.content(self.value) if form.content else list(map(id, self.parts))  # type: ignore[arg-type]
        return self.content != before

    def is_forgotten(self) -> bool:
        """Whether nothing else here has it. A view can still change through its base."""
        return sys.getrefcount(self.value) <= 2 and (self.name != "ndarray" or self.value.base is None)


class Link:
    def __init__(self, exchange: Callable[[Message], Message], surroundings: Surroundings, side: int) -> None:
        """`exchange` sends a message and returns the next. `side` is 0 at one end and 1 at the other."""
        self.exchange, self.surroundings = exchange, surroundings
        self.lent: dict[int, Any] = {}  # by id: the objects and classes for which the other side has stand-ins
        self._classes: dict[int, tuple[type, type]] = {}
        self._remotes: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._known: dict[int, type] = {}  # the classes that have been described
        self._gone: list[int] = []
        self._twins: dict[int, _Twin] = {}
        self._keys: dict[int, int] = {}  # of the twins, by id
        self._new_keys = itertools.count(side, 2)
        self._unsent: list[int] = []
        self._described: list[Any] = []
        self._dropped: list[int] = []
        self._reading = 0
        self.has_met_subclass = False  # of a type of data, whose stand-in compiled code may refuse
        self.broken: LinkError | None = None

    def request(self, operation: str, *args: Any) -> Any:
        """Have the other side do it. Returns its result, or raises its exception."""
        if self.broken:
            raise self.broken
        was_patched = self.surroundings.is_patched
        self.surroundings.patch(False)
        try:
            message = self.exchange(self._write(args, do=operation))
            while "do" in message:
                message = self.exchange(self.answer(message))
            value, *raised = self._read(message)
        except LinkError as error:
            self.broken = error
            raise
        finally:
            self.surroundings.patch(was_patched)
        if raised:
            raise self.raised(value)
        return value

    def answer(self, message: Message) -> Message:
        args = self._read(message)
        self.surroundings.patch(True)
        try:
            result: tuple[Any, ...] = (self.perform(message["do"], *args),)
        except BaseException as error:
            result = error.with_traceback(None), True
        self.surroundings.patch(False)
        del args
        return self._write(result)

    def perform(self, operation: str, *args: Any) -> Any:
        return OPERATIONS[operation](*args)

    def raised(self, error: Any) -> BaseException:
        return error  # type: ignore[no-any-return]

    def encode_other(self, value: Any) -> Any:
        """What is neither data nor an exception."""
        self.lent[id(value)] = value
        if issubclass(type(value), type):
            return "class", self._describe(value)
        return "lent", id(value), self._describe(type(value)), issubclass(type(value), forms.DATA_TYPES)

    def decode_other(self, tag: str, *fields: Any) -> Any:
        raise ValueError(f"unknown tag {tag!r}")

    def class_of_lent(self, kind: type) -> type:
        """What the other side reaches as the class of an object that it was lent."""
        return kind

    def takes_as_own(self, kind: type) -> bool:
        """Whether this side's class of the same name may stand for one of the other side's."""
        return kind in forms.HARMLESS or issubclass(kind, BaseException)

    def _write(self, values: tuple[Any, ...], **message: Any) -> Message:
        try:
            message["values"] = self.encode(values)
            if not self._reading:  # or this is a key's __hash__, asked for while its dict is half filled
                message["news"] = self.encode(tuple(self.surroundings.news()))
                sent = set(self._unsent)
                self._unsent += [key for key, twin in self._twins.items() if key not in sent and twin.has_changed()]
            message["twins"] = [self._twin_record(key) for key in self._unsent]  # which grows meanwhile
            if not self._reading:
                message["dropped"] = [self._drop(key) for key, twin in list(self._twins.items()) if twin.is_forgotten()]
                gone, self._gone[:] = set(self._gone), []
                message["gone"] = [number for number in gone if number not in self._remotes]
            message["classes"], self._described, self._unsent = self._described, [], []
        except Exception as error:
            raise LinkError(f"{type(error).__name__}: {error}") from error
        return {key: value for key, value in message.items() if value or key == "values"}

    def _read(self, message: Message) -> tuple[Any, ...]:
        self._reading += 1
        try:
            for record in message.get("classes", ()):
                self._take_class(*record)
            records = message.get("twins", ())
            for key, name, header, is_flat, _ in records:
                if key not in self._twins:
                    self._keep(key, _Twin(_form(name).build(*header), name, is_flat))
            for key, *_, parts in records:
                twin = self._twins[key]
                _form(twin.name).fill(twin.value, list(self.decode(parts)))  # type: ignore[misc]
                twin.has_changed()
            values = self.decode(message["values"])
            for topic, *details in self.decode(message.get("news", [])):
                getattr(self.surroundings, f"take_{topic}")(*details)
            for number in message.get("gone", ()):
                del self.lent[number]
            self._dropped += message.get("dropped", ())
            while self._dropped and self._reading == 1:
                self._drop(self._dropped.pop())
            return (*values,)
        except Exception as error:
            raise LinkError(message.get("broken") or f"{type(error).__name__}: {error}") from error
        finally:
            self._reading -= 1

    def encode(self, value: Any, is_whole: bool = False) -> Any:
        """An atom stays as it is, a tuple becomes a list, and anything else a tuple that starts with a tag."""
        kind = type(value)
        if kind in forms.ATOMS:
            return value
        if kind is tuple:
            return [self.encode(part, is_whole) for part in value]
        if place := place_of(value):
            if place.request != self.request:
                raise LinkError(LOST)
            return "yours", place.number
        if issubclass(kind, BaseException):
            own = tuple((name, each) for name, each in vars(value).items() if not name.startswith("_"))
            return "error", self.encode((kind, value.args, own, str(value)))
        if (name := _form_name(value)) is None:
            return self.encode_other(value)
        form = _form(name)
        if is_whole or not form.fill:
            header = list(form.header(value))
            return "copy", name, header, self.encode(tuple(form.parts(value)), is_whole or form.is_whole)
        if id(value) not in self._keys:
            if kind is np.ndarray and (view := self._as_view(value)):
                return view
            self._unsent.append(next(self._new_keys))
            self._keep(self._unsent[-1], _Twin(value, name, kind is np.ndarray and value.flags.c_contiguous))
        return "twin", self._keys[id(value)]

    def decode(self, encoded: Any) -> Any:
        match encoded:
            case list():
                return tuple(map(self.decode, encoded))
            case ("twin", key):
                return self._twins[key].value
            case ("yours", number):
                return self.lent[number]
            case ("class", number):
                return self._classes[number][0]
            case ("lent", number, kind, is_subclass):
                self.has_met_subclass |= bool(is_subclass)
                if (stand_in := self._remotes.get(number)) is None:
                    stand_in = self._remotes[number] = remote(self._classes[kind][1], Whereabouts(self.request, number))
                    weakref.finalize(stand_in, self._gone.append, number).atexit = False
                return stand_in
            case ("copy", name, header, parts):
                if not (form := _form(name)).fill:
                    return form.build(*self.decode(parts))
                form.fill(value := form.build(*header), list(self.decode(parts)))
                return value
            case ("view", key, dtype, shape, offset, strides):
                base, dtype = self._twins[key].value, np.dtype(self.decode(dtype))
                # NumPy checks that the view lies within its base, but only if it has strides and the base has bytes.
                if dtype.hasobject or base.dtype.hasobject or not base.nbytes:
                    raise ValueError("no view of numbers")
                return np.ndarray(shape, dtype, base, max(offset, 0), tuple(strides))
            case ("error", fields):
                return _error(*self.decode(fields))
            case tuple():
                return self.decode_other(*encoded)
        return encoded

    def _as_view(self, array: np.ndarray) -> tuple[Any, ...] | None:
        key = self._keys.get(id(array.base))
        if key is None or not self._twins[key].is_flat or array.dtype.hasobject or not array.size:
            return None
        offset = array.ctypes.data - self._twins[key].value.ctypes.data
        return "view", key, self.encode(array.dtype), array.shape, offset, array.strides

    def _twin_record(self, key: int) -> list[Any]:
        twin = self._twins[key]
        form = _form(twin.name)
        twin.has_changed()
        parts = self.encode(tuple(form.parts(twin.value)), form.is_whole)
        return [key, twin.name, list(form.header(twin.value)), twin.is_flat, parts]

    def _keep(self, key: int, twin: _Twin) -> None:
        self._twins[key], self._keys[id(twin.value)] = twin, key

    def _drop(self, key: int) -> int:
        if twin := self._twins.pop(key, None):
            del self._keys[id(twin.value)]
        return key

    def _describe(self, kind: type) -> int:
        if id(kind) not in self._known:
            self._known[id(kind)] = kind
            self.lent.setdefault(id(kind), self.class_of_lent(kind))
            errors = [self.encode(base) for base in kind.__bases__ if issubclass(base, BaseException)]
            self._described.append([id(kind), str(kind.__module__), kind.__qualname__, special_methods(kind), errors])
        return id(kind)

    def _take_class(self, number: int, module: str, name: str, methods: tuple[str, ...], bases: list[Any]) -> None:
        """Keeps the class that stands for it, and the class of the stand-ins for its objects."""
        own = class_here(module, name)
        if own is not None and not self.takes_as_own(own):
            own = None
        errors = self.decode(bases) if own is None else ()
        if not all(type.__subclasscheck__(BaseException, base) for base in errors):
            raise ValueError("a base that is no exception")
        stand_in = remote_class(Whereabouts(self.request, number, module, name, own), methods, errors)
        self._classes[number] = (own or stand_in, stand_in)


def _error(kind: Any, args: tuple[Any, ...], attributes: tuple[tuple[str, Any], ...], text: str) -> BaseException:
    if not type.__subclasscheck__(BaseException, kind):
        raise ValueError("no exception")
    error = kind.__new__(kind, *args)
    if not place_of(kind) and kind.__module__ == "builtins":
        with suppress(TypeError):
            error.__init__(*args)
    error.args = args
    public = {name: each for name, each in attributes if type(name) is str and not name.startswith("_")}
    vars(error).update(public, _text=str(text))
    return error  # type: ignore[no-any-return]


def _form_name(value: Any) -> str | None:
    if "pandas" in sys.modules and str(type(value).__module__).startswith("pandas"):
        from kernellab.runner.objects import tables

        return tables.form_name(value)
    return forms.form_name(value)


def _form(name: str) -> forms.Form:
    if name in forms.NAMED:
        return forms.NAMED[name]
    from kernellab.runner.objects import tables

    return tables.FORMS[name]
