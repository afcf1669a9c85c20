"""From the facts and the policy to where each student stands in each lesson. Nothing here has a side effect."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from kernellab_grader.records.authors import Group, authorship, best_known, expected_in, group_lists, groups_in
from kernellab_grader.records.choice import choose, in_order, originals_of
from kernellab_grader.records.dates import clock
from kernellab_grader.records.facts import Attempt, Change, Decision, Mention, Sheet
from kernellab_grader.records.lesson import LessonFacts
from kernellab_grader.records.missing import MissingWork
from kernellab_grader.records.names import folded
from kernellab_grader.records.partners import Offer, WorkOf, shared_work
from kernellab_grader.records.people import Directory, Person, kind_of
from kernellab_grader.records.policy import Policy
from kernellab_grader.records.status import Status
from kernellab_grader.records.timing import Time, lateness, platforms_word, times_of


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

    def held(self, *reasons: str) -> "Standing":
        """With these reasons to wait, less any that is empty or that a person has accepted."""
        return replace(self, holds=(*self.holds, *(each for each in reasons if each and each not in self.accepted)))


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


class _Lesson(LessonFacts):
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
        changes = [change for change in changes if change.lesson == self.name]
        changed = [self.directory.get(change.student) for change in changes]
        groups = self._groups(by_person)

        people = [*by_person, *(person for person, group in groups.items() if self._senders(group, by_person))]
        if any(not attempt.is_aside and attempt.problem is not Status.UNKNOWN_LESSON for attempt in attempts):
            is_guest_list = self.rules.closed and not listed and not is_anonymous  # with no roster, whoever ever came
            people += [*(filter(_is_lasting, self.directory.people) if is_guest_list else listed), *self.excused]
        people += filter(None, changed)
        missing = MissingWork(self, everything, by_person)
        for person in dict.fromkeys(people):
            group, own, is_excused = groups.get(person), by_person.get(person, []), person in self.excused
            if senders := self._senders(group, by_person):
                standing = self._in_group(self._together(person, senders, by_person, work_of), group)
            elif own:
                standing = self._in_group(self._standing(person, own), group)
            elif is_excused:
                standing = Standing(person, self.name)
            else:
                standing = Standing(person, self.name, due=self.due(person)[0], is_closed=bool(self.rules.closed))
                standing = self._in_group(standing.held(*missing.holds(person, group)), group)
            is_known = not listed or person in listed or any(each.problem is Status.UNKNOWN_STUDENT for each in own)
            if own and not is_known:
                standing = replace(standing, remarks=(*standing.remarks, "Not on the roster."))
            ids = {attempt.digest for attempt in standing.attempts}
            theirs = [
                c for c, who in zip(changes, changed, strict=True) if (c.digest in ids if c.cell else who is person)
            ]
            yield replace(standing, is_excused=is_excused, unknown_excused=self.unknown_excused, changes=tuple(theirs))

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
        if not doubt and why and standing.days_late and standing.late_penalty:
            untimed = [sender.id for sender, each in alone.items() if each.days_late is None]
            doubt = f"The same work from {untimed[0]} may have come earlier. Give --times." if untimed else ""
        times = {id_: time for each in alone.values() for id_, time in each.times.items()}
        return replace(
            standing.held(doubt),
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
            standing = standing.held(f"{group.doubt} {advice}")
        elif group and self.rules.group_size:
            members = list(group.members)
        partners = tuple(member for member in members if member is not standing.person)
        for partner in partners if standing.days_late and standing.late_penalty else ():
            if (due := self.due(partner)[0]) and standing.due and due > standing.due:
                reason = f"Their partner {partner.id} has until {clock(due, self.policy.zone)}, and they don't."
                standing = standing.held(f"{reason} Give them the extension too, or accept the penalty.")
        return replace(standing, group=group.name if group else "", partners=partners)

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
        time = times.get(sent.id)
        if sent.marked_late and days_late == 0 and time and (sender or person, time.moment) in self.other_times:
            unsure = f"The platform marks this LATE, and {time.source} gives it another lesson's time."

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
            accepted=tuple(accepted),
            remarks=(unsure,) if unsure and not rules.late_penalty and sent.marked_late else (),
        ).held(*dict.fromkeys(holds))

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


def _is_lasting(person: Person) -> bool:
    """Whether they would be known again in another assignment."""
    return any("/" not in kind_of(handle) for handle in person.handles)
