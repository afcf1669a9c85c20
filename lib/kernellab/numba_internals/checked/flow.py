"""Questions about a function that Numba's typed intermediate form can answer."""

import operator
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import ir
from numba.core.analysis import compute_cfg_from_blocks

from kernellab.numba_internals.checked import numpy_names

COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge)
_ARITHMETIC = ("binop", "inplace_binop", "unary", "call")


@dataclass(frozen=True)
class Callee:
    name: str
    module: str
    arguments: list[ir.Var]  # a method's array comes first
    target: Any = None

    @property
    def is_numpy(self) -> bool:
        return self.module.partition(".")[0] == "numpy"


class Flow:
    def __init__(self, func_ir: ir.FunctionIR, typemap: Any) -> None:
        self.blocks, self.typemap = func_ir.blocks, typemap
        self.loops = compute_cfg_from_blocks(self.blocks).loops()
        self.definitions = defaultdict(list)
        for assignment in self.assignments(self.blocks):
            self.definitions[assignment.target.name].append(assignment.value)

    def assignments(self, labels: Any) -> list[ir.Assign]:
        return [assignment for label in labels for assignment in self.blocks[label].find_insts(ir.Assign)]

    def origin(self, value: Any) -> Any:
        """What a variable was made from, through any copies. None if that depends on the path taken."""
        seen = set()
        while isinstance(value, ir.Var):
            if value.name in seen or len(self.definitions[value.name]) != 1:
                return None
            seen.add(value.name)
            value = self.definitions[value.name][0]
        return value

    def expression(self, value: Any, *operations: str) -> Any:
        origin = self.origin(value)
        return origin if isinstance(origin, ir.Expr) and origin.op in operations else None

    def constant(self, value: Any) -> Any:
        origin = self.origin(value)
        return origin.value if isinstance(origin, ir.Const | ir.Global | ir.FreeVar) else None

    def is_array(self, variable: ir.Var) -> bool:
        return isinstance(self.typemap[variable.name], types.Array)

    def is_float_array(self, variable: ir.Var) -> bool:
        return self.is_array(variable) and isinstance(self.typemap[variable.name].dtype, types.Float)

    def callee(self, call: ir.Expr) -> Callee:
        arguments = [*call.args, *dict(call.kws).values()]
        method = self.expression(call.func, "getattr")
        if method and self.is_array(method.value):
            return Callee(method.attr, "numpy", [method.value, *arguments])
        kind = self.typemap[call.func.name]
        target = kind.dispatcher if isinstance(kind, types.Dispatcher) else getattr(kind, "typing_key", None)
        name = getattr(target, "__name__", "")
        module = "numpy" if name and getattr(np, name, None) is target else getattr(target, "__module__", None)
        return Callee(name, module or "", arguments, target)

    def is_reordered(self, variable: ir.Var) -> bool:
        """Whether it is a view of several axes, such as a transpose, that NumPy has put in another order."""
        made = self.expression(variable, "call", "getattr", "getitem", "static_getitem")
        if not made or not self.is_array(variable) or self.typemap[variable.name].ndim < 2:
            return False
        if made.op == "call":
            return self.callee(made).is_numpy and self.callee(made).name in numpy_names.REORDERS
        return made.attr in numpy_names.REORDERS if made.op == "getattr" else self.is_reordered(made.value)

    def has_array_index(self, subscript: ir.Expr) -> bool:
        kind = self.typemap[subscript.index.name]
        return any(isinstance(part, types.Array) for part in getattr(kind, "types", [kind]))

    def name_of(self, variable: ir.Var) -> str | None:
        if not variable.name.startswith("$"):
            return variable.unversioned_name.partition(".")[0]
        definition = next(iter(self.definitions[variable.name]), None)
        if isinstance(definition, ir.Var):
            return self.name_of(definition) if not definition.name.startswith("$") else None
        if isinstance(definition, ir.Global | ir.FreeVar):
            return definition.name
        if part := self.expression(variable, "getattr", "getitem", "static_getitem"):
            whole = self.name_of(part.value)
            return whole and (f"{whole}.{part.attr}" if part.op == "getattr" else f"{whole}[…]")
        return None

    def counts_from_end(self, value: Any) -> bool:
        """Whether an index is written to be negative, as -1, -k, -1 - i and ~i are, and i - 1 and -pad + i are not."""
        if isinstance(constant := self.constant(value), int | np.integer):
            return bool(constant < 0)
        if unary := self.expression(value, "unary"):
            return unary.fn in (operator.neg, operator.invert)
        if binary := self.expression(value, "binop"):
            left, right = self.counts_from_end(binary.lhs), self.counts_from_end(binary.rhs)
            if binary.fn is operator.add:
                return left and (right or self.constant(binary.rhs) is not None)
            return (binary.fn is operator.sub and left) or (binary.fn is operator.mul and left != right)
        item = self.expression(value, "pair_first")
        counting = item and self._iterated_call(self.expression(item.value, "iternext"))
        if counting and self.callee(counting).target in (range, numba.prange) and len(counting.args) > 1:
            start, stop = counting.args[:2]
            return self.counts_from_end(start) and (self.constant(stop) == 0 or self.counts_from_end(stop))
        return False

    def _iterated_call(self, step: Any) -> Any:
        iterator = step and self.expression(step.value, "getiter")
        return iterator and self.expression(iterator.value, "call")

    def parallel_loops(self) -> list[Any]:
        """The loops that Numba runs in parallel: each outermost prange that has one way in and one way out."""
        loops = []
        for loop in self.loops.values():
            call = self._iterated_call(next(self.blocks[self.test_of(loop)].find_exprs("iternext"), None))
            if call and self.callee(call).name in ("prange", "pndindex") and len(loop.entries) == len(loop.exits) == 1:
                loops.append(loop)
        return [loop for loop in loops if not any(loop.body < outer.body for outer in loops)]

    def test_of(self, loop: Any) -> int:
        """The block that decides whether a loop goes on. In a long loop, the header only jumps to it."""
        end = self.blocks[loop.header].terminator
        if isinstance(end, ir.Jump) and loop.exits & set(self.blocks[end.target].terminator.get_targets()):
            return end.target
        return loop.header

    def line_of(self, loop: Any) -> int:
        return next(self.blocks[self.test_of(loop)].find_exprs("iternext")).loc.line

    def running_values(self) -> dict[int, set[str]]:
        """By the line of each prange, the variables that depend on a total which its iterations pass along.

        Updating such a total is a reduction, and legal. Using it inside the loop is not. Needs the SSA form.
        """
        running: dict[int, set[str]] = defaultdict(set)
        for loop in self.parallel_loops():
            users = defaultdict(list)
            for assignment in self.assignments(loop.body):
                for used in self._inputs(assignment.value):
                    users[used.name].append(assignment)
            for phi in self.assignments([loop.header]):
                if getattr(phi.value, "op", None) == "phi":
                    reached = _spread(phi.target.name, users)
                    copies = [name for name, changed in reached if not changed]
                    # Numba takes `best = max(best, x)` for a reduction, but not `if x > best: best = x`.
                    uses = [self.expression(user.target, "binop") for name in copies for user in users[name]]
                    compared = any(use and use.fn in COMPARISONS for use in uses)
                    if (phi.target.name, True) in reached or (compared and self._starts_with_a_value(phi.value)):
                        running[self.line_of(loop)] |= {name for name, _ in reached}
        return running

    def _starts_with_a_value(self, phi: ir.Expr) -> bool:
        return all(
            isinstance(value, ir.Var) and not self.expression(value, "null", "undef") for value in phi.incoming_values
        )

    def _inputs(self, value: Any) -> list[ir.Var]:
        if isinstance(value, ir.Var):
            return [value]
        if not isinstance(value, ir.Expr):
            return []
        # Neither total.shape nor len(total) depends on what an array has summed so far.
        return [used for used in value.list_vars() if value.op not in ("getattr", "call") or not self.is_array(used)]


def _spread(start: str, users: dict[str, list[ir.Assign]]) -> set[tuple[str, bool]]:
    """Each variable that `start` flows into, and whether arithmetic lies on the way."""
    reached, frontier = {(start, False)}, [(start, False)]
    while frontier:
        name, changed = frontier.pop()
        for user in users[name]:
            step = (user.target.name, changed or getattr(user.value, "op", None) in _ARITHMETIC)
            if step not in reached:
                reached.add(step)
                frontier.append(step)
    return reached
