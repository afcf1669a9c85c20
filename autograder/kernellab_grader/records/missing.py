"""Why a closed lesson gives no zero to a student who handed in nothing: their work may yet come, or be here."""

from collections.abc import Iterator, Mapping, Sequence

from kernellab_grader.records.authors import Group
from kernellab_grader.records.dates import clock
from kernellab_grader.records.facts import Attempt
from kernellab_grader.records.lesson import LessonFacts
from kernellab_grader.records.people import Person
from kernellab_grader.records.status import Status
from kernellab_grader.records.wording import some


class MissingWork:
    def __init__(
        self, lesson: LessonFacts, attempts: Sequence[Attempt], by_person: Mapping[Person, list[Attempt]]
    ) -> None:
        """`attempts` are the whole course's, and `by_person` this lesson's."""
        self.lesson, self.by_person = lesson, by_person
        directory, known = lesson.directory, lesson.policy.lessons
        ever_listed = {directory.listed(row) for sheet in lesson.rosters for row in sheet.rows}
        decided = {decision.attempt for decision in lesson.decisions}
        self.strays = sorted(
            person.id
            for person, own in by_person.items()
            if (ever_listed and person not in ever_listed and decided.isdisjoint(each.id for each in own))
            or any(each.problem is Status.UNKNOWN_STUDENT for each in own)
        )
        self.misplaced = {
            directory.get(each.sender): each.file
            for each in attempts
            if each.assignment == lesson.name or each.lesson not in known
        }

    def holds(self, person: Person, group: Group | None) -> Iterator[str]:
        lesson, zone = self.lesson, self.lesson.policy.zone
        if not (closed := lesson.rules.closed):
            return
        for member in group.members if group and lesson.rules.group_size and not group.doubt else [person]:
            whose = "Their" if member is person else f"Their partner {member.id}'s"
            rows = [row for _, row in lesson.said[member]]
            if (due := lesson.due(member)[0]) and due > closed:
                yield f"{whose} time runs until {clock(due, zone)}. Grade what has come by then, and close it again."
            elif not due and any(row.hours or row.until for row in rows):
                yield f"{whose} extension has no due date to start from. Give --due."
            if any(row.time and row.lesson == lesson.name for row in rows):
                yield f"{whose} work has a time in a sheet, but is in no download."
            if member in self.misplaced:
                yield f"{whose} file {self.misplaced[member]} may be meant for this lesson."
        yield from lesson.unclear[person]
        if group and not lesson.rules.group_size and any(member in self.by_person for member in group.members):
            yield f"Others of the group {group.name} handed it in, and may be their partners. Give --group-size."
        if self.strays:
            yield f"Work that fits nobody on the roster may be theirs: {some(self.strays)}."
        if lesson.unknown_excused:
            yield f"The policy excuses {some(lesson.unknown_excused)}, which may mean them."
