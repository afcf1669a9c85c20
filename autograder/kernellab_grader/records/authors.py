"""Whose work an attempt is, who has partners, and who was expected to hand a lesson in."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from kernellab_grader.records.facts import Attempt, Mention, Sheet
from kernellab_grader.records.names import folded, group_key
from kernellab_grader.records.people import Directory, Person
from kernellab_grader.records.status import Status


@dataclass(frozen=True)
class Authorship:
    sender: Person  # the student, a member of the group, or the group itself
    authors: list[Person]
    doubt: str = ""


@dataclass(frozen=True)
class Group:
    """Of a class list. Whether its members are partners or a tutorial section, only the policy tells."""

    name: str  # with the sheet's
    members: tuple[Person, ...]
    doubt: str = ""


def best_known(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Less each one that a later look at the same file has placed better: with its student, or with its lesson."""

    def is_vague(attempt: Attempt) -> bool:
        return attempt.is_anonymous or attempt.problem in (Status.UNKNOWN_STUDENT, Status.WRONG_LESSON)

    def upload(attempt: Attempt) -> tuple[object, ...]:
        return attempt.platform, attempt.number or attempt.file, attempt.digest

    attempts = sorted(attempts, key=lambda attempt: attempt.id)
    placed = [attempt for attempt in attempts if not is_vague(attempt) and not attempt.is_aside]
    known = {*map(upload, placed), *((attempt.file, attempt.digest) for attempt in placed)}
    return [each for each in attempts if not (is_vague(each) and known & {upload(each), (each.file, each.digest)})]


def authorship(attempt: Attempt, rosters: Sequence[Sheet], directory: Directory) -> Authorship:
    """A platform names a group's file after the group, and numbers it by the group or by one of its members."""
    sender, name = directory.get(attempt.sender), folded(attempt.name)
    assert sender is not None
    listing = [sheet for sheet in rosters if name and name in sheet.groups]

    def members(sheet: Sheet) -> list[Person]:
        return list(dict.fromkeys(filter(None, map(directory.listed, sheet.groups[name]))))

    if own := [sheet for sheet in listing if sheet.lesson == attempt.assignment]:
        group = Person([f"group/{attempt.assignment}:{attempt.name}"], attempt.name, attempt.name)
        return Authorship(group, members(max(reversed(own), key=lambda sheet: sheet.saved)))
    # Groups change during a term, so a class list speaks first for the lesson with which it was given.
    general = [sheet for sheet in listing if not sheet.lesson and sender in members(sheet)]
    fitting = [sheet for sheet in general if sheet.given_for == attempt.assignment][-1:] or general
    everyone = list(dict.fromkeys(member for sheet in fitting for member in members(sheet))) or [sender]
    if any(len(members(sheet)) < len(everyone) for sheet in fitting):
        doubt = f"The rosters disagree on who is in {attempt.name}. Give the right one with --lesson {attempt.lesson}."
        return Authorship(sender, everyone, doubt)
    return Authorship(sender, everyone)


def group_lists(lesson: str, sheets: Sequence[Sheet]) -> list[Sheet]:
    """The class lists that have this lesson's groups: those of the last command that gave any for it."""
    lists = [
        each for each in sheets if each.lists_groups and lesson not in each.spares and each.only_for in ("", lesson)
    ]
    return [sheet for sheet in lists if sheet.batch == lists[-1].batch]


def groups_in(sheets: Sequence[Sheet], directory: Directory) -> dict[Person, Group]:
    """The group of each student who isn't alone in it. Each section's list may have a group 1 of its own."""
    found: dict[Person, list[Group]] = defaultdict(list)
    for sheet in sheets:
        named = defaultdict(list)
        for row in sheet.rows:
            named[group_key(row.group)].append(row)
        for rows in (rows for key, rows in named.items() if key):
            members = tuple(sorted(set(filter(None, map(directory.listed, rows))), key=lambda person: person.id))
            for member in members if len(members) > 1 else ():
                found[member].append(Group(f"{rows[0].group} in {sheet.source}", members))
    torn = {person for person, groups in found.items() if len({group.members for group in groups}) > 1}
    for person, (group, *_) in found.items():
        if both := next((member for member in group.members if member in torn), None):
            names = " and ".join(each.name for each in found[both])
            found[person][0] = Group(group.name, group.members, f"{both.id} is in two groups, {names}.")
    return {person: groups[0] for person, groups in found.items()}


def expected_in(lesson: str, rosters: Sequence[Sheet], directory: Directory) -> list[Person]:
    """Those on the assignment's own sheets, or else in the course."""
    rows = [row for sheet in rosters if sheet.lesson == lesson for row in sheet.rows]
    return _listed(rows, directory) or enrolled(rosters, directory)


def enrolled(rosters: Sequence[Sheet], directory: Directory) -> list[Person]:
    """Those on the rosters that were given last. Where these have sections, the other sections stay as they were."""
    rows: list[Mention] = []
    for _, batch in groupby((sheet for sheet in rosters if not sheet.lesson), key=lambda sheet: sheet.batch):
        new = [row for sheet in batch for row in sheet.rows]
        sections = {row.section for row in new}
        rows = [*new, *(row for row in rows if any(sections) and row.section not in {"", *sections})]
    return _listed(rows, directory)


def _listed(rows: Iterable[Mention], directory: Directory) -> list[Person]:
    return list(dict.fromkeys(filter(None, map(directory.listed, rows))))
