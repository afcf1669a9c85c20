"""What can be told about a code cell without running it."""

import ast
import functools
import re
import shlex
import symtable
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from kernellab.system.cells import as_python

_LONGEST_WITH_MAGICS = 50_000  # IPython reads the whole cell again for each one
_WRITEFILE = re.compile(r"\s*%%(?:writefile|file)[ \t]+(.+)\n?")


@dataclass(frozen=True)
class WrittenFile:
    """What a `%%writefile` cell writes."""

    path: str
    text: str
    appends: bool

    @property
    def module(self) -> str:
        """The name that an import of it begins with."""
        return PurePosixPath(self.path).parts[0].removesuffix(".py")


@dataclass(frozen=True)
class Code:
    python: str  # with IPython's own syntax turned into Python, line for line
    statements: tuple[ast.stmt, ...] = ()  # empty if it has a syntax error
    defines: frozenset[str] = frozenset()
    imports: frozenset[str] = frozenset()  # the part of `defines` that is imported
    reads: frozenset[str] = frozenset()  # global names, in functions too
    has_magics: bool = False  # that are skipped
    modules: frozenset[str] = frozenset()  # that it imports, in functions too
    file: WrittenFile | None = None

    @functools.cached_property
    def by_statement(self) -> dict[ast.stmt, "Code"]:
        """Each statement, analysed as if it were a cell."""
        analysed = dict.fromkeys(self.statements, self)
        for statement in self.statements:
            with suppress(RecursionError, ValueError):  # not all that parses can be written out again
                analysed[statement] = analyse(ast.unparse(statement))
        return analysed


@functools.cache
def analyse(source: str) -> Code:
    if file := _written_file(source):
        return Code("", file=file)
    python = source
    if (statements := _parse(python)) is None and len(source) <= _LONGEST_WITH_MAGICS:
        python = as_python(source)
        statements = _parse(python)
    if statements is None:
        return Code(python, defines=functions_in(source))
    table = symtable.symtable(python, "cell", "exec")
    imports = frozenset(symbol.get_name() for symbol in table.get_symbols() if symbol.is_imported())
    defines = imports | {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned()}
    has_magics = python.count("get_ipython()") > source.count("get_ipython()")
    modules = frozenset(name.partition(".")[0] for statement in statements for name in _imported(statement))
    return Code(python, statements, defines, imports, frozenset(_globals_read(table)), has_magics, modules)


def functions_in(text: str) -> frozenset[str]:
    """The functions and classes that a text seems to define, even if it isn't valid Python."""
    return frozenset(re.findall(r"^(?:def|class) +(\w+)", text, re.MULTILINE))


def _imported(statement: ast.stmt) -> Iterator[str]:
    """`a.b` for `import a.b` and for `from a.b import c`."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module


def _written_file(source: str) -> WrittenFile | None:
    """None, too, for a file outside the notebook's folder. That magic is skipped like any other."""
    if not (magic := _WRITEFILE.match(source)):
        return None
    try:
        words = shlex.split(magic[1])
        (path,) = (PurePosixPath(word) for word in words if word not in ("-a", "--append"))
    except ValueError:
        return None
    if path.is_absolute() or not path.parts or ".." in path.parts:
        return None
    return WrittenFile(str(path), source[magic.end() :].removesuffix("\n") + "\n", appends=len(words) > 1)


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
