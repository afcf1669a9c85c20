"""Finding solutions, hidden tests and the secret in what is about to go to students."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kernellab.errors import KernellabError
from kernellab_grader.course.layout import Course
from kernellab_grader.notebooks.pairs import Master, grade_id

KINDS = {"SOLUTION": "solution", "HIDDEN TESTS": "hidden test", "MARK SCHEME": "mark scheme"}
MARKER = re.compile(rf"(BEGIN|END) ({'|'.join(KINDS)})")
# nbgrader ignores a marker that is misspelt, and releases what it was meant to hide.
NEAR_MARKER = re.compile(r"^\W*[#=]\W*(begin|end)[\s_-]*(sol|hid|mark)[\w ]{0,16}\W*$", re.IGNORECASE | re.MULTILINE)
GRADER_IMPORT = re.compile(r"^\s*(from|import) kernellab_grader\b|\bhidden\.score\(", re.MULTILINE)
# A worked example may share some loops with a solution, and anything may share `return out`.
SHARE_THAT_LEAKS = 0.85
SHORTEST_SECRET = 30


@dataclass(frozen=True)
class Region:
    """Lines of a master that students must not see."""

    description: str
    lines: frozenset[str]


class LeakGuard:
    def __init__(self, course: Course, masters: Iterable[Master]) -> None:
        self.secret = course.secret() if course.secret_file.is_file() else None
        regions = [region for master in masters for region in _regions(master)]
        self.regions = [region for region in regions if sum(map(len, region.lines)) >= SHORTEST_SECRET]

    def check_cell(self, where: str, source: str) -> None:
        if marker := NEAR_MARKER.search(source):
            raise KernellabError(f"{where} would leak: nbgrader doesn't know the marker {marker.group().strip()!r}")
        if GRADER_IMPORT.search(source):
            raise KernellabError(f"{where} would leak a hidden test: it uses kernellab_grader outside HIDDEN TESTS")
        self.check_text(where, source)

    def check_file(self, where: str, content: bytes) -> None:
        """nbgrader clears solutions from notebooks alone, so a marker in any other file is a mistake."""
        text = content.decode("utf-8", "replace")
        if marker := MARKER.search(text):
            raise KernellabError(
                f"{where} would leak: it has {marker[0]}, which is removed only from a lesson's notebooks"
            )
        self.check_text(where, text)

    def check_text(self, where: str, text: str) -> None:
        if self.secret and self.secret in text:
            raise KernellabError(f"{where} would leak the course's secret")
        lines = _significant(text.splitlines())
        for region in self.regions:
            if len(region.lines & lines) >= SHARE_THAT_LEAKS * len(region.lines):
                raise KernellabError(f"{where} would leak {region.description}")


def _significant(lines: Iterable[str]) -> frozenset[str]:
    """Without spacing and comments. A line that is commented out still counts."""
    return frozenset(filter(None, ("".join(line.lstrip(" \t#").partition("  #")[0].split()) for line in lines)))


def _regions(master: Master) -> Iterator[Region]:
    for cell in master.notebook.cells:
        place = f"of {master.lesson}'s cell {grade_id(cell)!r}"
        lines = cell.source.splitlines()
        if grade_id(cell) and cell.metadata.nbgrader.get("solution") and "BEGIN SOLUTION" not in cell.source:
            yield Region(f"the solution {place}", _significant(lines))
        is_figure = grade_id(cell) and cell.metadata.nbgrader.get("points") == 0  # it may repeat a demonstration
        inside: dict[str, list[str]] = {}
        for line in lines:
            marker = MARKER.search(line)
            if marker is None:
                if cell.cell_type != "code" or not line.lstrip().startswith("#"):
                    for collected in inside.values():
                        collected.append(line)
            elif marker[1] == "BEGIN":
                inside[marker[2]] = []
            elif marker[2] in inside:
                hidden = _significant(inside.pop(marker[2]))
                if marker[2] != "HIDDEN TESTS" or not is_figure:
                    yield Region(f"the {KINDS[marker[2]]} {place}", hidden)
            else:
                raise KernellabError(
                    f"{master.path}: cell {grade_id(cell)!r} would leak: it has {marker[0]} with no BEGIN {marker[2]}"
                )
        for kind in inside:
            raise KernellabError(f"{master.path}: cell {grade_id(cell)!r} would leak: no END {kind}")
