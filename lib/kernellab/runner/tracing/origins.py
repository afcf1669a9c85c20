"""Where in a function's source an index comes from."""

import ast
from typing import Any

from kernellab.runner.tracing.program import Place, TracedFunction


class Origins:
    def __init__(self, part: TracedFunction) -> None:
        self.part = part
        self.loops = [node for node in ast.walk(part.tree) if isinstance(node, ast.For)]
        self.assignments = [node for node in ast.walk(part.tree) if isinstance(node, ast.Assign)]

    def loops_round(self, line: int) -> list[str]:
        """The variables of the loops that hold this line, the outermost first."""
        return [name for loop in self._holding(line) for name in names_in(loop.target)]

    def of_indices(self, site: ast.Subscript) -> list[tuple[Place, Place | None]]:
        """For each index: the line whose arithmetic makes it, and the innermost loop that moves it."""
        indices = site.slice.elts if isinstance(site.slice, ast.Tuple) else [site.slice]
        return [(self.part.place(self._made(index)), self._moved(index)) for index in indices]

    def of_size(self, output: int, axis: int) -> list[Place]:
        """The lines that lead to one size of a result, from the one that computes it to the one that returns it."""
        node: Any = self._result(output)
        if node is None:
            return [self.part.place(self.part.tree.end_lineno or 0)]
        lines = [node.lineno]
        while True:
            match node:
                case ast.Name(name) if assignment := self._assignment(name, node.lineno):
                    node, names = assignment.value, bound_by(assignment.targets[0])
                    if len(names) > 1 and not isinstance(node, ast.Tuple):
                        break
                    node = node.elts[names.index(name)] if len(names) > 1 else node
                case ast.Call(_, [ast.Tuple(sizes), *_]) if axis < len(sizes):
                    node = sizes[axis]
                case _:
                    break
            lines.insert(0, node.lineno)
        return list(map(self.part.place, lines))

    def of_stores(self, output: int) -> list[Place]:
        """The lines that store into a result, the last first, each followed by what lets it go wrong."""
        names = names_in(self._result(output) or ast.Pass())
        stores = (node for node in ast.walk(self.part.tree) if isinstance(node, ast.Subscript))
        lines = {n.lineno for n in stores if isinstance(n.ctx, ast.Store) and getattr(n.value, "id", "") in names}
        return [
            place for line in sorted(lines, reverse=True) for place in (self.part.place(line), *self.of_fault(line))
        ]

    def of_fault(self, line: int) -> list[Place]:
        """What lets a line go wrong: the tests that guard it, and then the lines that compute its indices."""
        nodes = list(ast.walk(self.part.tree))
        tests = [node for node in nodes if isinstance(node, ast.If) and node.lineno < line <= (node.end_lineno or 0)]
        sites = [node for node in nodes if isinstance(node, ast.Subscript) and node.lineno == line]
        made = [place for site in sites for place, _ in self.of_indices(site) if place[1] != line]
        return [*(self.part.place(test.lineno) for test in reversed(tests)), *made]

    def _result(self, output: int) -> ast.expr | None:
        """As the last `return` names it."""
        values = [node.value for node in ast.walk(self.part.tree) if isinstance(node, ast.Return) and node.value]
        last = max(values, key=lambda value: value.lineno, default=None)
        return last.elts[output] if isinstance(last, ast.Tuple) else last

    def _holding(self, line: int) -> list[ast.For]:
        return [loop for loop in self.loops if loop.lineno <= line <= (loop.end_lineno or 0)]

    def _assignment(self, name: str, before: int) -> ast.Assign | None:
        earlier = [node for node in self.assignments if node.lineno < before and name in bound_by(node.targets[0])]
        return max(earlier, key=lambda node: node.lineno, default=None)

    def _made(self, index: ast.expr) -> int:
        assignment = self._assignment(index.id, index.lineno) if isinstance(index, ast.Name) else None
        return (assignment or index).lineno

    def _moved(self, index: ast.expr) -> Place | None:
        names = names_in(index)
        for name in names:
            if assignment := self._assignment(name, index.lineno):
                names += [other for other in names_in(assignment.value) if other not in names]
        loops = [loop for loop in self._holding(index.lineno) if set(names_in(loop.target)) & set(names)]
        return self.part.place(loops[-1].lineno) if loops else None


def names_in(node: ast.AST) -> list[str]:
    return list(dict.fromkeys(each.id for each in ast.walk(node) if isinstance(each, ast.Name)))


def bound_by(target: ast.AST) -> list[str]:
    """The variables that an assignment to `target` sets."""
    return [each.id for each in ast.walk(target) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)]
