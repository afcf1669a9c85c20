"""What one expression or statement may have been meant to be."""

import ast
import copy
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kernellab.runner.tracing.origins import bound_by, names_in
from kernellab.runner.tracing.program import TracedFunction

Variation = tuple[float, Any, ast.AST]  # a cost, a label that the same edit of another place shares, and the new node

OPERATORS: dict[type, list[type]] = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add, ast.Div, ast.FloorDiv],
    ast.Div: [ast.FloorDiv, ast.Mult],
    ast.FloorDiv: [ast.Div, ast.Mult, ast.Mod],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.BitXor: [ast.Pow],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
}
FUNCTIONS = {"min": "max", "max": "min", "minimum": "maximum", "maximum": "minimum", "argmin": "argmax"}
FUNCTIONS |= {"round": "int", "ceil": "floor", "floor": "ceil", "sum": "mean", "mean": "sum"}
FUNCTIONS |= {"empty": "zeros", "ones": "zeros", "empty_like": "zeros_like", "ones_like": "zeros_like"}


@dataclass(frozen=True)
class Nth:
    """The label of an edit that brings in a variable. Its twin takes the next one: `width` after `height`."""

    variable: int


@dataclass(frozen=True)
class Scope:
    """What a node can see, and its `role`: an "index", a loop's "bound", a "size", a "term" of one of those, or ""."""

    kinds: dict[str, str]  # "whole", "real" or "array", by variable
    born: dict[str, int]  # the line that first sets each
    parameters: tuple[str, ...]
    unread: frozenset[str]
    moving: frozenset[str]  # loops' variables, and what is set inside a loop
    loops: tuple[str, ...] = ()
    role: str = ""

    @classmethod
    def of(cls, part: TracedFunction) -> Self:
        parameters = tuple(arg.arg for arg in part.tree.args.args)
        names = sorted((n for n in ast.walk(part.tree) if isinstance(n, ast.Name)), key=lambda name: name.lineno)
        born = dict.fromkeys(parameters, part.tree.lineno)
        for name in names:
            if isinstance(name.ctx, ast.Store):
                born.setdefault(name.id, name.lineno)
        kinds = {name: _kind(part.kinds.get(name, int)) for name in born if name != "_"}
        unread = frozenset(kinds) - {name.id for name in names if isinstance(name.ctx, ast.Load)}
        loops = (node for node in ast.walk(part.tree) if isinstance(node, ast.For | ast.While))
        return cls(kinds, born, parameters, unread, frozenset(name for loop in loops for name in bound_by(loop)))

    def inside(self, parent: ast.AST, field: str, child: ast.AST) -> Self:
        role, loops = "term" if self.role else "", self.loops
        match parent:
            case ast.For() if field == "body":
                loops += tuple(bound_by(parent.target))
            case ast.Subscript(ast.Attribute(attr="shape")):
                role = "axis" if field == "slice" else ""
            case ast.Subscript():
                role = "index" if field == "slice" else ""
            case ast.Tuple() | ast.Slice():
                role = self.role or ("size" if self.is_whole(child) else "")
            case ast.Call(function) if field == "args" and called(function) in ("range", "prange", "ndindex"):
                role = "bound"
            case ast.Call() if field == "func":
                role = ""
            case ast.Assign([target]) if field == "value" and (names := bound_by(target)):
                if all(self.kinds.get(name) == "whole" for name in names):
                    role = "index" if loops else "size"
            case ast.Compare() | ast.Call() | ast.BinOp() if not role and self.is_whole(child):
                role = "size"
        return self if (role, loops) == (self.role, self.loops) else replace(self, role=role, loops=loops)

    def is_whole(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(name):
                return self.kinds.get(name) == "whole"
            case ast.BinOp(left, _, right):
                return self.is_whole(left) and self.is_whole(right)
            case ast.Constant(int()) | ast.Subscript(ast.Attribute(attr="shape")):
                return True
        return False

    def visible(self, kind: str, line: int) -> list[str]:
        return [name for name, its in self.kinds.items() if its == kind and self.born[name] < line]

    def strangeness(self, name: str) -> float:
        """A variable that nothing reads is likely to be the one that was meant."""
        return -1.5 if name in self.unread else 0


def variations(node: ast.AST, scope: Scope) -> Iterator[Variation]:
    yield from _operators(node)
    yield from _simpler(node)
    yield from _reordered(node, scope)
    yield from _other_values(node, scope)
    yield from _calls(node, scope)
    if isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        yield from _longer(node, scope)


def _operators(node: ast.AST) -> Iterator[Variation]:
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign):
        for rank, other in enumerate(OPERATORS.get(type(node.op), [])):
            yield 1 + 0.3 * rank, other, _with(node, op=other())
    match node:
        case ast.Compare(_, operators):
            for at, operator in enumerate(operators):
                for other in OPERATORS.get(type(operator), []):
                    yield 1, (at, other), _with(node, ops=[*operators[:at], other(), *operators[at + 1 :]])
            if len(operators) == 1 and isinstance(operators[0], ast.Lt):
                yield 2, "from 0", ast.Compare(ast.Constant(0), [ast.LtE(), *operators], [node.left, *node.comparators])
        case ast.AugAssign(target, _, value):
            yield 1.5, "=", ast.Assign([target], value)
        case ast.Assign([ast.Name() | ast.Subscript() as target], value):
            yield 1, "+=", ast.AugAssign(target, ast.Add(), value)
        case ast.Break():
            yield 1, "continue", ast.Continue()
    match node:
        case ast.BinOp(ast.BinOp(first, inner, second), outer, third):
            yield 2, "bracket right", ast.BinOp(first, inner, ast.BinOp(second, outer, third))
            yield 2, "reorder", ast.BinOp(ast.BinOp(first, outer, third), inner, second)
    match node:
        case ast.BinOp(first, outer, ast.BinOp(second, inner, third)):
            yield 2, "bracket left", ast.BinOp(ast.BinOp(first, outer, second), inner, third)


def _simpler(node: ast.AST) -> Iterator[Variation]:
    match node:
        case ast.BinOp(left, _, right):
            yield 0.5 if isinstance(right, ast.Constant) else 1.2, "left", left
            yield 1.6, "right", right
        case ast.UnaryOp(_, operand) | ast.Attribute(operand, "T"):
            yield 1, "bare", operand
        case ast.Call(function, args) if called(function) not in ("range", "prange", "ndindex", "len"):
            yield from ((2, ("bare", at), arg) for at, arg in enumerate(args[:2]) if not isinstance(arg, ast.Tuple))
        case ast.If():
            yield 2.5, "always", _with(node, test=ast.Constant(True))
        case ast.AugAssign() | ast.Assign([ast.Subscript()]) | ast.Break() | ast.Continue() | ast.Return():
            yield 2, "delete", ast.Pass()


def _reordered(node: ast.AST, scope: Scope) -> Iterator[Variation]:
    field = "elts" if isinstance(node, ast.Tuple) else "args" if isinstance(node, ast.Call) else ""
    items = getattr(node, field, [])
    for first, second in itertools.combinations(range(len(items)), 2):
        swapped = list(items)
        swapped[first], swapped[second] = items[second], items[first]
        yield 1.1 if second == first + 1 else 2.2, (first, second), _with(node, **{field: swapped})
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub | ast.Div | ast.MatMult):
        yield 2, "swap", _with(node, left=node.right, right=node.left)


def _other_values(node: ast.AST, scope: Scope) -> Iterator[Variation]:
    match node:
        case ast.Name(name, ast.Load()) if name in scope.kinds:
            order = list(scope.kinds)
            for other in scope.visible(scope.kinds[name], node.lineno):
                distance = order.index(other) - order.index(name)
                alike = (other in scope.moving) == (name in scope.moving)
                cost = (1.4 if abs(distance) == 1 else min(2 + 0.2 * abs(distance), 3.4)) + (0 if alike else 2)
                if other != name:
                    yield max(0.6, cost + scope.strangeness(other)), ("name", distance), _name(other)
        case ast.Constant(int(value)) if not isinstance(value, bool):
            yield from ((1, step, ast.Constant(value + step)) for step in (1, -1))
            if scope.role in ("index", "bound", "size", "term"):
                for nth, other in enumerate(scope.visible("whole", node.lineno)):
                    fits = (other in scope.loops) == (scope.role == "index") and scope.role != "term"
                    yield (2 if fits else 4) + scope.strangeness(other), Nth(nth), _name(other)
            if scope.role in ("bound", "size"):
                for array, axis in itertools.product(scope.visible("array", node.lineno)[:3], range(4)):
                    yield 3.5, (array, axis), _parsed(f"{array}.shape[{axis}]")
        case ast.Constant(float(value)):
            yield from ((1, other, ast.Constant(other)) for other in (0.0, 1.0) if other != value)
        case ast.Assign([ast.Name() | ast.Tuple()], value) if scope.loops or isinstance(value, ast.Constant):
            first = value.elts[0] if isinstance(value, ast.Tuple) else value
            if not set(names_in(first)) & scope.moving or isinstance(first, ast.Subscript):
                for start in (-np.inf, 0.0):
                    new: ast.expr = ast.Constant(start)
                    if isinstance(value, ast.Tuple):
                        new = _with(value, elts=[new, *value.elts[1:]])
                    yield 1.3, start, _with(node, value=new)


def _calls(node: ast.AST, scope: Scope) -> Iterator[Variation]:
    if not isinstance(node, ast.Call):
        return
    name = called(node.func)
    if other := FUNCTIONS.get(name):
        function = _with(node.func, attr=other) if isinstance(node.func, ast.Attribute) else _name(other)
        yield 1, other, _with(node, func=function)
    if name in ("range", "prange") and len(node.args) == 2:
        yield 0.8, "from 0", _with(node, args=node.args[1:])
    if name in ("zeros", "empty", "ones", "full"):
        for array in scope.visible("array", node.lineno)[:1]:
            args = [*node.args[: 1 + (name == "full")], _parsed(f"{array}.dtype")]
            yield 1, "dtype", _with(node, args=args, keywords=[])
    if name == "full" and len(node.args) > 1:
        yield 1.5, "lowest", _with(node, args=[node.args[0], ast.Constant(-np.inf), *node.args[2:]])


def _longer(node: ast.expr, scope: Scope) -> Iterator[Variation]:
    """With a term or a factor that was forgotten."""
    if isinstance(node, ast.Tuple | ast.Slice | ast.Starred):
        return
    if scope.role in ("index", "bound", "size") and not isinstance(node, ast.Constant):
        for operator in (ast.Add, ast.Sub):
            cost = 2.6 if isinstance(node, ast.Name) and scope.role != "bound" else 1.8
            yield cost, (operator, 1), ast.BinOp(node, operator(), ast.Constant(1))
    if scope.role in ("index", "bound", "size", "term") and (scope.is_whole(node) or scope.role != "term"):
        moves = bool(set(names_in(node)) & scope.moving)
        for other in scope.visible("whole", node.lineno) if not isinstance(node, ast.Constant) else ():
            given = other in scope.parameters
            if not given and other not in scope.unread and (scope.role == "term" or (other in scope.moving) > moves):
                continue
            cost = (2.8 if given else 4.2) + scope.strangeness(other) + 0.6 * (scope.role == "term")
            for sign in (ast.Add, ast.Sub) if other in scope.moving else (ast.Add, ast.Sub, ast.Mult):
                yield cost, (sign, other if given else ""), ast.BinOp(node, sign(), _name(other))
        if isinstance(node, ast.Name) and node.id in scope.parameters:
            yield 2.4, "twice", ast.BinOp(ast.Constant(2), ast.Mult(), node)
    if isinstance(node, ast.Name) and scope.kinds.get(node.id) == "array" and not scope.loops:
        yield 3, "transposed", ast.Attribute(node, "T", ast.Load())
    if isinstance(node, ast.Attribute) and node.attr == "inf":
        yield 1, "negative", ast.UnaryOp(ast.USub(), node)


def called(function: ast.AST) -> str:
    return getattr(function, "attr", None) or getattr(function, "id", "")


def _kind(of: type) -> str:
    kinds = {"whole": int | np.integer, "real": float | np.floating, "array": np.ndarray}
    return next((name for name, types in kinds.items() if issubclass(of, types)), "other")


def _with(node: Any, **fields: Any) -> Any:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _parsed(expression: str) -> ast.expr:
    return ast.parse(expression, mode="eval").body
