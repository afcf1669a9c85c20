"""The instructor's notebook: the part that each cell plays, and how it looked when it was handed out."""

import enum
import re
from dataclasses import dataclass
from typing import Any

import nbformat

from kernellab_grader.notebooks.code import analyse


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
    attachments: dict[str, Any]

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
        solution = analyse(self.source)
        return (solution.defines | analyse(self.handed_out).defines) - solution.imports


def read_master(content: bytes) -> list[MasterCell]:
    return [_master_cell(cell) for cell in nbformat.reads(content.decode("utf-8-sig"), as_version=4).cells]


def _master_cell(cell: nbformat.NotebookNode) -> MasterCell:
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
    return MasterCell(role, is_code, cell.source, handed_out, nbgrader, tags, cell.get("attachments", {}))


def _region(name: str) -> re.Pattern[str]:
    """Whole lines between nbgrader's markers. A region that never ends takes the rest of the cell."""
    return re.compile(rf"^([ \t]*).*BEGIN {name}(?s:.*?)(?:END {name}.*\n?|\Z)", re.MULTILINE)
