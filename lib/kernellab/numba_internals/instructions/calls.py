"""What the engine's driver is made of: calls by address, and counters that threads share."""

from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.extending import intrinsic

from kernellab.numba_internals.instructions import target, vector
from kernellab.numba_internals.instructions.unrolling import INDEX, Pointer


def _start(context: Any, builder: llvm.IRBuilder, kind: types.Array, array: llvm.Value) -> Pointer:
    return Pointer(builder, context.make_array(kind)(context, builder, array).data, types.CPointer(types.int64))


@intrinsic
def claim(_: Any, counter: Any, count: Any) -> Any:
    """Adds to counter[0] and returns what it held, in one step that no other thread can split."""

    def emit(context: Any, builder: llvm.IRBuilder, signature: Any, args: Any) -> llvm.Value:
        return builder.atomic_rmw("add", _start(context, builder, counter, args[0]).value, args[1], "acq_rel")

    return types.int64(counter, types.int64), emit


@intrinsic
def watch(_: Any, counter: Any) -> Any:
    """counter[0], for a loop that waits. Whatever a thread wrote before it added to the counter can then be read."""

    def emit(context: Any, builder: llvm.IRBuilder, signature: Any, args: Any) -> llvm.Value:
        if target.ON_X86:
            vector.call(builder, "llvm.x86.sse2.pause", llvm.VoidType())
        return builder.load_atomic(_start(context, builder, counter, args[0]).value, "acquire", 8)

    return types.int64(counter), emit


def caller(pairs: range) -> Any:
    """Makes `call(row, bases)`, which calls the C function at row[0].

    Its arguments are row[1], row[2], and bases[row[i]] + row[i + 1] for each i of `pairs`.
    """

    def emit(context: Any, builder: llvm.IRBuilder, signature: Any, args: Any) -> llvm.Value:
        row, bases = (_start(context, builder, *pair) for pair in zip(signature.args, args, strict=True))
        words = [row[1], row[2], *(builder.add((bases + row[i])[0], row[i + 1]) for i in pairs)]
        # C's calling conventions let a function ignore the words beyond its own.
        kind = llvm.FunctionType(llvm.VoidType(), [INDEX] * len(words))
        builder.call(builder.inttoptr(row[0], kind.as_pointer()), words)
        return context.get_dummy_value()

    @intrinsic
    def call(_: Any, row: Any, bases: Any) -> Any:
        return types.void(row, bases), emit

    return call
