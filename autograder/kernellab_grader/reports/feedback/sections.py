"""Picks from an autograded notebook what the student may see."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kernellab.errors import KernellabError
from kernellab_grader.notebooks import FORMAT
from kernellab_grader.records.grades import Mark


@dataclass(frozen=True)
class Feedback:
    """All that one student is told about one lesson, in whichever form."""

    notebook: str | None  # autograded. With none, there is only the notice of why there is no grade
    student: str
    lesson: str
    name: str = ""
    marks: Mapping[str, Mark] = field(default_factory=dict)  # a cell that has none shows the judge's own points
    late_penalty: float = 0
    days_late: int = 0
    change: float = 0  # by the instructor, to the whole score
    given: str = ""  # the score, such as "4 of 6", that the instructor gave to work that couldn't be graded
    notice: str = ""


@dataclass(frozen=True)
class Section:
    kind: str  # "test", "figure", "written", "task" or "code"
    title: str
    source: str
    outputs: list[dict[str, Any]] = field(default_factory=list)
    score: float | None = None
    max_score: float | None = None
    automatic_score: float | None = None
    diagnosis: str | None = None
    comment: str = ""
    question: str = ""
    is_unanswered: bool = False

    @property
    def state(self) -> str:
        if self.score is None:
            return "waiting"
        return "full" if self.score >= (self.max_score or 0) else "part" if self.score > 0 else "zero"


def read(notebook: str, marks: Mapping[str, Mark]) -> tuple[list[Section], list[str]]:
    """The sections in the lesson's order, and the repairs."""
    content = json.loads(notebook)
    about = content["metadata"].get("kernellab", {})
    if about.get("format") != FORMAT:
        # Stock nbgrader's notebooks hold the hidden tests.
        raise KernellabError("this notebook wasn't graded by this version of kernellab's judge; grade it again")
    sections, question = [], ""
    for cell in content["cells"]:
        ours, theirs = cell["metadata"].get("kernellab", {}), cell["metadata"].get("nbgrader", {})
        role, name, source = ours.get("role"), theirs.get("grade_id", ""), "".join(cell["source"])
        max_score = theirs["points"] if theirs.get("grade") or theirs.get("task") else None
        if role == "test":
            kind = "test" if max_score else "figure"
        elif role in ("answer", "own") and cell["cell_type"] == "code":
            kind = "code"
        elif role == "answer" or theirs.get("task"):
            kind = "written" if role == "answer" else "task"
        else:
            question = source if role == "prose" else question
            continue
        mark = marks.get(name, Mark(ours.get("points")))
        sections.append(
            Section(
                kind=kind,
                title=_title(name) if kind != "code" else name,
                source=source,
                outputs=[output for output in cell.get("outputs", []) if _is_shown(output, role)],
                score=mark.score,
                max_score=max_score,
                automatic_score=ours.get("points"),
                diagnosis=ours.get("diagnosis"),
                comment=mark.comment,
                question=question if kind == "written" else "",
                is_unanswered=mark.is_unanswered or bool(ours.get("unanswered")),
            )
        )
        question = ""
    return sections, about["repairs"]


def tally(found: list[Section], feedback: Feedback) -> tuple[list[Section], float, float]:
    """The sections that carry points, their total after the penalty and any change, and their maximum."""
    scored = [section for section in found if section.max_score or section.score]
    total = max(sum(section.score or 0 for section in scored) - feedback.late_penalty, 0) + feedback.change
    return scored, total, sum(section.max_score or 0 for section in scored)


def _title(grade_id: str) -> str:
    """`test_conv2d` is about `conv2d`, and `figure_feature_maps` shows "Feature maps"."""
    if grade_id.startswith(("figure_", "written")):
        return grade_id.removeprefix("figure_").replace("written", "written answer").replace("_", " ").capitalize()
    return re.sub(r"^test[_-](?=\D)", "", grade_id)


def _is_shown(output: dict[str, Any], role: str) -> bool:
    """A test's result and error are only there for nbgrader to read."""
    return role != "test" or output["output_type"] in ("stream", "display_data")
