"""`kernellab close` and `reopen`."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from kernellab.errors import KernellabError
from kernellab_grader.grading.term import Term
from kernellab_grader.records.dates import clock
from kernellab_grader.records.grades import Grade
from kernellab_grader.records.wording import some


def set_closed(term: Term, lesson: str, is_closed: bool) -> None:
    """Write into the policy that the lesson is closed as of now, or that it isn't."""
    term.course.choose([lesson])
    policy = term.policy
    now, due = datetime.now(policy.zone).replace(microsecond=0), policy.of(lesson).due
    if is_closed and not any(each.lesson == each.assignment == lesson for each in term.store.attempts()):
        raise KernellabError(f"nothing has been handed in for {lesson}. Grade its download first.")
    if is_closed and due and due > now:
        raise KernellabError(f"{lesson} isn't due until {clock(due, policy.zone)}. Close it then, or change --due.")
    policy.set("closed", now if is_closed else None, lesson)
    policy.save()


def outcome(grades: Sequence[Grade], lesson: str) -> Iterator[str]:
    """What became of those who handed in nothing."""
    absent = [each for each in grades if each.lesson == lesson and not each.standing.counted and not each.changes]
    if zeros := [each.student_id for each in absent if each.final_score == 0]:
        yield f"Zero for missing work: {some(zeros, 30)}."
    else:
        yield "Nobody has a zero for missing work."
    if excused := [each.student_id for each in absent if each.standing.is_excused]:
        yield f"Excused: {some(excused, 30)}."
    for why in dict.fromkeys(each.attention for each in absent if each.attention):
        yield f"No zero yet for {some([each.student_id for each in absent if each.attention == why])}. {why}"
