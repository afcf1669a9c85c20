"""`grade` and `export` from top to bottom, and the steps that other commands share. Slow imports wait for work."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kernellab.errors import KernellabError
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course, LostError
from kernellab_grader.course.paths import RELEASE, SOURCE
from kernellab_grader.grading import last_run, submitted
from kernellab_grader.grading.intake import download_reader, take_in
from kernellab_grader.grading.options import Options
from kernellab_grader.grading.term import Term, open_term
from kernellab_grader.records.grades import Grade
from kernellab_grader.reports.uploads import remove_uploads

if TYPE_CHECKING:
    from nbgrader.api import Gradebook


def grade(
    course: Course,
    source: Path,
    out: Path,
    options: Options,
    jobs: int,
    scheduler: str | None = None,
    force: bool = False,
) -> list[str]:
    """Grade what is new or changed, and export the whole course. Returns the lines to tell the instructor."""
    source, out = source.resolve(), checked(course, out)
    with _opened(course, out) as term:
        arrival = take_in(term, source, options)
        dates = [sheet.saved for sheet in term.rosters_given]  # a fresh roster may have the name and rows of the last
        request = files.digest(repr((source, out, options, dates, time.tzname, os.environ.get("KERNELLAB_ISOLATION"))))
        if not force and (lines := last_run.recall(course, request)):
            return ["Nothing has changed since the last run.", *lines]

        from kernellab_grader.authoring.proof import reminders
        from kernellab_grader.grading import batch, settling
        from kernellab_grader.grading.judgements import Rubrics
        from kernellab_grader.records.gradebook import open_gradebook
        from kernellab_grader.reports.results import write_results

        _remove_uploads(term, out)
        _take_in_mended(term)
        out.mkdir(parents=True, exist_ok=True)  # the sandbox hides only folders that exist
        with open_gradebook(course) as gradebook:
            masters = batch.refresh_lessons(term, gradebook, term.store.lessons())
            standings = settling.current_standings(term, gradebook, arrival.due_given)
            rubrics = Rubrics(course, private=[source, out])
            forced = {attempt.digest for attempt in arrival.attempts if force}
            counted = {each.counted.id: each.counted for each in standings if each.counted}
            work = batch.pending(term, rubrics, list(counted.values()), forced)
            graded_by = [master for master in masters if any(attempt.lesson == master.lesson for attempt in work)]
            warnings = [f"Warning: {reminder}" for reminder in reminders(course, graded_by)]
            batch.judge_all(term, rubrics, work, jobs, scheduler)
            results = write_results(term, settling.settle(term, gradebook, rubrics, standings), out)
        if results.is_lasting:
            last_run.remember(course, request, results.files, results.lines)
        count = f"Graded {len(work)} new or changed {'submission' if len(work) == 1 else 'submissions'}."
        return [*term.upgrade_notes, *warnings, count, *results.lines]


def export(course: Course, out: Path, options: Options) -> list[str]:
    """Write the whole course's results again. Returns the lines to tell the instructor."""
    from kernellab_grader.grading.decisions import grades_of

    with open_run(course, out) as run:
        before = run.grades() if options.replace else []
        for student in options.replace:  # so that a mistyped name costs no file that waits to be imported
            grades_of(run.term, before, student, options.lesson)
        arrival = take_in(run.term, None, options)
        grades = run.new_grades(arrival.due_given)
        if not grades and options != Options():
            return [*run.term.upgrade_notes, *run.term.policy.describe(course.lessons), "Nothing has been graded yet."]
        return run.write(grades)


@dataclass(frozen=True)
class Run:
    """A command that may change grades, and runs no student's code."""

    term: Term
    gradebook: "Gradebook"
    out: Path

    def grades(self, due_given: str | None = None) -> list[Grade]:
        """Everyone's, after all that the command has changed so far, which this commits."""
        from kernellab_grader.grading.settling import current_grades

        _take_in_mended(self.term)
        self.gradebook.db.commit()
        return current_grades(self.term, self.gradebook, due_given)

    def new_grades(self, due_given: str | None = None) -> list[Grade]:
        """The same, for new results."""
        _remove_uploads(self.term, self.out)
        return self.grades(due_given)

    def write(self, grades: Sequence[Grade]) -> list[str]:
        """Write the results. Returns the lines to tell the instructor."""
        from kernellab_grader.reports.results import write_results

        return [*self.term.upgrade_notes, *write_results(self.term, grades, self.out).lines]


@contextmanager
def open_run(course: Course, out: Path) -> Iterator[Run]:
    from kernellab_grader.records.gradebook import open_gradebook

    with _opened(course, out) as term, open_gradebook(course) as gradebook:
        yield Run(term, gradebook, out)


@contextmanager
def _opened(course: Course, out: Path) -> Iterator[Term]:
    try:
        with open_term(course) as term:
            yield term
    except LostError:
        remove_uploads(out, course.lessons)
        (course.results_folder / "canvas/gradebook.csv").unlink(missing_ok=True)  # format 1's
        raise


def _remove_uploads(term: Term, out: Path) -> None:
    """The last run's uploads go first, so that a run that is stopped leaves none that the records have outgrown."""
    remove_uploads(out, {*term.course.lessons, *term.store.lessons()})


def _take_in_mended(term: Term) -> None:
    lessons = term.store.lessons()
    submitted.take_in(term, download_reader(term), lambda key, lesson: lesson in lessons)
    term.store.commit()


def checked(course: Course, out: Path) -> Path:
    """The folder for results, if it may hold them."""
    out = out.resolve()
    if out.exists() and not out.is_dir():
        raise KernellabError(f"{out} is a file. Give --out a folder.")
    for name in (SOURCE, RELEASE, "submitted", "autograded"):
        if out.is_relative_to(course.root / name):
            raise KernellabError(f"{out}: grades don't belong in {name}/. Give --out another folder.")
    return out
