"""The kinds of function that Numba's decorators make."""

import ast
import gc
import linecache
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FunctionType, ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
from numba.core import event, ir
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import builtin_registry
from numba.experimental.jitclass.base import JitClassType as JitClassType
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc
from numba.stencils.stencil import StencilFunc

# A function that names one of these may compile something while it runs.
COMPILING_MODULES = (
    "numba.core.decorators",
    "numba.np.ufunc.decorators",
    "numba.stencils",
    "numba.experimental",
    "numba.cuda",
)


def is_registered(function: Any) -> bool:
    """Whether compiled code can call this plain function, as it can after @register_jitable or @overload."""
    return any(target is function for target, _ in builtin_registry.globals)


def is_cuda(value: Any) -> bool:
    """Whether @cuda.jit made it, for a GPU or for the simulator. By name, so that numba.cuda stays unimported."""
    return type(value).__name__ in ("CUDADispatcher", "FakeCUDAKernel")


def python_function(value: Any) -> FunctionType | None:
    """The function that a Numba decorator was given, or None if `value` didn't come from one."""
    if isinstance(value, Dispatcher) or is_cuda(value):
        return value.py_func
    if isinstance(value, DUFunc | GUFunc):
        return value._dispatcher.py_func
    if isinstance(value, StencilFunc):
        return value.kernel_ir.func_id.func
    if isinstance(value, _Intrinsic):
        return value._defn
    return None


def frozen_globals(function: Dispatcher) -> Iterator[tuple[str, Any]]:
    """The name and value of each global, as they were when the function was compiled."""
    for compiled in function.overloads.values():
        for block in getattr(compiled.type_annotation, "blocks", {}).values():  # none if it came from a disk cache
            for assignment in block.find_insts(ir.Assign):
                loaded = assignment.value
                if isinstance(loaded, ir.Global) and loaded.name in function.py_func.__code__.co_names:
                    yield loaded.name, loaded.value


@contextmanager
def intercepted(decorator: Callable[[Any], Any]) -> Iterator[None]:
    """Meanwhile, Python calls each kind of compiled function through `decorator(its __call__)`."""
    with ExitStack() as patches:
        for kind in (CPUDispatcher, DUFunc, GUFunc, StencilFunc):
            patches.enter_context(patch.object(kind, "__call__", decorator(kind.__call__)))
        yield


class CompileListener(event.Listener):
    """Calls `tell(True)` when Numba starts to compile, and `tell(False)` when all of that has ended."""

    def __init__(self, tell: Callable[[bool], None]) -> None:
        self.tell, self.depth = tell, 0

    def listening(self) -> Any:
        return event.install_listener("numba:compiler_lock", self)

    def on_start(self, _: event.Event) -> None:
        self.depth += 1
        if self.depth == 1:
            self.tell(True)

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.tell(False)


def call_only_from_python(function: Any) -> None:
    """Spare a dispatcher the entry point for C, which is one more copy of its code for LLVM to optimise."""
    if isinstance(function, CPUDispatcher):
        function.targetoptions["no_cfunc_wrapper"] = True


def serial_twin(ufunc: np.ufunc) -> Any:
    """A ufunc made with target="parallel" forgets its Python function, so make it again from its text, without that."""
    name = ufunc.__name__
    if getattr(np, name, None) is ufunc:
        return None
    # The collector finds a namespace that is no module's, but nothing that gc.freeze has hidden from it.
    modules = [vars(module) for module in list(sys.modules.values()) if type(module) is ModuleType]
    for namespace in [*modules, *gc.get_referrers(ufunc)]:
        if isinstance(namespace, dict) and "__builtins__" in namespace and namespace.get(name) is ufunc:
            # A notebook has no file, but linecache holds its cells, oldest first.
            for filename in [namespace.get("__file__", ""), *reversed(linecache.cache)]:
                if definition := _vectorized_definition(name, "".join(linecache.getlines(filename))):
                    made: dict[str, Any] = {}
                    exec(compile(ast.Module([definition], []), filename, "exec"), namespace, made)
                    return made[name]
    return None


def _vectorized_definition(name: str, text: str) -> ast.FunctionDef | None:
    with suppress(SyntaxError):
        for node in reversed(ast.parse(text).body) if f"def {name}" in text else ():
            if isinstance(node, ast.FunctionDef) and node.name == name:
                for decorator in node.decorator_list:
                    if isinstance(decorator, ast.Call) and "vectorize" in ast.unparse(decorator.func):
                        decorator.keywords = [
                            word for word in decorator.keywords if word.arg not in ("target", "cache")
                        ]
                        return node
    return None
