"""What the judge said of one notebook, and whether that still holds."""

from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path

from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.jobs import lesson_job, rubric_digest
from kernellab_grader.judge.job import CellOutcome, Job, Result
from kernellab_grader.records.facts import Attempt
from kernellab_grader.records.status import Status
from kernellab_grader.records.store import Store

NBGRADER = "nbgrader"  # the version of a result that came with a course, which no upgrade replaces


@dataclass(frozen=True)
class Judgement:
    """It belongs to a notebook's bytes, so it is the same for whoever handed them in, and by whichever way."""

    result: Result  # without its notebook, which is stored beside it
    rubric: str  # a digest of the tests
    version: str  # of kernellab
    notebook: str  # a digest of the graded notebook; empty if there is none

    @classmethod
    def load(cls, store: Store, attempt: Attempt) -> "Judgement | None":
        if attempt.problem or (stored := store.judgement(attempt.lesson, attempt.digest)) is None:
            return None
        fields = stored.pop("result")
        outcomes = tuple(CellOutcome(**outcome) for outcome in fields["outcomes"])
        return cls(Result(**fields | {"status": Status(fields["status"]), "outcomes": outcomes}), **stored)


def save_judgement(store: Store, attempt: Attempt, result: Result, rubric: str, graded_by: str) -> None:
    notebook = files.digest(result.notebook) if result.notebook else ""
    judgement = Judgement(replace(result, notebook=None, traceback=""), rubric, graded_by, notebook)
    store.set_judgement(attempt.lesson, attempt.digest, asdict(judgement), result.notebook)


class Rubrics:
    """Each lesson's tests as they are now."""

    def __init__(self, course: Course, private: list[Path] | None = None) -> None:
        self.course, self.private, self.version = course, private or [], version("kernellab")
        self._jobs: dict[str, Job] = {}
        self._digests: dict[tuple[str, str], str] = {}

    def job(self, lesson: str) -> Job:
        if lesson not in self._jobs:
            self._jobs[lesson] = lesson_job(self.course, lesson, self.private)
        return self._jobs[lesson]

    def digest(self, lesson: str, graded_by: str) -> str:
        if (lesson, graded_by) not in self._digests:
            self._digests[lesson, graded_by] = rubric_digest(self.job(lesson), graded_by)
        return self._digests[lesson, graded_by]

    def have_changed(self, lesson: str, judgement: Judgement) -> bool:
        """An upgrade of kernellab alone is no change, and nor is taking the lesson out of the course."""
        return self.course.is_saved(lesson) and judgement.rubric != self.digest(lesson, judgement.version)
