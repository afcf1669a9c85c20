"""Shortens the wait for LLVM: fewer passes, and a cache that a sandbox can read."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from llvmlite import binding
from numba import cfunc, version_info
from numba.core import caching, config
from numba.core.codegen import JITCodeLibrary

OLD_PASSES = version_info.short < (0, 62)  # LLVM's legacy pass manager
MARKS_FUNCTIONS = version_info.short >= (0, 66)  # before, llvmlite put a function's attribute on its result


class QuickLibrary(JITCodeLibrary):
    """Checked code runs on small cases, where optimising it would take far longer than running it."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        module = self._final_module
        # SROA pays for itself: with variables in registers, there is far less code to generate and to run.
        if OLD_PASSES:
            passes = binding.create_module_pass_manager()
            passes.add_sroa_pass()
            passes.add_global_dce_pass()
            passes.run(module)
        else:
            passes = binding.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.add_global_dead_code_eliminate_pass()
            passes.run(module, self._codegen._pass_builder())
        for function in module.functions if MARKS_FUNCTIONS else ():
            if not function.is_declaration and not any(b"alwaysinline" in text for text in function.attributes):
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")


def skip_declarations() -> None:
    """Numba builds and runs a pipeline of passes for each function of a module, even for the many with no body."""

    def optimize_functions(library: Any, module: Any) -> None:
        module.data_layout = library._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = library._codegen._function_pass_manager()
                passes.run(function, builder)

    if not OLD_PASSES:  # the old pipeline is built once
        JITCodeLibrary._optimize_functions = optimize_functions  # type: ignore[method-assign]


def cached_cfunc(function: Callable[..., Any], signature: Any) -> Any:
    """The function compiled as a `cfunc`, and cached beside its file where possible."""
    file = Path(function.__code__.co_filename)
    if any(file.parent.glob(f"__pycache__/{file.stem}.*.nbi")):
        # Numba insists on a cache that it can write to, but a sandbox may only read this one.
        readable = patch.object(caching._CacheLocator, "ensure_cache_path")
        with suppress(OSError, RuntimeError), readable, patch.object(config, "CACHE_DIR", ""):
            return cfunc(signature, cache=True)(function)
    with suppress(OSError, RuntimeError):
        return cfunc(signature, cache=True)(function)
    return cfunc(signature)(function)
