"""The kinds of function that Numba's decorators make."""

from types import FunctionType
from typing import Any

from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc
from numba.stencils.stencil import StencilFunc


def python_function(value: Any) -> FunctionType | None:
    """The function that a Numba decorator was given, or None if `value` didn't come from one."""
    if isinstance(value, Dispatcher):
        return value.py_func
    if isinstance(value, DUFunc | GUFunc):
        return value._dispatcher.py_func
    if isinstance(value, StencilFunc):
        return value.kernel_ir.func_id.func
    if isinstance(value, _Intrinsic):
        return value._defn
    return None
