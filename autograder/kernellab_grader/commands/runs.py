"""`grade`, `export`, `explain` and the rest, from top to bottom. The slow imports wait until there is work."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
from kernellab_grader.reports.uploads import remove_uploads

if TYPE_CHECKING:
    from kernellab_grader.grading.adjusting import Adjustment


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
        dates = [sheet.saved for sheet in term.rosters_given]  # a fresh roster may have the rows of the last
        request = files.digest(repr((source, out, options, dates, time.tzname, os.environ.get("KERNELLAB_ISOLATION"))))
        if not force and (lines := last_run.recall(course, request)):
            return ["Nothing has changed since the last run.", *lines]

        from kernellab_grader.authoring.proof import reminders
        from kernellab_grader.grading import batch, settling
        from kernellab_grader.grading.judgements import Rubrics
        from kernellab_grader.records.gradebook import open_gradebook
        from kernellab_grader.reports.results import write_results

        _begin(term, out)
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
        if results.is_complete:
            last_run.remember(course, request, results.files, results.lines)
        count = f"Graded {len(work)} new or changed {'submission' if len(work) == 1 else 'submissions'}."
        return [*term.upgrade_notes, *warnings, count, *results.lines]


def export(course: Course, out: Path, options: Options) -> list[str]:
    from kernellab_grader.grading.settling import current_grades
    from kernellab_grader.records.gradebook import open_gradebook
    from kernellab_grader.reports.results import write_results

    out = checked(course, out)
    with _opened(course, out) as term, open_gradebook(course) as gradebook:
        arrival = take_in(term, None, options)
        _begin(term, out)
        grades = current_grades(term, gradebook, arrival.due_given)
        if not grades and options != Options():
            return [*term.upgrade_notes, *term.policy.describe(course.lessons), "Nothing has been graded yet."]
        return [*term.upgrade_notes, *write_results(term, grades, out).lines]


def copying(course: Course, earlier: Sequence[Path], out: Path) -> list[str]:
    from kernellab_grader.copying.comparison import comparisons
    from kernellab_grader.copying.earlier import add_term
    from kernellab_grader.grading.settling import current_grades
    from kernellab_grader.records.gradebook import open_gradebook
    from kernellab_grader.reports.results import write_results

    out = checked(course, out)
    with _opened(course, out) as term, open_gradebook(course) as gradebook:
        lines = [*term.upgrade_notes, *(add_term(course, folder) for folder in earlier)]
        _begin(term, out)
        grades = current_grades(term, gradebook)
        if earlier and not grades:
            return lines
        lines += write_results(term, grades, out).lines
        return [*lines, *(f"Wrote {each.write_files(out / 'copying')}" for each in comparisons(course, grades))]


def explain(course: Course, student: str, lesson: str | None) -> list[str]:
    from kernellab_grader.grading.decisions import grades_of
    from kernellab_grader.grading.settling import current_grades
    from kernellab_grader.records.gradebook import open_gradebook
    from kernellab_grader.records.totals import totals
    from kernellab_grader.reports.explanation import explanation

    with open_term(course) as term, open_gradebook(course) as gradebook:
        _take_in_mended(term)
        everyone = current_grades(term, gradebook)
        grades = grades_of(term, everyone, student, lesson)
        own = (each for each in totals(everyone, term.policy) if each.person is grades[0].person)
        return [*term.upgrade_notes, *explanation(grades, term.policy, None if lesson else next(own, None))]


def accept(
    course: Course, students: Sequence[str], lesson: str, attempt: int | None, out: Path, jobs: int
) -> list[str]:
    from kernellab_grader.grading import decisions
    from kernellab_grader.grading.settling import current_grades
    from kernellab_grader.records.gradebook import open_gradebook

    with _opened(course, checked(course, out)) as term, open_gradebook(course) as gradebook:
        _take_in_mended(term)
        everyone = current_grades(term, gradebook)
        chosen = [decisions.grades_of(term, everyone, student, lesson)[0] for student in students]
        if attempt is None:
            lines = [decisions.lift_holds(term, gradebook, each) for each in chosen]
        else:
            lines = [decisions.choose_attempt(term, each, attempt) for each in chosen]
        gradebook.db.commit()
        term.store.commit()
    if attempt is None:
        return [*lines, *export(course, out, Options())]
    return [*lines, *grade(course, course.submitted_folder, out, Options(lesson), jobs)]


def adjust(course: Course, students: Sequence[str], lesson: str, asked: "Adjustment", out: Path) -> list[str]:
    from kernellab_grader.grading import adjusting
    from kernellab_grader.grading.decisions import grades_of
    from kernellab_grader.grading.settling import current_grades
    from kernellab_grader.records.gradebook import open_gradebook
    from kernellab_grader.reports.explanation import outcome
    from kernellab_grader.reports.results import write_results

    out = checked(course, out)
    with _opened(course, out) as term, open_gradebook(course) as gradebook:
        _take_in_mended(term)
        before = current_grades(term, gradebook)
        chosen = [grades_of(term, before, student, lesson)[0] for student in students]
        # Once for a student who is named twice, and for a cell that partners share.
        for each in {each.key if asked.cell else each.student_id: each for each in chosen}.values():
            adjusting.adjust(term, gradebook, each, asked)
        _begin(term, out)
        gradebook.db.commit()
        grades = current_grades(term, gradebook)
        ids = {
            person.id for each in chosen for person in (each.person, *(each.standing.partners if asked.cell else ()))
        }
        lines = [outcome(each) for each in grades if each.lesson == lesson and each.student_id in ids]
        return [*term.upgrade_notes, *write_results(term, grades, out).lines, *lines]


def set_closed(course: Course, lesson: str, is_closed: bool, out: Path) -> list[str]:
    from kernellab_grader.grading import closing
    from kernellab_grader.grading.settling import current_grades
    from kernellab_grader.records.gradebook import open_gradebook
    from kernellab_grader.reports.results import write_results

    out = checked(course, out)
    with _opened(course, out) as term, open_gradebook(course) as gradebook:
        closing.set_closed(term, lesson, is_closed)
        _begin(term, out)
        grades = current_grades(term, gradebook)
        lines = [f"{lesson} is {'closed' if is_closed else 'open'}.", *closing.outcome(grades, lesson)]
        return [*term.upgrade_notes, *write_results(term, grades, out).lines, *lines]


@contextmanager
def _opened(course: Course, out: Path) -> Iterator[Term]:
    try:
        with open_term(course) as term:
            yield term
    except LostError:
        remove_uploads(out, course.lessons)
        (course.results_folder / "canvas/gradebook.csv").unlink(missing_ok=True)  # format 1's
        raise


def _begin(term: Term, out: Path) -> None:
    """The last run's uploads go first, so that a run that is stopped leaves none that the records have outgrown."""
    remove_uploads(out, {*term.course.lessons, *term.store.lessons()})
    _take_in_mended(term)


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
