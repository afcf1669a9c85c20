"""Vectors for use inside `@njit`: one instruction works on `lanes(array)` neighbouring elements.

Arrays are one-dimensional and contiguous (`x.ravel()`, or a row `x[n, c, row]`), of float32 or float64. Vectors
take `+`, `-`, `*` and `/`. As everywhere in Numba, nothing checks bounds, except `kl.check`.
"""

from kernellab.numba_internals.instructions.simd import (
    broadcast,
    fma,
    lanes,
    load,
    load_partial,
    maximum,
    minimum,
    store,
    store_partial,
    total,
    zeros,
)
from kernellab.numba_internals.instructions.target import REGISTERS, VECTOR_BITS

__all__ = [
    "REGISTERS",
    "VECTOR_BITS",
    "broadcast",
    "fma",
    "lanes",
    "load",
    "load_partial",
    "maximum",
    "minimum",
    "store",
    "store_partial",
    "total",
    "zeros",
]
