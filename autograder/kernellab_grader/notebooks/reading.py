"""From the bytes of a file to its cells. Of a student's notebook only the text is kept: no outputs, no settings."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from kernellab.errors import KernellabError
from kernellab_grader.notebooks.checksum import checksum

MAX_CELLS = 2000
MAX_TEXT = 1_000_000  # characters in all cells, not counting outputs or pasted pictures

_OTHER_FORMATS = {b"%PDF": "a PDF", b"PK\3\4": "a zip archive", b"<": "a web page", b"{\\rtf": "a rich text document"}
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
# Colab pastes a picture into the text itself.
_INLINE_PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]+")


class UnreadableError(KernellabError):
    """The file is no notebook."""


class TooLargeError(KernellabError):
    """The notebook is beyond a stated limit."""


@dataclass(frozen=True, eq=False)
class Cell:
    is_code: bool
    source: str
    grade_id: str | None = None
    tags: tuple[str, ...] = ()
    pictures: dict[str, str] = field(default_factory=dict)  # data URIs by attachment name
    is_as_released: bool = False  # by its own checksum, which a student can forge and an older release also has


def read(content: bytes, notes: list[str]) -> list[Cell]:
    """The cells of a notebook of any version. Adds to `notes` what had to be repaired."""
    notebook = _parse(content, as_text(content))
    if isinstance(notebook, dict) and isinstance(notebook.get("worksheets"), list):
        notes.append("The notebook was saved in an old format, and was converted.")
        cells = [cell for sheet in notebook["worksheets"] for cell in _get(sheet, "cells", list)]
    elif isinstance(notebook, dict) and isinstance(notebook.get("cells"), list):
        cells = notebook["cells"]
    else:
        raise UnreadableError("the file is JSON, but not a notebook: it has no cells")
    if len(cells) > MAX_CELLS:
        raise TooLargeError(f"the notebook has {len(cells):,} cells; the limit is {MAX_CELLS:,}")

    kernel = _get(_get(_get(notebook, "metadata", dict), "kernelspec", dict), "name", str)
    if kernel not in ("", "python", "python3"):
        notes.append(f"The notebook asks for the kernel {clean(kernel)[:40]!r}. It was run with the course's Python.")
    found = [_cell(cell) for cell in cells if isinstance(cell, dict)]
    if sum(len(cell.source) for cell in found) > MAX_TEXT:
        raise TooLargeError(f"the notebook's cells hold over {MAX_TEXT:,} characters")
    return found


def clean(text: str) -> str:
    """Text that any file or page can hold: plain line ends, no NUL, no half of a surrogate pair."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    return text.encode("utf-8", "replace").decode()


def as_text(data: bytes) -> str:
    """The text of a file: in the encoding that its byte order mark names, or else UTF-8, or else Windows-1252."""
    from bs4.dammit import UnicodeDammit

    # Latin-1 takes any bytes, so the library never goes on to guess.
    return str(UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup) if data else ""


def _parse(content: bytes, text: str) -> Any:
    if not text.strip():
        raise UnreadableError("the file is empty")
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise UnreadableError("the file is nested too deeply to be a notebook") from None
    except ValueError as error:
        for start, kind in _OTHER_FORMATS.items():
            if content.lstrip().startswith(start):
                raise UnreadableError(f"the file is {kind}, not a notebook") from None
        raise UnreadableError(f"the file is not valid JSON ({error}); it may have been cut short or edited") from None


def _cell(cell: dict[str, Any]) -> Cell:
    metadata = _get(cell, "metadata", dict)
    metadata = _get(metadata, "custom", dict).get("metadata", metadata)  # where some versions of VS Code put it
    is_code = cell.get("cell_type") == "code"
    source = clean(_text(cell.get("source", cell.get("input")))).removeprefix("\ufeff")
    pictures = {
        clean(name): uri
        for name, bundle in _get(cell, "attachments", dict).items()
        for kind in _PICTURE_TYPES
        if isinstance(bundle, dict)
        and _INLINE_PICTURE.fullmatch(uri := f"data:{kind};base64," + _text(bundle.get(kind)).replace("\n", ""))
    }

    def attach(match: re.Match[str]) -> str:
        name = f"pasted-{len(pictures)}"
        pictures[name] = match[0]
        return f"attachment:{name}"

    return Cell(
        is_code=is_code,
        source=source if is_code else _INLINE_PICTURE.sub(attach, source),
        grade_id=_get(_get(metadata, "nbgrader", dict), "grade_id", str) or None,
        tags=tuple(tag for tag in _get(metadata, "tags", list) if isinstance(tag, str)),
        pictures=pictures,
        is_as_released=is_code and _has_its_checksum(source, _get(metadata, "nbgrader", dict)),
    )


def _has_its_checksum(code: str, nbgrader: dict[str, Any]) -> bool:
    try:
        return checksum(code, "code", nbgrader) == nbgrader["checksum"]
    except (KeyError, TypeError, ValueError, OverflowError):
        return False


def _text(value: Any) -> str:
    lines = value if isinstance(value, list) else [value]
    return "".join(line for line in lines if isinstance(line, str))


def _get(mapping: Any, key: str, kind: type) -> Any:
    value = mapping.get(key) if isinstance(mapping, dict) else None
    return value if isinstance(value, kind) else kind()
