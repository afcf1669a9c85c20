"""The child of `kernel_files`: runs a notebook or a file one statement at a time, and sends back its kernels."""

import __future__

import ast
import linecache
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import astuple
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from kernellab.runner import Limits, pack, wire
from kernellab.system.cells import NoShell, as_python


def statements(source: str, filename: str, where: str, module: ModuleType) -> Iterator[tuple[str, Callable[[], Any]]]:
    def run(code: Any) -> None:
        # Annotations stay unevaluated, since a `from __future__` line doesn't reach the statements after it.
        exec(compile(code, filename, "exec", __future__.annotations.compiler_flag), vars(module))

    try:
        tree = ast.parse(source, filename)
    except (SyntaxError, ValueError, RecursionError) as error:
        yield f"{where}line {getattr(error, 'lineno', 1)}", partial(run, source)
        return
    for statement in tree.body:
        column = f", column {statement.col_offset + 1}" if statement.col_offset else ""
        yield f"{where}line {statement.lineno}{column}", partial(run, ast.Module([statement], []))


def steps(request: dict[str, Any], module: ModuleType) -> Iterator[tuple[str, Callable[[], Any]]]:
    def import_kernels() -> None:
        imported = import_module(request["module"])
        vars(module).update({name: getattr(imported, name) for name in request["names"] if hasattr(imported, name)})

    if request["module"]:
        yield "the import", import_kernels
    for cell in request["cells"]:
        if request["file"]:
            yield from statements(cell["source"], request["file"], "", module)
        else:
            # Numba's `cache=True` knows cells by such names.
            source, filename = as_python(cell["source"]), f"<ipython-input-{cell['number']}-0>"
            linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
            yield from statements(source, filename, f"cell {cell['number']}, ", module)


def main() -> None:
    request = wire.decode(wire.read_frame(sys.stdin.buffer, Limits.reply_bytes))
    with os.fdopen(os.dup(1), "wb", buffering=0) as parent:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

        def tell(**message: Any) -> None:
            wire.write_frame(parent, wire.encode(message))

        sys.path.insert(0, request["folder"])
        # A file isn't run as a script, so that its `if __name__ == "__main__"` part stays out.
        module = ModuleType("kernels_under_test" if request["file"] else "__main__")
        vars(module).update(get_ipython=NoShell, display=lambda *args, **kwargs: None)
        if request["file"]:
            module.__file__ = request["file"]
        sys.modules[module.__name__] = module

        for place, step in steps(request, module):
            if place in request["skipped"]:
                continue
            tell(at=place)
            try:
                step()
            except BaseException as error:
                first_line = str(error).strip().partition("\n")[0][:200]
                tell(at=place, notes=[f"{place} raised {type(error).__name__}: {first_line}".removesuffix(": ")])
        tell(at="")
        defined = {name: vars(module)[name] for name in request["names"] if name in vars(module)}
        tell(kernels={name: astuple(pack(function)) for name, function in defined.items()})


if __name__ == "__main__":
    main()
