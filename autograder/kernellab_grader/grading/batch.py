"""Choosing what needs grading, and taking it through the judge."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from nbgrader.api import Gradebook
from tqdm import tqdm

from kernellab_grader import sandbox
from kernellab_grader.course import files
from kernellab_grader.grading.jobs import open_pool
from kernellab_grader.grading.judgements import Judgement, Rubrics, save_judgement
from kernellab_grader.grading.lessons import record_lesson
from kernellab_grader.grading.term import Term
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
        return (
            judgement is not None
            and judgement.rubric == rubrics.digest(attempt.lesson, rubrics.version)
            and judgement.result.status is not Status.GRADER_ERROR
        )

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
    queue = ((each, replace(rubrics.job(each.lesson), submitted=term.store.read(each.digest))) for each in distinct)
    with (
        open_pool(jobs, scheduler) as pool,
        tqdm(total=len(attempts), desc="Grading", unit="notebook", disable=not show_progress) as bar,
    ):
        for attempt, result in pool.run(queue):
            if result.traceback:
                log = term.course.private / "errors" / attempt.lesson / f"{attempt.digest[:12]}.txt"
                files.write(log, f"{attempt.file}\n{result.traceback}")
            save_judgement(
                term.store, attempt, result, rubrics.digest(attempt.lesson, rubrics.version), rubrics.version
            )
            term.store.commit()
            bar.update(copies[attempt.lesson, attempt.digest])
