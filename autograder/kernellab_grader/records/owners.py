"""Whether a question that differs by student, as the bug hunt does, was answered for the student who handed it in.

The student types the name that picks their question, so the judge always marks the one that they saw. A copied
notebook carries its owner's name with it. That never costs a point here: the cell waits for a person.
"""

import re
from collections.abc import Iterable, Sequence

from kernellab_grader.records.names import folded
from kernellab_grader.records.people import Person, value_of


def doubt(owner: str, authors: Sequence[Person], others: Iterable[Sequence[Person]]) -> str:
    """Why a person should look at an answer for `owner`, or "". `others` handed in answers for the same name."""
    is_theirs = _could_name(owner, authors)
    rivals = sorted(each[0].id for each in others if not is_theirs or _could_name(owner, each))
    if rivals:
        return f"It is answered for {owner!r}, as is that of {rivals[0]}{' and others' * (len(rivals) > 1)}."
    if not is_theirs and any(person.name for person in authors):
        return f"It is answered for {owner!r}, who doesn't seem to be the student who handed it in."
    return ""


def _could_name(owner: str, people: Sequence[Person]) -> bool:
    """One word is enough, since people shorten their names, and platforms run them together."""
    known = [text for each in people for text in (each.name, each.email, *map(value_of, each.handles))]
    known = [text.partition("@")[0] for text in known]
    return any(_has_a_word_in(owner, text) or _has_a_word_in(text, owner) for text in known)


def _has_a_word_in(text: str, other: str) -> bool:
    return any(len(word) > 1 and word in folded(other) for word in map(folded, re.split(r"[\s,._-]+", text)))
