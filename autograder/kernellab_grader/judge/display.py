"""Captures what the master's cells show, as notebook outputs."""

import base64
import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import matplotlib
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.pylabtools import select_figure_formats
from IPython.utils.capture import capture_output
from nbformat import NotebookNode, from_dict
from traitlets.config import Config

from kernellab_grader.notebooks.markup import sanitize, without_math
from kernellab_grader.notebooks.reading import clean


class Display:
    def __init__(self, folder: str, limit: int) -> None:
        self.limit = limit
        config = Config({"HistoryManager": {"enabled": False}})
        self.shell = InteractiveShell.instance(config=config, ipython_dir=folder)
        select_figure_formats(self.shell, "png")
        matplotlib.use("module://matplotlib_inline.backend_inline")

    @contextlib.contextmanager
    def capture(self, outputs: list[NotebookNode]) -> Iterator[None]:
        """Standard error is dropped: a warning costs no points, and it quotes the line of the test that caused it."""
        try:
            with capture_output() as captured:
                try:
                    yield
                finally:
                    if backend := sys.modules.get("matplotlib_inline.backend_inline"):
                        backend.flush_figures()
        finally:
            if captured.stdout:
                outputs.append(stream(captured.stdout, self.limit))
            outputs += [shown(output.data) for output in captured.outputs]

    def of(self, value: object) -> NotebookNode:
        assert self.shell.display_formatter
        if (pyplot := sys.modules.get("matplotlib.pyplot")) and isinstance(value, pyplot.Figure):
            pyplot.close(value)  # or it would be shown twice
        return shown(self.shell.display_formatter.format(value)[0])


def stream(text: str, limit: int) -> NotebookNode:
    if len(text) > limit:
        text = f"{text[:limit]}\n[The output was cut here, after {limit:,} characters.]\n"
    return from_dict({"output_type": "stream", "name": "stdout", "text": clean(text)})


def shown(bundle: dict[str, Any]) -> NotebookNode:
    """Of all the forms of a value, keep the richest one that is safe, and its text."""
    data = {"text/plain": clean(str(bundle.get("text/plain", "")))[:10_000]}
    pictures = [kind for kind in ("image/png", "image/jpeg") if kind in bundle]
    if "text/html" in bundle:
        data["text/html"] = without_math(sanitize(clean(bundle["text/html"])))
    elif pictures:
        picture = bundle[pictures[0]]
        data[pictures[0]] = base64.b64encode(picture).decode() if isinstance(picture, bytes) else picture
    return from_dict({"output_type": "display_data", "data": data, "metadata": {}})
