"""Partners, each of whom hands in under their own name: which of their work counts for them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kernellab_grader.records.facts import Attempt, Decision
from kernellab_grader.records.people import Person
from kernellab_grader.records.status import Status
from kernellab_grader.records.timing import Time, latest

_NO_ANSWER = (Status.NO_NOTEBOOK, Status.WRONG_LESSON, Status.WRONG_NOTEBOOK)
WorkOf = Callable[[str], str]  # from a file's digest to one that is the same for two savings of the same cells


@dataclass(frozen=True)
class Offer:
    """The attempt that would count for one partner alone."""

    person: Person
    attempt: Attempt
    time: Time | None


def shared_work(offers: Sequence[Offer], decisions: Sequence[Decision], work_of: WorkOf) -> tuple[Offer, str, str]:
    """The offer that counts for the group, why it does, and why a person should confirm that, if they should."""
    ids = {each for offer in offers for each in (offer.attempt.id, offer.attempt.original)}
    if choice := next((each for each in reversed(decisions) if each.is_choice and each.attempt in ids), None):
        others = [offer for offer in offers if choice.attempt not in (offer.attempt.id, offer.attempt.original)]
        if all(offer.attempt.id in choice.over for offer in others):
            return next(offer for offer in offers if offer not in others), "", ""

    # A note such as "see my partner's" is no rival, but a notebook that was cut short may be.
    offers = [each for each in offers if each.attempt.problem not in _NO_ANSWER] or offers
    if len(offers) == 1:
        return offers[0], "", ""
    if len({work_of(offer.attempt.digest) for offer in offers}) == 1:
        return min(offers, key=_earliness), "the partners handed in the same work, and this came no later", ""

    whole = [offer for offer in offers if not offer.attempt.problem] or offers
    last = latest([offer.attempt for offer in whole], {each.attempt.id: each.time for each in whole if each.time})
    chosen = max((offer for offer in whole if offer.attempt in last), key=lambda each: each.attempt.id)
    files = " and ".join(f"{offer.person.id} ({offer.attempt.digest[:12]})" for offer in offers)
    doubt = f"The partners {files} handed in different work. Choose with `kernellab accept --attempt`."
    return chosen, "no partner's is known to be later", doubt


def _earliness(offer: Offer) -> tuple[object, ...]:
    attempt = offer.attempt
    is_surely_on_time = attempt.marked_late is False and not offer.time
    time = offer.time.moment.timestamp() if offer.time else float("inf")
    return attempt.is_aside, not is_surely_on_time, time, attempt.number, attempt.id
