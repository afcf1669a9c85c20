"""Dates in nbgrader's gradebook: writing ours there, and reading a person's."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from nbgrader import api

from kernellab.errors import KernellabError
from kernellab_grader.grading.term import Term
from kernellab_grader.records.dates import clock, wall_time
from kernellab_grader.records.facts import Mention, Sheet, SheetKind
from kernellab_grader.records.gradebook import Submission, aware, naive
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.standing import Standing


def agree_on_due_dates(term: Term, gradebook: api.Gradebook, due_given: str | None = None) -> None:
    """A due date that was set in Formgrader goes into the policy, and the policy's go into the gradebook."""
    policy, zone = term.policy, term.policy.zone
    assignments = [each for each in gradebook.assignments if each.name in term.course.lessons]
    for assignment in assignments:
        lesson, theirs = assignment.name, aware(assignment.duedate)
        ours, last = policy.of(lesson).due, term.store.shown_due(lesson)
        if theirs in (ours, last) or lesson == due_given:
            continue
        if theirs is None:  # as `nbgrader db assignment add` leaves it, and a gradebook that was made anew
            term.notices.append(f"{lesson}: the gradebook had lost its due date. To have none, give --due none.")
            continue
        if ours != last:
            first, second = (clock(due, zone) if due else "none" for due in (ours, theirs))
            raise KernellabError(
                f"{lesson} has two new due dates: {first} in {policy.path.name}, and {second} in Formgrader. "
                f"Choose with: kernellab export --lesson {lesson} --due TIME"
            )
        policy.set("due", wall_time(theirs, zone), lesson)
        policy.save()
        term.notices.append(f"{lesson}: the due date that was set in Formgrader is now in {policy.path.name}.")
    for assignment in assignments:
        assignment.duedate = naive(policy.of(assignment.name).due)
        term.store.set_shown_due(assignment.name, policy.of(assignment.name).due)
    gradebook.db.commit()
    term.store.commit()


def adopt_extensions(term: Term, gradebook: api.Gradebook, standings: Sequence[Standing]) -> bool:
    """Record those that a person has granted in the gradebook. Returns whether there were any."""
    entries, rows = term.store.entries(), []
    by_attempt = defaultdict(list)  # partners share a submission, and so an extension that is granted on it
    for standing in standings:
        for attempt in standing.attempts:
            by_attempt[attempt.id].append(standing)
    for submission in (each for assignment in gradebook.assignments for each in assignment.submissions):
        entry = entries.get((submission.student_id, submission.name))
        if entry and (own := by_attempt.get(entry.attempt)):
            seconds = (submission.extension or timedelta()).total_seconds()
            if seconds not in (entry.extension, extension_of(term, own[0]).total_seconds()):
                rows += [Mention((each.person.handles[0],), lesson=entry.lesson, hours=seconds / 3600) for each in own]
    if rows:
        term.store.add_sheets([Sheet(SheetKind.EXTENSIONS, "Formgrader", tuple(rows))])
        term.store.commit()
    return bool(rows)


def extension_of(term: Term, standing: Standing) -> timedelta:
    usual = term.policy.of(standing.lesson).due
    return standing.due - usual if usual and standing.due else timedelta()


def show_lateness(term: Term, notebook: Submission, grade: Grade) -> None:
    notebook.assignment.timestamp = naive(grade.standing.submitted_at)
    notebook.assignment.extension = extension_of(term, grade.standing) or None
    notebook.late_submission_penalty = grade.penalty or None
