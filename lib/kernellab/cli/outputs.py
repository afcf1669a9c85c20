"""Check where a command is asked to write, before it starts to work."""

from collections.abc import Iterable
from pathlib import Path

from kernellab.errors import KernellabError

# What each kind of output starts with.
PAGE, PICTURE = b"<!doctype html", b"\x89png"


def require_writable(option: str, path: Path, kind: bytes, inputs: Iterable[str | Path | None]) -> None:
    """An output may replace only an earlier one of its kind.

    Comparing paths isn't enough: a command also reads files that it isn't told of, such as a model's external weights.
    """
    if not path.parent.is_dir():
        raise KernellabError(f"{path}: there is no folder {path.parent}")
    if not path.is_file():
        return
    if any(name and Path(name).is_file() and path.samefile(name) for name in inputs):
        raise KernellabError(f"{option} {path}: that would overwrite an input. Give another name")
    with path.open("rb") as file:
        start = file.read(16).lower()
    if start and not start.startswith(kind):
        raise KernellabError(f"{option} {path}: that would overwrite a file of another kind. Give another name")
