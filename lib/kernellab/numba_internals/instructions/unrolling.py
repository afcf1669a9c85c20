"""What the engine's kernels are made of: addresses, and `@unrolled` loops that are written out when compiling."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from llvmlite import ir as llvm
from numba import types
from numba.core.datamodel import default_manager
from numba.extending import intrinsic

from kernellab.numba_internals.instructions import target
from kernellab.numba_internals.instructions.vector import INT32, Vector, VectorType, call, repeated

INDEX = llvm.IntType(64)

# A parameter of an unrolled function that is known only when the kernel runs.
Number: TypeAlias = Any


@dataclass(frozen=True)
class Pointer:
    """An address while a kernel is being compiled. Adding moves it by whole elements."""

    builder: llvm.IRBuilder
    value: llvm.Value
    kind: types.CPointer

    def __add__(self, elements: Number) -> Pointer:
        return Pointer(
            self.builder,
            self.builder.gep(self.value, [INDEX(elements) if isinstance(elements, int) else elements]),
            self.kind,
        )

    def __getitem__(self, position: int) -> Number:
        """An entry of a table."""
        entry = self.builder.load((self + position).value)
        return entry if entry.type == INDEX else self.builder.sext(entry, INDEX)

    def fetch(self, width: int, lanes: int) -> Vector:
        """A vector of `lanes`: that many neighbouring elements or, if `width` is 1, of this element in every lane."""
        if width == 1:
            return Vector(self.builder, repeated(self.builder, self.builder.load(self.value), lanes))
        return Vector.load(self.builder, llvm.VectorType(llvm_type(self.kind.dtype), lanes), self.value)

    def store(self, vector: Vector) -> None:
        vector.store(self.value)

    def prefetch(self, cache: int = 2) -> None:
        """Starts to bring this address into the first or second cache. The address needn't exist."""
        address = self.builder.bitcast(self.value, llvm.IntType(8).as_pointer())
        call(self.builder, "llvm.prefetch.p0", llvm.VoidType(), address, INT32(0), INT32(4 - cache), INT32(1))

    def every(self, step: Number, count: int) -> list[Pointer]:
        """This address and the next ones, `step` elements apart."""
        pointers = [self]
        while len(pointers) < count:
            pointers.append(pointers[-1] + step)
        return pointers


def keep_order(*vectors: Vector) -> None:
    """An empty instruction that needs these vectors in registers, and that no later load may pass.

    Left alone, LLVM unrolls loops and hoists loads until the values no longer fit in the registers.
    """
    values = [vector.value for vector in vectors if target.ON_X86 and target.VECTOR_BITS <= target.REGISTER_BITS]
    kind = llvm.FunctionType(llvm.VoidType(), [value.type for value in values])
    vectors[0].builder.asm(kind, "", ",".join("v" * len(values)), values, side_effect=True)


def llvm_type(kind: types.Type) -> llvm.Type:
    return default_manager[kind].get_value_type()


def from_llvm(builder: llvm.IRBuilder, kind: types.Type, value: llvm.Value) -> Any:
    if isinstance(kind, types.Literal):
        return kind.literal_value
    if isinstance(kind, types.BaseTuple):
        return [from_llvm(builder, item, builder.extract_value(value, i)) for i, item in enumerate(kind)]
    if isinstance(kind, types.CPointer):
        return Pointer(builder, value, kind)
    return Vector(builder, value) if isinstance(kind, VectorType) else value


def to_llvm(builder: llvm.IRBuilder, result: Any) -> tuple[types.Type, llvm.Value]:
    if result is None:
        return types.none, llvm_type(types.none)(None)
    if isinstance(result, Pointer):
        return result.kind, result.value
    if isinstance(result, Vector):
        return VectorType(types.float32 if result.bits == 32 else types.float64, result.lanes), result.value
    kinds, values = zip(*(to_llvm(builder, item) for item in result), strict=True)
    kind = types.BaseTuple.from_types(kinds)
    packed = llvm_type(kind)(llvm.Undefined)
    for position, value in enumerate(values):
        packed = builder.insert_value(packed, value, position)
    return kind, packed


def unrolled(function: Callable[..., Any]) -> Any:
    """Makes a function that kernels can call, whose Python runs while the kernel compiles.

    Its loops vanish, and leave straight instructions on values in registers. Numba's own loops can't promise that.
    Arguments that are constants in the kernel arrive as plain ints and strings.
    """

    def write(builder: llvm.IRBuilder, kinds: Any, values: Any) -> tuple[types.Type, llvm.Value]:
        args = (from_llvm(builder, kind, value) for kind, value in zip(kinds, values, strict=True))
        return to_llvm(builder, function(*args))

    def result_type(kinds: Any) -> types.Type:
        """Numba asks for it first, so the instructions are written once into a draft."""
        if inspect.signature(function).return_annotation in (None, "None"):
            return types.none
        signature = llvm.FunctionType(llvm.VoidType(), [llvm_type(kind) for kind in kinds])
        draft = llvm.Function(llvm.Module(), signature, "draft")
        return write(llvm.IRBuilder(draft.append_basic_block()), kinds, draft.args)[0]

    def define(_: Any, *kinds: types.Type) -> Any:
        return result_type(kinds)(*kinds), lambda context, builder, signature, values: write(builder, kinds, values)[1]

    names = ["typing_context", *inspect.signature(function).parameters]
    parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    define.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    define.__name__ = function.__name__
    return intrinsic(prefer_literal=True)(define)


@unrolled
def moved(pointer: Pointer, elements: Number) -> Pointer:
    return pointer + elements
