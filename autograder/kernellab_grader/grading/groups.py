"""Which lessons a new class list's groups are for. A lesson that has work keeps its partners, unless it is named."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from kernellab_grader.records.authors import Group, group_lists, groups_in
from kernellab_grader.records.facts import Sheet
from kernellab_grader.records.people import Directory, Person
from kernellab_grader.records.policy import Policy
from kernellab_grader.records.wording import some


def reaching(sheet: Sheet, begun: Collection[str], lessons: Sequence[str], named: str) -> Sheet:
    """The sheet, with the lessons that its groups are for.

    `begun` are the lessons that had work before this command, and `named` the one whose groups it means to set.
    """
    if not sheet.lists_groups:
        return sheet
    if named and any(lesson > named for lesson in begun):
        return replace(sheet, only_for=named)
    spared = {*begun, *(lesson for lesson in lessons if lesson < named)} - {named}
    return replace(sheet, spares=tuple(sorted(spared)))


def regrouping(
    old: Sequence[Sheet], new: Sequence[Sheet], begun: Collection[str], directory: Directory, policy: Policy
) -> Iterator[str]:
    """What to tell the instructor of the lessons that have work, where the `new` sheets have other groups."""
    if not (new := [sheet for sheet in new if sheet.lists_groups]):
        return
    offered = groups_in(new, directory)
    for lesson in sorted(lesson for lesson in begun if (policy.of(lesson).group_size or 1) > 1):
        had = groups_in(group_lists(lesson, old), directory)
        changed = sorted(each.id for each in {*had, *offered} if _members(had, each) != _members(offered, each))
        if changed and group_lists(lesson, new):
            yield f"{lesson}: {new[0].source} changes the partners, and so may change the grades, of {some(changed)}."
        elif changed and not new[0].only_for:
            yield (
                f"{lesson} has work already, so it keeps the partners that it had. To give it those of "
                f"{new[0].source}: kernellab export --lesson {lesson} --roster {new[0].source}"
            )


def _members(groups: dict[Person, Group], person: Person) -> set[Person]:
    return set(groups[person].members) if person in groups else {person}
