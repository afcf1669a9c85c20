"""Works out, from the master alone, which names are the student's and which cells need their notebook running.

A student's code can give a value only to the names that are theirs, so it can't replace `np` or a test's own variable.
"""

import ast
import builtins
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from kernellab_grader.notebooks.code import analyse
from kernellab_grader.notebooks.master import MasterCell, Role
from kernellab_grader.notebooks.matching import Part

_OURS = ("kernellab", "kernellab_grader")
_ONLY_DATA = ("seed", "golden", "datasets")  # the parts of kernellab that take no student's function
_SEE_ALL = {"globals", "locals", "vars", "dir"}
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Import, ast.ImportFrom)


@dataclass
class LiveCell:
    """A set-up or test cell that works with the student's running notebook."""

    theirs: dict[str, Part]  # the student's names that it may use, each with the cell that gives it
    kernels: set[str]  # those of them that it may hand to kernellab's own checks
    left_to_sandbox: Collection[ast.stmt] = ()  # statements that would act on the student's values twice


class Sides:
    def __init__(self, parts: list[Part]) -> None:
        masters = [(part, part.master) for part in parts if part.master and part.is_code]
        statements = [node for _, cell in masters for node in cell.code.statements]
        self.ours = {name for node in statements for name in _imported_from_us(node)}
        self.has_questions = bool(self.ours)  # then the notebook first runs whole, and hands over its kernels
        self.live: dict[Part, LiveCell] = {}
        self.patched = {target for node in statements for target in _patched(node)}  # (owner, attribute)
        self.given: set[str] = set()  # the names that a test may set in the student's notebook

        self._used = {name for _, cell in masters if cell.role is Role.ANSWER for name in cell.code.reads}
        self._students_use = {name for part in parts if part.by_student for name in part.code.reads}
        self._theirs: dict[str, Part] = {}
        self._objects: set[str] = set()  # the student's classes, and all that is made from them
        self._variables: dict[str, Part] = {}  # of set-up cells, which an answer may change
        self._tools = set(dir(builtins))  # and what set-up cells import or define
        self._needs: dict[str, set[str]] = defaultdict(set)  # of each of the judge's own names
        readers = {Role.ANSWER: self._answer, Role.SETUP: self._set_up, Role.TEST: self._test}
        for part, cell in masters:
            if cell.role in readers:
                readers[cell.role](part, cell)

    def is_about_student(self, cell: MasterCell) -> bool:
        return any(part.master is cell and live.theirs for part, live in self.live.items())

    def _answer(self, part: Part, cell: MasterCell) -> None:
        self._theirs |= self._variables | dict.fromkeys(cell.answer_names, part)
        for node, code in cell.code.by_statement.items():
            if isinstance(node, ast.ClassDef) or code.reads & self._objects:
                self._objects |= code.defines

    def _set_up(self, part: Part, cell: MasterCell) -> None:
        left, needed = set(), set[str]()
        for node, code in cell.code.by_statement.items():
            reached = with_needs(_heads_read(node) if isinstance(node, ast.ClassDef) else code.reads, self._needs)
            is_shared_class = isinstance(node, ast.ClassDef) and code.defines & self._used
            shared = self._objects if self.has_questions else self._theirs.keys()
            if not isinstance(node, _DEFINITIONS) and (is_shared_class or reached & shared):
                left.add(node)
                self._theirs |= dict.fromkeys(code.defines, part)
                self._objects |= code.defines
                continue
            needed |= code.reads
            for name in code.defines:
                self._needs[name] |= code.reads
                for names in (self._theirs, self._variables):
                    names.pop(name, None)
                if isinstance(node, _DEFINITIONS):
                    self._tools.add(name)
                elif not self.has_questions and (name in self._used or not cell.nbgrader.get("locked")):
                    self._variables[name] = part
        if left or not self.has_questions:
            self.live[part] = LiveCell(self._among(needed), set(), left)

    def _test(self, part: Part, cell: MasterCell) -> None:
        code, nodes = cell.code, [node for top in cell.code.statements for node in ast.walk(top)]
        self._theirs |= self._variables
        strings = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
        quoted = {text.removeprefix("__main__.") for text in strings}
        reached = with_needs(code.reads | quoted, self._needs)
        for statement in code.by_statement.values():
            for name in statement.defines:
                self._needs[name] |= statement.reads
        harmless = {id(node.value) for node in nodes if isinstance(node, ast.Attribute) and node.attr in _ONLY_DATA}
        asks = any(isinstance(node, ast.Name) and node.id in self.ours and id(node) not in harmless for node in nodes)
        if self.has_questions and (asks or not self._among(reached | code.defines)) and not reached & self._objects:
            return
        theirs = dict(self._theirs) if reached & _SEE_ALL else self._among(reached | code.defines)
        self.live[part] = LiveCell(theirs, theirs.keys() - self._objects if self.has_questions else set())
        hidden_code = [each for node, each in code.by_statement.items() if node.lineno in cell.hidden_lines]
        hidden = {name for each in hidden_code for name in each.defines - each.imports}
        self.given |= code.defines & (self._used | self._tools) | (code.defines - hidden) & self._students_use

    def _among(self, names: Iterable[str]) -> dict[str, Part]:
        return {name: self._theirs[name] for name in names if name in self._theirs}


def with_needs(names: Iterable[str], needs: Mapping[str, set[str]]) -> set[str]:
    """With all that the functions and variables of those names were made from."""
    reached = set(names)
    pending = list(reached)
    while pending:
        new = needs.get(pending.pop(), set()) - reached
        reached |= new
        pending += new
    return reached


def _heads_read(node: ast.ClassDef) -> set[str]:
    """The names in a class's bases and decorators."""
    return {name for head in (*node.bases, *node.decorator_list) for name in analyse(ast.unparse(head)).reads}


def _imported_from_us(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            module = getattr(node, "module", None) or alias.name
            if module.partition(".")[0] in _OURS and not {alias.name, *module.split(".")} & set(_ONLY_DATA):
                yield alias.asname or alias.name.partition(".")[0]


def _patched(statement: ast.stmt) -> Iterator[tuple[str, str]]:
    """What it may replace in a module or a class without `mock`, as `np.sum = None` does."""
    for node in ast.walk(statement):
        match node:
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                yield ast.unparse(node.value), node.attr
            case ast.Call(ast.Name("setattr" | "delattr"), [owner, ast.Constant(str(name)), *_]):
                yield ast.unparse(owner), name
