"""The notebook's end of the link to the judge's tests. The student's code shares this process."""

import builtins
import io
import linecache
import os
import pickle
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from kernellab.runner.notebook import CELL_FILE
from kernellab.runner.objects.link import Link, LinkError, Message
from kernellab.runner.objects.surroundings import ABSENT, News, Surroundings
from kernellab.runner.wire import WireError

MAX_PRINTED = 1_000_000  # characters, between two messages
MAX_WARNINGS = 20


class Printed(io.TextIOBase):
    """Keeps the beginning of what is written."""

    encoding = "utf-8"

    def __init__(self, limit: int) -> None:
        self.limit, self.text = limit, ""

    def write(self, text: str) -> int:
        self.text += text[: self.limit - len(self.text)]
        return len(text)


class NotebookSurroundings(Surroundings):
    def __init__(self, names: dict[str, Any]) -> None:
        super().__init__(names)
        self.originals: dict[str, Any] = {}
        self.streams = sys.stdout, sys.stderr = Printed(MAX_PRINTED), Printed(MAX_PRINTED)  # type: ignore[assignment]
        self.warned: dict[tuple[str, type], None] = {}
        warnings.simplefilter("always")
        warnings.showwarning = lambda message, category, *_: self.warned.setdefault((str(message), category))  # type: ignore[assignment]

    def news(self) -> Iterator[News]:
        yield from super().news()
        out, err = self.streams
        if out.text or err.text:
            yield "printed", out.text, err.text
        yield from (("warning", *each) for each in list(self.warned)[:MAX_WARNINGS])
        out.text, err.text, self.warned = "", "", {}

    def take_variable(self, name: str, value: Any = ABSENT) -> None:
        self.originals.setdefault(name, self.names.get(name, ABSENT))
        super().take_variable(name, value)

    def take_original(self, name: str) -> None:
        super().take_variable(name, self.originals.pop(name, ABSENT))

    def take_patches(self, *patches: tuple[Any, ...]) -> None:
        self.patches = [[*patch, ABSENT][:3] for patch in patches]


class NotebookEnd(Link):
    def __init__(self, cells: Any, receive: Any) -> None:
        """`cells` is the `Cells` of this process, and `receive` returns the judge's next message."""
        os.environ["NBGRADER_EXECUTION"] = "autograde"
        builtins.input = cells.names.pop("input")  # where a test can patch it
        super().__init__(lambda message: cells.send(message) or receive(), NotebookSurroundings(cells.names), 1)
        self.cells = cells

    def serve(self) -> None:
        message: Message = {"ready": True}
        while True:
            try:
                message = self.answer(self.exchange(message))
            except (LinkError, WireError) as error:
                message = {"broken": str(error)}

    def perform(self, operation: str, *args: Any) -> Any:
        match operation, args:
            case "watch", names:
                self.surroundings.watched = dict.fromkeys(names, ABSENT)
                return None
            case "cells", (action, arguments):
                return getattr(self.cells, action)(**dict(arguments))
            case "run", (function, source, *spaces):
                return function(source, *(spaces or [self.cells.names]))
        with ExitStack() as stack:
            if "numba" in sys.modules:
                from kernellab.numba_internals.functions import CompileListener

                stack.enter_context(CompileListener(lambda busy: self.cells.send({"compiling": busy})).listening())
            try:
                return super().perform(operation, *args)
            except BaseException as error:
                vars(error)["students_line"] = _last_line(error)
                raise

    def takes_as_own(self, kind: type) -> bool:
        return True

    def decode_other(self, tag: str, *fields: Any) -> Any:
        data, inside = fields
        unpickler = type("Unpickler", (pickle.Unpickler,), {"persistent_load": self.decode(inside).__getitem__})
        return unpickler(io.BytesIO(data)).load()


def _last_line(error: BaseException) -> str:
    places = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    for code, line in reversed(places):
        if code.co_filename.startswith(CELL_FILE.partition("{")[0]):
            return f"in {code.co_name}, line {line}: {linecache.getline(code.co_filename, line).strip()}"
    return ""
