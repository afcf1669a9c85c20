"""What markers did on the marking page, and the marks that follow from it. Nothing here has a side effect.

An *edit* gives a value to one subject of a question, and names the edits that its marker saw and replaced. Those
that nothing replaces are *live*. So edits can arrive twice and in any order, and live ones that differ are a conflict.

| subject | value |
| --- | --- |
| `item:<id>`, a rubric item | `comment`; `off`, the points that it takes off; `removed` |
| `answer:<digest>`, all answers with one text | `items`; a `comment` and `off` of its own; `out_of`, the full points |
| `typed:<id>`, a mark typed in Formgrader | `keep`: whether it stands in place of the answer's |

The page works marks out by the same rules, in marking/templates/marks.js.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from kernellab_grader.records.wording import points


@dataclass(frozen=True)
class Edit:
    id: str  # drawn at random by the page
    lesson: str
    question: str  # its cell's name
    subject: str
    value: dict[str, Any]
    by: str = ""
    replaces: tuple[str, ...] = ()


@dataclass(frozen=True)
class Given:
    """The mark that the page gives an answer."""

    score: float | None = None
    comment: str = ""
    by: str = ""  # who gave it, in the words of `kernellab explain`
    hold: str = ""  # why there is no score, though somebody has marked it


@dataclass(frozen=True)
class Typed:
    """What a person typed in Formgrader for one student's answer."""

    id: str = ""  # new with every change, so that a decision about it can't reach what is typed later
    score: float | None = None
    comment: str = ""
    is_reworded: bool = False  # the page's comment was changed, and not only added to
    by: str = ""  # known only if it came from `kernellab adjust`


@dataclass(frozen=True)
class Slip:
    """What kernellab last left in the gradebook for one student's answer. Whatever differs there was typed since."""

    graded: str = ""  # a digest of the graded notebook
    answer: str = ""  # a digest of the answer in it; empty if it is blank
    out_of: float = 0
    score: float | None = None
    comment: str = ""
    given: Given = Given()  # as far as it is in force
    typed: Typed = Typed()  # kept even if it was overruled, which another marker may yet dispute
    written: str = ""  # a digest of the student's file, and of what the answer's cell was found to hold


def starting_items(out_of: float) -> dict[str, dict[str, Any]]:
    """The rubric of a question that nobody has marked. Items are listed in the order of their ids."""
    return {
        "0-a": {"comment": "Correct.", "off": 0, "removed": False},
        "0-b": {"comment": "This doesn't answer the question.", "off": out_of, "removed": False},
    }


class Marking:
    """The live edits of a course."""

    def __init__(self, edits: Iterable[Edit]) -> None:
        edits = sorted(edits, key=lambda edit: (edit.by, edit.id))
        replaced = {earlier for edit in edits for earlier in edit.replaces}
        self._live: dict[tuple[str, str, str], list[Edit]] = defaultdict(list)
        for edit in edits:
            if edit.id not in replaced:
                self._live[edit.lesson, edit.question, edit.subject].append(edit)

    def live(self, lesson: str, question: str, subject: str) -> list[Edit]:
        return self._live.get((lesson, question, subject), [])

    def given(self, lesson: str, question: str, answer: str, out_of: float) -> Given:
        """The mark of the answer with this digest: the full points, less those that its rubric items take off."""
        marks = [edit for edit in self.live(lesson, question, f"answer:{answer}") if not _is_withdrawn(edit.value)]
        if differ(marks):
            return Given(hold=f"it has different marks from {names(marks)}")
        if not marks or not (marks[0].value["items"] or marks[0].value["off"] is not None):
            return Given()
        mark, parts = marks[0].value, []
        if mark["out_of"] != out_of:
            return Given(hold=f"it was marked out of {points(mark['out_of'])}, and is now out of {points(out_of)}")
        for item in mark["items"]:
            versions = self.live(lesson, question, f"item:{item}")
            if differ(versions):
                return Given(hold=f"one of its rubric items has different edits from {names(versions)}")
            parts.append(versions[0].value if versions else starting_items(out_of).get(item))
        if None in parts:
            return Given(hold="one of its rubric items is in a file that hasn't been merged")
        deductions = [(part["comment"], part["off"] or 0) for part in (*parts, mark) if part]
        lines = [f"{comment} (−{points(off)})".strip() if off else comment for comment, off in deductions]
        score = round(max(out_of - sum(off for _, off in deductions), 0), 4)
        return Given(score, "\n\n".join(filter(None, lines)).strip(), names(marks))


def differ(edits: list[Edit]) -> bool:
    return any(edit.value != edits[0].value for edit in edits)


def names(edits: list[Edit]) -> str:
    return " and ".join(dict.fromkeys(edit.by for edit in edits))


def _is_withdrawn(mark: dict[str, Any]) -> bool:
    return not mark["items"] and not mark["comment"] and mark["off"] is None
