"""What the engine's driver is made of: calls by address, and counters that threads share. A word is an int64."""

from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.extending import intrinsic

from kernellab.numba_internals.instructions import target, vector
from kernellab.numba_internals.instructions.unrolling import INDEX, Pointer, unrolled

WORDS = types.CPointer(types.int64)


@intrinsic
def words_at(_: Any, address: Any) -> Any:
    return WORDS(types.int64), lambda context, builder, signature, args: builder.inttoptr(args[0], INDEX.as_pointer())


@intrinsic
def claim(_: Any, counter: Any, count: Any) -> Any:
    """Adds to counter[0] and returns what it held, in one step that no other thread can split."""
    return types.int64(WORDS, types.int64), lambda context, builder, _, args: builder.atomic_rmw(
        "add", *args, "acq_rel"
    )


@intrinsic
def watch(_: Any, counter: Any) -> Any:
    """counter[0]. Whatever a thread wrote before it added to the counter can then be read."""
    return types.int64(WORDS), lambda context, builder, _, args: builder.load_atomic(*args, "acquire", 8)


@intrinsic
def pause(_: Any) -> Any:
    """Tells the core that this is a loop that waits."""

    def emit(context: Any, builder: llvm.IRBuilder, signature: Any, args: Any) -> llvm.Value:
        if target.ON_X86:
            vector.call(builder, "llvm.x86.sse2.pause", llvm.VoidType())
        return context.get_dummy_value()

    return types.void(), emit


def caller(pairs: range) -> Any:
    """Makes `call(row, bases)`, which calls the C function at row[0].

    Its arguments are row[1], row[2], and bases[row[i]] + row[i + 1] for each i of `pairs`.
    """

    @unrolled
    def call(row: Pointer, bases: Pointer) -> None:
        builder = row.builder
        words = [row[1], row[2], *(builder.add((bases + row[i])[0], row[i + 1]) for i in pairs)]
        # C's calling conventions let a function ignore the words beyond its own.
        kind = llvm.FunctionType(llvm.VoidType(), [INDEX] * len(words))
        builder.call(builder.inttoptr(row[0], kind.as_pointer()), words)

    return call
