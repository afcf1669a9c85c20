"""The judge's end of the link to a student's notebook: what a test's values become there, and what may be done to them.

A test's own functions, mocks and objects stay in the judge, so their code isn't shown. A library's objects are copied.
"""

import functools
import inspect
import io
import sys
import types
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import Mock, NonCallableMock

import cloudpickle

from kernellab.faults import Diagnosis, Fault
from kernellab.runner.objects.link import Link, Message
from kernellab.runner.objects.remotes import SPECIAL, place_of
from kernellab.runner.objects.surroundings import ABSENT, News, Surroundings
from kernellab_grader.judge.handles import LiveHandle
from kernellab_grader.notebooks.reading import clean

_METHODS = (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)
_MOCKS_OWN = set(dir(Mock)) | {"return_value", "side_effect", "method_calls"}
_FILE_METHODS = ("read", "readline", "readlines", "write", "writelines", "flush", "close", "getvalue")


class JudgeSurroundings(Surroundings):
    def __init__(self, names: dict[str, Any], lessons_files: Collection[str]) -> None:
        super().__init__(names)
        self.lessons_files, self.is_patched = lessons_files, True
        self.theirs: Collection[str] = ()  # the only variables that the notebook may set
        self.originals: dict[str, Any] = {}  # of which the notebook has its own
        self._unpatched: dict[tuple[Any, str], Any] = {}
        self._told: list[Any] = []

    def expect_patches(self, targets: Collection[tuple[str, str]]) -> None:
        """Each is the dotted name of an owner, and an attribute."""
        for dotted, name in targets:
            first, *rest = dotted.split(".")
            if type(root := self.names.get(first)) is types.ModuleType or not (rest or place_of(root)):
                with suppress(AttributeError):
                    self.expect_patch(functools.reduce(getattr, rest, root), name)

    def expect_patch(self, owner: Any, name: str) -> None:
        """Note how the attribute is now, if the notebook has a module or a class of its own that must follow it."""
        if place_of(owner) or not isinstance(owner, types.ModuleType | type):
            return
        if vars(owner) is self.names:
            self.expect_variable(name)
        elif not (owner is sys and name in ("stdout", "stderr")) and not _is_masters(owner):
            self._unpatched.setdefault((owner, name), vars(owner).get(name, ABSENT))

    def expect_variable(self, name: str) -> None:
        """Tell the notebook if a test sets it."""
        self.originals.setdefault(name, self.watched.setdefault(name, self.names.get(name, ABSENT)))

    def patch(self, is_wanted: bool) -> None:
        if self.is_patched and not is_wanted:
            known = self._unpatched.items()
            self.patches = [
                [owner, name, old] for (owner, name), old in known if owner.__dict__.get(name, ABSENT) is not old
            ]
        super().patch(is_wanted)

    def news(self) -> Iterator[News]:
        yield from (news for news in super().news() if news[0] != "file" or news[1] not in self.lessons_files)
        if [id(value) for *_, value in self.patches] != list(map(id, self._told)):
            self._told = [value for *_, value in self.patches]
            yield "patches", *(tuple(patch[:2] if patch[2] is ABSENT else patch) for patch in self.patches)

    def variable(self, name: str, value: Any) -> News:
        is_back = name not in self.theirs and value is self.originals.get(name, ABSENT)
        return ("original", name) if is_back else super().variable(name, value)

    def take_variable(self, name: str, value: Any = ABSENT) -> None:
        if type(name) is not str or name not in self.theirs:
            raise ValueError(f"{name!r} isn't the student's")
        super().take_variable(name, value)

    def take_file(self, name: str, data: bytes | None) -> None:
        if name not in self.lessons_files:
            super().take_file(name, data)

    def take_printed(self, out: str, err: str) -> None:
        sys.stdout.write(out)
        sys.stderr.write(err)

    def take_warning(self, text: str, category: type[Warning]) -> None:
        with suppress(Warning):  # if the test has made them errors, it can't be raised where it arose
            warnings.warn(str(text), category, stacklevel=1)


class JudgeEnd(Link):
    def __init__(self, exchange: Callable[[Message], Message], surroundings: Surroundings) -> None:
        super().__init__(exchange, surroundings, 0)

    def perform(self, operation: str, *args: Any) -> Any:
        """A function's globals, or a library's insides, would lead to everything in the judge."""
        target, name = args[0], args[1] if len(args) > 1 else ""
        if self.lent.get(id(target), ABSENT) is not target:
            raise AttributeError("the test didn't pass this")
        if operation in ("getattr", "setattr", "delattr"):
            if type(name) is not str or not _may_see(target, name, is_reading=operation == "getattr"):
                raise AttributeError(name)
        elif operation not in ("isinstance", "issubclass") and not (operation == "special" and name in SPECIAL):
            raise TypeError(f"a test's object doesn't allow {operation}")
        return super().perform(operation, *args)

    def class_of_lent(self, kind: type) -> type:
        """The real one could be called, and `Mock(...)` or `FileIO(...)` can do nearly anything."""
        return type(kind.__name__, (), {})

    def raised(self, error: Any) -> BaseException:
        if not issubclass(type(error), BaseException):
            return super().raised(TypeError("no exception"))
        kind, own = type(error).__name__, vars(error)
        line = own.pop("students_line", "")
        said = f"Your code raised {kind}: {own.get('_text', '')}".removesuffix(": ")[:2000]
        slug = Diagnosis.NOT_IMPLEMENTED if kind == "NotImplementedError" else Diagnosis.EXCEPTION
        own["_fault"] = Fault(slug, clean(f"{said}\n{line[:300] if type(line) is str else ''}".strip()))
        return error  # type: ignore[no-any-return]

    def encode_other(self, value: Any) -> Any:
        if type(value) is LiveHandle:
            return self.encode(value.running)
        if type(value) is types.FunctionType and value.__module__ == "builtins":  # live.py's own `isinstance`, say
            value = inspect.unwrap(value)
        if not _stays(value):
            inside: list[Any] = []

            class Copier(cloudpickle.Pickler):  # type: ignore[misc]
                def persistent_id(self, part: Any) -> int | None:
                    if part is not value and (place_of(part) or type(part) is LiveHandle or _is_masters(part)):
                        inside.append(part)
                        return len(inside) - 1
                    return None

            with suppress(Exception):  # such as an open file
                Copier(data := io.BytesIO()).dump(value)
                return "pickle", data.getvalue(), self.encode(tuple(inside))
        return super().encode_other(value)


def _is_masters(value: Any) -> bool:
    """Whether the master, or a module beside it, defines it or its class."""
    defined = value if isinstance(value, type | types.FunctionType) else type(value)
    file = getattr(sys.modules.get(defined.__module__), "__file__", None)
    return defined.__module__ == "__main__" or (file is not None and Path(file).is_relative_to(Path.cwd()))


def _stays(value: Any) -> bool:
    """Whether the test must see what is done with it."""
    if isinstance(value, _METHODS) and not isinstance(value.__self__, types.ModuleType | type | None):
        return True
    return type(value) is object or isinstance(value, NonCallableMock | Iterator) or _is_masters(value)


def _may_see(target: Any, name: str, is_reading: bool) -> bool:
    if name.startswith("__") or isinstance(target, (types.FunctionType, *_METHODS)):
        return is_reading and name == "__name__"
    if isinstance(target, NonCallableMock):
        return not name.startswith("_") and name not in _MOCKS_OWN
    if type(target) in (io.StringIO, io.BytesIO, io.TextIOWrapper):
        return is_reading and name in _FILE_METHODS
    kind = target if isinstance(target, type) else type(target)
    return _is_masters(kind) and not any(name in vars(base) for base in kind.__mro__ if not _is_masters(base))
