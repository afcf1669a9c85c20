"""Showing a judgement where nbgrader would have put it, and noticing the marks that it leaves in doubt."""

import shutil
from dataclasses import replace

from nbgrader import api

from kernellab_grader.course import files
from kernellab_grader.course.paths import EXCHANGE_FILES
from kernellab_grader.grading.judgements import Judgement
from kernellab_grader.grading.term import Term
from kernellab_grader.judge.job import Result
from kernellab_grader.notebooks import autograded
from kernellab_grader.notebooks.autograded import ALL_CODE, answers_in
from kernellab_grader.records.gradebook import Submission, cell_of, is_marked, mark_of
from kernellab_grader.records.status import Status
from kernellab_grader.records.store import Entry


def add_notebook(gradebook: api.Gradebook, key: str, lesson: str) -> Submission:
    gradebook.update_or_create_student(key)
    with gradebook.db.no_autoflush:  # or SQLAlchemy warns about nbgrader's half-built rows
        return Submission(gradebook.update_or_create_submission(lesson, key).notebooks)


def clear(term: Term, notebook: Submission | None, entry: Entry) -> Entry:
    """No automatic points may stand for work that isn't graded. Manual grades and comments are never touched."""
    if notebook:
        entry = _score(notebook, Result(Status.UNFINISHED), entry, entry)
    shutil.rmtree(term.course.autograded(entry.key, entry.lesson).parent, ignore_errors=True)
    return replace(entry, graded="", doubts={})


def show(term: Term, notebook: Submission, entry: Entry, digest: str, judgement: Judgement) -> Entry:
    """`digest` is of the student's notebook."""
    path = term.course.autograded(entry.key, entry.lesson)
    now = replace(entry, graded=judgement.notebook, digest=digest, doubts=judgement.result.doubts)
    names = term.course.notebooks(entry.lesson)
    if entry.graded != now.graded or not any(path.with_name(f"{name}.ipynb").is_file() for name in names):
        text = term.store.graded_notebook(entry.lesson, digest) or ""
        now = replace(now, answers=answers_in(text))
        autograded.save(path.parent, text)
    for name in EXCHANGE_FILES:
        file = term.course.submitted(entry.key, entry.lesson).with_name(name)
        if file.is_file() and not file.is_symlink():
            files.write(path.with_name(name), file.read_bytes())
        else:
            path.with_name(name).unlink(missing_ok=True)
    return replace(_score(notebook, judgement.result, entry, now), points=judgement.result.points)


def _score(notebook: Submission, result: Result, before: Entry, now: Entry) -> Entry:
    """A review is open while Formgrader flags the cell and its mark is as it was. Resolve, or a new mark, ends it."""
    reviews = {}
    for grade in notebook.grades:
        name = cell_of(grade)
        reason, mark = before.reviews.get(name, ("", None))
        is_open = grade.needs_manual_grade and mark == mark_of(grade) and (is_marked(grade) or name in result.doubts)
        if reason := _new_reason(grade, result, before, now) or (reason if is_open else ""):
            reviews[name] = [reason, mark_of(grade)]
        grade.auto_score = result.points.get(name)
        grade.needs_manual_grade = bool(reason) or (grade.auto_score is None and grade.manual_score is None)
    for comment in notebook.comments:
        comment.auto_comment = "No response." if cell_of(comment) in result.unanswered else None
    return replace(now, reviews=reviews, maxima={cell_of(grade): grade.max_score for grade in notebook.grades})


def _new_reason(grade: api.Grade, result: Result, before: Entry, now: Entry) -> str:
    name, is_other_file = cell_of(grade), before.digest != now.digest
    if not is_marked(grade):
        doubt = result.doubts.get(name)
        is_new = doubt and (is_other_file or before.doubts.get(name) != doubt)
        return f"{name}: {doubt} Give it points in Formgrader." if is_new else ""
    old_work, new_work = (entry.answers.get(name, entry.answers.get(ALL_CODE)) for entry in (before, now))
    if is_other_file and old_work and old_work != new_work:
        change = "the work has changed"
    elif before.maxima.get(name, grade.max_score) != grade.max_score and grade.needs_manual_grade:
        change = "its points have changed"
    elif name in result.points and before.points.get(name, result.points[name]) != result.points[name]:
        change = "its automatic score has changed"
    else:
        return ""
    return f"{name} was marked, and {change} since: review it in Formgrader."
