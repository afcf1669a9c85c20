"""Turn `--kernels` into a builder. The file's code runs in a child process, which may crash or hang."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from importlib.metadata import entry_points
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from kernellab import exercises
from kernellab.checker.builder import Builder as KernelBuilder
from kernellab.debugger.results import Incident
from kernellab.errors import KernellabError
from kernellab.exercises.common.kinds import KINDS
from kernellab.faults import Diagnosis
from kernellab.graph.interpreter import Builder
from kernellab.runner import Kernel, Limits, wire
from kernellab.runner.notebook import CELL_FILE, Notebook
from kernellab.runner.supervisor import Budget, StoppedError
from kernellab.system.cells import as_python

# One statement may compute, or sit idle, for this long.
STATEMENT_SECONDS = 30
MAX_RESTARTS = 5
MAX_FILE_BYTES = 200 << 20
MOST_NOTES = 5


def builder_for(kernels: str | None, also: Iterable[str] = ()) -> tuple[Builder, list[Incident]]:
    """`kernels` is a notebook, a .py file, a module, or the name of an installed builder. None means the engine.

    It takes the kernels that compute a kind of layer, and those of the exercises in `also`.
    """
    if kernels is None or not Path(kernels).is_file():
        if kernels in ("golden", "kernellab.golden"):
            return Builder(), []
        for entry in entry_points(group="kernellab.builders"):
            if (kernels or "engine") in (entry.name, entry.module):
                return entry.load()(), []
    if kernels is None:
        raise KernellabError("the instructor's engine isn't installed, so name your kernels: --kernels lesson.ipynb")

    own = [name for name in exercises.names() if name not in exercises.built_in()]
    names = [name for name in exercises.names() if name in KINDS or (name in own and exercises.get(name).computes)]
    names += [name for name in also if name not in names]
    cells = _cells(kernels)
    found, findings = _load_in_child(kernels, cells, names)
    code = "\n".join(cells.values())
    for name in names:
        if name not in found and re.search(rf"^def {name}\s*\(", code, re.MULTILINE):
            message = f"{kernels}: {name} didn't load, so golden ran in its place."
            findings.append(Incident(message, Diagnosis.EXCEPTION))
    for name in set(re.findall(r'exercises\.unpack\("(\w+)"', code)).difference(own):
        findings.append(Incident(f"{kernels}: its {name} is left out, since only the notebook has that exercise."))
    if not found and not any(finding.slug for finding in findings):
        cause = f" {findings[0].message}" if findings else ""
        raise KernellabError(f"{kernels}: found none of {', '.join(names)}.{cause}")
    return KernelBuilder(**found), findings


def _cells(kernels: str) -> dict[int, str]:
    """A notebook's code by the cells' numbers, from 1. A plain .py file is cell 0, and a module has none."""
    path = Path(kernels)
    if not path.is_file():
        if path.suffix in (".py", ".ipynb") or not all(part.isidentifier() for part in kernels.split(".")):
            raise KernellabError(f"{kernels}: no such file. --kernels takes a notebook, a .py file or a module")
        return {}
    if path.stat().st_size > MAX_FILE_BYTES:
        raise KernellabError(f"{path}: it is larger than {MAX_FILE_BYTES >> 20} MiB")
    try:
        if path.suffix.lower() == ".ipynb":
            return _code_cells(json.loads(path.read_bytes()))
        source = decode_source(path.read_bytes())
        if source.startswith("# ---\n# jupyter:"):
            import jupytext

            return _code_cells(jupytext.reads(source, "py:percent"))
    except (ValueError, SyntaxError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise KernellabError(f"{path}: it can't be read as a notebook or as Python ({error})") from error
    return {0: source}


def _code_cells(notebook: Any) -> dict[int, str]:
    """All but a lesson's demonstrations and tests, which take long and define no kernel."""
    cells = {}
    for number, cell in enumerate(notebook["cells"], 1):
        metadata, source = cell.get("metadata") or {}, "".join(cell.get("source") or "")
        grading = metadata.get("nbgrader") or {}
        shows = "demo" in metadata.get("tags", ()) or (grading.get("grade") and not grading.get("solution"))
        if cell["cell_type"] == "code" and (not shows or re.search(r"^def ", source, re.MULTILINE)):
            cells[number] = source
    return cells


def _load_in_child(kernels: str, cells: dict[int, str], names: list[str]) -> tuple[dict[str, Kernel], list[Incident]]:
    """Run the code, and start again without each statement that stops the process."""
    path, stops = Path(kernels).resolve(), list[Incident]()
    file = str(path) if 0 in cells else None
    if path.is_file():
        folder, steps = str(path.parent), dict(_steps(cells, file))
    else:
        code = {"python": f"from {kernels} import *", "filename": "<import>", "statements": [0]}
        folder, steps = str(Path.cwd()), {"the import": code}
    while len(stops) <= MAX_RESTARTS:
        child = Notebook.in_folder(folder)
        place, notes = "", list[str]()
        try:
            child.greeting()
            _ask(child, "enter", folder=folder, file=file)
            for place, step in steps.items():
                for error in _ask(child, "run", limit=0, **step)["errors"]:
                    notes.append(f"{place} raised {re.sub(r'^line [0-9]+: ', '', error).splitlines()[0][:200]}")
            place = ""
            replies = {name: _ask(child, "export", name=name, as_kernel=True) for name in names}
        except StoppedError as stop:
            what = "crashed Python" if stop.fault.slug == Diagnosis.CRASH else f"didn't finish in {STATEMENT_SECONDS} s"
            stops.append(Incident(f"{kernels}: {place or 'loading it'} {what}, and was left out.", stop.fault.slug))
            if steps.pop(place, None):
                continue
            break
        finally:
            child.kill()
        if len(notes) > MOST_NOTES:
            notes[MOST_NOTES:] = [f"{len(notes) - MOST_NOTES} more statements raised."]
        found = {name: Kernel(**wire.decode(reply["value"][1])) for name, reply in replies.items() if "value" in reply}
        return found, stops + [Incident(f"{kernels}: {note}") for note in notes]
    return {}, stops


def _ask(child: Notebook, action: str, **arguments: Any) -> dict[str, Any]:
    return child.ask(Budget(STATEMENT_SECONDS, STATEMENT_SECONDS, Limits.memory_bytes), action, **arguments)


def _steps(cells: dict[int, str], file: str | None) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each statement's place, in words, and the request that runs it."""
    for number, source in cells.items():
        where, python = ("", source) if file else (f"cell {number}, ", as_python(source))
        code = {"python": python, "filename": file or CELL_FILE.format(number)}
        try:
            compile(python, code["filename"], "exec")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            yield f"{where}line {getattr(error, 'lineno', 1)}", code | {"statements": []}
            continue
        for index, statement in enumerate(ast.parse(python).body):
            column = f", column {statement.col_offset + 1}" if statement.col_offset else ""
            yield f"{where}line {statement.lineno}{column}", code | {"statements": [index]}
