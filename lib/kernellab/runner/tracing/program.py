"""The student's functions as plain Python, made again from their source, with every loop's rounds counted."""

import ast
import builtins
import operator
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from kernellab.numba_internals.functions import Dispatcher, DUFunc, python_function
from kernellab.runner.tracing.stand_ins import STAND_INS, elementwise

TICK = "kernellab_tick"
Place = tuple[str, int, str]  # a function's name, a line's number and that line's text


class UntraceableError(Exception):
    """The code uses something that only compiled code can run, or its source is missing."""


@dataclass(eq=False)
class TracedFunction:
    """One function. `kinds` has the type that each of its variables last had."""

    function: FunctionType
    tree: ast.FunctionDef
    lines: Sequence[str]
    kinds: dict[str, type] = field(default_factory=dict)

    @cached_property
    def size(self) -> int:
        """Its nodes. Compiling one costs about as much as a round of a loop."""
        return sum(1 for _ in ast.walk(self.tree))

    def place(self, line: int) -> Place:
        return self.tree.name, line, self.lines[line - 1].strip()

    def compiled(self, tree: ast.FunctionDef | None = None) -> CodeType:
        return _compiled(tree or self.tree, self.function.__code__.co_filename)


class Program:
    """`hooks` are the builtins of all its functions."""

    def __init__(self, function: Any, sources: Mapping[str, Sequence[str]]) -> None:
        self.sources = sources
        self.hooks: dict[str, Any] = vars(builtins) | {"print": lambda *_, **__: None}
        self.parts: list[TracedFunction] = []
        self.steps = 0  # of all runs so far
        self._twins: dict[FunctionType, FunctionType] = {}
        self.entry = self.plain(function)

    def run(self, args: Sequence[Any], steps: int) -> Any:
        """The result for copies of `args`. Raises StopIteration after `steps` calls and rounds of loops."""
        fuel = iter(range(steps))
        self.hooks[TICK] = fuel.__next__
        try:
            return self.entry(*(arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args))
        finally:
            self.steps += steps - operator.length_hint(fuel)

    def learn_kinds(self, args: Sequence[Any], steps: int) -> None:
        parts = {part.function.__code__: part for part in self.parts}

        def note(frame: FrameType, event: str, _: Any) -> None:
            if event == "return" and (part := parts.get(frame.f_code)):
                part.kinds |= {name: type(value) for name, value in frame.f_locals.items()}

        sys.setprofile(note)
        with suppress(Exception):
            self.run(args, steps)
        sys.setprofile(None)

    def place_of(self, error: BaseException) -> Place | None:
        """The innermost line of the student's that `error` passed through. In endless recursion, that of the call."""
        parts = {part.function.__code__: part for part in self.parts}
        frames = traceback.walk_tb(error.__traceback__)
        places = [parts[frame.f_code].place(line) for frame, line in frames if frame.f_code in parts]
        return places[len(places) // 2 if isinstance(error, RecursionError) else -1] if places else None

    @contextmanager
    def using(self, codes: Mapping[TracedFunction, CodeType]) -> Iterator[None]:
        """Run other code in place of some functions."""
        originals = {part: part.function.__code__ for part in codes}
        for part, code in codes.items():
            part.function.__code__ = code
        try:
            yield
        finally:
            for part, code in originals.items():
                part.function.__code__ = code

    def plain(self, value: Any) -> Any:
        """What stands for a global in uncompiled code."""
        if isinstance(value, ModuleType):
            return _Module(value, self)
        if id(value) in STAND_INS:
            return STAND_INS[id(value)]
        function = python_function(value) or value
        if not isinstance(function, FunctionType) or function.__code__.co_filename not in self.sources:
            return value
        if isinstance(value, DUFunc):
            return elementwise(self._twin(function))
        if function is not value and not isinstance(value, Dispatcher):
            raise UntraceableError(function.__name__)
        return self._twin(function)

    def _twin(self, function: FunctionType) -> FunctionType:
        if function in self._twins:
            return self._twins[function]
        code = function.__code__
        lines = self.sources[code.co_filename]
        tree = _counted(_definition(code, lines))
        namespace: dict[str, Any] = {"__builtins__": self.hooks}
        twin = FunctionType(_compiled(tree, code.co_filename), namespace, code.co_name, function.__defaults__)
        twin.__kwdefaults__ = function.__kwdefaults__
        self._twins[function] = twin
        self.parts.append(TracedFunction(twin, tree, lines))
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        visible = function.__globals__ | {name: cell.cell_contents for name, cell in cells}
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id in visible and node.id not in namespace:
                namespace[node.id] = self.plain(visible[node.id])
        return twin


class _Module:
    def __init__(self, module: ModuleType, program: Program) -> None:
        self.__module, self.__program = module, program

    def __getattr__(self, name: str) -> Any:
        value = self.__program.plain(getattr(self.__module, name))
        setattr(self, name, value)
        return value


def is_tick(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Name(name))):
            return name == TICK
    return False


def located(new: Any, old: ast.AST) -> Any:
    """`new`, with the position of `old` for each of its nodes that has none."""
    if not hasattr(new, "lineno"):
        ast.copy_location(new, old)
    for child in ast.iter_child_nodes(new):
        if isinstance(child, ast.expr):
            located(child, old)
    return new


def _definition(code: CodeType, lines: Sequence[str]) -> ast.FunctionDef:
    for node in ast.walk(ast.parse("".join(lines))):
        if isinstance(node, ast.FunctionDef):
            first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            if (node.name, first_line) == (code.co_name, code.co_firstlineno):
                return node
    raise UntraceableError(code.co_name)


def _counted(tree: ast.FunctionDef) -> ast.FunctionDef:
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = []
            node.body = node.body[1:] if ast.get_docstring(node) else node.body
        if isinstance(node, ast.FunctionDef | ast.For | ast.While):
            node.body.insert(0, located(ast.Expr(ast.Call(ast.Name(TICK, ast.Load()), [], [])), node))
    return tree


def _compiled(tree: ast.FunctionDef, filename: str) -> CodeType:
    module = compile(ast.Module([tree], []), filename, "exec")
    return next(item for item in module.co_consts if isinstance(item, CodeType) and item.co_name == tree.name)
