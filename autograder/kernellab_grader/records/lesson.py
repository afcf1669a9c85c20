"""What the sheets and the policy say about one lesson, sorted by student."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from kernellab_grader.records.dates import instant
from kernellab_grader.records.facts import ALL_LESSONS, Decision, Sheet, SheetKind
from kernellab_grader.records.people import Directory, Person
from kernellab_grader.records.policy import Policy
from kernellab_grader.records.timing import Said, own_due


class LessonFacts:
    def __init__(
        self, name: str, directory: Directory, sheets: Sequence[Sheet], decisions: Sequence[Decision], policy: Policy
    ) -> None:
        self.name, self.directory, self.decisions, self.policy = name, directory, decisions, policy
        self.rosters = [sheet for sheet in sheets if sheet.kind is SheetKind.ROSTER]
        self.rules = policy.of(name)
        self.said: dict[Person, list[Said]] = defaultdict(list)
        self.unclear: dict[Person, list[str]] = defaultdict(list)
        self.other_times = {
            (directory.find(row), instant(row.time, policy.zone))
            for sheet in sheets
            for row in (sheet.rows if sheet.kind is SheetKind.TIMES else ())
            if row.time and row.lesson not in (name, ALL_LESSONS)
        }
        for sheet in sheets:
            for row in (row for row in sheet.rows if row.lesson in (name, ALL_LESSONS)):
                listed = directory.listed(row) if sheet.kind is SheetKind.ROSTER else None
                people = [listed] if listed else directory.candidates(row)
                for person in people:
                    if len(people) == 1:
                        self.said[person].append((sheet, row))
                    else:
                        both = " or ".join(each.id for each in people)
                        self.unclear[person].append(f"{sheet.source}, line {row.line}, could now be about {both}.")
        named = {text: directory.meant_by(text, name) for text in self.rules.excused}
        self.excused = [people[0] for people in named.values() if len(people) == 1]
        self.unknown_excused = tuple(text for text, people in named.items() if len(people) != 1)

    def due(self, person: Person) -> tuple[datetime | None, str]:
        """Their due date, and the sheet that moved it, if one did."""
        return own_due(self.rules.due, self.said[person], self.policy.zone)
