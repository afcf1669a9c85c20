"""Numba freezes helpers and constants when it compiles, so a kernel can lag behind its notebook."""

from typing import Any

from kernellab.numba_internals.functions import Dispatcher, frozen_globals, is_cuda


def stale_warnings(jitted: list[Any]) -> tuple[str, ...]:
    """A warning for each jitted function that was compiled with a global that has since changed."""
    stale = {
        (function.py_func.__name__, name)
        for function in jitted
        if isinstance(function, Dispatcher) and not is_cuda(function)
        for name, frozen in frozen_globals(function)
        if _differs(frozen, function.py_func.__globals__.get(name, frozen), set())
    }
    return tuple(
        f"{caller} was compiled with an older {name}. The check uses the new {name}, but your own calls "
        f"use the old one until you run the cell that defines {caller} again."
        for caller, name in sorted(stale)
    )


def _differs(old: Any, new: Any, seen: set[int]) -> bool:
    """Running a cell again unchanged makes a new helper, but not a different one."""
    if old is new or id(old) in seen:
        return False
    seen.add(id(old))
    if isinstance(old, int | float):
        return not isinstance(new, int | float) or old != new
    if not isinstance(old, Dispatcher):
        return False
    if not isinstance(new, Dispatcher) or _meaning(old) != _meaning(new):
        return True
    return any(_differs(value, new.py_func.__globals__.get(name, value), seen) for name, value in frozen_globals(old))


def _meaning(function: Dispatcher) -> tuple[Any, ...]:
    code = function.py_func.__code__
    return code.co_code, code.co_consts, code.co_names, function.targetoptions
