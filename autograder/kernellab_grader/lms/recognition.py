"""Which lesson is this notebook? Told from its text, so that it works on a file that is renamed or cut short."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from kernellab_grader.course import joining
from kernellab_grader.notebooks.reading import as_text
from kernellab_grader.records.names import folded

_JSON_STRING = re.compile(r'"((?:[^"\\\n]++|\\.)*+)"?')
_MAX_STRINGS = 300_000
_MIN_LINE = 12  # shorter lines could be in any notebook
_STUB = "raise NotImplementedError()"


@dataclass(frozen=True)
class Likeness:
    """How a file compares with the course's lessons."""

    shares: dict[str, float]  # the share of each lesson's own lines that the file has, in the likest notebook
    named: str | None  # the lesson that its file name suggests
    is_whole: bool = False
    stubs: int = 0
    notebooks: dict[str, str] = field(default_factory=dict)  # for each lesson, which of its notebooks this would be

    def lesson(self, expected: str | None) -> str | None:
        """Clear content decides. Otherwise, what it was handed in as, then its name, then any trace."""
        best = max(self.shares, key=lambda lesson: self.shares[lesson], default="")
        share = self.shares.get(best, 0.0)
        for hint in (expected, self.named):
            if hint and (share < 0.25 or self.shares.get(hint, 0.0) >= share / 2):
                return hint
        return best if share else None

    def resembles(self, lesson: str) -> bool:
        return self.named == lesson or self.shares.get(lesson, 0.0) > 0


class Lessons:
    def __init__(self, masters: Mapping[str, Mapping[str, Any]]):
        """Each master has all of its lesson's notebooks, joined."""
        self.names = list(masters)
        parts = {lesson: joining.split(lesson, master) for lesson, master in masters.items()}
        self.notebooks = {lesson: list(own) for lesson, own in parts.items()}
        every = {(lesson, name): master for lesson, own in parts.items() for name, master in own.items()}
        lines = {key: set(_master_lines(master)) for key, master in every.items()}
        seen = Counter(line for own in lines.values() for line in own)
        self._own_lines = {key: {line for line in own if seen[line] == 1} for key, own in lines.items()}
        self._answers = {key: sum(map(_is_answer, master["cells"])) for key, master in every.items()}

    def called(self, folder: str) -> str | None:
        return next((name for name in self.names if name.casefold() == folder.casefold()), None)

    def compare(self, data: bytes, filename: str) -> Likeness:
        text = as_text(data)
        lines, shares, notebooks = set(_submitted_lines(text)), dict[str, float](), dict[str, str]()
        for lesson, names in self.notebooks.items():
            own = {name: len(known & lines) / len(known) for name in names if (known := self._own_lines[lesson, name])}
            shares |= {lesson: max(own.values())} if own else {}
            likeliest = Likeness(own, _suggested(names, filename)).lesson(None)
            notebooks |= {lesson: likeliest or names[0]} if likeliest or len(names) == 1 else {}
        named = _suggested(self.names, filename)
        if len(homes := [lesson for lesson, names in self.notebooks.items() if _suggested(names, filename)]) == 1:
            named = named or homes[0]
        return Likeness(shares, named, _is_whole(text), text.count(_STUB), notebooks)

    def is_untouched(self, likeness: Likeness, lesson: str) -> bool:
        return likeness.stubs >= self._answers.get((lesson, likeness.notebooks.get(lesson, "")), 0) > 0


def _suggested(names: list[str], text: str) -> str | None:
    """`03_convolution` for "Copy of 03 Convolution (1).ipynb", and for "convolution-final.ipynb"."""
    whole = [name for name in names if folded(name) and folded(name) in folded(text)]
    if whole:
        # "part1 (2).ipynb" is a copy of part1, though it folds like part12.
        return max(whole, key=lambda name: (name.casefold() in text.casefold(), len(name)))
    titles = [name for name in names if (title := folded(name).lstrip("0123456789")) and title in folded(text)]
    return titles[0] if len(titles) == 1 else None


def _is_answer(cell: Mapping[str, Any]) -> bool:
    return cell["cell_type"] == "code" and bool(cell.get("metadata", {}).get("nbgrader", {}).get("solution"))


def _master_lines(master: Mapping[str, Any]) -> Iterator[str]:
    for cell in master["cells"]:
        # Students never get these parts, and their own answers move from lesson to lesson.
        handed_out = re.sub(r"(?s)### BEGIN (SOLUTION|HIDDEN TESTS).*?### END \1", "", "".join(cell["source"]))
        yield from (line.strip() for line in handed_out.splitlines() if len(line.strip()) >= _MIN_LINE)


def _submitted_lines(text: str) -> Iterator[str]:
    for _, match in zip(range(_MAX_STRINGS), _JSON_STRING.finditer(text), strict=False):
        if _MIN_LINE <= match.end() - match.start() <= 100_000:
            try:
                yield from (line.strip() for line in json.loads(f'"{match[1]}"', strict=False).splitlines())
            except ValueError:
                continue


def _is_whole(text: str) -> bool:
    """Has it a notebook's start and end? Parsing it could take many times its size in memory."""
    text = text.strip()
    return text.startswith("{") and text.endswith("}") and '"nbformat"' in text and "\n<<<<<<< " not in text
