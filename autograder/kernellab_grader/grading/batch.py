"""Choosing what needs grading, and taking it through the judge."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain

from nbgrader.api import Gradebook
from tqdm import tqdm

from kernellab_grader import sandbox
from kernellab_grader.course import files
from kernellab_grader.course.paths import CONTENTS
from kernellab_grader.grading.jobs import Pool, open_pool
from kernellab_grader.grading.judgements import NBGRADER, Judgement, Rubrics, save_judgement
from kernellab_grader.grading.lessons import record_lesson
from kernellab_grader.grading.term import Term
from kernellab_grader.judge.job import Result
from kernellab_grader.notebooks.handouts import answered, as_attempt, handout
from kernellab_grader.notebooks.pairs import Master, read_master, save_master
from kernellab_grader.records.facts import Attempt
from kernellab_grader.records.status import Status


def refresh_lessons(term: Term, gradebook: Gradebook, lessons: Collection[str]) -> list[Master]:
    """Grading goes by the masters as they are now, whether or not they were released."""
    masters = [read_master(term.course, lesson) for lesson in sorted(set(lessons) & set(term.course.lessons))]
    for master in masters:
        record_lesson(gradebook, term.course, master)
        term.notices += [f"{master.lesson}: {note}" for note in save_master(term.course, master)]
    return masters


def pending(term: Term, rubrics: Rubrics, attempts: Sequence[Attempt], forced: Collection[str]) -> list[Attempt]:
    """Those of the attempts that need the judge. `forced` has the digests of notebooks to grade in any case."""

    def is_current(attempt: Attempt) -> bool:
        judgement = Judgement.load(term.store, attempt)
        if judgement is None or judgement.result.status is Status.GRADER_ERROR:
            return False
        graded_by = NBGRADER if judgement.version == NBGRADER else rubrics.version
        return judgement.rubric == rubrics.digest(attempt.lesson, graded_by)

    lessons = term.course.lessons
    gradable = [
        each for each in attempts if not each.problem and each.lesson in lessons and term.store.has(each.digest)
    ]
    return [attempt for attempt in gradable if attempt.digest in forced or not is_current(attempt)]


def judge_all(
    term: Term,
    rubrics: Rubrics,
    attempts: Sequence[Attempt],
    jobs: int = 1,
    scheduler: str | None = None,
    show_progress: bool = True,
) -> None:
    """Each result is saved as it comes, so a run that is stopped loses none."""
    if not attempts:
        return
    if scheduler is None:  # a cluster's workers have their own sandboxes
        sandbox.choose(rubrics.job(attempts[0].lesson).isolation)
    copies = Counter((attempt.lesson, attempt.digest) for attempt in attempts)
    distinct = {(attempt.lesson, attempt.digest): attempt for attempt in attempts}.values()
    with (
        open_pool(jobs, scheduler) as pool,
        tqdm(total=len(attempts), desc="Grading", unit="notebook", disable=not show_progress) as bar,
    ):
        unsound = {lesson: _unsound(term, rubrics, lesson, pool) for lesson in {each.lesson for each in distinct}}
        refused = [(each, result) for each in distinct if (result := unsound[each.lesson])]
        queue = (
            (each, replace(rubrics.job(each.lesson), submitted=term.store.read(each.digest)))
            for each in distinct
            if not unsound[each.lesson]
        )
        for attempt, result in chain(refused, pool.run(queue)):
            if result.traceback:
                log = term.course.private / "errors" / attempt.lesson / f"{attempt.digest[:12]}.txt"
                files.write(log, f"{attempt.file}\n{result.traceback}")
            save_judgement(
                term.store, attempt, result, rubrics.digest(attempt.lesson, rubrics.version), rubrics.version
            )
            term.store.commit()
            bar.update(copies[attempt.lesson, attempt.digest])


def _unsound(term: Term, rubrics: Rubrics, lesson: str, pool: Pool) -> Result | None:
    """Everyone's result, if the master's own answers lose points.

    A lesson from plain nbgrader may have a test that can't work across two processes, and students may have had that
    lesson before it was ever proven.
    """
    course, digest = term.course, rubrics.digest(lesson, rubrics.version)
    records = [course.private / kind / lesson for kind in ("proven", "sound")]
    if not (course.folder(lesson) / CONTENTS).is_file() or any(
        path.is_file() and path.read_bytes() == digest.encode() for path in records
    ):
        return None
    master = read_master(course, lesson)
    solution = as_attempt(lesson, answered(handout(course, master), master))
    ((_, result),) = pool.run([(None, replace(rubrics.job(lesson), submitted=solution))])
    lost = [outcome.cell for outcome in result.outcomes if outcome.points != outcome.max_points]
    if result.status is Status.OK and not lost:
        files.write(records[1], digest)
        return None
    cause = result.reason or f"it loses points in {lost[0]!r}"
    return Result(Status.GRADER_ERROR, f"your own solution fails: {cause}. See: kernellab release {lesson}")
