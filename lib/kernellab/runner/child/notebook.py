"""Executes a student's cells, and hands over the values of their names. Their code shares this process."""

import __future__

import ast
import contextlib
import gc
import importlib
import io
import linecache
import os
import sys
import traceback
import types
import warnings
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from kernellab.runner.child.serving import NotebookEnd, Printed
from kernellab.runner.kernel import pack
from kernellab.runner.wire import decode, encode, read_frame, write_frame
from kernellab.system.cells import NoShell

# The student's own machine may have had the module, the file, the keyboard or the memory.
LACKS = (ImportError, OSError, EOFError, MemoryError)
MAX_FIGURES = 10  # of one cell


class Cells:
    """Each method answers the request of its name."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self.send, self.flags = send, 0
        # As in Jupyter, the cells are the main module: that is how their functions get pickled by value.
        sys.modules["notebook_process"] = sys.modules["__main__"]
        self.module = sys.modules["__main__"] = types.ModuleType("__main__")
        self.names = vars(self.module)
        self.names.update(get_ipython=NoShell, display=print, input=no_input)

    def enter(self, folder: str, file: str | None) -> dict[str, Any]:
        """Import from `folder` first. A file isn't run as a script, so its `if __name__ == "__main__"` stays out."""
        sys.path.insert(0, folder)
        if file:
            self.names.update(__name__="kernels_under_test", __file__=file)
            sys.modules["kernels_under_test"] = self.module
        return {}

    def run(self, python: str, filename: str, statements: list[int], limit: int, shows: bool = False) -> dict[str, Any]:
        """These statements, one at a time, so that an error costs only what depends on it.

        With `shows`, the cell's last value is printed and its figures are drawn, for a person who will mark it.
        """
        printed, errors, lacking = Printed(limit), [], {}
        try:
            body = parse(python, filename)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return {"printed": "", "errors": [describe(error, filename)]}
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            for index in statements:
                self.send({"at": index})
                try:
                    is_shown = shows and index == len(body) - 1 and isinstance(body[index], ast.Expr)
                    tree = ast.Interactive([body[index]]) if is_shown else ast.Module([body[index]], [])
                    code = compile(tree, filename, "single" if is_shown else "exec", self.flags, dont_inherit=True)
                    self.flags |= code.co_flags & __future__.annotations.compiler_flag
                    exec(code, self.names)
                except BaseException as error:
                    errors.append(describe(error, filename))
                    if isinstance(error, LACKS):
                        lacking[str(index)] = errors[-1]
        return {"printed": printed.text, "errors": errors, "lacking": lacking, "figures": figures() if shows else []}

    def write_file(self, path: str, text: str, appends: bool) -> dict[str, Any]:
        """What `%%writefile` does, and the `!mkdir` that was skipped before it."""
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            with Path(path).open("a" if appends else "w", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            return {"errors": [describe(error, "")]}
        importlib.invalidate_caches()
        return {}

    def export(self, name: str, as_kernel: bool = False) -> dict[str, Any]:
        """The value's kind and its bytes, or else a problem, which is empty if there is no such name."""
        if name not in self.names:
            return {"problem": ""}
        value, nn = self.names[name], sys.modules.get("kernellab.nn")
        try:
            if nn and isinstance(value, nn.Expr) and not as_kernel:
                return {"value": ("network", encode(value.to_plain()))}
            if callable(value) or as_kernel:
                return {"value": ("kernel", encode(vars(pack(value))))}
            return {"value": ("data", encode(value))}
        except Exception as error:
            return {"problem": str(error)}


def figures() -> list[bytes]:
    """Each open figure as a PNG. They are closed, as Jupyter closes them at the end of a cell."""
    drawn = []
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        for number in pyplot.get_fignums()[:MAX_FIGURES]:
            with contextlib.suppress(Exception):
                pyplot.figure(number).savefig(picture := io.BytesIO(), format="png", bbox_inches="tight")
                drawn.append(picture.getvalue())
        pyplot.close("all")
    return drawn


def no_input(prompt: object = "") -> str:
    raise EOFError("input() has nobody to ask here")


@lru_cache(maxsize=1)
def parse(python: str, filename: str) -> list[ast.stmt]:
    linecache.cache[filename] = (len(python), None, [line + "\n" for line in python.split("\n")], filename)
    compile(python, filename, "exec")  # some syntax errors show only now
    return ast.parse(python, filename).body


def describe(error: BaseException, filename: str) -> str:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == filename]
    if isinstance(error, SyntaxError) and not lines:
        return f"line {error.lineno}: {type(error).__name__}: {error.msg}"
    message = "".join(traceback.format_exception_only(error)).strip()[:2000]
    return f"line {lines[-1]}: {message}" if lines else message


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb", buffering=0), os.fdopen(os.dup(1), "wb", buffering=0)
    gc.disable()  # Loading makes no garbage to speak of.
    if "--serve" not in sys.argv:
        pack(no_input)  # loads Numba now, so that a broken installation isn't taken for a broken answer
    gc.freeze()
    gc.enable()
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    warnings.simplefilter("ignore")
    sys.path.append(str(Path.cwd()))
    sys.dont_write_bytecode = True  # or a file that is written twice within a second would be imported stale
    cells = Cells(lambda message: write_frame(replies, encode(message)))
    with contextlib.suppress(EOFError):
        if "--serve" in sys.argv:
            NotebookEnd(cells, lambda: decode(read_frame(requests))).serve()
        cells.send({"ready": True})
        while True:
            action, arguments = decode(read_frame(requests))
            cells.send(getattr(cells, action)(**arguments))


if __name__ == "__main__":
    main()
    os._exit(0)
