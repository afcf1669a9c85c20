"""The simulator lets a kernel call any Python function. A GPU can call only what Numba compiles."""

import dis
from functools import cache
from types import FunctionType
from typing import Any

from kernellab.faults import Diagnosis, Fault
from kernellab.numba_internals.checked import sites
from kernellab.numba_internals.functions import is_registered


@cache
def plain_helper(kernel: FunctionType) -> Fault | None:
    """The fault, if this kernel or device function names an undecorated function of the student's."""
    code = kernel.__code__
    if not sites.is_students(code.co_filename):
        return None
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        if instruction.opname == "LOAD_GLOBAL" and _is_plain(kernel.__globals__.get(name)):
            line = (instruction.positions and instruction.positions.lineno) or code.co_firstlineno
            return Fault(
                Diagnosis.TYPING_ERROR,
                f"{name} is a plain Python function, which a GPU would refuse to call.",
                hint=f"Put @cuda.jit(device=True) on {name}.",
                **sites.Site(code.co_filename, line, code.co_name).location(),
            )
    return None


def _is_plain(value: Any) -> bool:
    if not isinstance(value, FunctionType) or not sites.is_students(value.__code__.co_filename):
        return False
    return not is_registered(value)
