"""What it takes to add a type or a function to Numba, and to write its LLVM instructions."""

from llvmlite import ir as llvm
from numba.core import cgutils
from numba.core.datamodel import default_manager
from numba.core.errors import TypingError
from numba.extending import intrinsic, models, overload, register_jitable, register_model

__all__ = [
    "TypingError",
    "cgutils",
    "default_manager",
    "intrinsic",
    "llvm",
    "models",
    "overload",
    "register_jitable",
    "register_model",
]
