"""Which of a student's attempts at a lesson counts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from kernellab_grader.records.facts import Attempt, Decision
from kernellab_grader.records.status import Status
from kernellab_grader.records.timing import Time, latest, why_later


@dataclass(frozen=True)
class Choice:
    original: Attempt  # as the student sent it
    counted: Attempt  # the same, or its mended copy
    why: str
    doubts: tuple[str, ...] = ()  # why a person should confirm it


def originals_of(attempts: Sequence[Attempt]) -> list[Attempt]:
    ids = {attempt.id for attempt in attempts}
    return [attempt for attempt in attempts if attempt.original not in ids]


def choose(
    attempts: Sequence[Attempt],
    decisions: Sequence[Decision],
    times: Mapping[str, Time],
    days_late: Callable[[Attempt], int | None],
) -> Choice:
    decision = next((each for each in reversed(decisions) if each.is_choice), Decision(""))
    choice = _choose_original(originals_of(attempts), decision, times, days_late)
    # A mend is of the work, by whichever way that came.
    sent = choice.original
    same_work = {each.id for each in attempts if each is sent or (sent.digest and each.digest == sent.digest)}
    mended = [each for each in attempts if each.original in same_work and each.id not in decision.over]
    if mended:
        why = f"it is your mended copy of the attempt that would count, as {choice.why}"
        return replace(choice, counted=max(mended, key=lambda each: each.mend), why=why)
    return choice if sent.id == decision.attempt else replace(choice, doubts=(*choice.doubts, *sent.doubts))


def _choose_original(
    attempts: Sequence[Attempt],
    decision: Decision,
    times: Mapping[str, Time],
    days_late: Callable[[Attempt], int | None],
) -> Choice:
    # A person's choice stands against all that they saw, and against whatever turns up from before that.
    seen = [each for each in attempts if each.id in (decision.attempt, *decision.over)]
    new = [each for each in attempts if each not in seen and not any(why_later(old, each, times) for old in seen)]
    left = [*(each for each in seen if each.id == decision.attempt), *new]
    # A notebook that came through another lesson's assignment, or beside a better one, counts only for want of others.
    rank = {each.id: (0, 0) if each in seen else (each.is_passed_over, each.is_aside) for each in left}
    left = [each for each in left if rank[each.id] == min(rank.values())]
    last = latest(left, times)
    last = [each for each in last if each.problem not in (Status.NO_NOTEBOOK, Status.WRONG_LESSON)] or last

    if len({each.digest for each in last}) > 1:
        chosen = max(last, key=lambda each: (each.problem is None, each.saved, each.id))
        doubt = f"Nothing tells which of {len(last)} attempts is the latest. The newest file is graded for now."
        return Choice(chosen, chosen, "its file is the newest, though that proves nothing", (doubt,))

    # The same work by two ways was in when it first came.
    chosen = min(last, key=lambda each: (days_late(each) is None, days_late(each) or 0, not each.label, each.id))
    if chosen.id == decision.attempt:
        return Choice(chosen, chosen, "you chose it")
    if reasons := sorted({reason for other in left if (reason := why_later(chosen, other, times))}):
        why = f"it is the latest, by {' and '.join(reasons)}"
    elif any(other.beside == chosen.id for other in attempts):
        why = "it is the likeliest of the files that were sent together"
    elif len(left) > 1:
        why = "it is the same work as the other, and no later"
    else:
        why = "it is the only one" + " that came through this lesson's assignment" * (len(attempts) > 1)
    return Choice(chosen, chosen, why, tuple(doubt for each in last if each is not chosen for doubt in each.doubts))


def in_order(attempts: Sequence[Attempt], times: Mapping[str, Time]) -> tuple[Attempt, ...]:
    """Oldest first, as far as is known. A mended copy follows its original."""
    originals = {attempt.id: attempt for attempt in originals_of(attempts)}

    def position(attempt: Attempt) -> tuple[object, ...]:
        original = originals.get(attempt.original, attempt)
        earlier = sum(bool(why_later(original, other, times)) for other in originals.values())
        return earlier, original.saved, not original.is_passed_over, original.id, attempt.mend

    return tuple(sorted(attempts, key=position))
