"""From the facts and the policy to where each student stands in each lesson. Nothing here has a side effect."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from kernellab_grader.records.authors import Group, authorship, best_known, expected_in, group_lists, groups_in
from kernellab_grader.records.choice import choose, in_order, originals_of
from kernellab_grader.records.dates import clock, instant
from kernellab_grader.records.facts import ALL_LESSONS, Attempt, Change, Decision, Mention, Sheet, SheetKind
from kernellab_grader.records.names import folded
from kernellab_grader.records.partners import Offer, WorkOf, shared_work
from kernellab_grader.records.people import Directory, Person, kind_of
from kernellab_grader.records.policy import Policy
from kernellab_grader.records.status import Status
from kernellab_grader.records.timing import Said, Time, lateness, own_due, platforms_word, times_of
from kernellab_grader.records.wording import some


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
    group: str = ""  # on the class list, unless the lesson is done alone or the platform has groups of its own
    partners: tuple[Person, ...] = ()  # the others who get a grade for the same work
    from_partners: tuple[str, ...] = ()  # the ids of the attempts that a partner handed in under their own name
    is_excused: bool = False
    unknown_excused: tuple[str, ...] = ()  # the names in the policy that fit no student, or several
    is_closed: bool = False  # then missing work gets zero, unless something holds it
    changes: tuple[Change, ...] = ()  # to their score, and to the cells of any copy of their work; oldest first

    @property
    def submitted_at(self) -> datetime | None:
        time = self.times.get(self.counted.id) if self.counted else None
        return time.moment if time else None


def standings(
    attempts: Sequence[Attempt],
    sheets: Sequence[Sheet],
    decisions: Sequence[Decision],
    changes: Sequence[Change],
    policy: Policy,
    work_of: WorkOf,
) -> list[Standing]:
    """The order of `attempts` plays no part. Of sheets, decisions and changes, a later one corrects an earlier one."""
    attempts = best_known(attempts)
    directory = Directory(attempts, sheets)
    found = [
        standing
        for lesson in {attempt.lesson for attempt in attempts}
        for standing in _Lesson(lesson, directory, sheets, decisions, policy).standings(attempts, changes, work_of)
    ]
    return sorted(found, key=lambda each: (each.lesson, each.person.id.casefold(), each.person.id))


class _Lesson:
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

    def standings(
        self, everything: Sequence[Attempt], changes: Sequence[Change], work_of: WorkOf
    ) -> Iterator[Standing]:
        attempts = [attempt for attempt in everything if attempt.lesson == self.name]
        self.whose = {attempt.id: authorship(attempt, self.rosters, self.directory) for attempt in attempts}
        by_person: dict[Person, list[Attempt]] = defaultdict(list)
        for attempt in attempts:
            for author in self.whose[attempt.id].authors:
                by_person[author].append(attempt)

        # Anonymous work can't be matched, so nobody can be called missing or unknown.
        is_anonymous = any(attempt.is_anonymous for attempt in attempts)
        listed = [] if is_anonymous else expected_in(self.name, self.rosters, self.directory)
        named = {text: self.directory.meant_by(text, self.name) for text in self.rules.excused}
        excused = [people[0] for people in named.values() if len(people) == 1]
        unknown = tuple(text for text, people in named.items() if len(people) != 1)
        changes = [change for change in changes if change.lesson == self.name]
        changed = [self.directory.get(change.student) for change in changes]
        groups = self._groups(by_person)

        people = [*by_person, *(person for person, group in groups.items() if self._senders(group, by_person))]
        if any(not attempt.is_aside and attempt.problem is not Status.UNKNOWN_LESSON for attempt in attempts):
            is_guest_list = self.rules.closed and not listed and not is_anonymous  # with no roster, whoever ever came
            people += [*(filter(_is_lasting, self.directory.people) if is_guest_list else listed), *excused]
        people += filter(None, changed)
        missing = _Missing(self, everything, by_person, unknown)
        for person in dict.fromkeys(people):
            group, own = groups.get(person), by_person.get(person, [])
            if senders := self._senders(group, by_person):
                standing = self._together(person, senders, by_person, work_of)
            elif own:
                standing = self._standing(person, own)
            else:
                standing = missing.standing(person, group)
            if (
                own
                and listed
                and person not in listed
                and not any(each.problem is Status.UNKNOWN_STUDENT for each in own)
            ):
                standing = replace(standing, remarks=(*standing.remarks, "Not on the roster."))
            standing = self._in_group(standing, group)
            ids = {attempt.digest for attempt in standing.attempts}
            theirs = [
                c for c, who in zip(changes, changed, strict=True) if (c.digest in ids if c.cell else who is person)
            ]
            if person in excused and not standing.counted:
                standing = replace(standing, holds=(), is_closed=False)
            yield replace(standing, is_excused=person in excused, unknown_excused=unknown, changes=tuple(theirs))

    def _groups(self, by_person: Mapping[Person, list[Attempt]]) -> dict[Person, Group]:
        """Those of the class list, less any whose members the platform has grouped by itself."""
        size = self.rules.group_size
        groups = {} if size == 1 else groups_in(group_lists(self.name, self.rosters), self.directory)
        grouped = {p for p, own in by_person.items() if any(self.whose[each.id].authors != [p] for each in own)}
        for person, group in groups.items():
            if size and len(group.members) > size:
                doubt = f"The group {group.name} has {len(group.members)} students, and group_size is {size}."
                groups[person] = replace(group, doubt=doubt)
        return {person: group for person, group in groups.items() if grouped.isdisjoint(group.members)}

    def _senders(self, group: Group | None, by_person: Mapping[Person, list[Attempt]]) -> list[Person]:
        """The partners who handed something in. None, unless the group's members surely are partners."""
        is_sure = group and self.rules.group_size and not group.doubt
        return [member for member in group.members if member in by_person] if group and is_sure else []

    def _together(
        self, person: Person, senders: Sequence[Person], by_person: Mapping[Person, list[Attempt]], work_of: WorkOf
    ) -> Standing:
        alone = {sender: self._standing(person, by_person[sender], sender) for sender in senders}
        offers = [
            Offer(who, each.counted, each.times.get(each.counted.id)) for who, each in alone.items() if each.counted
        ]
        offer, why, doubt = shared_work(offers, self.decisions, work_of)
        standing = alone[offer.person]
        times = {id_: time for each in alone.values() for id_, time in each.times.items()}
        return replace(
            _held(standing, doubt),
            attempts=in_order([attempt for each in alone.values() for attempt in each.attempts], times),
            times=times,
            why=why
            or standing.why + f", of those from {offer.person.id}" * (len(alone) > 1 and "you" not in standing.why),
            from_partners=tuple(attempt.id for who in senders if who is not person for attempt in by_person[who]),
        )

    def _in_group(self, standing: Standing, group: Group | None) -> Standing:
        """With its partners, whether the class list or the platform gave them."""
        members = self.whose[standing.counted.id].authors if standing.counted else []
        if group and self.rules.group_size and group.doubt:
            advice = f"Give the right roster: kernellab export --lesson {self.name} --roster SHEET"
            standing = _held(standing, f"{group.doubt} {advice}")
        elif group and self.rules.group_size:
            members = list(group.members)
        partners = tuple(member for member in members if member is not standing.person)
        for partner in partners if standing.days_late and standing.late_penalty else ():
            if (due := self.due(partner)[0]) and standing.due and due > standing.due:
                reason = f"Their partner {partner.id} has until {clock(due, self.policy.zone)}, and they don't."
                standing = _held(standing, f"{reason} Give them the extension too, or accept the penalty.")
        return replace(standing, group=group.name if group else "", partners=partners)

    def due(self, person: Person) -> tuple[datetime | None, str]:
        return own_due(self.rules.due, self.said[person], self.policy.zone)

    def _standing(self, person: Person, attempts: list[Attempt], sender: Person | None = None) -> Standing:
        """`sender` is the partner whose attempts they are, if they aren't the person's own."""
        zone, rules, originals = self.policy.zone, self.rules, originals_of(attempts)
        decisions = [each for each in self.decisions if any(each.attempt == attempt.id for attempt in attempts)]
        # What a sheet says of when a group's work came holds for each member.
        authors = dict.fromkeys(author for attempt in attempts for author in self.whose[attempt.id].authors)
        said = [each for author in authors for each in self.said[author]]
        times = times_of([each for each in originals if not each.is_passed_over] or originals, said, zone)
        times |= {each.id: times[each.beside] for each in originals if each.beside in times}
        due, extended_by = self.due(person)

        choice = choose(attempts, decisions, times, lambda each: lateness(each, originals, times, due)[0])
        sent, word = choice.original, platforms_word(self.said[sender or person], choice.original.platform)
        times |= {each.id: times[each.original] for each in attempts if each.original in times}
        times |= {choice.counted.id: times[sent.id]} if sent.id in times else {}
        days_late, unsure = lateness(sent, originals, times, due, is_marked_late=bool(word and word.marked_late))
        if (
            sent.marked_late
            and days_late == 0
            and sent.id in times
            and (sender or person, times[sent.id].moment) in self.other_times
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


class _Missing:
    """Whether the closing of a lesson gives a student zero. It doesn't while their work may yet come, or be here."""

    def __init__(
        self,
        lesson: _Lesson,
        attempts: Sequence[Attempt],
        by_person: Mapping[Person, list[Attempt]],
        unknown_excused: Sequence[str],
    ) -> None:
        self.lesson, self.by_person, self.unknown_excused = lesson, by_person, unknown_excused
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

    def standing(self, person: Person, group: Group | None) -> Standing:
        lesson, closed = self.lesson, self.lesson.rules.closed
        due, extended_by = lesson.due(person)
        holds = tuple(self._holds(person, group, closed)) if closed else ()
        return Standing(person, lesson.name, due=due, extended_by=extended_by, holds=holds, is_closed=bool(closed))

    def _holds(self, person: Person, group: Group | None, closed: datetime) -> Iterator[str]:
        lesson, zone = self.lesson, self.lesson.policy.zone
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
        if self.unknown_excused:
            yield f"The policy excuses {some(self.unknown_excused)}, which may mean them."


def _held(standing: Standing, reason: str) -> Standing:
    return (
        replace(standing, holds=(*standing.holds, reason)) if reason and reason not in standing.accepted else standing
    )


def _is_lasting(person: Person) -> bool:
    """Whether they would be known again in another assignment."""
    return any("/" not in kind_of(handle) for handle in person.handles)
