"""Which id each piece of work has in nbgrader's gradebook and folders.

Marks live under that id, so work keeps it when a later sheet shows who its student is. A group's work has one id, and
so is marked once.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from kernellab_grader.grading.term import Term
from kernellab_grader.records.names import new_key
from kernellab_grader.records.people import value_of
from kernellab_grader.records.standing import Standing


def give_keys(term: Term, standings: Sequence[Standing]) -> dict[str, str]:
    """By the id of the attempt that counts, which each of the standings has."""
    keys, entries = term.store.keys(), term.store.entries()
    showing = {entry.attempt: key for (key, _), entry in entries.items()}
    # Work that was marked anonymously, say, and has since come again under its student's name.
    claimed = {attempt.id for standing in standings for attempt in standing.attempts}
    unclaimed = {(each.lesson, each.digest): each.key for each in entries.values() if each.attempt not in claimed}
    given: dict[str, str] = {}
    taken: set[tuple[str, str]] = set()

    def same_work(standing: Standing) -> Iterator[str | None]:
        yield showing.get(standing.counted.id) if standing.counted else None

    def earlier_work(standing: Standing) -> Iterator[str | None]:
        # A partner's id stays theirs, since the exchange collects into it and returns feedback by it.
        handles = standing.sender.handles if standing.sender else []
        own = [each for each in standing.attempts if not standing.group or each.sender in handles]
        yield from (showing.get(attempt.id) for attempt in reversed(own))
        yield from (unclaimed.get((standing.lesson, attempt.digest)) for attempt in own)

    def own_or_new(standing: Standing) -> Iterator[str | None]:
        attempt, sender = standing.counted, standing.sender
        assert attempt and sender
        own = [key for key, handle in keys.items() if handle in sender.handles]
        # nbgrader's exchange returns feedback by the name of the folder that it collected into.
        is_collected = any(Path(place).is_relative_to(term.course.submitted_folder) for place in attempt.places)
        name = value_of(attempt.sender) if is_collected and attempt.sender.startswith("id:") else sender.id
        yield from [name] if name in own else [] if is_collected and name not in keys else own
        key = new_key(name, keys)
        keys[key] = attempt.sender if attempt.sender in sender.handles else sender.handles[0]
        term.store.add_key(key, keys[key])
        yield key

    for choices in (same_work, earlier_work, own_or_new):
        for standing in standings:
            if standing.counted and standing.counted.id not in given:
                free = (key for key in choices(standing) if key and (key, standing.lesson) not in taken)
                if key := next(free, None):
                    given[standing.counted.id] = key
                    taken.add((key, standing.lesson))
    return given
