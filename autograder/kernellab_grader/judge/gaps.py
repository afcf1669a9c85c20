"""Finds the student's code that the judge didn't run as the student's own machine may have."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from importlib.util import find_spec

from kernellab.system.statements import called_names
from kernellab_grader.judge.answers import CellRun
from kernellab_grader.notebooks.code import Code, analyse, functions_in
from kernellab_grader.notebooks.master import Role
from kernellab_grader.notebooks.matching import Part

# These bring in code or values from outside the notebook.
_LOADING_MAGIC = re.compile(
    r"^[ \t]*(%(?:run|load|loadpy|rerun|edit|store -r)\b|\Arun +\S+\.(?:py|ipynb))", re.MULTILINE
)
_CELL_MAGIC = re.compile(r"\s*(%%\w+).*\n")


@dataclass(frozen=True)
class Gap:
    names: frozenset[str] | None  # what that code would have defined or changed; None if it could be anything
    reason: str  # completes "The judge may have missed this work: ..."
    only_if_blank: bool = False  # the code matters only if the judge found no answer


def find(parts: list[Part], runs: dict[Part, CellRun], files: Collection[str]) -> list[Gap]:
    """`runs` has the parts that the sandbox ran, and `files` the paths of what was handed out with the lesson."""
    own = [part for part in parts if part.by_student]
    code = [part for part in own if part.is_code]
    lessons_modules = {name for part in parts if part.master for name in part.master.code.modules}
    local = {part.code.file.module for part in code if part.code.file}
    local |= {path.partition("/")[0].removesuffix(".py") for path in files}
    functions = frozenset().union(*(functions_in(part.source) for part in code))
    gaps = [*_rewritten_modules(code), *_later_versions(parts)]
    for part in code:
        gaps += _skipped_magics(part)
        gaps += _unfinished_statements(part, runs.get(part, CellRun()), lessons_modules, local, functions)
    for part in own:
        if file := part.code.file:
            gaps.append(Gap(functions_in(file.text), f"{file.path} defines it, but the test didn't get that", True))
        elif not part.is_code:
            gaps.append(Gap(functions_in(part.source), "a text cell defines it, and text cells aren't run", True))
    return gaps


def _skipped_magics(part: Part) -> Iterator[Gap]:
    if part.code.file:
        return
    if magic := _LOADING_MAGIC.search(part.source):
        yield Gap(None, f"`{magic[1]}` in {part.label} was skipped")
    if "run_cell_magic" in part.code.python and (magic := _CELL_MAGIC.match(part.source)):
        body = analyse(part.source[magic.end() :])
        yield Gap(body.defines | part.answer_names, f"the code under `{magic[1]}` in {part.label} was skipped")


def _unfinished_statements(
    part: Part, run: CellRun, lessons_modules: set[str], local: set[str], functions: frozenset[str]
) -> Iterator[Gap]:
    for index, (statement, code) in enumerate(part.code.by_statement.items()):
        if lacking := sorted(name for name in code.modules - local if name not in sys.modules and not find_spec(name)):
            reason = f"{part.label} imports `{lacking[0]}`, a module that the judge doesn't have"
        elif "get_ipython" in code.reads and code.defines:
            reason = f"line {statement.lineno} of {part.label} needs a magic that was skipped"
        elif index in run.unfinished and not _is_misspelt_import(code, run.unfinished[index], lessons_modules):
            reason = f"in {part.label}, {run.unfinished[index]}"
        else:
            continue
        yield Gap(_changed_by(statement, code, functions), reason)


def _is_misspelt_import(code: Code, problem: str, lessons_modules: set[str]) -> bool:
    """The student has the same libraries as the lesson, so `from numba import njti` failed there too."""
    return bool(code.modules) and code.modules <= lessons_modules and "ImportError" in problem


def _changed_by(statement: ast.stmt, code: Code, functions: frozenset[str] = frozenset()) -> frozenset[str] | None:
    """What it assigns, and what it may change in place: all that it reads, bar functions."""
    called = called_names(statement)
    if "exec" in called or any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(statement)):
        return None
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return code.defines
    return code.defines | (code.reads - called - functions)


def _rewritten_modules(parts: list[Part]) -> Iterator[Gap]:
    """Which version the student imported last can't be told from the notebook."""
    versions = defaultdict(set)
    for part in parts:
        if (file := part.code.file) and not file.appends:
            versions[file.module, file.path].add(file.text)
    for (module, path), texts in versions.items():
        for part in parts if len(texts) > 1 else ():
            for statement, code in part.code.by_statement.items():
                if module in code.modules:
                    yield Gap(_changed_by(statement, code), f"the notebook writes {len(texts)} versions of {path}")


def _later_versions(parts: list[Part]) -> Iterator[Gap]:
    """A student may mend a function further down, and then go back up to run its test."""
    defined: set[str] = set()
    tested: set[str] = set()
    graded: set[str] = set()  # the text of each statement that came before its test
    for part in parts:
        if part.role is Role.TEST:
            tested |= defined
        for code in part.code.by_statement.values() if part.by_student else ():
            names = functions_in(code.python) | (code.defines if part.role is Role.ANSWER else frozenset())
            if part.role is Role.OWN and code.python not in graded and (again := code.defines & tested):
                yield Gap(frozenset(again), "a cell below the test defines it again, and that version wasn't graded")
            else:
                graded.add(code.python)
                defined |= names - code.imports
