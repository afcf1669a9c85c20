"""Finds a `return` that is indented into a loop. That is legal, so it counts only if the result is wrong."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from kernellab.faults import Diagnosis, Fault
from kernellab.numba_internals.checked import sites
from kernellab.runner.checks import findings

HINT = "A `return` ends the whole function at once. Which loops must have finished by then? Look at its indentation."


def inside_a_loop(functions: list[tuple[str, int]], last: sites.Site | None, value: Any) -> Fault | None:
    """The return that cut a call short. `functions` are files and first lines, and `last` is where the call ended."""
    for filename, first_line in functions:
        for site, loop, always in _returns(filename, first_line):
            if always or (last and (last.filename, last.line) == (site.filename, site.line)):
                elements = [np.nan_to_num(array) != 0 for array in findings.arrays_in(value)]
                one_cell = len(elements) == 1 and elements[0].sum() == 1 < elements[0].size
                when = "after one element" if one_cell else "after one round of a loop" if always else "too soon"
                message = f"Your function returns {when}: its `return` is inside `{loop}`."
                return Fault(Diagnosis.FIRST_IMAGE_ONLY, message, HINT, **sites.location(site))
    return None


@cache
def _returns(filename: str, first_line: int) -> list[tuple[sites.Site, str, bool]]:
    """Each suspicious return of a function, the loop around it, and whether it ends that loop's first round."""
    with suppress(Exception):  # There may be no text, or none that parses alone, as with a lambda.
        lines = inspect.getblock(sites.sources[filename][first_line - 1 :])
        (function,) = ast.parse(textwrap.dedent("".join(lines))).body
        assert isinstance(function, ast.FunctionDef)
        return [
            (sites.Site(filename, first_line + node.lineno - 1, function.name), _heading(loop), always)
            for loop in reversed(list(ast.walk(function)))
            if isinstance(loop, ast.For | ast.While)
            for node, always in _leaving(loop)
        ]
    return []


def _leaving(loop: ast.For | ast.While) -> Iterator[tuple[ast.Return, bool]]:
    """A search may return from its loop, but not with the array that the loop is filling."""
    inside = [node for statement in loop.body for node in ast.walk(statement)]
    stores = [node for node in inside if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)]
    filled = {name for store in stores for name in _names(store.value)}
    skips = any(isinstance(node, ast.Continue) for node in inside)
    for node in inside:
        if isinstance(node, ast.Return):
            always = node in loop.body and not skips
            if always or filled & _names(node):
                yield node, always


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _heading(loop: ast.For | ast.While) -> str:
    return ast.unparse(loop).partition("\n")[0].removesuffix(":")[:80]
