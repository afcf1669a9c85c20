"""Walks from a function to all the student's code that it can reach, without running any of it."""

import dis
import functools
import inspect
import linecache
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numba
import numpy as np

from kernellab.faults import UNWRITTEN, Diagnosis, Fault
from kernellab.numba_internals.copies import Overload, overloads_of
from kernellab.numba_internals.functions import (
    COMPILING_MODULES,
    Dispatcher,
    JitClassType,
    python_function,
    serial_twin,
)
from kernellab.runner.forbidden import FORBIDDEN_MODULES, borrowed, within

_STANDARD_LIBRARY = (sysconfig.get_path("stdlib"), str(Path(sys.base_prefix, "DLLs")))
_BOOKKEEPING = ("RESUME", "NOP", "PUSH_NULL", "PRECALL")


def filename_of(code: CodeType) -> str:
    """Numba's own generated code is called <string> too, and the child tells the student's code by its file."""
    return "<your code>" if code.co_filename == "<string>" else code.co_filename


class ReachableCode:
    def __init__(self, entry: Any) -> None:
        self.jitted: list[Any] = []
        self.functions: list[FunctionType] = []
        self.modules: dict[ModuleType, set[str]] = {}  # the student's modules, and the names used from each
        self.sources: dict[str, list[str]] = {}
        self.overloads: list[Overload] = []
        self.stand_ins: dict[int, Any] = {}  # by the id of a value that can't be pickled
        self.refusal: Fault | None = None
        self.uses_numba = False
        self.uses_cuda = False
        self._names: set[str] = set()
        self._seen: dict[int, Any] = {}
        function = python_function(entry) or entry
        # The engine is forbidden to students, but its own kernels can be checked like anyone's.
        own = within(_home(function), ("kernellab_engine",))
        self._forbidden = tuple(name for name in FORBIDDEN_MODULES if not own or not name.startswith("kernellab"))

        self._visit(entry, {})
        while unread := [(module, name) for module, used in self.modules.items() for name in self._names - used]:
            for module, name in unread:
                self.modules[module].add(name)
                self._visit(vars(module).get(name), {})
        if any(function is each for each in self.functions) and (line := _stub_line(function.__code__)):
            code = function.__code__
            self.refusal = self.refusal or replace(UNWRITTEN, **self._location(filename_of(code), line, code.co_name))

    def manifest(self) -> dict[str, Any]:
        return {
            "python": sys.version_info[:2],
            "sources": self.sources,
            "functions": [(filename_of(f.__code__), f.__code__.co_firstlineno) for f in self.functions],
            "refusal": self.refusal and asdict(self.refusal),
            "uses_numba": self.uses_numba,
            "uses_cuda": self.uses_cuda,
            "parallel": any(isinstance(f, Dispatcher) and f.targetoptions.get("parallel") for f in self.jitted),
        }

    def is_students(self, value: Any) -> bool:
        """Whether a function, class or module travels whole, because the child couldn't import it as it is now."""
        name = _home(value)
        if within(name, ("kernellab", *self._forbidden)):
            return False
        module = sys.modules.get(name)
        if module is None or within(name, ("__main__", "kernellab_engine")):
            return True
        if isinstance(value, FunctionType) and value.__globals__ is not vars(module):  # made by exec
            return True
        if within(name, ("numpy", "numba", "llvmlite")):
            return False
        if any(within(_home(python_function(kernel)), (name.partition(".")[0],)) for kernel in self.jitted):
            return True  # an installed package of kernels, which would otherwise run unchecked
        path = vars(module).get("__file__") or next(iter(vars(module).get("__path__", ())), None)
        if not path:
            return not within(name, tuple(sys.stdlib_module_names))
        return not (path.startswith(_STANDARD_LIBRARY) or {"site-packages", "dist-packages"} & set(Path(path).parts))

    def _visit(self, value: Any, location: dict[str, Any]) -> None:
        if value is None or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        self._note_name(_home(value), location)
        if value is numba.objmode:
            self.refusal = self.refusal or borrowed("Python, through objmode", **location)

        if isinstance(value, np.ufunc) and (stand_in := serial_twin(value)):
            self.stand_ins[id(value)] = stand_in
            self._visit(stand_in, location)
        elif function := python_function(value):
            self.uses_numba = True
            self.jitted.append(value)
            self._visit(function, location)
            if isinstance(value, Dispatcher) and value.targetoptions.get("forceobj"):
                message = f"{function.__name__} has forceobj=True, so Python runs it, not compiled code."
                self.refusal = self.refusal or Fault(Diagnosis.NOT_JITTED, message, hint="Use @njit.")
        elif isinstance(value, FunctionType):
            if self.is_students(value):
                self._visit_function(value)
        elif isinstance(value, ModuleType):
            if self.is_students(value):
                self.modules[value] = set()
        else:
            for part in self._parts(value):
                self._visit(part, location)

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, dict):
            return list(value.values())
        if isinstance(value, list | tuple):
            return list(value)
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, property):
            return [value.fget]
        if callable(value) and inspect.getattr_static(value, "__wrapped__", None):
            return [value.__wrapped__]
        if isinstance(value, JitClassType):
            self.uses_numba = True
            return [value.__base__]
        if isinstance(value, type):
            return [*vars(value).values(), *value.__bases__] if self.is_students(value) else []
        return [type(value), getattr(value, "__dict__", None)] if self.is_students(type(value)) else []

    def _visit_function(self, function: FunctionType) -> None:
        self.functions.append(function)
        filename = filename_of(function.__code__)
        if filename not in self.sources:
            linecache.checkcache(filename)
            self.sources[filename] = linecache.getlines(filename)
        closure = {}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # an empty cell
                closure[name] = cell.cell_contents

        for code in _nested(function.__code__):
            self._names.update(code.co_names)
            held: Any = None  # what the last instruction loaded, to follow `kl.golden.conv2d`
            package = ""
            for instruction in dis.get_instructions(code):
                operation, name = instruction.opname, instruction.argval
                if operation == "EXTENDED_ARG":
                    continue
                location = self._location(filename, _line(instruction), code.co_name)
                if operation in ("LOAD_GLOBAL", "LOAD_DEREF"):
                    held = (function.__globals__ if operation == "LOAD_GLOBAL" else closure).get(name)
                elif operation in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(held, ModuleType):
                    self._note_name(f"{held.__name__}.{name}", location)
                    held = vars(held).get(name)
                elif operation == "IMPORT_NAME":
                    package, held = name, sys.modules.get(name)
                    self._note_name(name, location)
                elif operation == "IMPORT_FROM":
                    self._note_name(f"{package}.{name}", location)
                    held = getattr(sys.modules.get(package), "__dict__", {}).get(name)
                else:
                    held = None
                self._visit(held, location)

        for value in (*closure.values(), function.__defaults__, function.__kwdefaults__):
            self._visit(value, {})
        for overload in overloads_of(function):
            self.overloads.append(overload)
            self._visit(overload.implementation, {})

    def _note_name(self, name: str, location: dict[str, Any]) -> None:
        self.uses_numba |= bool(within(name, COMPILING_MODULES))
        self.uses_cuda |= bool(within(name, ("numba.cuda",)))
        if not self.refusal and (library := within(name, self._forbidden)):
            self.refusal = borrowed(library, **location)

    def _location(self, filename: str, line: int | None, function: str) -> dict[str, Any]:
        lines = self.sources[filename]
        source = lines[line - 1].strip() if line and line <= len(lines) else None
        return {"line": line, "source": source, "function": function}


def _home(value: Any) -> str:
    """The name of the module that a value comes from."""
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, FunctionType):  # functools.wraps can't change this one
        return str(value.__globals__.get("__name__"))
    return str((value if isinstance(value, type) else type(value)).__module__)


def _stub_line(code: CodeType) -> int | None:
    """The line of `raise NotImplementedError()`, if the function does nothing else."""
    steps = [step for step in dis.get_instructions(code) if step.opname not in _BOOKKEEPING]
    only_raises = [step.opname for step in steps] == ["LOAD_GLOBAL", "CALL", "RAISE_VARARGS"]
    return _line(steps[0]) if only_raises and steps[0].argval == "NotImplementedError" else None


def _line(instruction: dis.Instruction) -> int | None:
    return instruction.positions.lineno if instruction.positions else None


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
