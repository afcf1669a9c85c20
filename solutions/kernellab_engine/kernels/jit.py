"""The decorator `@kernel`, which compiles a loop for each variant, and keeps it on disk."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeAlias

import numba
import numpy as np
from numba import types

from kernellab.numba_internals import instructions

# A kernel's parameters: a pointer to floats, to int32 offsets or to int64 words, or an int.
Floats: TypeAlias = Any
Table: TypeAlias = Any
Words: TypeAlias = Any


@cache
def source_digest() -> str:
    """Numba's disk cache watches only a function's own file, so the names of kernels carry a digest of the rest."""
    files = sorted([*Path(__file__).parent.glob("*.py"), *Path(instructions.__file__).parent.glob("*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def cached(decorator: Callable[..., Any], function: Callable[..., Any], *variant: object) -> Any:
    """Compiles under a name of its own, and keeps the result on disk if there is anywhere to write."""
    digest = hashlib.sha256(repr((source_digest(), variant)).encode()).hexdigest()[:16]
    function.__qualname__ = f"{function.__name__}_{digest}"
    try:
        return decorator(cache=True)(function)
    except RuntimeError:
        return decorator()(function)


def compiled(**options: bool) -> Callable[..., Any]:
    """`@njit`, for a function that Python calls."""
    return partial(cached, partial(numba.njit, nogil=True, error_model="numpy", **options))


def kernel(factory: Callable[..., Callable[..., None]]) -> Callable[..., Any]:
    """Turns `factory(*variant)` into a function of `(dtype, *variant)`, which compiles each when it is first used."""

    @cache
    def variant_of(dtype: np.dtype, *variant: int | str) -> Any:
        function = factory(*variant)
        kinds = {
            "Floats": types.CPointer(numba.from_dtype(dtype)),
            "Table": types.CPointer(types.int32),
            "Words": types.CPointer(types.int64),
            "int": types.int64,
        }
        signature = types.void(*(kinds[p.annotation] for p in inspect.signature(function).parameters.values()))
        return cached(
            lambda **options: numba.cfunc(signature, error_model="numpy", **options), function, dtype, *variant
        )

    return variant_of
