"""A lesson's notebooks as one, so that little else needs to know how many it has.

A lesson whose only notebook bears its name is left exactly as it is. In any other, a grade_id holds only within its
notebook, so a cell is named `problem1/squares`. Points, marks and doubts go by that name.
"""

import json
from collections.abc import Callable, Mapping
from itertools import accumulate, pairwise
from typing import Any

Notebook = Mapping[str, Any]
_PACKED = b"kernellab notebooks\n"


def cell_name(lesson: str, notebook: str, grade_id: str) -> str:
    return grade_id if notebook == lesson else f"{notebook}/{grade_id}"


def place_of(lesson: str, name: str) -> tuple[str, str]:
    """The notebook and the grade_id that `cell_name` was given."""
    notebook, _, grade_id = name.rpartition("/")
    return notebook or lesson, grade_id


def join(lesson: str, notebooks: Mapping[str, Notebook]) -> Notebook:
    """One notebook with the cells of all, in order, each with its name as its grade_id."""
    if list(notebooks) == [lesson]:
        return notebooks[lesson]
    cells = [
        _renamed(cell, f"{number}-{cell.get('id', index)}", lambda old, name=name: cell_name(lesson, name, old))
        for number, (name, notebook) in enumerate(notebooks.items())
        for index, cell in enumerate(notebook["cells"])
    ]
    parts = [[name, len(notebook["cells"]), notebook["metadata"]] for name, notebook in notebooks.items()]
    return {"cells": cells, "metadata": {"kernellab": {"notebooks": parts}}, "nbformat": 4, "nbformat_minor": 5}


def split(lesson: str, joined: Notebook) -> dict[str, Notebook]:
    """What `join` was given."""
    parts = joined.get("metadata", {}).get("kernellab", {}).get("notebooks")
    if parts is None:
        return {lesson: joined}
    cells = [
        _renamed(cell, cell["id"].partition("-")[2], lambda old: place_of(lesson, old)[1]) for cell in joined["cells"]
    ]
    spans = pairwise([0, *accumulate(count for _, count, _ in parts)])
    return {
        name: {**joined, "cells": cells[start:stop], "metadata": metadata}
        for (name, _, metadata), (start, stop) in zip(parts, spans, strict=True)
    }


def _renamed(cell: Notebook, cell_id: str, rename: Callable[..., str]) -> Notebook:
    metadata = dict(cell["metadata"])
    if isinstance(marks := metadata.get("nbgrader"), dict) and marks.get("grade_id"):
        metadata["nbgrader"] = {**marks, "grade_id": rename(marks["grade_id"])}
    return {**cell, "id": cell_id, "metadata": metadata}


def pack(lesson: str, files: Mapping[str, bytes]) -> bytes:
    """The bytes of an attempt, from a student's file for each notebook that they handed in. Any may be damaged."""
    if list(files) == [lesson]:
        return files[lesson]
    sizes = {name: len(files[name]) for name in sorted(files)}
    return b"".join([_PACKED, json.dumps(sizes).encode(), b"\n", *(files[name] for name in sizes)])


def unpack(lesson: str, attempt: bytes) -> dict[str, bytes]:
    """What `pack` was given. Use only the lesson's own names from it: a student's file can look packed too."""
    if not attempt.startswith(_PACKED):
        return {lesson: attempt}
    index, _, rest = attempt.removeprefix(_PACKED).partition(b"\n")
    try:
        sizes = json.loads(index)
        spans = pairwise([0, *accumulate(sizes.values())])
        return {name: rest[start:stop] for name, (start, stop) in zip(sizes, spans, strict=True)}
    except (ValueError, TypeError, AttributeError, RecursionError):
        return {lesson: attempt}
