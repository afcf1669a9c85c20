"""Runs inside the sandbox: executes a student's cells, and hands over the values of their names.

It is copied in as a script, because the sandbox can't see this package. Student code shares its process, so the
judge takes nothing that it sends on trust.
"""

import ast
import contextlib
import importlib
import io
import linecache
import os
import sys
import traceback
import types
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kernellab import runner
from kernellab.runner import wire
from kernellab.system.cells import NoShell

CELL_FILE = "<ipython-input-{}-graded>"  # Numba's cache=True accepts only this form for code that has no file
# The student's own machine may have had the module, the file, the keyboard or the memory.
LACKS = (ImportError, OSError, EOFError, MemoryError)


class Printed(io.TextIOBase):
    """Keeps the beginning of what is written."""

    encoding = "utf-8"

    def __init__(self, limit: int) -> None:
        self.limit, self.text = limit, ""

    def write(self, text: str) -> int:
        self.text += text[: self.limit - len(self.text)]
        return len(text)


def no_input(prompt: object = "") -> str:
    raise EOFError("input() has nobody to ask during grading")


def run_cell(request: dict[str, Any], names: dict[str, Any], send: Callable[[object], None]) -> dict[str, Any]:
    """One statement at a time, so that an error costs only what depends on it."""
    filename, python = CELL_FILE.format(request["number"]), request["python"]
    linecache.cache[filename] = (len(python), None, [line + "\n" for line in python.split("\n")], filename)
    printed, errors, lacking = Printed(request["limit"]), [], {}
    try:
        compile(python, filename, "exec")
        statements = ast.parse(python, filename).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return {"printed": "", "errors": [describe(error, filename)]}
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        for index in request["statements"]:
            send({"at": index})
            try:
                exec(compile(ast.Module([statements[index]], []), filename, "exec", dont_inherit=True), names)
            except BaseException as error:
                errors.append(describe(error, filename))
                if isinstance(error, LACKS):
                    lacking[str(index)] = errors[-1]
    return {"printed": printed.text, "errors": errors, "lacking": lacking}


def write_file(path: str, text: str, appends: bool) -> dict[str, Any]:
    """What `%%writefile` does, and the `!mkdir` that was skipped before it."""
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with Path(path).open("a" if appends else "w", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        return {"errors": [describe(error, "")]}
    importlib.invalidate_caches()
    return {}


def describe(error: BaseException, filename: str) -> str:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == filename]
    if isinstance(error, SyntaxError) and not lines:
        return f"line {error.lineno}: {type(error).__name__}: {error.msg}"
    message = "".join(traceback.format_exception_only(error)).strip()[:2000]
    return f"line {lines[-1]}: {message}" if lines else message


def export(value: Any) -> tuple[str, bytes]:
    network = sys.modules.get("kernellab.nn")
    if network and isinstance(value, network.Expr):
        return "network", wire.encode(value.to_plain())
    if callable(value):
        return "kernel", wire.encode(vars(runner.pack(value)))
    return "data", wire.encode(value)


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    encode, decode = wire.encode, wire.decode

    def send(message: object) -> None:
        data = encode(message)
        replies.write(len(data).to_bytes(8) + data)
        replies.flush()

    runner.pack(no_input)  # loads Numba now, so that a broken installation isn't taken for a broken answer
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    warnings.simplefilter("ignore")
    sys.path.append(str(Path.cwd()))
    sys.dont_write_bytecode = True  # or a file that is written twice within a second would be imported stale
    # As in Jupyter, the cells are the main module: that is how their functions get pickled by value.
    sys.modules["notebook_process"] = sys.modules["__main__"]
    cells = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(cells).update(get_ipython=NoShell, display=print, input=no_input)
    send({"ready": True})
    while length := int.from_bytes(requests.read(8)):
        request = decode(requests.read(length))
        if "python" in request:
            send(run_cell(request, vars(cells), send))
        elif "file" in request:
            send(write_file(**request["file"]))
        elif request["export"] not in vars(cells):
            send({"problem": ""})
        else:
            try:
                send({"value": export(vars(cells)[request["export"]])})
            except Exception as error:
                send({"problem": str(error)})


if __name__ == "__main__":
    main()
    os._exit(0)
