"""Turn `--kernels` into a builder. The file's code runs in a child process, which may crash or hang."""

import json
import os
import queue
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib.metadata import entry_points
from importlib.util import decode_source
from pathlib import Path
from typing import IO, Any

import psutil

from kernellab import exercises
from kernellab.checker.builder import Builder as KernelBuilder
from kernellab.debugger.results import Incident
from kernellab.errors import KernellabError
from kernellab.faults import Diagnosis
from kernellab.golden import operators
from kernellab.graph.interpreter import Builder
from kernellab.runner import Kernel, Limits, wire
from kernellab.system import processes

# One statement may compute, or sit idle, for this long.
STATEMENT_SECONDS = 30
MAX_RESTARTS = 5
MAX_FILE_BYTES = 200 << 20
MOST_NOTES = 5


def builder_for(kernels: str | None) -> tuple[Builder, list[Incident]]:
    """`kernels` is a notebook, a .py file, a module, or the name of an installed builder. None means the engine."""
    if kernels is None or not Path(kernels).is_file():
        if kernels in ("golden", "kernellab.golden"):
            return Builder(), []
        for entry in entry_points(group="kernellab.builders"):
            if (kernels or "engine") in (entry.name, entry.module):
                return entry.load()(), []
    if kernels is None:
        raise KernellabError("the instructor's engine isn't installed, so name your kernels: --kernels lesson.ipynb")

    names = [name for name in exercises.names() if name in operators.ALL]
    request: dict[str, Any] = _request(kernels) | {"names": names}
    found, findings = _load_in_child(kernels, request)
    code = "\n".join(cell["source"] for cell in request["cells"])
    for name in names:
        if name not in found and re.search(rf"^def {name}\s*\(", code, re.MULTILINE):
            findings.append(
                Incident(f"{kernels}: {name} didn't load, so golden ran in its place.", Diagnosis.EXCEPTION)
            )
    if not found and not any(finding.slug for finding in findings):
        cause = f" {findings[0].message}" if findings else ""
        raise KernellabError(f"{kernels}: found none of {', '.join(names)}.{cause}")
    return KernelBuilder(**found), findings


def _request(kernels: str) -> dict[str, Any]:
    path = Path(kernels)
    if not path.is_file():
        if path.suffix in (".py", ".ipynb") or not all(part.isidentifier() for part in kernels.split(".")):
            raise KernellabError(f"{kernels}: no such file. --kernels takes a notebook, a .py file or a module")
        return {"module": kernels, "cells": [], "folder": str(Path.cwd()), "file": None}
    if path.stat().st_size > MAX_FILE_BYTES:
        raise KernellabError(f"{path}: it is larger than {MAX_FILE_BYTES >> 20} MiB")
    request = {"module": None, "folder": str(path.resolve().parent), "file": None}
    try:
        if path.suffix.lower() == ".ipynb":
            return request | {"cells": _code_cells(json.loads(path.read_bytes()))}
        source = decode_source(path.read_bytes())
        if source.startswith("# ---\n# jupyter:"):
            import jupytext

            return request | {"cells": _code_cells(jupytext.reads(source, "py:percent"))}
    except (ValueError, SyntaxError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise KernellabError(f"{path}: it can't be read as a notebook or as Python ({error})") from error
    return request | {"cells": [{"number": 0, "source": source}], "file": str(path.resolve())}


def _code_cells(notebook: Any) -> list[dict[str, Any]]:
    """All but a lesson's demonstrations and tests, which take long and define no kernel."""
    cells = []
    for number, cell in enumerate(notebook["cells"], 1):
        metadata, source = cell.get("metadata") or {}, "".join(cell.get("source") or "")
        grading = metadata.get("nbgrader") or {}
        shows = "demo" in metadata.get("tags", ()) or (grading.get("grade") and not grading.get("solution"))
        if cell["cell_type"] == "code" and (not shows or re.search(r"^def ", source, re.MULTILINE)):
            cells.append({"number": number, "source": source})
    return cells


def _load_in_child(kernels: str, request: dict[str, Any]) -> tuple[dict[str, Kernel], list[Incident]]:
    """Run the code, and start again without each statement that stops the process."""
    stops: list[Incident] = []
    skipped: list[str] = []
    while len(stops) <= MAX_RESTARTS:
        place, notes, found, slug = _run_child(request | {"skipped": skipped})
        if slug is None:
            if len(notes) > MOST_NOTES:
                notes[MOST_NOTES:] = [f"{len(notes) - MOST_NOTES} more statements raised."]
            return found, stops + [Incident(f"{kernels}: {note}") for note in notes]
        what = "crashed Python" if slug == Diagnosis.CRASH else f"didn't finish in {STATEMENT_SECONDS} s"
        stops.append(Incident(f"{kernels}: {place or 'loading it'} {what}, and was left out.", slug))
        if not place:
            break
        skipped.append(place)
    return {}, stops


def _run_child(request: dict[str, Any]) -> tuple[str, list[str], dict[str, Kernel], str | None]:
    """The last place that the child reached, its notes, its kernels, and "crash" or "hang" if it didn't finish."""
    command = [sys.executable, "-P", "-m", "kernellab.debugger.kernel_loader"]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    child = psutil.Popen(command, cwd=request["folder"], env=os.environ | {"MPLBACKEND": "agg"}, bufsize=0, **pipes)
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_read, args=(child.stdout, messages), daemon=True).start()
    place = ""
    notes: list[str] = []
    try:
        with suppress(OSError), child.stdin:
            wire.write_frame(child.stdin, wire.encode(request))
        while isinstance(message := _next_message(child, messages), dict):
            if "kernels" in message:
                return place, notes, {name: Kernel(*fields) for name, fields in message["kernels"].items()}, None
            place = message["at"]
            notes += message.get("notes", [])
        return place, notes, {}, message
    finally:
        processes.kill(reversed(processes.tree(child.pid)))
        child.wait()


def _read(stream: IO[bytes], messages: "queue.SimpleQueue[Any]") -> None:
    with stream, suppress(EOFError, OSError, wire.WireError):
        while True:
            messages.put(wire.decode(wire.read_frame(stream, Limits.reply_bytes)))
    messages.put(Diagnosis.CRASH)


def _next_message(child: psutil.Process, messages: "queue.SimpleQueue[Any]") -> Any:
    """Goes by CPU time, so that a busy machine doesn't make a hang."""
    start = busy = None
    busy_at = time.monotonic()
    while True:
        with suppress(queue.Empty):
            return messages.get(timeout=0.25)
        tree = processes.tree(child.pid)
        seconds, memory = processes.cpu_seconds(tree), processes.memory_bytes(tree)
        start = seconds if start is None else start
        if busy is None or seconds > busy + 0.5:
            busy, busy_at = seconds, time.monotonic()
        if memory > Limits.memory_bytes:
            return Diagnosis.CRASH
        if max(seconds - start, time.monotonic() - busy_at) > STATEMENT_SECONDS:
            return Diagnosis.HANG
