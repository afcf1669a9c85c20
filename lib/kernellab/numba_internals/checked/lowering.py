"""Lowers a typed function as Numba does, with a probe before everything that touches an array.

Nothing is added before type inference, so checked code has exactly the types and the arithmetic of the real thing.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils, ir, lowering
from numba.core.dispatcher import Dispatcher
from numba.core.types.containers import BaseTuple
from numba.core.types.misc import EllipsisType, NoneType, Optional, SliceType

from kernellab.numba_internals.checked import monitor as m
from kernellab.numba_internals.checked import numpy_names, sites
from kernellab.numba_internals.checked.flow import COMPARISONS, Callee, Flow
from kernellab.numba_internals.checked.probes import WORD, AxisIndex, Probe
from kernellab.numba_internals.instructions import simd

_SIMD_READS = ("load", "load_partial", "broadcast")
_SIMD_WRITES = ("store", "store_partial")


class CheckedLower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self.flow = Flow(self.func_ir, self.fndesc.typemap)
        self.loop_events: dict[int, list[tuple[int, int]]] = {}  # by the id of a block's last instruction
        self.loops: dict[int, tuple[int, set[str]]] = {}  # by the id of an instruction: site, running values
        for loop in self.flow.parallel_loops() if self.metadata.get("was_parallel") else ():
            (entry,) = loop.entries
            site = self.site(self.blocks[loop.header].loc)
            for label, action in ((entry, m.ENTER_LOOP), (self.flow.test_of(loop), m.NEXT_ITERATION)):
                self.loop_events.setdefault(id(self.blocks[label].terminator), []).append((action, site))
            running = self.metadata["running_values"][self.flow.line_of(loop)]
            self.loops |= {id(inst): (site, running) for label in loop.body for inst in self.blocks[label].body}

    def lower_inst(self, inst: Any) -> None:
        self.inst = inst
        self.loop_site, self.running = self.loops.get(id(inst), (0, set()))
        for action, site in self.loop_events.get(id(inst), ()):
            goes_on = self.word(inst.cond) if action == m.NEXT_ITERATION else 0
            Probe(self.context, self.builder, site).event(action, goes_on)
        if sites.is_students(inst.loc.filename):
            if isinstance(inst, ir.SetItem | ir.StaticSetItem):
                self.whole(m.READ, inst.value)
                self.subscript(m.WRITE, inst.target, inst)
                self.uses(inst.list_vars())
            elif isinstance(inst, ir.Assign) and isinstance(inst.value, ir.Expr):
                self.before(inst.value)
            elif isinstance(inst, ir.Terminator) and not isinstance(inst, ir.Jump):
                self.probe().mark()
        super().lower_inst(inst)

    def lower_call(self, resty: Any, expr: ir.Expr) -> Any:
        result = super().lower_call(resty, expr)
        if sites.is_students(expr.loc.filename):
            callee = self.flow.callee(expr)
            if callee.target in (np.empty, np.empty_like):
                self.probe().access(m.ALLOCATE, resty, result, [])
            elif callee.target is numba.get_thread_id:
                probe = self.probe()
                probe.event(m.ASK_THREAD)
                return self.context.cast(self.builder, probe.answer(), types.int64, resty)
        return result

    def before(self, expr: ir.Expr) -> None:
        match expr.op:
            case "getitem" | "static_getitem":
                # Indexing that makes a view touches nothing yet.
                self.subscript(m.LOCATE if self.flow.is_array(self.inst.target) else m.READ, expr.value, expr)
                self.uses(expr.list_vars())
            case "inplace_binop" if expr.lhs.name in self.running:  # a reduction: each thread has its own copy
                self.whole(m.READ, expr.rhs)
            case "binop" | "inplace_binop" | "unary" | "arrayexpr":
                for operand in expr.list_vars():
                    self.whole(m.READ, operand)
                if expr.op == "inplace_binop":
                    self.whole(m.WRITE, expr.lhs)
                elif expr.op == "binop" and expr.fn in COMPARISONS:
                    self.uses(expr.list_vars())
            case "getiter":
                self.whole(m.PEEK, expr.value)
            case "call":
                self.call(self.flow.callee(expr), dict(expr.kws).get("out"))
            case "exhaust_iter":
                pass
            case _:
                return
        self.probe().mark()

    def call(self, callee: Callee, out: ir.Var | None) -> None:
        arguments = callee.arguments
        if callee.module == simd.__name__ and callee.name in _SIMD_READS + _SIMD_WRITES:
            self.vector(m.READ if callee.name in _SIMD_READS else m.WRITE, callee)
        elif callee.is_numpy and callee.name not in numpy_names.DESCRIBES:
            inputs = {"dot": 2, "clip": 3, "outer": 2}.get(callee.name) or getattr(callee.target, "nin", len(arguments))
            written = [out] if out else arguments[:1] if callee.name in numpy_names.OVERWRITES else arguments[inputs:]
            for argument in arguments:
                self.whole(m.WRITE if any(argument is target for target in written) else m.READ, argument)
        elif callee.module == "builtins" and callee.name in ("sum", "min", "max"):
            for argument in arguments:
                self.whole(m.READ, argument)
        elif callee.module == "builtins" and callee.name in ("zip", "enumerate"):
            for argument in arguments:
                if self.flow.is_array(argument) and self.typeof(argument.name).ndim == 1:
                    self.whole(m.PEEK, argument)
        elif isinstance(callee.target, Dispatcher):
            self.uses([argument for argument in arguments if not self.flow.is_array(argument)])

    def vector(self, action: int, callee: Callee) -> None:
        array, index = callee.arguments[:2]
        kind = self.typeof(array.name)
        count = WORD(1 if callee.name == "broadcast" else simd.VECTOR_BITS // kind.dtype.bitwidth)
        if callee.name.endswith("_partial"):
            asked = self.word(callee.arguments[-1])
            count = self.builder.select(self.builder.icmp_signed("<", asked, count), asked, count)
        start = self.word(index)
        run = AxisIndex(m.RUN, start, self.builder.add(start, count))
        self.probe(array).flat_access(action, kind, self.loadvar(array.name), run)

    def whole(self, action: int, variable: ir.Var) -> None:
        if self.flow.is_array(variable):
            self.probe(variable).access(action, self.typeof(variable.name), self.loadvar(variable.name), [])

    def uses(self, variables: list[ir.Var]) -> None:
        if any(variable.name in self.running for variable in variables):
            self.probe().event(m.USE_CARRIED, self.loop_site)

    def subscript(self, action: int, array: ir.Var, node: Any) -> None:
        kind = self.typeof(array.name)
        wanted = kind.type if isinstance(kind, Optional) else kind
        if not isinstance(wanted, types.Array | types.NumpyFlatType):
            return
        value = self.context.cast(self.builder, self.loadvar(array.name), kind, wanted)
        parts = self.index_parts(node)
        if isinstance(wanted, types.NumpyFlatType):
            flat = self.context.make_helper(self.builder, wanted, value)
            self.probe(array).flat_access(action, wanted.array_type, flat.array, self.axis(*parts[0]))
            return

        parts = [part for part in parts if not isinstance(part[0], NoneType)]
        axes: list[AxisIndex] = []
        lookups, exact = [], True
        for part_kind, part, origin in parts:
            if isinstance(part_kind, EllipsisType):
                axes += [AxisIndex()] * (wanted.ndim - len(parts) + 1)
            elif isinstance(part_kind, types.Integer | SliceType | Optional):
                axes.append(self.axis(part_kind, part, origin))
            elif isinstance(part_kind, types.Array) and isinstance(part_kind.dtype, types.Integer):
                lookups.append((len(axes), part_kind, part))
                axes.append(AxisIndex())
            else:  # a mask or a list
                exact = False
                axes.append(AxisIndex())

        # Where the elements that are picked aren't known exactly, only the bounds are checked.
        action = action if exact and len(lookups) < 2 else m.LOCATE
        probe = self.probe(array)
        for number, part_kind, part in lookups:
            with probe.each_index(part_kind, part) as axis:
                probe.access(action, wanted, value, [*axes[:number], axis, *axes[number + 1 :]])
        if not lookups:
            probe.access(action, wanted, value, axes)

    def index_parts(self, node: Any) -> list[tuple[types.Type, Any, ir.Var | None]]:
        """Each item of a subscript: its type, its value, and its variable where that is known."""
        index = node.index if isinstance(node.index, ir.Var) else node.index_var
        if index is None:  # unpacking, as in `a, b = array`
            return [(types.int64, WORD(node.index), None)]
        kind, value = self.typeof(index.name), self.loadvar(index.name)
        if not isinstance(kind, BaseTuple):
            return [(kind, value, index)]
        built = self.flow.expression(index, "build_tuple")
        origins = built.items if built else [index] * len(kind)
        return list(zip(kind, cgutils.unpack_tuple(self.builder, value, len(kind)), origins, strict=True))

    def axis(self, kind: types.Type, value: Any, origin: ir.Var | None) -> AxisIndex:
        if isinstance(kind, SliceType):
            bounds = self.context.make_helper(self.builder, kind, value)
            made = self.flow.expression(origin, "call")
            meant = [self.flow.counts_from_end(bound) for bound in made.args] if made else []
            deliberate = meant[0] + 2 * meant[1] if len(meant) > 1 else 3
            return AxisIndex(m.SLICE, bounds.start, bounds.stop, bounds.step, deliberate)
        deliberate = origin is None or self.flow.constant(origin) is not None or self.flow.counts_from_end(origin)
        position = self.context.cast(self.builder, value, kind, types.int64)
        return AxisIndex(m.INDEX if getattr(kind, "signed", True) else m.UNSIGNED, position, deliberate=deliberate)

    def word(self, variable: ir.Var) -> Any:
        return self.context.cast(self.builder, self.loadvar(variable.name), self.typeof(variable.name), types.int64)

    def probe(self, array: ir.Var | None = None) -> Probe:
        return Probe(self.context, self.builder, self.site(self.inst.loc, array and self.flow.name_of(array)))

    def site(self, loc: ir.Loc, variable: str | None = None) -> int:
        return sites.number(sites.Site(loc.filename, loc.line, self.func_ir.func_id.func_name, variable))
