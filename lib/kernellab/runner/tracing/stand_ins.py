"""Plain Python for what only compiled code can call, and for what would differ from one run to the next."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from kernellab import simd

MOST_ELEMENTS = 1 << 20


def elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """What @vectorize makes of `function`."""

    def ufunc(*args: Any) -> Any:
        result = np.frompyfunc(function, len(args), 1)(*args)
        return result.astype(np.result_type(*args)) if isinstance(result, np.ndarray) else result

    return ufunc


def _unset(allocate: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    def filled(*args: Any, **kwargs: Any) -> np.ndarray:
        array = allocate(*args, **kwargs)
        if array.size > MOST_ELEMENTS:
            raise MemoryError
        array.fill(np.nan if array.dtype.kind in "fO" else 0)
        return array

    return filled


class _Vector(np.ndarray):
    """A value: `+=` makes a new one."""

    __iadd__, __isub__ = np.ndarray.__add__, np.ndarray.__sub__  # type: ignore[assignment]
    __imul__, __itruediv__ = np.ndarray.__mul__, np.ndarray.__truediv__  # type: ignore[assignment]


def _lanes(array: np.ndarray) -> int:
    return simd.VECTOR_BITS // (8 * array.itemsize)


def _broadcast(array: np.ndarray, value: Any) -> _Vector:
    return np.full(_lanes(array), value, array.dtype).view(_Vector)


def _elements(array: np.ndarray, start: int, count: int) -> np.ndarray:
    count = max(0, min(count, _lanes(array)))
    if count and not 0 <= start <= len(array) - count:
        raise IndexError(start)
    return array[start : start + count]


def _load(array: np.ndarray, start: int, count: int = MOST_ELEMENTS) -> _Vector:
    vector, elements = _broadcast(array, 0.0), _elements(array, start, count)
    vector[: len(elements)] = elements
    return vector


def _store(array: np.ndarray, start: int, vector: _Vector, count: int = MOST_ELEMENTS) -> None:
    elements = _elements(array, start, count)
    elements[:] = vector[: len(elements)]


STAND_INS: dict[int, Callable[..., Any]] = {
    id(np.empty): _unset(np.empty),
    id(np.empty_like): _unset(np.empty_like),
    id(numba.prange): range,
    id(numba.get_thread_id): lambda: 0,
    id(numba.get_num_threads): lambda: 1,
    id(simd.lanes): _lanes,
    id(simd.zeros): lambda array: _broadcast(array, 0.0),
    id(simd.broadcast): lambda array, index: _broadcast(array, array[index]),
    id(simd.load): _load,
    id(simd.load_partial): _load,
    id(simd.store): _store,
    id(simd.store_partial): _store,
    id(simd.fma): lambda left, right, addend: left * right + addend,
    id(simd.maximum): np.maximum,
    id(simd.minimum): np.minimum,
    id(simd.total): lambda vector: sum(vector.tolist()),
}
