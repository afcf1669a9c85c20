"""How what Numba's decorators make is pickled, so that each load is a new, uncompiled copy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any, NamedTuple

import numba
from numba.core.extending import _Intrinsic
from numba.core.typing.templates import builtin_registry
from numba.experimental import jitclass

from kernellab.numba_internals.functions import Dispatcher, DUFunc, GUFunc, StencilFunc, is_cuda

_signatures: list[Callable[[], None]] = []


@contextmanager
def rebuilding() -> Iterator[None]:
    """Unpickle inside this. The functions that were given signatures compile when it ends."""
    _signatures.clear()
    yield
    # Only now are all the globals in place. Helpers were rebuilt before their callers, so they compile first.
    for compile_signatures in _signatures:
        compile_signatures()


class Overload(NamedTuple):
    """What @register_jitable or @overload has recorded for a plain function."""

    target: FunctionType
    implementation: FunctionType
    options: dict[str, Any]
    strict: bool
    inline: Any

    def register(self) -> None:
        options = {name: option for name, option in self.options.items() if name != "cache"}
        numba.extending.overload(self.target, options, self.strict, self.inline)(self.implementation)


def overloads_of(function: FunctionType) -> list[Overload]:
    templates = [kind.templates[0] for target, kind in builtin_registry.globals if target is function]
    return [
        Overload(function, each._overload_func, each._jit_options, each._strict, each._inline._inline)
        for each in templates
        if hasattr(each, "_overload_func")
    ]


def reduce_jitclass(value: Any) -> tuple[Any, ...]:
    return jitclass, (value.__base__, list(value.class_type.struct.items()))


def reduce_jitted(value: Any, function: FunctionType) -> tuple[Any, ...]:
    """Numba's own pickles share one copy between loads, and compile before the globals have arrived."""
    if is_cuda(value):
        return _cuda_jit, (function,)
    if isinstance(value, Dispatcher):
        signatures = [] if getattr(value, "_can_compile", True) else value.nopython_signatures
        return _jit, (function, value.locals, value.targetoptions, signatures)
    if isinstance(value, DUFunc):
        signatures = list(value._dispatcher.overloads) if value._frozen else []
        return _vectorize, (function, value.identity, value.targetoptions, signatures)
    if isinstance(value, GUFunc):
        return _guvectorize, (value._reduce_states(),)
    if isinstance(value, StencilFunc):
        return _stencil, (function, value.mode, value.options)
    return _intrinsic, (value._name, function, value._prefer_literal)


def _jit(function: FunctionType, local_types: Any, options: dict[str, Any], signatures: list[Any]) -> Any:
    # Without the GIL, the child's other threads can say where a hang is, and notice that the parent has gone.
    nogil = {} if options.get("forceobj") else {"nogil": True}
    dispatcher = numba.jit(locals=local_types, **options | nogil)(function)

    def compile_signatures() -> None:
        with numba.core.typeinfer.register_dispatcher(dispatcher):
            for signature in signatures:
                dispatcher.compile(signature)
        dispatcher.disable_compile()

    if signatures:
        _signatures.append(compile_signatures)
    return dispatcher


def _cuda_jit(function: FunctionType) -> Any:
    """For the simulator or the compiler, whichever this process has. Any kernel can be a device function too."""
    from numba import cuda

    return cuda.jit(function)


def _vectorize(function: FunctionType, identity: Any, options: dict[str, Any], signatures: list[Any]) -> Any:
    ufunc = DUFunc(function, identity, targetoptions=options)

    def compile_signatures() -> None:
        for signature in signatures:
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
