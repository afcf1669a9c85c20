"""The vector functions. Each first says which types it takes and returns, and then which instructions it is."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import types
from numba.core.errors import TypingError
from numba.extending import intrinsic, overload

from kernellab.numba_internals.instructions.target import VECTOR_BITS
from kernellab.numba_internals.instructions.vector import Vector, VectorType, repeated

Definition = tuple[Any, Callable[..., Any]]


def vector_for(array: types.Type, name: str) -> VectorType:
    if not isinstance(array, types.Array) or array.dtype not in (types.float32, types.float64):
        raise TypingError(f"simd.{name} takes an array of float32 or float64, not {array}")
    return VectorType(array.dtype, VECTOR_BITS // array.dtype.bitwidth)


def vector_in(name: str, array: types.Type, *integers: types.Type) -> VectorType:
    vector = vector_for(array, name)
    if array.ndim != 1 or not array.is_contig:
        raise TypingError(f"simd.{name} takes a one-dimensional, contiguous array, such as x.ravel(), not {array}")
    for integer in integers:
        if not isinstance(integer, types.Integer):
            raise TypingError(f"simd.{name} takes whole numbers for the index and the count, not {integer}")
    return vector


def require_vectors(name: str, *vectors: types.Type) -> None:
    if not isinstance(vectors[0], VectorType) or len(set(vectors)) > 1:
        raise TypingError(f"simd.{name} takes vectors of one dtype, not {' and '.join(map(str, vectors))}")


def element(context: Any, builder: llvm.IRBuilder, signature: Any, args: Any) -> llvm.Value:
    """The address of array[index], from the first two arguments."""
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])


def emit_load(context: Any, builder: llvm.IRBuilder, signature: Any, args: Any) -> llvm.Value:
    kind = context.get_value_type(signature.return_type)
    return Vector.load(builder, kind, element(context, builder, signature, args), *args[2:]).value


def emit_store(context: Any, builder: llvm.IRBuilder, signature: Any, args: Any) -> llvm.Value:
    Vector(builder, args[2]).store(element(context, builder, signature, args), *args[3:])
    return context.get_dummy_value()


def define_store(name: str, array: Any, index: Any, vector: Any, *count: Any) -> Definition:
    require_vectors(name, vector_in(name, array, index, *count), vector)
    if not array.mutable:
        raise TypingError(f"simd.{name} can't write to a read-only array")
    return types.void(array, types.intp, vector, *(types.intp for _ in count)), emit_store


def lanewise(name: str, operation: Callable[..., Vector], *vectors: types.Type) -> Definition:
    require_vectors(name, *vectors)

    def emit(context: Any, builder: llvm.IRBuilder, signature: Any, args: Any) -> llvm.Value:
        return operation(*(Vector(builder, arg) for arg in args)).value

    return vectors[0](*vectors), emit


def lanes(array: np.ndarray) -> int:
    """array: any shape. Returns how many of its elements fill a vector. It also works outside `@njit`."""
    return VECTOR_BITS // (8 * array.itemsize)


@overload(lanes)
def compiled_lanes(array: Any) -> Callable[..., int]:
    count = vector_for(array, "lanes").lanes

    def constant(array: Any) -> int:
        return count

    return constant


@intrinsic
def load(_: Any, array: Any, index: Any) -> Definition:
    """array: (length,), contiguous. Returns the vector array[index : index + lanes]."""
    return vector_in("load", array, index)(array, types.intp), emit_load


@intrinsic
def load_partial(_: Any, array: Any, index: Any, count: Any) -> Definition:
    """array: (length,), contiguous. Returns a vector of at most `count` elements from `index` on, and then zeros."""
    return vector_in("load_partial", array, index, count)(array, types.intp, types.intp), emit_load


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Definition:
    """array: (length,), contiguous. Sets array[index : index + lanes] = vector."""
    return define_store("store", array, index, vector)


@intrinsic
def store_partial(_: Any, array: Any, index: Any, vector: Any, count: Any) -> Definition:
    """array: (length,), contiguous. Writes the vector's first lanes, at most `count`, from `index` on."""
    return define_store("store_partial", array, index, vector, count)


@intrinsic
def broadcast(_: Any, array: Any, index: Any) -> Definition:
    """array: (length,), contiguous. Returns a vector with array[index] in every lane."""
    vector = vector_in("broadcast", array, index)

    def emit(context: Any, builder: llvm.IRBuilder, signature: Any, args: Any) -> llvm.Value:
        return repeated(builder, builder.load(element(context, builder, signature, args)), vector.lanes)

    return vector(array, types.intp), emit


@intrinsic
def zeros(_: Any, array: Any) -> Definition:
    """array: any shape. Returns a vector of zeros, of its dtype."""
    vector = vector_for(array, "zeros")
    return vector(array), lambda context, *_: context.get_constant_null(vector)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Definition:
    """a, b, c: vectors of one dtype. Returns the vector a * b + c, as one fused multiply-add."""
    return lanewise("fma", Vector.fma, a, b, c)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Definition:
    """a, b: vectors of one dtype. Returns a vector with the larger of each pair of lanes."""
    return lanewise("maximum", Vector.maximum, a, b)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Definition:
    """a, b: vectors of one dtype. Returns a vector with the smaller of each pair of lanes."""
    return lanewise("minimum", Vector.minimum, a, b)


@intrinsic
def total(_: Any, vector: Any) -> Definition:
    """Returns the sum of the vector's lanes, as a number."""
    require_vectors("total", vector)
    return vector.dtype(vector), lambda context, builder, signature, args: Vector(builder, args[0]).total()


def define_operator(operation: Callable[..., Any], in_place: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Definition:
        return lanewise(operation.__name__, operation, a, b)

    def on_vectors(a, b):  # type: ignore[no-untyped-def]  # Numba wants this signature to equal the lambda's
        if isinstance(a, VectorType) and a == b:
            return lambda a, b: apply(a, b)
        return None

    overload(operation)(on_vectors)
    overload(in_place)(on_vectors)


define_operator(operator.add, operator.iadd)
define_operator(operator.sub, operator.isub)
define_operator(operator.mul, operator.imul)
define_operator(operator.truediv, operator.itruediv)
