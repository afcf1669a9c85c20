"""What each student wrote, read from their autograded notebooks."""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.course.joining import cell_name
from kernellab_grader.notebooks.code import functions_in
from kernellab_grader.notebooks.markup import with_tex
from kernellab_grader.notebooks.matching import FOUND_ELSEWHERE, NOT_FOUND
from kernellab_grader.notebooks.reading import clean

MAX_CHARACTERS = 20_000  # compared of one answer
OWN_CELLS = "added cells"


@dataclass(frozen=True)
class AnswerText:
    name: str  # its cell's, or OWN_CELLS
    is_code: bool
    text: str


@dataclass(frozen=True)
class Work:
    """One student's answers to a lesson, or one group's."""

    key: str  # its id in the gradebook
    answers: tuple[AnswerText, ...]
    term: str = ""  # if it is of an earlier one
    digest: str = ""  # of the file that was handed in


def read_answers(folder: Path) -> tuple[AnswerText, ...]:
    """From autograded/<key>/<lesson>/, of kernellab or of plain nbgrader. Blank answers are left out."""
    texts: dict[tuple[str, bool], str] = {}
    for path in sorted(folder.glob("*.ipynb")):
        try:
            for name, is_code, text in _written_in(path):
                texts[name, is_code] = f"{texts.get((name, is_code), '')}\n\n{text}".strip("\n")[:MAX_CHARACTERS]
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise KernellabError(f"{path}: not an autograded notebook ({error})") from error
    return tuple(AnswerText(name, is_code, text) for (name, is_code), text in texts.items() if text.strip())


def _written_in(path: Path) -> Iterator[tuple[str, bool, str]]:
    for cell in json.loads(path.read_bytes())["cells"]:
        ours, theirs = cell["metadata"].get("kernellab", {}), cell["metadata"].get("nbgrader", {})
        is_code, text = cell["cell_type"] == "code", clean("".join(cell["source"]))
        if theirs.get("solution") and not ours.get("unanswered") and NOT_FOUND not in text:
            # What stands in for a blank answer may be the lesson's own text, from an older handout.
            if FOUND_ELSEWHERE not in (text := text if is_code or not ours else _plain(text)):
                yield cell_name(path.parent.name, path.stem, theirs["grade_id"]), is_code, text
        # Other added cells hold edited demonstrations and lines pasted from reports, which honest students share.
        elif ours.get("role") == "own" and is_code and functions_in(text):
            yield OWN_CELLS, True, text


def _plain(markup: str) -> str:
    """The judge stores a written answer as HTML."""
    return html.unescape(re.sub(r"<[^>]*>", "", with_tex(markup))).strip()
