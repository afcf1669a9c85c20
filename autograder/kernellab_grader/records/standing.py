"""From the facts and the policy to where each student stands in each lesson. Nothing here has a side effect."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from kernellab_grader.records.authors import authorship, best_known, expected_in
from kernellab_grader.records.choice import choose, in_order, originals_of
from kernellab_grader.records.dates import instant
from kernellab_grader.records.facts import ALL_LESSONS, Attempt, Decision, Mention, Sheet, SheetKind
from kernellab_grader.records.names import folded
from kernellab_grader.records.people import Directory, Person
from kernellab_grader.records.policy import Policy
from kernellab_grader.records.status import Status
from kernellab_grader.records.timing import Said, Time, lateness, own_due, platforms_word, times_of


@dataclass(frozen=True)
class Standing:
    person: Person
    lesson: str
    attempts: tuple[Attempt, ...] = ()  # oldest first, as far as is known
    times: Mapping[str, Time] = field(default_factory=dict)  # by attempt id
    counted: Attempt | None = None
    why: str = ""
    sender: Person | None = None  # of the attempt that counts: the student, another member of their group, or the group
    due: datetime | None = None
    extended_by: str = ""  # the sheet that gave the student a due date of their own
    days_late: int | None = None  # None if it can't be told
    late_penalty: float = 0  # percent a day
    holds: tuple[str, ...] = ()  # why the grade can't be final until a person has looked
    accepted: tuple[str, ...] = ()  # the holds that a person has lifted
    remarks: tuple[str, ...] = ()  # worth a look, but of no effect on the grade

    @property
    def submitted_at(self) -> datetime | None:
        time = self.times.get(self.counted.id) if self.counted else None
        return time.moment if time else None


def standings(
    attempts: Sequence[Attempt], sheets: Sequence[Sheet], decisions: Sequence[Decision], policy: Policy
) -> list[Standing]:
    """The order of `attempts` plays no part. Of sheets and decisions, a later one corrects an earlier one."""
    attempts = best_known(attempts)
    directory = Directory(attempts, sheets)
    found = [
        standing
        for lesson in {attempt.lesson for attempt in attempts}
        for standing in _Lesson(lesson, directory, sheets, decisions, policy).standings(attempts)
    ]
    return sorted(found, key=lambda each: (each.lesson, each.person.id.casefold(), each.person.id))


class _Lesson:
    def __init__(
        self, name: str, directory: Directory, sheets: Sequence[Sheet], decisions: Sequence[Decision], policy: Policy
    ) -> None:
        self.name, self.directory, self.decisions, self.policy = name, directory, decisions, policy
        self.rosters = [sheet for sheet in sheets if sheet.kind is SheetKind.ROSTER]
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

    def standings(self, attempts: Sequence[Attempt]) -> Iterator[Standing]:
        attempts = [attempt for attempt in attempts if attempt.lesson == self.name]
        self.whose = {attempt.id: authorship(attempt, self.rosters, self.directory) for attempt in attempts}
        by_person: dict[Person, list[Attempt]] = defaultdict(list)
        for attempt in attempts:
            for author in self.whose[attempt.id].authors:
                by_person[author].append(attempt)

        # Anonymous work can't be matched, so nobody can be called missing or unknown.
        is_anonymous = any(attempt.is_anonymous for attempt in attempts)
        listed = [] if is_anonymous else expected_in(self.name, self.rosters, self.directory)
        for person, own in by_person.items():
            standing = self._standing(person, own)
            is_known = not listed or person in listed or any(each.problem is Status.UNKNOWN_STUDENT for each in own)
            yield standing if is_known else replace(standing, remarks=(*standing.remarks, "Not on the roster."))
        if any(not attempt.is_aside and attempt.problem is not Status.UNKNOWN_LESSON for attempt in attempts):
            yield from (Standing(person, self.name) for person in listed if person not in by_person)

    def _standing(self, person: Person, attempts: list[Attempt]) -> Standing:
        zone, rules, originals = self.policy.zone, self.policy.of(self.name), originals_of(attempts)
        decisions = [each for each in self.decisions if any(each.attempt == attempt.id for attempt in attempts)]
        # What a sheet says of when a group's work came holds for each member.
        authors = dict.fromkeys(author for attempt in attempts for author in self.whose[attempt.id].authors)
        said = [each for author in authors for each in self.said[author]]
        times = times_of([each for each in originals if not each.is_passed_over] or originals, said, zone)
        times |= {each.id: times[each.beside] for each in originals if each.beside in times}
        due, extended_by = own_due(rules.due, self.said[person], zone)

        choice = choose(attempts, decisions, times, lambda each: lateness(each, originals, times, due)[0])
        sent, word = choice.original, platforms_word(self.said[person], choice.original.platform)
        times |= {each.id: times[each.original] for each in attempts if each.original in times}
        times |= {choice.counted.id: times[sent.id]} if sent.id in times else {}
        days_late, unsure = lateness(sent, originals, times, due, is_marked_late=bool(word and word.marked_late))
        if (
            sent.marked_late
            and days_late == 0
            and sent.id in times
            and (person, times[sent.id].moment) in self.other_times
        ):
            unsure = f"The platform marks this LATE, and {times[sent.id].source} gives it another lesson's time."

        holds = [*choice.doubts, *self._doubts(sent, times, word)]
        holds += [unsure, *self.unclear[person]] if rules.late_penalty else []
        accepted = [hold for each in decisions if each.attempt == choice.counted.id for hold in each.holds]
        return Standing(
            person,
            self.name,
            in_order(attempts, times),
            times,
            choice.counted,
            choice.why,
            self.whose[sent.id].sender,
            due,
            extended_by,
            days_late,
            rules.late_penalty,
            holds=tuple(hold for hold in dict.fromkeys(holds) if hold and hold not in accepted),
            accepted=tuple(accepted),
            remarks=(unsure,) if unsure and not rules.late_penalty and sent.marked_late else (),
        )

    def _doubts(self, attempt: Attempt, times: Mapping[str, Time], word: Mention | None) -> Iterator[str]:
        whose = self.whose[attempt.id]
        yield whose.doubt
        if attempt.is_aside:
            yield f"This came through the assignment of {attempt.assignment}."
        if attempt.id in times:
            yield times[attempt.id].doubt
        if word:
            yield word.doubt
            namesakes, listed_as = self.directory.named(attempt.name), whose.sender.name
            if namesakes and whose.sender not in namesakes and folded(listed_as) != folded(attempt.name):
                yield f"The download calls its sender {attempt.name}, but the roster gives that number to {listed_as}."
