"""`kernellab accept`: a person's word on what the records can't settle."""

from collections.abc import Sequence

from nbgrader.api import Gradebook

from kernellab.errors import KernellabError
from kernellab_grader.grading.term import Term
from kernellab_grader.records.facts import Decision
from kernellab_grader.records.gradebook import cell_of, find_notebook
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.people import Directory


def grades_of(term: Term, grades: Sequence[Grade], student: str, lesson: str | None) -> list[Grade]:
    """`student` is an id from grades.csv, a login, an address or a name."""
    grades = [grade for grade in grades if lesson in (None, grade.lesson)]
    ids = {grade.student_id for grade in grades} & {student}
    if not ids:
        directory = Directory(term.store.attempts(), term.store.sheets())
        people = directory.meant_by(student, lesson or "")
        ids = {person.id for person in people} or {grade.student_id for grade in grades if grade.key == student}
    if len(ids) > 1:
        raise KernellabError(f"{student!r} could be {' or '.join(sorted(ids))}. Give one of those ids.")
    if not (own := [grade for grade in grades if grade.student_id in ids]):
        raise KernellabError(
            f"nothing is recorded for {student!r}{f' in {lesson}' if lesson else ''}. grades.csv has the ids."
        )
    return own


def choose_attempt(term: Term, grade: Grade, number: int) -> str:
    """It counts until a later one arrives. Returns what to tell the instructor."""
    attempts = grade.standing.attempts
    if not 1 <= number <= len(attempts):
        raise KernellabError(
            f"--attempt: {grade.student_id} has {len(attempts)} in {grade.lesson}. See `kernellab explain`."
        )
    chosen = attempts[number - 1]
    others = [attempt.id for attempt in attempts if attempt.id not in (chosen.id, chosen.original)]
    term.store.add_decision(Decision(chosen.original or chosen.id, is_choice=True, over=tuple(others)))
    return f"{grade.student_id}, {grade.lesson}: attempt {number} ({chosen.file}) counts."


def lift_holds(term: Term, gradebook: Gradebook, grade: Grade) -> str:
    """The grade stands as it is now. New work, or a new reason, holds it again. Returns what to tell the instructor."""
    standing, notebook = grade.standing, find_notebook(gradebook, grade.key, grade.lesson)
    if not grade.is_graded or standing.counted is None or notebook is None:
        raise KernellabError(f"{grade.student_id} has no score to accept in {grade.lesson}: it is {grade.status}.")
    reviews = term.store.entries()[grade.key, grade.lesson].reviews
    lifted = list(standing.holds)
    for cell in notebook.grades:
        if cell_of(cell) in reviews and (cell.auto_score, cell.manual_score) != (None, None):
            cell.needs_manual_grade = False
            lifted.append(reviews[cell_of(cell)][0])
    term.store.add_decision(Decision(standing.counted.id, holds=standing.holds))
    return f"{grade.student_id}, {grade.lesson}: " + (
        f"accepted despite this. {' '.join(lifted)}" if lifted else "nothing to accept."
    )
