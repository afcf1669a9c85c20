"""Pickles a function so that each load is a new, uncompiled copy of it and of the student's helpers."""

import functools
import io
import marshal
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numba
from cloudpickle.cloudpickle import _DYNAMIC_CLASS_TRACKER_BY_ID, _dynamic_class_reduce
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.experimental import jitclass
from numba.experimental.jitclass.base import JitClassType
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc
from numba.stencils.stencil import StencilFunc

from kernellab.runner.jitted import is_cuda, python_function
from kernellab.runner.survey import Survey, filename_of


def dumps(function: Any, survey: Survey) -> bytes:
    overloads = [
        (target, template._overload_func, template._jit_options, template._strict, template._inline._inline)
        for target, template in survey.overloads
    ]
    stream = io.BytesIO()
    _Pickler(stream, survey).dump((function, list(survey.modules), overloads, survey.functions))
    return stream.getvalue()


@dataclass(frozen=True)
class Copy:
    function: Any
    modules: dict[str, ModuleType]  # the student's own, for imports inside a function
    namespaces: list[dict[str, Any]]  # the globals of the student's functions


def loads(data: bytes) -> Copy:
    """Runs whatever the pickle says, so only the child may call this."""
    _signatures.clear()
    _DYNAMIC_CLASS_TRACKER_BY_ID.clear()  # or two copies would share their classes
    function, modules, overloads, functions = pickle.loads(data)
    for target, implementation, options, strict, inline in overloads:
        numba.extending.overload(target, _uncached(options), strict, inline)(implementation)
    # Only now are all the globals in place. Helpers were rebuilt before their callers, so they compile first.
    for compile_signatures in _signatures:
        compile_signatures()
    namespaces = {id(each.__globals__): each.__globals__ for each in functions}
    return Copy(function, {module.__name__: module for module in modules}, list(namespaces.values()))


_signatures: list[Callable[[], None]] = []


class _Pickler(cloudpickle.Pickler):
    def __init__(self, stream: io.BytesIO, survey: Survey) -> None:
        super().__init__(stream)
        self.survey = survey

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop the name of the file
            return marshal.loads, (marshal.dumps(_renamed(value)),)
        if id(value) in self.survey.stand_ins:
            return self.reducer_override(self.survey.stand_ins[id(value)])
        if isinstance(value, functools._lru_cache_wrapper) and self.survey.is_students(value.__wrapped__):
            return functools.cache, (value.__wrapped__,)
        if isinstance(value, JitClassType):
            return jitclass, (value.__base__, list(value.class_type.struct.items()))
        if isinstance(value, FunctionType) and self.survey.is_students(value):
            make, arguments, (attributes, slots), *rest = self._dynamic_function_reduce(value)
            # functools.wraps copies a dispatcher's whole compiler into its wrapper.
            copied = getattr(attributes.get("__wrapped__"), "__dict__", {})
            own = {name: item for name, item in attributes.items() if name not in copied}
            return make, arguments, (own, slots), *rest
        if isinstance(value, ModuleType) and self.survey.is_students(value):
            used = self.survey.modules.get(value, ())
            return ModuleType, (value.__name__,), {name: item for name, item in vars(value).items() if name in used}
        if isinstance(value, type) and self.survey.is_students(value):
            return _dynamic_class_reduce(value)
        if function := python_function(value):
            if not self.survey.is_students(function) and _importable(value, function):
                return _imported, (function.__module__, function.__name__)
            return _reduce_jitted(value, function)
        return super().reducer_override(value)


def _renamed(code: CodeType) -> CodeType:
    constants = tuple(_renamed(item) if isinstance(item, CodeType) else item for item in code.co_consts)
    return code.replace(co_filename=filename_of(code), co_consts=constants)


def _importable(value: Any, function: FunctionType) -> bool:
    return getattr(sys.modules.get(function.__module__), function.__name__, None) is value


def _imported(module: str, name: str) -> Any:
    return getattr(__import__(module, fromlist=[name]), name)


def _reduce_jitted(value: Any, function: FunctionType) -> tuple[Any, ...]:
    """Numba's own pickles share one copy between loads, and compile before the globals have arrived."""
    if is_cuda(value):
        return _cuda_jit, (function,)
    if isinstance(value, Dispatcher):
        signatures = None if getattr(value, "_can_compile", True) else value.nopython_signatures
        return _jit, (function, value.locals, value.targetoptions, signatures)
    if isinstance(value, DUFunc):
        signatures = list(value._dispatcher.overloads) if value._frozen else None
        return _vectorize, (function, value.identity, value.targetoptions, signatures)
    if isinstance(value, GUFunc):
        return _guvectorize, (value._reduce_states(),)
    if isinstance(value, StencilFunc):
        return _stencil, (function, value.mode, value.options)
    return _intrinsic, (value._name, function, value._prefer_literal)


def _uncached(options: dict[str, Any]) -> dict[str, Any]:
    return {name: option for name, option in options.items() if name != "cache"}


def _jit(function: FunctionType, local_types: Any, options: dict[str, Any], signatures: list[Any] | None) -> Any:
    # Without the GIL, the child's other threads can say where a hang is, and notice that the parent has gone.
    nogil = {} if options.get("forceobj") else {"nogil": True}
    dispatcher = numba.jit(locals=local_types, **options | nogil)(function)

    def compile_signatures() -> None:
        with numba.core.typeinfer.register_dispatcher(dispatcher):
            for signature in signatures or ():
                dispatcher.compile(signature)
        dispatcher.disable_compile()

    if signatures:
        _signatures.append(compile_signatures)
    return dispatcher


def _cuda_jit(function: FunctionType) -> Any:
    """For the simulator or the compiler, whichever this process has. Any kernel can be a device function too."""
    from numba import cuda

    return cuda.jit(function)


def _vectorize(function: FunctionType, identity: Any, options: dict[str, Any], signatures: list[Any] | None) -> Any:
    ufunc = DUFunc(function, identity, targetoptions=options)

    def compile_signatures() -> None:
        for signature in signatures or ():
            ufunc.add(signature)
        ufunc.disable_compile()

    if signatures:
        _signatures.append(compile_signatures)
    return ufunc


def _guvectorize(state: dict[str, Any]) -> Any:
    signatures, frozen = state.pop("typesigs"), state.pop("frozen")
    state["cache"] = False
    ufunc = GUFunc(**state)

    def compile_signatures() -> None:
        for signature in signatures:
            ufunc.add(signature)
        ufunc.build_ufunc()
        ufunc._frozen = frozen

    if not state["is_dynamic"]:
        _signatures.append(compile_signatures)
    return ufunc


def _stencil(function: FunctionType, mode: str, options: dict[str, Any]) -> Any:
    return numba.stencil(mode, **options)(function)


def _intrinsic(name: str, definition: FunctionType, prefer_literal: bool) -> Any:
    intrinsic = _Intrinsic(name, definition, prefer_literal=prefer_literal)
    intrinsic._register()
    return intrinsic
