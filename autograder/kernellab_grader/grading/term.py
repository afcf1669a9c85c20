"""A course that is open for grading: locked, in the current format, and with nothing missing."""

import functools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from filelock import FileLock, Timeout

from kernellab.errors import KernellabError
from kernellab_grader.course import files, joining
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.options import Options
from kernellab_grader.lms.recognition import Lessons
from kernellab_grader.records.facts import Sheet
from kernellab_grader.records.policy import Policy
from kernellab_grader.records.standing import Standing, standings
from kernellab_grader.records.store import Store, open_store


@dataclass
class Term:
    course: Course
    store: Store
    policy: Policy
    upgrade_notes: list[str]
    notices: list[str] = field(default_factory=list)  # for the instructor, about this run
    rosters_given: list[Sheet] = field(default_factory=list)  # to this run
    options: Options = field(default_factory=Options)  # of this run

    def standings(self) -> list[Standing]:
        store, work_of = self.store, functools.cache(self._work)
        return standings(store.attempts(), store.sheets(), store.decisions(), store.changes(), self.policy, work_of)

    def _work(self, digest: str) -> str:
        """A digest of an attempt's cells, whoever ran and saved them."""
        try:
            notebooks = joining.unpack("", self.store.read(digest))
            cells = [cell for content in notebooks.values() for cell in json.loads(content)["cells"]]
            typed = [("".join(cell["source"]).strip(), cell.get("attachments") or {}) for cell in cells]
        except (ValueError, LookupError, TypeError, RecursionError):
            return digest
        return files.digest(repr([each for each in typed if any(each)]))

    def lessons(self) -> Lessons:
        return Lessons({lesson: self._master(lesson) for lesson in self.course.choose([])})

    def _master(self, lesson: str) -> dict[str, Any]:
        """Lessons are told apart by their cells, and for that the last released version will do."""
        try:
            return json.loads(self.course.saved_master(lesson))
        except (FileNotFoundError, ValueError, KernellabError):
            from kernellab_grader.notebooks.pairs import read_master

            return read_master(self.course, lesson).notebook


@contextmanager
def open_term(course: Course) -> Iterator[Term]:
    with _alone(course):
        notes = _upgrade(course)
        course.require_whole()
        with open_store(course.records_file) as store:
            lessons = {*course.lessons, *store.lessons()}
            yield Term(course, store, Policy(course.policy_file, sorted(lessons)), notes)


def upgrade(course: Course) -> list[str]:
    """Bring a course of an older format up to date. Returns what to tell the instructor."""
    if not course.is_outdated:
        return []
    with _alone(course):
        return _upgrade(course)


def _upgrade(course: Course) -> list[str]:
    course.guard_config()
    if not course.is_outdated:
        return []
    from kernellab_grader.grading.migration import migrate

    return migrate(course)


@contextmanager
def _alone(course: Course) -> Iterator[None]:
    """The system drops the lock when its holder dies, so a run that was killed blocks nothing."""
    course.private.mkdir(exist_ok=True)
    try:
        held = FileLock(course.private / "lock").acquire(timeout=2)
    except Timeout:
        raise KernellabError(f"{course.root}: another kernellab command is grading or exporting here") from None
    with held:
        yield
