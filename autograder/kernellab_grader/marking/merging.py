"""Taking in the edits that a marking page sends or saves."""

import json
from collections.abc import Mapping
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from kernellab.errors import KernellabError
from kernellab_grader.records.edits import Edit
from kernellab_grader.records.store import Store

MAX_BYTES = 20 * 2**20


def _exactly(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


_NAME = {"type": "string", "minLength": 1, "maxLength": 200}
_NAMES = {"type": "array", "items": _NAME, "maxItems": 1000, "uniqueItems": True}
_COMMENT = {"type": "string", "maxLength": 10_000}
_POINTS = {"type": "number", "minimum": 0, "maximum": 1e6}
_VALUES = {
    "item": _exactly(comment=_COMMENT, off=_POINTS, removed={"type": "boolean"}),
    "answer": _exactly(items=_NAMES, comment=_COMMENT, off=_POINTS | {"type": ["number", "null"]}, out_of=_POINTS),
    "typed": _exactly(keep={"type": "boolean"}),
}
_SUBJECT = _NAME | {"pattern": f"^({'|'.join(_VALUES)}):"}
_EDIT = _exactly(id=_NAME, lesson=_NAME, question=_NAME, subject=_SUBJECT, value={}, by=_NAME, replaces=_NAMES) | {
    "allOf": [
        {"if": {"properties": {"subject": {"pattern": f"^{kind}:"}}}, "then": {"properties": {"value": value}}}
        for kind, value in _VALUES.items()
    ]
}
_FILE = _exactly(format={"const": 1}, releases={"type": "object"}, edits={"type": "array", "items": _EDIT})


def merge(store: Store, data: bytes, source: str, releases: Mapping[str, str]) -> int:
    """Add a file's edits to the records, uncommitted. Returns how many are new.

    `releases` has each lesson's id in the gradebook, which tells this course from another term's.
    """
    content = _parse(data, source)
    edits = [Edit(**fields | {"replaces": tuple(fields["replaces"])}) for fields in content["edits"]]
    for lesson in {edit.lesson for edit in edits}:
        if lesson not in releases or content["releases"].get(lesson) != releases[lesson]:
            raise KernellabError(f"{source}: these marks for {lesson!r} were made for another course or term.")
    known = {edit.id: edit for edit in store.edits()}
    count = len(known)
    for edit in edits:
        if edit.id not in known:
            store.add_edit(edit)
        if known.setdefault(edit.id, edit) != edit:
            raise KernellabError(
                f"{source}: a mark in it was changed outside the page. Save the file from there again."
            )
    return len(known) - count


def _parse(data: bytes, source: str) -> dict[str, Any]:
    advice = "Give the file that the marking page's Save button makes."
    if len(data) > MAX_BYTES:
        raise KernellabError(f"{source}: over {MAX_BYTES >> 20} MB. {advice}")
    if data.lstrip().startswith(b"<"):
        raise KernellabError(f"{source}: a web page, which holds none of the marker's work. {advice}")
    try:
        content = json.loads(data)
        json.dumps(content, allow_nan=False, ensure_ascii=False).encode()  # the gradebook can hold neither
    except (ValueError, RecursionError) as error:
        raise KernellabError(f"{source}: not a file of marks, or only part of one ({error}). {advice}") from None
    if problem := best_match(Draft202012Validator(_FILE).iter_errors(content)):
        raise KernellabError(f"{source}: not a file of marks (at {problem.json_path}: {problem.message:.80}). {advice}")
    return content
