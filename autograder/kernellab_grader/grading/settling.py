"""From the records to everyone's grade, bringing nbgrader's gradebook and folders into step. Runs no student's code.

Every route to a grade ends here, so that they all agree.
"""

from collections.abc import Sequence
from dataclasses import replace

from nbgrader import api

from kernellab_grader.course import joining
from kernellab_grader.grading import deadlines, marks, scores, submitted
from kernellab_grader.grading.judgements import Judgement, Rubrics
from kernellab_grader.grading.keys import give_keys
from kernellab_grader.grading.owners import Owners
from kernellab_grader.grading.term import Term
from kernellab_grader.judge.job import Result
from kernellab_grader.records.edits import Marking
from kernellab_grader.records.gradebook import (
    Submission,
    all_notebooks,
    cell_of,
    is_marked,
    marks_of,
    name_of,
    score_of,
    show_name,
)
from kernellab_grader.records.grades import CellScore, Grade
from kernellab_grader.records.standing import Standing
from kernellab_grader.records.status import Status
from kernellab_grader.records.store import Entry
from kernellab_grader.records.wording import points

UNTOUCHED = "Every answer is as it was handed out, which usually means the wrong file."
_NOT_REACHED = "Grading hasn't reached it. Run `kernellab grade`."


def current_standings(term: Term, gradebook: api.Gradebook, due_given: str | None = None) -> list[Standing]:
    """With what a person has changed in Formgrader."""
    deadlines.agree_on_due_dates(term, gradebook, due_given)
    standings = term.standings()
    return term.standings() if deadlines.adopt_extensions(term, gradebook, standings) else standings


def current_grades(term: Term, gradebook: api.Gradebook, due_given: str | None = None) -> list[Grade]:
    return settle(term, gradebook, Rubrics(term.course), current_standings(term, gradebook, due_given))


def settle(
    term: Term, gradebook: api.Gradebook, rubrics: Rubrics, standings: Sequence[Standing], only: Standing | None = None
) -> list[Grade]:
    """The grades of all the standings, or of `only` one of them."""
    maxima = {assignment.name: assignment.max_score for assignment in gradebook.assignments}
    placed = [each for each in standings if each.counted and each.lesson in maxima and not _is_nobodys(each)]
    keys, entries = give_keys(term, placed), term.store.entries()
    grades, shown, marking, owners = [], {}, Marking(term.store.edits()), Owners(term.store, placed)
    with all_notebooks(gradebook, keys.get(only.counted.id) if only and only.counted else None) as notebooks:
        for standing in [only] if only else standings:
            attempt, grade = standing.counted, Grade(standing, Status.OK, maxima.get(standing.lesson))
            if attempt is None:
                status = Status.EXCUSED if standing.is_excused else Status.MISSING
                grades.append(replace(grade, status=status, reason="Nothing was handed in."))
                continue
            if attempt.id not in keys:
                status = attempt.problem or Status.UNFINISHED
                grades.append(replace(grade, status=status, reason=attempt.reason or _NOT_REACHED))
                continue
            where, judgement = (keys[attempt.id], standing.lesson), owners.judgement(standing)
            if judgement and judgement.notebook and where not in notebooks:
                notebooks[where] = scores.add_notebook(gradebook, *where)
            notebook, is_first = notebooks.get(where), where not in shown  # the members of a group share one
            if is_first:
                shown[where] = _show(term, standing, judgement, notebook, entries.get(where) or Entry(*where))
                if standing.sender and not notebook and (term.course.submitted_folder / where[0]).is_dir():
                    show_name(gradebook.update_or_create_student(where[0]), standing.sender)  # Formgrader lists it
                if notebook and shown[where].graded:
                    shown[where] = marks.show(term, marking, notebook, shown[where])
            grades.append(_grade(term, replace(grade, key=where[0]), judgement, notebook, shown[where], rubrics))
            if is_first and notebook:
                deadlines.show_lateness(term, notebook, grades[-1])
            # In this order: after a kill between the two, the next run compares with the older entry again.
            gradebook.db.commit()
            term.store.set_entry(shown[where])
            term.store.commit()

        # Such as a partner's id, or the second id of a student who came by two ways.
        for where in [] if only else sorted(entries.keys() - shown.keys()):
            if notebook := notebooks.get(where):
                grades = [_with_marks_left(grade, notebook, entries[where]) for grade in grades]
            term.store.set_entry(scores.clear(term, notebook, entries[where]))
        gradebook.db.commit()
        term.store.commit()
    return grades


def _show(
    term: Term, standing: Standing, judgement: Judgement | None, notebook: Submission | None, entry: Entry
) -> Entry:
    assert standing.counted and standing.sender
    entry = submitted.stage(term, entry, standing)
    entry = replace(entry, extension=deadlines.extension_of(term, standing).total_seconds())
    if not (judgement and judgement.notebook and notebook):
        return scores.clear(term, notebook, entry)
    show_name(notebook.student, standing.sender)
    return scores.show(term, notebook, entry, standing.counted.digest, judgement)


def _is_nobodys(standing: Standing) -> bool:
    return standing.counted is not None and standing.counted.problem is Status.UNKNOWN_STUDENT


def _grade(
    term: Term, grade: Grade, judgement: Judgement | None, notebook: Submission | None, entry: Entry, rubrics: Rubrics
) -> Grade:
    attempt = grade.standing.counted
    if attempt and attempt.problem:
        return replace(grade, status=attempt.problem, reason=attempt.reason)
    if judgement is None:
        return replace(grade, status=Status.UNFINISHED, reason=_NOT_REACHED)
    result = judgement.result
    grade = replace(grade, isolation=result.isolation)
    if notebook is None or (result.status is not Status.OK and not _is_settled_by_hand(notebook, result)):
        return replace(grade, status=result.status, reason=result.reason)

    cells = _cell_scores(notebook, result, entry)
    graded_out_of = {outcome.cell: outcome.max_points for outcome in result.outcomes}
    for cell in cells:
        if cell.is_automatic and (cell.score is None or graded_out_of.get(cell.cell) != cell.max_score):
            reason = f"the test {cell.cell} is new, changed or has not run; run `kernellab grade` again"
            return replace(grade, status=Status.OUTDATED, reason=reason)

    reviews = [reason for reason, _ in entry.reviews.values()] + marks.holds(entry)
    reviews += [
        f"{cell.cell} is marked {cell.manual_score:g} out of {cell.max_score:g}: correct it in Formgrader."
        for cell in cells
        if (cell.manual_score or 0) > cell.max_score
    ]
    if rubrics.have_changed(grade.lesson, judgement):
        reviews.append(f"{grade.lesson} has changed since this was graded. Run `kernellab grade`.")
    answers = notebook.answers
    is_untouched = answers and answers <= set(result.unanswered) and not any(map(is_marked, notebook.grades))
    slips = [UNTOUCHED] if is_untouched else []
    slips += [_absence(term, grade, name) for name in result.absent]
    grade = replace(grade, marks=marks_of(notebook), name_in_gradebook=name_of(notebook.student), cells=tuple(cells))
    return replace(grade, standing=grade.standing.held(*slips), repairs=tuple(result.repairs), reviews=tuple(reviews))


def _absence(term: Term, grade: Grade, name: str) -> str:
    """Students often hand in again only the notebook that they changed, and partners one each."""
    for other in reversed(grade.standing.attempts):
        if term.store.has(other.digest) and name in joining.unpack(grade.lesson, term.store.read(other.digest)):
            path = term.course.submitted(grade.key, grade.lesson, name).relative_to(term.course.root).as_posix()
            return (
                f"{name}.ipynb counts as zero, but came in another attempt ({other.file}). "
                f"To count it, save it as {path} and run `kernellab grade`."
            )
    return f"{name}.ipynb wasn't handed in, and counts as zero."


def _with_marks_left(grade: Grade, notebook: Submission, entry: Entry) -> Grade:
    """Held, if a person gave points to one of its attempts under another id, and none to those cells since."""
    if not any(attempt.id == entry.attempt for attempt in grade.standing.attempts):
        return grade
    given = {cell.cell: (cell.manual_score, cell.extra_credit) for cell in grade.cells}
    reasons = []
    for row in sorted((row for row in notebook.grades if cell_of(row) in given), key=cell_of):
        (score, extra), (new_score, new_extra) = marks.by_hand(row, entry), given[cell_of(row)]
        lost = [f"{points(score)} by hand"] * (score is not None and new_score is None)
        lost += [f"{points(extra)} extra credit"] * bool(extra and not new_extra)
        if lost:
            reasons.append(
                f"{cell_of(row)} got {' and '.join(lost)} under {entry.key}, but the work under {grade.key} "
                "counts now. Give that again, or accept the grade."
            )
    return replace(grade, standing=grade.standing.held(*reasons))


def _is_settled_by_hand(notebook: Submission, result: Result) -> bool:
    """Whether a person has given points for each test that the grader failed on."""
    failed = {outcome.cell for outcome in result.outcomes if outcome.points is None}
    marked = {cell_of(grade) for grade in notebook.grades if grade.manual_score is not None}
    return result.status is Status.GRADER_ERROR and bool(failed) and failed <= marked


def _cell_scores(notebook: Submission, result: Result, entry: Entry) -> list[CellScore]:
    outcomes = {outcome.cell: outcome for outcome in result.outcomes}
    by_hand = notebook.answers | notebook.tasks
    order = [*outcomes, *sorted(cell_of(grade) for grade in notebook.grades)]
    cells = []
    for grade in sorted(notebook.grades, key=lambda grade: order.index(cell_of(grade))):
        if not grade.max_score and not is_marked(grade):
            continue
        name = cell_of(grade)
        cell = CellScore(name, name, name not in by_hand, score_of(grade), grade.max_score, grade.auto_score)
        cell = replace(cell, manual_score=grade.manual_score, extra_credit=grade.extra_credit or 0)
        if slip := entry.slips.get(name):
            cell = replace(cell, marked_by=slip.given.by)
        if outcome := outcomes.get(name):
            cell = replace(
                cell, name=outcome.exercise, diagnosis=outcome.diagnosis, report=outcome.text, speed=outcome.speed
            )
        cells.append(cell)
    return cells
