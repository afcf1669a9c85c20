"""Choosing what needs grading, and taking it through the judge."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from nbgrader.api import Gradebook
from tqdm import tqdm

from kernellab_grader import intake
from kernellab_grader.authoring.proof import reminders
from kernellab_grader.course.layout import Course
from kernellab_grader.grading import scores
from kernellab_grader.grading.jobs import lesson_job, open_pool, rubric_digest
from kernellab_grader.grading.lessons import record_lesson
from kernellab_grader.grading.records import UNFINISHED, Record, autograded_digest, load_record, recorded
from kernellab_grader.judge.job import Job
from kernellab_grader.notebooks.pairs import Master, read_master, save_master
from kernellab_grader.records.status import Status

Work = tuple[Record, Callable[[], bytes]]


class Batch:
    def __init__(self, course: Course, gradebook: Gradebook, private: list[Path]) -> None:
        self.course, self.gradebook, self.private = course, gradebook, private
        self.lessons: dict[str, tuple[Job, str]] = {}
        self.masters: dict[str, Master] = {}
        self.notes: list[str] = []

    def grade(self, submissions: list[intake.Submission], jobs: int, scheduler: str | None, force: bool) -> int:
        """Returns how many notebooks went to the judge."""
        for lesson in sorted({submission.lesson for submission in submissions}):
            self._lesson(lesson)  # a fault in a master stops the run before anything is changed
        arrived = {(submission.key, submission.lesson) for submission in submissions}
        work = [*self._arrived(submissions, force), *self._earlier(arrived)]
        if not work:
            return 0
        graded_by = [self.masters[lesson] for lesson in sorted({record.lesson for record, _ in work})]
        self.notes += [f"Warning: {reminder}" for reminder in reminders(self.course, graded_by)]
        queue = ((record, replace(self._lesson(record.lesson)[0], submitted=read())) for record, read in work)
        with open_pool(jobs, scheduler) as pool, tqdm(total=len(work), desc="Grading", unit="notebook") as bar:
            for record, result in pool.run(queue):
                scores.store(self.gradebook, self.course, record, result)
                bar.update()
        return len(work)

    def _lesson(self, lesson: str) -> tuple[Job, str]:
        """The job and the rubric's digest, from the master as it is now, whether or not that was released."""
        if lesson not in self.lessons:
            master = self.masters[lesson] = read_master(self.course, lesson)
            record_lesson(self.gradebook, self.course, master)
            self.notes += [f"{lesson}: {note}" for note in save_master(self.course, master)]
            job = lesson_job(self.course, lesson, self.private)
            self.lessons[lesson] = job, rubric_digest(job)
        return self.lessons[lesson]

    def _arrived(self, submissions: list[intake.Submission], force: bool) -> Iterator[Work]:
        for submission in submissions:
            key, lesson, notes = submission.key, submission.lesson, list(submission.notes)
            record = load_record(self.course, key, lesson)
            if force or not record or record.submitted != submission.digest or not self._is_current(record):
                yield self._begin(key, lesson, submission.digest, notes), submission.read
            else:
                replace(record, notes=notes).save(self.course)
            submission.stage(self.course.root / "submitted")
            scores.copy_exchange_files(self.course, key, lesson)

    def _earlier(self, arrived: set[tuple[str, str]]) -> Iterator[Work]:
        """Work from other downloads, so that a mended test reaches the whole class."""
        lessons = self.course.lessons
        for key, lesson in recorded(self.course):
            path = self.course.submitted(key, lesson)
            if (key, lesson) in arrived or lesson not in lessons or not path.is_file():
                continue
            record = load_record(self.course, key, lesson)
            if record and not self._is_current(record) and _sha256(path) == record.submitted:
                yield self._begin(key, lesson, record.submitted, record.notes), path.read_bytes

    def _is_current(self, record: Record) -> bool:
        return (
            record.rubric == self._lesson(record.lesson)[1]
            and record.status not in (UNFINISHED, Status.GRADER_ERROR)
            and record.describes_autograded(self.course)
            and scores.has_points(self.gradebook, record)
        )

    def _begin(self, key: str, lesson: str, submitted: str, notes: list[str]) -> Record:
        autograded = autograded_digest(self.course, key, lesson)
        record = Record(key, lesson, submitted, self._lesson(lesson)[1], autograded, notes=notes)
        record.save(self.course)
        return record


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
