"""Small edits of a function's source, each with a cost: the lower, the likelier it is to undo a slip."""

import ast
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any, NamedTuple

from kernellab.runner.tracing.program import TracedFunction, is_tick, located
from kernellab.runner.tracing.variations import Nth, Scope, variations

MOST_TWINS = 4
MOST_NODES = 2_500  # A longer function has too many edits to list quickly.


class Replacement(NamedTuple):
    """`new` takes the place of `holder[key]`. The holder is a list of nodes, or a node's attributes."""

    holder: Any
    key: int | str
    new: Any


@dataclass(frozen=True)
class SourceEdit:
    part: TracedFunction
    cost: float
    lines: tuple[int, ...]
    changes: tuple[Replacement, ...]

    def apply(self) -> None:
        for holder, key, new in self.changes:
            holder[key] = new if isinstance(new, list) else located(new, holder[key])

    def compiled(self) -> CodeType:
        """The function's code with this edit. Its tree stays as it was."""
        old = [change._replace(new=change.holder[change.key]) for change in self.changes]
        self.apply()
        try:
            return self.part.compiled()
        finally:
            for holder, key, node in reversed(old):
                holder[key] = node


def edits_of(part: TracedFunction) -> list[SourceEdit]:
    """Edits of one place, edits of several alike, since a slip is often made for rows and columns both, and moves."""
    if part.size > MOST_NODES:
        return []
    edits = []
    seen: Counter[tuple[Any, ...]] = Counter()
    alike: dict[tuple[Any, ...], list[SourceEdit]] = defaultdict(list)
    for holder, key, scope in _positions(part.tree, Scope.of(part)):
        node = holder[key]
        shape = _shape(node)
        seen[shape, scope.role] += 1
        for cost, label, new in variations(node, scope):
            label = Nth(label.variable - seen[shape, scope.role]) if isinstance(label, Nth) else label
            edits.append(edit := SourceEdit(part, cost, (node.lineno,), (Replacement(holder, key, new),)))
            alike[label, shape, scope.role].append(edit)
    for group in alike.values():
        edits += map(_together, _twins(group))
    return [*edits, *_moves(part, part.tree, [])]


def _positions(node: ast.AST, scope: Scope) -> Iterator[tuple[Any, int | str, Scope]]:
    for name, value in ast.iter_fields(node):
        holder, children = (value, enumerate(value)) if isinstance(value, list) else (vars(node), [(name, value)])
        for key, child in children:
            is_spared = isinstance(child, ast.Raise | ast.Assert) or name == "returns" or is_tick(child)
            if isinstance(child, ast.expr | ast.stmt | ast.keyword) and not is_spared:
                inner = scope.inside(node, name, child)
                yield holder, key, inner
                yield from _positions(child, inner)


def _shape(node: ast.AST) -> tuple[Any, ...]:
    """The same for `i * stride + a` and `j * stride + b`."""
    children = (type(child) for child in ast.iter_child_nodes(node))
    return type(node), node.value if isinstance(node, ast.Constant) else None, *children


def _twins(group: Sequence[SourceEdit]) -> Iterator[Sequence[SourceEdit]]:
    yield from (pair for pair in itertools.pairwise(group) if abs(pair[1].lines[0] - pair[0].lines[0]) <= 1)
    if 2 < len(group) <= MOST_TWINS or (len(group) == 2 and abs(group[1].lines[0] - group[0].lines[0]) > 1):
        yield group


def _together(edits: Sequence[SourceEdit]) -> SourceEdit:
    lines = tuple(dict.fromkeys(edit.lines[0] for edit in edits))
    cost = max(edit.cost for edit in edits) + 1
    return SourceEdit(edits[0].part, cost, lines, tuple(edit.changes[0] for edit in edits))


def _moves(part: TracedFunction, block: Any, outer: list[tuple[Any, ast.stmt]]) -> Iterator[SourceEdit]:
    """A statement at another depth: before or after a loop that holds it, or first or last in a loop beside it."""
    for statement in block.body:
        if isinstance(statement, ast.For | ast.While | ast.If):
            yield from _moves(part, statement, [*outer, (block, statement)])
        elif not is_tick(statement):
            rest = [each for each in block.body if each is not statement] or [located(ast.Pass(), statement)]
            for target, at in _destinations(block, statement, outer):
                moved = Replacement(vars(target), "body", [*target.body[:at], statement, *target.body[at:]])
                yield SourceEdit(part, 1.5, (statement.lineno,), (Replacement(vars(block), "body", rest), moved))


def _destinations(block: Any, statement: ast.stmt, outer: list[tuple[Any, ast.stmt]]) -> Iterator[tuple[Any, int]]:
    starts = isinstance(statement, ast.Assign) and not isinstance(statement.targets[0], ast.Subscript)
    for holder, loop in outer:
        yield holder, holder.body.index(loop) + (not starts)
    for loop in block.body:
        if isinstance(loop, ast.For) and (loop.lineno > statement.lineno) == starts:
            inner = (each for each in ast.walk(loop) if isinstance(each, ast.For))
            yield from ((each, 1 if starts else len(each.body)) for each in inner)
