"""From the gradebook to the results folder: feedback pages, grades.csv and the rest. Runs no student's code."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from nbgrader.api import Gradebook, SubmittedNotebook

from kernellab.errors import KernellabError
from kernellab_grader import exports, feedback, intake, sandbox
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.grading.jobs import lesson_job, rubric_digest
from kernellab_grader.grading.records import INTERRUPTED, UNFINISHED, Record, load_record, recorded
from kernellab_grader.grading.scores import find_notebook
from kernellab_grader.records.status import Status

OUTDATED = "outdated"
# The reason for these is the instructor's business, and may quote a hidden test.
NOT_FINAL = (Status.GRADER_ERROR, UNFINISHED, OUTDATED)
NOT_FINAL_NOTICE = "Grading of this notebook isn't finished. That is no fault of yours, and your instructor knows."


@dataclass(frozen=True)
class Results:
    lines: list[str]
    files: list[Path]
    final: bool  # False if another run might do better


def write_results(course: Course, gradebook: Gradebook, register: intake.Register, out: Path) -> Results:
    lateness = intake.settle(gradebook, register)
    max_scores = {assignment.name: assignment.max_score for assignment in gradebook.assignments}
    everyone, pages = [], []
    rubrics: dict[str, list[str]] = {}
    for key, lesson in sorted({*_in_gradebook(gradebook), *recorded(course), *register.entries}):
        if lesson not in max_scores:
            continue
        notebook, record = find_notebook(gradebook, key, lesson), load_record(course, key, lesson)
        if record and not record.describes_autograded(course) and course.autograded(key, lesson).is_file():
            record = None  # nbgrader has graded it since
        if record:
            rubrics.setdefault(lesson, []).append(record.rubric)
        entry = register.entries.get((key, lesson))
        if entry and entry.problem:
            marks = exports.Marks(key, lesson, entry.problem, entry.reason)
        elif entry and (record.submitted != entry.digest if record else notebook is None):
            marks = exports.Marks(key, lesson, UNFINISHED, INTERRUPTED)
        else:
            marks = _marks(key, lesson, notebook, record)
        page = exports.feedback_path(out, register, key, lesson)
        _write_page(course, page, marks, notebook, record.notes if record else [])
        everyone.append(marks)
        pages.append(page)

    if not everyone and not register.entries:
        raise KernellabError(f"{course.root}: nothing has been graded yet. Run: kernellab grade SOURCE")
    register.notices += _changed_lessons(course, rubrics)
    summary = exports.write_all(out, register, everyone, lateness, max_scores)

    statuses = ", ".join(f"{count} {status}" for status, count in Counter(row.status for row in summary.rows).items())
    lines = [sandbox.describe(level) for level in sorted({marks.isolation for marks in everyone} - {""})]
    lines += [*summary.notices, f"In the course: {statuses}."]
    if flagged := sum(bool(row.attention) for row in summary.rows):
        lines.append(f"Submissions that need a person: {flagged}. The top of report.html says why.")
    if any(marks.status == Status.GRADER_ERROR for marks in everyone):
        lines.append(f"The grader failed on some. The next run tries again; details are in {course.private / 'errors'}")
    lines += [f"Wrote {path}" for path in (*summary.files, out / "feedback")]
    return Results(lines, [*summary.files, *pages], final=not any(marks.status in NOT_FINAL for marks in everyone))


def _changed_lessons(course: Course, rubrics: dict[str, list[str]]) -> Iterator[str]:
    for lesson, graded_by in rubrics.items():
        if course.source(lesson).is_file():
            current = rubric_digest(lesson_job(course, lesson))
            if count := len(graded_by) - graded_by.count(current):
                yield f"{lesson} has changed since {count} of its submissions were graded. Run `kernellab grade`."


def _in_gradebook(gradebook: Gradebook) -> Iterator[tuple[str, str]]:
    for assignment in gradebook.assignments:
        for submission in assignment.submissions:
            yield submission.student_id, assignment.name


def _marks(key: str, lesson: str, notebook: SubmittedNotebook | None, record: Record | None) -> exports.Marks:
    if (
        record
        and record.status != Status.OK
        and not (record.status == Status.GRADER_ERROR and _settled_by_hand(notebook, record))
    ):
        return exports.Marks(key, lesson, record.status, record.reason, isolation=record.isolation)
    if notebook is None:
        return exports.Marks(key, lesson, OUTDATED, "it is no longer in the gradebook; run `kernellab grade` again")

    outcomes = {outcome.cell: outcome for outcome in record.outcomes} if record else {}
    answers = {cell.name for cell in notebook.notebook.solution_cells + notebook.notebook.task_cells}
    questions, unmarked, doubts = [], 0, []
    for grade in sorted(notebook.grades, key=lambda grade: grade.name):
        outcome = outcomes.get(grade.name)
        no_score = grade.auto_score is None and grade.manual_score is None
        if grade.name in answers:
            unmarked += no_score
        elif no_score or (outcome and outcome.max_points != grade.max_score):
            reason = f"the test {grade.name} is new, changed or has not run; run `kernellab grade` again"
            return exports.Marks(key, lesson, OUTDATED, reason)
        elif grade.max_score and outcome:
            details = outcome.diagnosis, outcome.text, outcome.speed
            questions.append(exports.Question(outcome.exercise, grade.score, grade.max_score, *details))
        elif grade.max_score:
            questions.append(exports.Question(grade.name, grade.score, grade.max_score))
        if record and grade.manual_score is not None and grade.needs_manual_grade:
            doubts.append(f"The manual grade of {grade.name} was kept, but the work or its points changed: review it.")
    return exports.Marks(
        key,
        lesson,
        score=notebook.score,
        unmarked=unmarked,
        questions=tuple(questions),
        repairs=(*(record.repairs if record else ()), *doubts),
        isolation=record.isolation if record else "",
        doubts=tuple(doubts),
    )


def _settled_by_hand(notebook: SubmittedNotebook | None, record: Record) -> bool:
    """Whether a person has given points for each test that the grader failed on."""
    failed = {outcome.cell for outcome in record.outcomes if outcome.points is None}
    marked = {grade.name for grade in notebook.grades if grade.manual_score is not None} if notebook else set()
    return bool(failed) and failed <= marked


def _write_page(
    course: Course, page: Path, marks: exports.Marks, notebook: SubmittedNotebook | None, notes: list[str]
) -> None:
    """A page ends in the digest of what it was made from, so an unchanged one isn't made again."""
    graded = course.autograded(marks.key, marks.lesson)
    text = None
    content: dict = {"student": page.parents[1].name, "lesson": marks.lesson, "notice": " ".join(notes)}
    if marks.status != Status.OK:
        content["notice"] = NOT_FINAL_NOTICE if marks.status in NOT_FINAL else marks.reason
    elif notebook is not None and graded.is_file():
        text = graded.read_text(encoding="utf-8")
        content |= feedback.from_gradebook(notebook)
    else:
        content["notice"] = "Your graded notebook is missing. Ask your instructor to grade it again."
    ending = f"\n<!-- {files.digest(version('kernellab'), text or '', repr(content))} -->\n"
    if not (page.is_file() and page.read_bytes().endswith(ending.encode())):
        files.write(page, feedback.render(text, **content) + ending)
