"""What nbgrader's gradebook has no column for: what was graded, against what, and what the judge said."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.judge.job import Outcome

FORMAT = 1
UNFINISHED = "unfinished"
INTERRUPTED = "grading was interrupted; run `kernellab grade` again"


@dataclass(frozen=True)
class Record:
    """It is saved as UNFINISHED before grading starts, and as finished only after the gradebook has the points.

    So a run that is killed leaves work to do again, and never an old score under a new submission.
    """

    key: str
    lesson: str
    submitted: str  # digests: of the student's notebook,
    rubric: str  # of the tests,
    autograded: str = ""  # and of the graded notebook, which `nbgrader autograde` may replace
    status: str = UNFINISHED
    reason: str = INTERRUPTED
    notes: list[str] = field(default_factory=list)  # from the intake, such as a renamed file
    repairs: list[str] = field(default_factory=list)
    points: dict[str, float | None] = field(default_factory=dict)
    outcomes: list[Outcome] = field(default_factory=list)
    isolation: str = ""

    def save(self, course: Course) -> None:
        files.write(_path(course, self.key, self.lesson), json.dumps({"format": FORMAT, **asdict(self)}, indent=1))

    def describes_autograded(self, course: Course) -> bool:
        return self.autograded == autograded_digest(course, self.key, self.lesson)


def autograded_digest(course: Course, key: str, lesson: str) -> str:
    path = course.autograded(key, lesson)
    return files.digest(path.read_bytes()) if path.is_file() else ""


def load_record(course: Course, key: str, lesson: str) -> Record | None:
    """A damaged record counts as none, which only costs grading again."""
    path = _path(course, key, lesson)
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        if (found := stored.pop("format")) == FORMAT:
            return Record(**stored | {"outcomes": [Outcome(**outcome) for outcome in stored["outcomes"]]})
    except (FileNotFoundError, ValueError, TypeError, KeyError, AttributeError):
        return None
    raise KernellabError(f"{path} has format {found}, but this kernellab reads {FORMAT}. Upgrade it.")


def recorded(course: Course) -> Iterator[tuple[str, str]]:
    """(key, lesson) of every record."""
    for path in sorted((course.private / "graded").glob("*/*.json")):
        yield path.parent.name, path.stem


def _path(course: Course, key: str, lesson: str) -> Path:
    return course.private / "graded" / key / f"{lesson}.json"
