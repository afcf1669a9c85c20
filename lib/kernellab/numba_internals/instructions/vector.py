"""The vector type: to Numba, and as a Python object whose operations write LLVM instructions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

INT32 = llvm.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: types.Float, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"vector({lanes} x {dtype})")


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, llvm.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def call(builder: llvm.IRBuilder, name: str, result: llvm.Type, *args: llvm.Value) -> llvm.Value:
    kind = llvm.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def constants(element: llvm.Type, values: Sequence[float]) -> llvm.Constant:
    return llvm.Constant(llvm.VectorType(element, len(values)), list(values))


def repeated(builder: llvm.IRBuilder, scalar: llvm.Value, lanes: int) -> llvm.Value:
    first = builder.insert_element(llvm.Constant(llvm.VectorType(scalar.type, lanes), llvm.Undefined), scalar, INT32(0))
    return builder.shuffle_vector(first, first, llvm.VectorType(INT32, lanes)(None))  # None is zeros


def mask(builder: llvm.IRBuilder, count: llvm.Value, lanes: int) -> llvm.Value:
    """True in the first `count` lanes."""
    return builder.icmp_signed("<", constants(count.type, range(lanes)), repeated(builder, count, lanes))


@dataclass(frozen=True)
class Vector:
    """A vector while a kernel is being compiled. A number in an operation stands for that number in every lane."""

    builder: llvm.IRBuilder
    value: llvm.Value

    @staticmethod
    def load(
        builder: llvm.IRBuilder, kind: llvm.VectorType, pointer: llvm.Value, count: llvm.Value | None = None
    ) -> Vector:
        """With `count`, it touches only that many elements, and the other lanes are zero."""
        zero = Vector(builder, llvm.Constant(kind, None))
        pointer = builder.bitcast(pointer, kind.as_pointer())
        if count is None:
            return zero.new(builder.load(pointer, typ=kind, align=zero.bits // 8))
        args = pointer, INT32(zero.bits // 8), mask(builder, count, kind.count), zero.value
        return zero.new(call(builder, f"llvm.masked.load.{zero.suffix}.p0", kind, *args))

    def store(self, pointer: llvm.Value, count: llvm.Value | None = None) -> None:
        pointer = self.builder.bitcast(pointer, self.value.type.as_pointer())
        if count is None:
            self.builder.store(self.value, pointer, align=self.bits // 8)
        else:
            args = self.value, pointer, INT32(self.bits // 8), mask(self.builder, count, self.lanes)
            call(self.builder, f"llvm.masked.store.{self.suffix}.p0", llvm.VoidType(), *args)

    @property
    def lanes(self) -> int:
        return self.value.type.count

    @property
    def bits(self) -> int:
        return 32 if self.value.type.element == llvm.FloatType() else 64

    @property
    def suffix(self) -> str:
        return f"v{self.lanes}f{self.bits}"

    def new(self, value: llvm.Value) -> Vector:
        return Vector(self.builder, value)

    def operand(self, other: Vector | float) -> llvm.Value:
        if isinstance(other, Vector):
            return other.value
        return constants(self.value.type.element, [float(other)] * self.lanes)

    def __add__(self, other: Vector | float) -> Vector:
        return self.new(self.builder.fadd(self.value, self.operand(other)))

    def __sub__(self, other: Vector | float) -> Vector:
        return self.new(self.builder.fsub(self.value, self.operand(other)))

    def __mul__(self, other: Vector | float) -> Vector:
        return self.new(self.builder.fmul(self.value, self.operand(other)))

    def __truediv__(self, other: Vector | float) -> Vector:
        return self.new(self.builder.fdiv(self.value, self.operand(other)))

    def __neg__(self) -> Vector:
        return self.new(self.builder.fneg(self.value))

    def intrinsic(self, name: str, *others: Vector | float) -> Vector:
        args = self.value, *map(self.operand, others)
        return self.new(call(self.builder, f"llvm.{name}.{self.suffix}", self.value.type, *args))

    def c_function(self, name: str) -> Vector:
        """One lane at a time, through the C library."""
        builder, value, name = self.builder, self.value, name + "f" * (self.bits == 32)
        for lane in map(INT32, range(self.lanes)):
            element = builder.extract_element(self.value, lane)
            value = builder.insert_element(value, call(builder, name, element.type, element), lane)
        return self.new(value)

    def __lshift__(self, places: int) -> Vector:
        """Moves each lane's bits, as if it held an integer."""
        by = constants(llvm.IntType(self.bits), [places] * self.lanes)
        moved = self.builder.shl(self.builder.bitcast(self.value, by.type), by)
        return self.new(self.builder.bitcast(moved, self.value.type))

    def fma(self, factor: Vector | float, addend: Vector | float) -> Vector:
        """self * factor + addend, in one instruction wherever the processor has it."""
        return self.intrinsic("fmuladd", factor, addend)

    def if_greater(self, than: Vector | float, then: Vector | float, otherwise: Vector | float) -> Vector:
        greater = self.builder.fcmp_ordered(">", self.value, self.operand(than))
        return self.new(self.builder.select(greater, self.operand(then), self.operand(otherwise)))

    def maximum(self, other: Vector | float) -> Vector:
        """Where either is NaN, the lane keeps its own value, as x86's instruction does."""
        return self.new(self.operand(other)).if_greater(self, other, self)

    def minimum(self, other: Vector | float) -> Vector:
        return self.if_greater(other, other, self)

    def shuffle(self, other: Vector, picks: Sequence[int]) -> Vector:
        """Picks from this vector's lanes, followed by the other's."""
        return self.new(self.builder.shuffle_vector(self.value, other.value, constants(INT32, picks)))

    def folded(self, combine: Callable[[Vector, Vector], Vector]) -> Vector:
        """A vector of one lane, which combines all of these."""
        vector = self
        while (half := vector.lanes // 2) > 0:
            vector = combine(vector.shuffle(vector, range(half)), vector.shuffle(vector, range(half, 2 * half)))
        return vector

    def total(self) -> llvm.Value:
        return self.builder.extract_element(self.folded(Vector.__add__).value, INT32(0))
