"""Which of a course's own exercises a lesson uses, and the cell that carries them to a student."""

import base64
import re
import textwrap
from collections.abc import Mapping
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.course.paths import exercise_files

MAX_BYTES = 100_000
_OPENING = "# Run this cell first. It tells kl.check about this lesson's exercises.\nimport kernellab as kl\n"
_CALL = r'\s*kl\.exercises\.unpack\("\w+", """[\w+/=\s]*"""\)'


def used_by(code: str, course: Path) -> dict[str, bytes]:
    """The files of the exercises whose names stand in quotes in `code`. Each follows those that it names in turn."""
    unread = {path.stem: path for path in exercise_files(course)}
    used = {}

    def visit(text: str) -> None:
        for name in re.findall(r"""(?<=["'])\w+(?=["'])""", text):
            if path := unread.pop(name, None):
                if path.stat().st_size > MAX_BYTES:
                    raise KernellabError(f"{path}: an exercise may have {MAX_BYTES:,} bytes. Draw its cases instead.")
                source = path.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
                visit(source.decode("utf-8", "replace"))
                used[path.name] = source

    visit(code)
    return used


def carrier(files: Mapping[str, bytes]) -> str:
    """Encoded, so that golden and the known bugs don't stand in plain sight above the stub."""
    calls = [
        f'\nkl.exercises.unpack("{Path(name).stem}", """\n{textwrap.fill(base64.b64encode(source).decode(), 100)}\n""")'
        for name, source in files.items()
    ]
    return _OPENING + "".join(calls)


def is_carrier(code: str) -> bool:
    return bool(re.fullmatch(f"{re.escape(_OPENING)}(?:{_CALL})+", code.strip()))
