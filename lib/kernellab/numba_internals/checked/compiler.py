"""Sends the student's functions through a checking pipeline, however they came to be compiled."""

import functools
import operator
from dataclasses import dataclass, field
from typing import Any

import numba
import numpy as np
from numba.core import compiler, errors, ir, typed_passes
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.extending import register_jitable
from numba.np import arrayobj

from kernellab.numba_internals.checked import monitor, numpy_names, sites
from kernellab.numba_internals.checked.flow import Flow
from kernellab.numba_internals.checked.lowering import CheckedLower
from kernellab.numba_internals.checked.machine_code import QuickLibrary, skip_declarations
from kernellab.numba_internals.checked.probes import OutOfBoundsError
from kernellab.numba_internals.instructions.vector import VectorType


@dataclass
class CompileRecord:
    """What compiling has shown of the student's code."""

    checking: bool = False
    failure: str = ""  # a function that Numba compiles, but not with the checks, and why
    parallel: bool = False
    has_loops: bool = False
    numpy_calls: list[tuple[str, sites.Site]] = field(default_factory=list)  # those that compute on whole arrays
    array_operators: list[sites.Site] = field(default_factory=list)
    rearrangements: list[tuple[str, sites.Site]] = field(default_factory=list)  # NumPy's copies in another order
    vector_operations: set[str] = field(default_factory=set)  # the names of those that give a vector
    errors: list[tuple[Exception, str]] = field(default_factory=list)  # innermost first, with the function's name


record = CompileRecord()


def install() -> None:
    """Every decorator ends in one of these two functions, so even a kernel made at run time is checked."""
    compile_function, compile_ir = compiler.compile_extra, compiler.compile_ir

    def route(original: Any, name: str, context: Any, target: Any, subject: Any, *args: Any, **options: Any) -> Any:
        options |= dict(zip(("args", "return_type", "flags", "locals"), args, strict=False))
        record.parallel |= options["flags"].auto_parallel.enabled
        try:
            if record.checking and not options["flags"].force_pyobject:
                return _compile_checked(functools.partial(original, context, target, subject), name, options)
            return original(context, target, subject, **options)
        except Exception as error:
            record.errors.append((error, name))
            raise

    def from_function(typingctx: Any, targetctx: Any, func: Any, *args: Any, **options: Any) -> Any:
        if sites.is_students(func.__code__.co_filename):
            return route(compile_function, func.__name__, typingctx, targetctx, func, *args, **options)
        return compile_function(typingctx, targetctx, func, *args, **options)

    def from_ir(typingctx: Any, targetctx: Any, func_ir: Any, *args: Any, **options: Any) -> Any:
        # A stencil is the student's statements inside loops that Numba wrote.
        if any(sites.is_students(inst.loc.filename) for block in func_ir.blocks.values() for inst in block.body):
            return route(compile_ir, func_ir.func_id.func_name, typingctx, targetctx, func_ir, *args, **options)
        return compile_ir(typingctx, targetctx, func_ir, *args, **options)

    compiler.compile_extra, compiler.compile_ir = from_function, from_ir
    arrayobj.raise_with_shape_context = _raise_shape_mismatch
    skip_declarations()


def _compile_checked(compile_with: Any, name: str, options: dict[str, Any]) -> Any:
    try:
        return compile_with(**options | {"pipeline_class": _CheckedCompiler})
    except errors.ForceLiteralArg:
        raise
    except Exception as error:
        flags = options["flags"].copy()
        flags.discard("auto_parallel")
        compile_with(**options | {"flags": flags})  # If this raises too, the fault is the student's.
        # Recorded as well as raised, since the student's code or Numba may catch what is raised.
        record.failure = f"{name} ({type(error).__name__}: {' '.join(str(error).split())[:200]})"
        raise


@register_jitable
def _raise_shape_mismatch(source: tuple[int, ...], target: tuple[int, ...]) -> None:
    """Numba's own version formats its message, and that takes longer to compile than most kernels."""
    raise ValueError("can't store an array of shape", source, "in a slice of shape", target)


def warm_up(thoroughly: bool) -> None:
    """Numba loads its parts, and compiles its NumPy functions, on first use. Workers inherit those used here."""
    _try_the_checks()

    @numba.njit(nogil=True)
    def allocate(x: np.ndarray) -> int:
        return np.zeros(x.shape, dtype=x.dtype).size

    for dtype in (np.float32, np.float64) if thoroughly else ():
        allocate(np.zeros((1, 1, 1, 1), dtype))


def _try_the_checks() -> None:
    """A Numba that compiled its own way round the checks would pass every kernel, so see that they stop a bad one."""
    sites.sources[__file__], record.checking = [], True
    try:
        numba.njit(no_cfunc_wrapper=True)(lambda x: x[1])(np.zeros(2)[:1])
        record.failure = f"Numba {numba.__version__}, which went round them"
    except OutOfBoundsError:
        monitor.words[: monitor.EPOCH] = 0
    except Exception as error:
        record.failure = f"Numba {numba.__version__} ({type(error).__name__}: {error})"
    del sites.sources[__file__]
    record.checking = False


class _CheckedCompiler(compiler.Compiler):
    def __init__(
        self, typingctx: Any, targetctx: Any, library: Any, args: Any, return_type: Any, flags: Any, locals: Any
    ) -> None:
        was_parallel = flags.auto_parallel.enabled
        flags = flags.copy()
        # fastmath would let LLVM assume that the NaN in unset memory isn't there.
        for name in ("auto_parallel", "fastmath", "forceinline", "boundscheck"):
            flags.discard(name)
        if library is None:
            library = QuickLibrary(targetctx.codegen(), "checked")
        super().__init__(typingctx, targetctx, library, args, return_type, flags, locals)
        self.state.metadata["was_parallel"] = was_parallel

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_Inspect, typed_passes.NopythonTypeInference)
        position = [step for step, _ in pipeline.passes].index(typed_passes.NativeLowering)
        pipeline.passes[position] = _CheckedLowering, "checked lowering"
        pipeline.finalize()
        return [pipeline]


@register_pass(mutates_CFG=True, analysis_only=False)
class _CheckedLowering(typed_passes.NativeLowering):
    _name = "kernellab_checked_lowering"
    lowering_class = CheckedLower


@register_pass(mutates_CFG=False, analysis_only=True)
class _Inspect(AnalysisPass):
    """Looks at the function while it is still in SSA form, and before Numba fuses its array expressions."""

    _name = "kernellab_inspect"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        flow = Flow(state.func_ir, state.typemap)
        if state.metadata["was_parallel"]:
            state.metadata["running_values"] = flow.running_values()
        record.has_loops |= bool(flow.loops)

        for assignment in flow.assignments(flow.blocks):
            expr, loc = assignment.value, assignment.loc
            if not isinstance(expr, ir.Expr) or not sites.is_students(loc.filename):
                continue
            site = sites.Site(loc.filename, loc.line, state.func_id.func_name)
            gives_vector = isinstance(flow.typemap[assignment.target.name], VectorType)
            if gives_vector and expr.op in ("call", "binop", "inplace_binop"):
                record.vector_operations.add(flow.callee(expr).name if expr.op == "call" else expr.fn.__name__)
            if expr.op == "call":
                callee = flow.callee(expr)
                reduces = callee.module == "builtins" and callee.name in ("sum", "min", "max")
                computes = reduces or (callee.is_numpy and numpy_names.computes(callee.name))
                if computes and any(map(flow.is_float_array, callee.arguments)):
                    record.numpy_calls.append((f"{callee.name}()", site))
            elif expr.op in ("binop", "inplace_binop") and any(map(flow.is_float_array, expr.list_vars())):
                if expr.fn in (operator.matmul, operator.imatmul):
                    record.numpy_calls.append(("@", site))
                else:
                    record.array_operators.append(site)
        for block in flow.blocks.values():
            for inst in block.body:
                if sites.is_students(inst.loc.filename) and (worker := _rearranger(flow, inst)):
                    site = sites.Site(inst.loc.filename, inst.loc.line, state.func_id.func_name)
                    record.rearrangements.append((worker, site))
        return False


def _rearranger(flow: Flow, inst: Any) -> str | None:
    """What copies numbers into another order here, if NumPy does. Reading a view element by element is no copy."""
    expr = getattr(inst, "value", None)
    if isinstance(inst, ir.SetItem | ir.StaticSetItem):
        copied = [inst.value]
    elif not isinstance(expr, ir.Expr) or not flow.is_float_array(inst.target):
        return None
    elif expr.op == "getitem":
        return "an array of indices" if flow.has_array_index(expr) else None
    elif expr.op == "call":
        callee = flow.callee(expr)
        if callee.is_numpy and callee.name in numpy_names.GATHERS:
            return f"{callee.name}()"
        copies = callee.is_numpy and callee.name in numpy_names.MOVES | numpy_names.STRAIGHTENS
        copied = callee.arguments if copies else []
    else:
        copied = expr.list_vars() if expr.op in ("binop", "inplace_binop") else []
    return numpy_names.REORDERED_COPY if any(map(flow.is_reordered, copied)) else None
