"""Proving a lesson: the solution gets every automatic point, the blank gets none, and every known bug loses some."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from nbgrader.coursedir import CourseDirectory
from tqdm import tqdm

from kernellab import exercises
from kernellab.checker import VISIBLE_SEED
from kernellab.checker.mutants import survivors
from kernellab.errors import KernellabError
from kernellab_grader import hidden
from kernellab_grader.authoring.release import prepare
from kernellab_grader.authoring.scaffold import built_in_masters, shipped_exercises
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.jobs import graded_cells, open_pool, rubric_digest
from kernellab_grader.grading.packing import make_job
from kernellab_grader.judge.job import Job, JobLimits, Result
from kernellab_grader.notebooks.handouts import answered, as_attempt
from kernellab_grader.notebooks.pairs import Master, as_json, read_script
from kernellab_grader.records.status import Status

STAND_IN_SECRET = "a fresh clone has no secret yet"
MOST_BUGS_NAMED = 5


@dataclass
class Proof:
    lesson: str
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    results: dict[str, Result] = field(default_factory=dict)  # of the "solution" and the "blank"
    bugs: int = 0

    @property
    def lines(self) -> list[str]:
        if self.failures:
            verdict = "NOT released, because its proof failed."
        else:
            points = sum(outcome.max_points for outcome in self.results["solution"].outcomes)
            verdict = f"proven. Automatic points: {points:g}. Known bugs caught: {self.bugs}."
        details = [*self.failures, *(f"Warning: {warning}" for warning in self.warnings)]
        return [f"{self.lesson}: {verdict}", *(textwrap.indent(detail, "  ") for detail in details)]


def prove(course: Course, lessons: list[str], jobs: int, force: bool = False) -> list[Proof]:
    """Prove those of the lessons that need it. A proof that holds is remembered as soon as it ends."""
    masters, handouts = prepare(course, lessons)
    wanted = {lesson: _job(course, masters[lesson]) for lesson in lessons}
    wanted = {lesson: job for lesson, job in wanted.items() if force or not _is_proven(course, job)}
    proofs = {lesson: Proof(lesson) for lesson in wanted}
    queue = []
    for lesson, job in wanted.items():
        try:
            _own_exercises(course, job)
        except KernellabError as error:
            proofs[lesson].failures.append(str(error))
            continue
        notebooks = {"solution": answered(handouts[lesson], masters[lesson]), "blank": handouts[lesson]}
        queue += [
            ((lesson, kind), replace(job, submitted=as_attempt(lesson, each))) for kind, each in notebooks.items()
        ]

    bar = tqdm(total=len(queue), desc="Proving", unit="notebook", leave=False, disable=None if queue else True)
    with open_pool(jobs, None) as pool, bar:
        for (lesson, kind), result in pool.run(queue):
            proofs[lesson].results[kind] = result
            if len(proofs[lesson].results) == 2:
                _conclude(course, wanted[lesson], proofs[lesson])
            bar.update()
    return list(proofs.values())


def reminders(course: Course, masters: list[Master]) -> list[str]:
    """For the ways of handing out a lesson that can't wait for its proof."""
    unproven = [master.lesson for master in masters if not _is_proven(course, _job(course, master))]
    return [f"{lesson} has not been proven as it is now. Run: kernellab release {lesson}" for lesson in unproven]


def _job(course: Course, master: Master) -> Job:
    secret = course.secret() if course.secret_file.is_file() else STAND_IN_SECRET
    coursedir = CourseDirectory(config=course.config)
    return make_job(coursedir, master.lesson, b"", master=as_json(master.notebook).encode(), secret=secret)


def _record(course: Course, lesson: str) -> Path:
    """Holds the digest of all that the lesson's last proof depended on. It starts with "failed" if it did not hold."""
    return course.private / "proven" / lesson


def _is_proven(course: Course, job: Job) -> bool:
    record = _record(course, job.lesson)
    last = record.read_text(encoding="utf-8", errors="replace") if record.is_file() else None
    return last == rubric_digest(job) or (last != f"failed {rubric_digest(job)}" and _is_as_shipped(job))


def _is_as_shipped(job: Job) -> bool:
    """kernellab's own tests prove these."""
    shipped = built_in_masters().get(job.lesson)
    if shipped is None or job.private_files or job.limits != JobLimits():
        return False
    if not job.exercises.items() <= shipped_exercises(shipped).items():
        return False
    return graded_cells(json.loads(job.master)) == graded_cells(read_script(shipped.read_text(encoding="utf-8")))


def _own_exercises(course: Course, job: Job) -> list[exercises.Exercise]:
    found = []
    for path in (course.root / "exercises" / name for name in job.exercises):
        found.append(exercises.load(path))
        if found[-1].name != path.stem:
            raise KernellabError(f"{path}: its exercise is called {found[-1].name!r}. Give it name={path.stem!r}")
    return found


def _conclude(course: Course, job: Job, proof: Proof) -> None:
    for kind in ("solution", "blank"):
        if (result := proof.results[kind]).status != Status.OK:
            proof.failures.append(f"The {kind} can't be graded: {result.reason}")
            break
    else:
        _weigh_solution(proof)
        proof.failures += [
            f"The blank gets {outcome.points:g} of {outcome.max_points:g} points in {outcome.cell!r}, with no answer."
            for outcome in proof.results["blank"].outcomes
            if outcome.points
        ]
        tested = [outcome.exercise for outcome in proof.results["solution"].outcomes if outcome.max_points]
        shipped = [exercises.get(name) for name in exercises.built_in() if name in tested]
        for exercise in [*shipped, *_own_exercises(course, job)]:
            proof.bugs += len(exercise.bugs) + len(exercise.limits)
            proof.failures += _free_bugs(exercise, job.secret)
    files.write(_record(course, job.lesson), ("failed " if proof.failures else "") + rubric_digest(job))


def _weigh_solution(proof: Proof) -> None:
    result = proof.results["solution"]
    for outcome in result.outcomes:
        lost = f"The solution gets {outcome.points or 0:.3g} of {outcome.max_points:g} points in {outcome.cell!r}"
        report = textwrap.indent(outcome.text, "  ")
        if not outcome.max_points and outcome.diagnosis == Status.GRADER_ERROR:
            cause = result.traceback.strip().rpartition("\n")[2]
            proof.warnings.append(f"feedback can't show {outcome.cell!r}. {cause}")
        elif outcome.points != outcome.max_points:
            proof.failures.append(f"{lost}:\n{report}")


def _free_bugs(exercise: exercises.Exercise, secret: str) -> Iterator[str]:
    """On the hidden cases, which give the points, and on the visible ones, which must warn the student."""
    for cases, seed in {"hidden": hidden.seed_of(secret), "visible": VISIBLE_SEED}.items():
        try:
            bugs = list(dict.fromkeys((bug.slug, bug.says) for bug in survivors(exercise, seed)))
        except Exception as error:
            yield f"The exercise {exercise.name} fails on its {cases} cases: {type(error).__name__}: {error}"
            return
        for slug, says in bugs[:MOST_BUGS_NAMED]:
            yield f"The known bug {slug!r} passes every {cases} case of {exercise.name}. Add one that shows it: {says}"
        if bugs:
            return
