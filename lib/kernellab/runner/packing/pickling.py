"""Pickles a function so that each load is a new, uncompiled copy of it and of the student's helpers."""

import functools
import io
import marshal
import pickle
import pkgutil
import sys
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from cloudpickle.cloudpickle import _DYNAMIC_CLASS_TRACKER_BY_ID, _dynamic_class_reduce

from kernellab.numba_internals.copies import rebuilding, reduce_jitclass, reduce_jitted
from kernellab.numba_internals.functions import JitClassType, python_function
from kernellab.runner.packing.reachable import ReachableCode, filename_of


def dumps(function: Any, reachable: ReachableCode) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream, reachable).dump((function, list(reachable.modules), reachable.overloads, reachable.functions))
    return stream.getvalue()


@dataclass(frozen=True)
class Copy:
    function: Any
    modules: dict[str, ModuleType]  # the student's own, for imports inside a function
    namespaces: list[dict[str, Any]]  # the globals of the student's functions


def loads(data: bytes) -> Copy:
    """Runs whatever the pickle says, so only the child may call this."""
    _DYNAMIC_CLASS_TRACKER_BY_ID.clear()  # or two copies would share their classes
    with rebuilding():
        function, modules, overloads, functions = pickle.loads(data)
        for overload in overloads:
            overload.register()
    namespaces = {id(each.__globals__): each.__globals__ for each in functions}
    return Copy(function, {module.__name__: module for module in modules}, list(namespaces.values()))


class _Pickler(cloudpickle.Pickler):
    def __init__(self, stream: io.BytesIO, reachable: ReachableCode) -> None:
        super().__init__(stream)
        self.reachable = reachable

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop the name of the file
            return marshal.loads, (marshal.dumps(_renamed(value)),)
        if id(value) in self.reachable.stand_ins:
            return self.reducer_override(self.reachable.stand_ins[id(value)])
        if isinstance(value, functools._lru_cache_wrapper) and self.reachable.is_students(value.__wrapped__):
            return functools.cache, (value.__wrapped__,)
        if isinstance(value, JitClassType):
            return reduce_jitclass(value)
        if isinstance(value, FunctionType) and self.reachable.is_students(value):
            make, arguments, (attributes, slots), *rest = self._dynamic_function_reduce(value)
            # functools.wraps copies a dispatcher's whole compiler into its wrapper.
            copied = getattr(attributes.get("__wrapped__"), "__dict__", {})
            own = {name: item for name, item in attributes.items() if name not in copied}
            return make, arguments, (own, slots), *rest
        if isinstance(value, ModuleType) and self.reachable.is_students(value):
            used = self.reachable.modules.get(value, ())
            return ModuleType, (value.__name__,), {name: item for name, item in vars(value).items() if name in used}
        if isinstance(value, type) and self.reachable.is_students(value):
            return _dynamic_class_reduce(value)
        if function := python_function(value):
            module, name = function.__module__, function.__name__
            if not self.reachable.is_students(function) and getattr(sys.modules.get(module), name, None) is value:
                return pkgutil.resolve_name, (f"{module}:{name}",)
            return reduce_jitted(value, function)
        return super().reducer_override(value)


def _renamed(code: CodeType) -> CodeType:
    constants = tuple(_renamed(item) if isinstance(item, CodeType) else item for item in code.co_consts)
    return code.replace(co_filename=filename_of(code), co_consts=constants)
