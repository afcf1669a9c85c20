"""Runs a program on symbols, and tells how one element of its result was made."""

import ast
import copy
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kernellab.runner.tracing.origins import Origins
from kernellab.runner.tracing.program import Program, TracedFunction, UntraceableError, is_tick, located
from kernellab.runner.tracing.symbols import Symbol, Tape

MOST_NODES = 2_000
COPIES = ("read", "assign", "store")


def record(program: Program, args: Sequence[Any], output: int, index: tuple[int, ...], steps: int) -> dict[str, Any]:
    """The making of `result[output][index]`, as plain data.

    nodes: (operation, value, operands, step, detail), each after its operands, and the element last. An element's
        detail is its argument's position and its index, and a read's is its site.
    steps: for each step of a node, its place, its whole-number variables, and which of them are loops'.
    sites: for each site, and each of its indices, the place that computes it and that of the loop that moves it.
    compares: whether the kernel compared any values.
    lost: (operation, elements) for each element or product of elements that went into something which no result holds.
    """
    recorder = _Recorder()
    symbolic = [recorder.tape.array(at, arg) if _is_floats(arg) else arg for at, arg in enumerate(args)]
    program.hooks["kernellab_recorder"] = recorder
    codes = {part: part.compiled(_Instrument(part, recorder).visit(copy.deepcopy(part.tree))) for part in program.parts}
    with program.using(codes):
        result = program.run(symbolic, steps)
    outputs = [np.asarray(each) for each in (result if isinstance(result, tuple | list) else [result])]
    if outputs[output].dtype != object:
        raise UntraceableError("the result holds no symbols")
    recorder.tape.step = -1
    nodes = _ancestors([recorder.tape.symbol(outputs[output][index])])
    if len(nodes) > MOST_NODES:
        raise UntraceableError("too long to read")
    kept = _ancestors([element for each in outputs for element in each.flat if isinstance(element, Symbol)])
    numbers = {number: at for at, number in enumerate(nodes)}
    origins = {part: Origins(part) for part in program.parts}

    def step(number: int) -> tuple[Any, ...]:
        part, line, variables = recorder.steps[number]
        whole = {name: int(value) for name, value in variables.items() if isinstance(value, int | np.integer)}
        return part.place(line), whole, origins[part].loops_round(line)

    return {
        "nodes": [
            (node.operation, float(node.value), [numbers[o.number] for o in node.operands], node.step, node.detail)
            for node in nodes.values()
        ],
        "steps": {number: step(number) for number in {node.step for node in nodes.values()} - {-1}},
        "sites": [origins[part].of_indices(node) for part, node in recorder.sites],
        "compares": recorder.tape.compares,
        "lost": list(set(_lost([each for each in recorder.tape.symbols if each.number not in kept])))[:MOST_NODES],
    }


def _is_floats(arg: Any) -> bool:
    return isinstance(arg, np.ndarray) and arg.dtype.kind == "f"


def _ancestors(symbols: list[Symbol]) -> dict[int, Symbol]:
    found: dict[int, Symbol] = {}
    while symbols:
        if (symbol := symbols.pop()).number not in found:
            found[symbol.number] = symbol
            symbols += symbol.operands
    return dict(sorted(found.items()))


def _lost(symbols: Sequence[Symbol]) -> Iterator[tuple[str, tuple[Any, ...]]]:
    def elements(symbol: Symbol) -> tuple[Any, ...]:
        while symbol.operation in COPIES:
            symbol = symbol.operands[0]
        if symbol.operation == "multiply":
            return tuple(sorted(element for operand in symbol.operands for element in elements(operand)))
        return (symbol.detail,) if symbol.operation == "element" else ()

    for symbol in symbols:
        yield from ((symbol.operation, term) for operand in symbol.operands if (term := elements(operand)))


class _Recorder:
    """What the instrumented code calls."""

    def __init__(self) -> None:
        self.tape = Tape()
        self.call = self.tape.call
        self.statements: list[tuple[TracedFunction, int]] = []
        self.sites: list[tuple[TracedFunction, ast.Subscript]] = []
        self.steps: list[tuple[TracedFunction, int, dict[str, Any]]] = []

    def step(self, statement: int) -> None:
        self.tape.step = len(self.steps)
        self.steps.append((*self.statements[statement], dict(sys._getframe(1).f_locals)))

    def resume(self, step: int, value: Any) -> Any:
        """After a call, which may have run a helper's statements."""
        self.tape.step = step
        return value

    def now(self) -> int:
        return self.tape.step

    def read(self, site: int, value: Any) -> Any:
        return Symbol(self.tape, "read", value.value, [value], site) if isinstance(value, Symbol) else value

    def assign(self, value: Any, operation: str = "assign") -> Any:
        if isinstance(value, tuple):
            return tuple(map(self.assign, value))
        if isinstance(value, Symbol | float | np.floating):
            symbol = self.tape.symbol(value)
            return Symbol(self.tape, operation, symbol.value, [symbol])
        return value

    def store(self, value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype == object:
            return np.frompyfunc(self.store, 1, 1)(value)
        return self.assign(value, "store")

    def dtype(self, owner: Any) -> Any:
        return np.dtype(np.float64) if owner.dtype == object else owner.dtype


class _Instrument(ast.NodeTransformer):
    def __init__(self, part: TracedFunction, recorder: _Recorder) -> None:
        self.part, self.recorder = part, recorder

    def visit(self, node: ast.AST) -> Any:
        if is_tick(node):
            return node
        node = _as_extreme(node)
        visited = super().visit(node)
        if not isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return | ast.Expr):
            return visited
        self.recorder.statements.append((self.part, node.lineno))
        step = _hook("step", node, ast.Constant(len(self.recorder.statements) - 1))
        return [located(ast.Expr(step), node), visited]

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        node.value = _hook("store" if isinstance(node.targets[0], ast.Subscript) else "assign", node, node.value)
        return node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        self.generic_visit(node)
        node.value = node.value and _hook("assign", node, node.value)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if not isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        site = ast.Constant(len(self.recorder.sites))
        self.recorder.sites.append((self.part, copy.deepcopy(node)))
        return _hook("read", node, site, self.generic_visit(node))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        return _hook("dtype", node, node.value) if node.attr == "dtype" else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        call = _hook("call", node, node.func, *node.args)
        call.keywords = node.keywords
        return _hook("resume", node, _hook("now", node), call)


def _hook(name: str, at: ast.AST, *args: Any) -> ast.Call:
    function = ast.Attribute(ast.Name("kernellab_recorder", ast.Load()), name, ast.Load())
    return located(ast.Call(function, list(args), []), at)


def _as_extreme(node: ast.AST) -> ast.AST:
    """`if a > best: best = a` as `best = max(best, a)`, so that the account names the losers too."""
    match node:
        case ast.If(ast.Compare(left, [order], [right]), [ast.Assign([target], value)], []):
            sides, wanted = [ast.unparse(left), ast.unparse(right)], [ast.unparse(value), ast.unparse(target)]
            if isinstance(order, ast.Gt | ast.GtE | ast.Lt | ast.LtE) and sorted(sides) == sorted(wanted):
                name = "max" if isinstance(order, ast.Gt | ast.GtE) == (sides == wanted) else "min"
                call = ast.Call(ast.Name(name, ast.Load()), [right if sides == wanted else left, value], [])
                return located(ast.Assign([target], call), node)
    return node
