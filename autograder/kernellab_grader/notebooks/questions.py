"""The questions that a person marks, in a master, and the answers to them in a graded notebook."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from kernellab_grader.course import files, joining
from kernellab_grader.notebooks.markup import with_tex
from kernellab_grader.notebooks.master import MasterCell, Role
from kernellab_grader.notebooks.matching import NOT_FOUND

Cell = dict[str, Any]
_MARKER_LINE = re.compile(r"^.*(BEGIN|END) (SOLUTION|MARK SCHEME).*\n?", re.MULTILINE)


def is_marked_by_hand(cell: MasterCell) -> bool:
    """Whether it is a written answer, a manually graded code cell or a task."""
    return cell.points is not None and cell.role is not Role.TEST


def scheme_of(cell: MasterCell) -> str:
    """The marking scheme, as Markdown. Empty if the cell holds nothing that students don't see."""
    if cell.source.strip() == cell.handed_out.strip():
        return ""
    text = _MARKER_LINE.sub("", cell.source)
    return f"````\n{text}\n````" if cell.is_code else text


@dataclass(frozen=True)
class Answer:
    digest: str  # the same for answers that read the same. Marks are stored under it, so its recipe must stay
    cells: list[Cell]  # the answer cell, and the cells that the student added beside it
    elsewhere: list[Cell]  # the rest of their work, if the answer may lie there
    doubt: str


def written_in(lesson: str, graded: str) -> dict[str, Answer]:
    """By the names of their cells, the answers in a graded lesson that need a marker. Blank ones don't."""
    answers = {}
    for name, notebook in joining.split(lesson, json.loads(graded)).items():
        for index, cell in enumerate(cells := notebook["cells"]):
            marks = cell["metadata"].get("nbgrader", {})
            is_question = marks.get("task") or (marks.get("solution") and marks.get("grade"))
            if is_question and not _about(cell).get("unanswered"):
                answer = _answer(cells[:index], cell, cells[index + 1 :])
                answers[joining.cell_name(lesson, name, marks["grade_id"])] = answer
    return answers


def _answer(before: list[Cell], cell: Cell, after: list[Cell]) -> Answer:
    def added(cells: Iterable[Cell]) -> list[Cell]:
        return list(takewhile(lambda each: _about(each).get("role") == Role.OWN, cells))

    shown = [*reversed(added(reversed(before))), *_by_student([cell]), *added(after)]
    doubt = _about(cell).get("doubt", "")
    is_stub = cell["cell_type"] == "code" and re.search(f"NotImplementedError|{re.escape(NOT_FOUND)}", _text(cell))
    is_anywhere = doubt or is_stub or cell["metadata"]["nbgrader"].get("task")
    elsewhere = [each for each in _by_student([*before, *after]) if is_anywhere and each not in shown]
    # What code prints rests on the code above it. The output itself may differ from run to run.
    has_output = any(each.get("outputs") for each in shown)
    above = [each for each in _by_student(before) if has_output and each["cell_type"] == "code"]
    digest = files.digest(*(files.digest(*map(_text, group)) for group in (shown, elsewhere, above)))
    return Answer(digest[:20], shown, elsewhere, doubt)


def _about(cell: Cell) -> dict[str, Any]:
    return cell["metadata"].get("kernellab", {})


def _by_student(cells: list[Cell]) -> list[Cell]:
    return [cell for cell in cells if _about(cell).get("role") in (Role.ANSWER, Role.OWN)]


def _text(cell: Cell) -> str:
    """What the student wrote, less the spacing that shows nowhere and all that depends on how it is drawn."""
    source = "".join(cell["source"])
    if cell["cell_type"] == "code":
        return "\n".join(line.rstrip() for line in source.strip("\n").split("\n"))
    source = re.sub(r' (class|style)="[^"]*"', "", with_tex(source)).replace("&#10;", "\n")
    return source if "<pre>" in source else " ".join(source.split())
