"""The instructor's notebook: the part that each cell plays, and how it looked when it was handed out."""

import base64
import enum
import mimetypes
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import nbformat

from kernellab_grader.notebooks.code import Code, analyse

_LINK = re.compile(r"""(?:\]\(|\b(?:src|href)=["'])([^\s"')]+)""")


class Role(enum.StrEnum):
    PROSE = "prose"
    DEMO = "demo"  # for the student's eyes; not run in grading
    SETUP = "setup"  # the sandbox and the judge both run the master's copy
    ANSWER = "answer"
    TEST = "test"
    OWN = "own"  # a cell that the student added or changed


@dataclass(frozen=True, eq=False)
class MasterCell:
    role: Role
    is_code: bool
    source: str
    handed_out: str  # without solutions, hidden tests and mark schemes
    nbgrader: dict[str, Any]
    tags: tuple[str, ...]
    attachments: dict[str, Any]  # and the lesson's pictures that it links to

    def with_pictures(self, markdown: str) -> str:
        """The text with its pictures inside it, so that it can be shown far from the lesson's folder."""

        def inlined(link: re.Match[str]) -> str:
            for kind, data in self.attachments.get(link[1].removeprefix("attachment:"), {}).items():
                return f"{link[0].removesuffix(link[1])}data:{kind};base64,{''.join(data.split())}"
            return link[0]

        return _LINK.sub(inlined, markdown)

    @property
    def code(self) -> Code:
        return analyse(self.source if self.is_code else "")

    @property
    def grade_id(self) -> str:
        return self.nbgrader.get("grade_id", "")

    @property
    def points(self) -> float | None:
        is_graded = self.nbgrader.get("grade") or self.nbgrader.get("task")
        return float(self.nbgrader["points"]) if is_graded else None

    @property
    def hidden_lines(self) -> set[int]:
        regions = _region("HIDDEN TESTS").finditer(self.source)
        spans = [(self.source.count("\n", 0, region.start()) + 1, region[0].strip().count("\n")) for region in regions]
        return {line for first, more in spans for line in range(first, first + more + 1)}

    @property
    def answer_names(self) -> frozenset[str]:
        """The names that the student's version of this cell is expected to define."""
        if self.role is not Role.ANSWER or not self.is_code:
            return frozenset()
        return (self.code.defines | analyse(self.handed_out).defines) - self.code.imports


def read_master(content: bytes, files: Mapping[str, bytes] | None = None) -> list[MasterCell]:
    """`files` are those handed out with the lesson, of which a cell keeps the pictures that it shows."""
    cells = nbformat.reads(content.decode("utf-8-sig"), as_version=4).cells
    return [_master_cell(cell, files or {}) for cell in cells]


def linked_files(markdown: str) -> dict[str, str]:
    """Each target of a link or a picture as it is written, and the relative path that it would be."""
    return {target: posixpath.normpath(unquote(target)) for target in _LINK.findall(markdown)}


def _master_cell(cell: nbformat.NotebookNode, files: Mapping[str, bytes]) -> MasterCell:
    nbgrader, tags = dict(cell.metadata.get("nbgrader", {})), tuple(cell.metadata.get("tags", ()))
    is_code = cell.cell_type == "code"
    if nbgrader.get("solution"):
        role = Role.ANSWER
    elif not is_code:
        role = Role.PROSE
    elif nbgrader.get("grade"):
        role = Role.TEST
    else:
        role = Role.DEMO if "demo" in tags else Role.SETUP

    stub = "\\1# YOUR CODE HERE\n\\1raise NotImplementedError()\n" if is_code else "YOUR ANSWER HERE\n"
    handed_out, solutions = _region("SOLUTION").subn(stub, cell.source)
    if role is Role.ANSWER and not solutions:  # to nbgrader, the whole cell is then the solution
        handed_out = stub.replace("\\1", "")
    handed_out = _region("MARK SCHEME").sub("", _region("HIDDEN TESTS").sub("", handed_out)).rstrip("\n")
    attachments = dict(cell.get("attachments", {}))
    for target, path in ({} if is_code else linked_files(handed_out)).items():
        if path in files and (kind := mimetypes.guess_type(path)[0] or "").startswith("image/"):
            attachments[target] = {kind: base64.b64encode(files[path]).decode()}
    return MasterCell(role, is_code, cell.source, handed_out, nbgrader, tags, attachments)


def _region(name: str) -> re.Pattern[str]:
    """Whole lines between nbgrader's markers. A region that never ends takes the rest of the cell."""
    return re.compile(rf"^([ \t]*).*BEGIN {name}(?s:.*?)(?:END {name}.*\n?|\Z)", re.MULTILINE)
