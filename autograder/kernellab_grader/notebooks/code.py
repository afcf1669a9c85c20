"""What can be told about a code cell without running it."""

import ast
import functools
import re
import symtable
import warnings
from dataclasses import dataclass

from kernellab.system.cells import as_python

_LONGEST_WITH_MAGICS = 50_000  # IPython reads the whole cell again for each one
_CHECK = re.compile(r"((kl|kernellab)\.)?(check|score|assert_kernel)")
_DEMONSTRATION = re.compile(r"(kl|kernellab)\.(check|score|assert_kernel|gradcheck|diff|explore|(plots|questions)\..+)")


@dataclass(frozen=True)
class Code:
    python: str  # with IPython's own syntax turned into Python, line for line
    statements: tuple[ast.stmt, ...]  # empty if it has a syntax error
    defines: frozenset[str]
    imports: frozenset[str]  # the part of `defines` that is imported
    reads: frozenset[str]  # global names, in functions too
    has_magics: bool = False


@functools.cache
def analyse(source: str) -> Code:
    python = source
    if (statements := _parse(python)) is None and len(source) <= _LONGEST_WITH_MAGICS:
        python = as_python(source)
        statements = _parse(python)
    if statements is None:
        names = frozenset(re.findall(r"^(?:def|class) +(\w+)", source, re.MULTILINE))
        return Code(python, (), names, frozenset(), frozenset())
    table = symtable.symtable(python, "cell", "exec")
    imports = frozenset(symbol.get_name() for symbol in table.get_symbols() if symbol.is_imported())
    defines = imports | {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned()}
    has_magics = python.count("get_ipython()") > source.count("get_ipython()")
    return Code(python, statements, defines, imports, frozenset(_globals_read(table)), has_magics)


def is_check(statement: ast.stmt) -> bool:
    """Whether it is a bare `kl.check(...)`, `kl.score(...)` or the like."""
    call = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(call, ast.Call) and bool(_CHECK.fullmatch(_dotted(call.func)))


def is_demonstration(statement: ast.stmt) -> bool:
    """Whether it only shows a check or a picture to the student."""
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
    is_bare = isinstance(statement, ast.Expr | ast.Assert)
    return is_bare and any(_DEMONSTRATION.fullmatch(_dotted(call.func)) for call in calls)


def is_definition(statement: ast.stmt) -> bool:
    """Whether it gives something a name and can take no time: `def`, `import`, `TILE = 8`, `f = njit(g)`."""
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        called = (_dotted(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call))
        return all(name.endswith("jit") or not name for name in called)
    return isinstance(statement, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom)


def _dotted(node: ast.expr) -> str:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def _parse(python: str) -> tuple[ast.stmt, ...] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(python, "cell", "exec")
            return tuple(ast.parse(python).body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _globals_read(table: symtable.SymbolTable) -> set[str]:
    names = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global() and symbol.is_referenced()}
    return names.union(*map(_globals_read, table.get_children()))
