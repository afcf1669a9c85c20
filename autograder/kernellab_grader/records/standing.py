"""From the facts and the policy to where each student stands in each lesson. Nothing here has a side effect."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from kernellab_grader.records.facts import ALL_LESSONS, Attempt, Decision, Sheet, SheetKind
from kernellab_grader.records.names import folded
from kernellab_grader.records.people import Directory, Person
from kernellab_grader.records.policy import Policy
from kernellab_grader.records.status import Status
from kernellab_grader.records.timing import Said, Time, latest, own_due, started_days, times_of, why_later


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
    identified = {(each.file, each.digest) for each in attempts if each.problem is not Status.UNKNOWN_STUDENT}
    attempts = [
        each
        for each in sorted(attempts, key=lambda each: each.id)
        if each.problem is not Status.UNKNOWN_STUDENT or (each.file, each.digest) not in identified
    ]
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
        self.said: dict[Person | None, list[Said]] = defaultdict(list)
        for sheet in sheets:
            for row in sheet.rows:
                if row.lesson in (name, ALL_LESSONS):
                    person = directory.listed(row) if sheet.kind is SheetKind.ROSTER else directory.find(row)
                    self.said[person].append((sheet, row))

    def standings(self, attempts: Sequence[Attempt]) -> Iterator[Standing]:
        attempts = [attempt for attempt in attempts if attempt.lesson == self.name]
        self.senders = {attempt.id: self._sender_and_authors(attempt) for attempt in attempts}
        by_person: dict[Person, list[Attempt]] = defaultdict(list)
        for attempt in attempts:
            for author in self.senders[attempt.id][1]:
                by_person[author].append(attempt)

        # Anonymous work can't be matched, so nobody can be called missing or unknown.
        listed = [] if any(attempt.is_anonymous for attempt in attempts) else self._class_list()
        for person, own in by_person.items():
            standing = self._standing(person, own)
            is_known = not listed or person in listed or any(each.problem is Status.UNKNOWN_STUDENT for each in own)
            yield standing if is_known else replace(standing, remarks=(*standing.remarks, "Not on the roster."))
        if any(not attempt.is_aside and attempt.problem is not Status.UNKNOWN_LESSON for attempt in attempts):
            yield from (Standing(person, self.name) for person in listed if person not in by_person)

    def _class_list(self) -> list[Person]:
        """The assignment's own sheets, or else the class lists that were given last."""
        own = [sheet for sheet in self.rosters if sheet.lesson == self.name]
        general = [sheet for sheet in self.rosters if not sheet.lesson]
        sheets = own or [sheet for sheet in general if sheet.batch == general[-1].batch]
        people = (self.directory.listed(row) for sheet in sheets for row in sheet.rows)
        return list(dict.fromkeys(filter(None, people)))

    def _sender_and_authors(self, attempt: Attempt) -> tuple[Person, list[Person]]:
        """A platform names a group's file after the group, and numbers it by the group or by one of its members."""
        sender = self.directory.get(attempt.sender)
        assert sender is not None
        name = folded(attempt.name)
        for sheet in reversed(self.rosters if name else []):
            if name not in sheet.groups or sheet.lesson not in ("", attempt.assignment):
                continue
            members = list(dict.fromkeys(filter(None, map(self.directory.listed, sheet.groups[name]))))
            if sheet.lesson:
                return Person([f"group/{attempt.assignment}:{attempt.name}"], attempt.name, attempt.name), members
            if sender in members:
                return sender, members
        return sender, [sender]

    def _standing(self, person: Person, attempts: list[Attempt]) -> Standing:
        zone, rules = self.policy.zone, self.policy.of(self.name)
        ids = {attempt.id for attempt in attempts}
        originals = [attempt for attempt in attempts if attempt.original not in ids]
        decisions = [decision for decision in self.decisions if decision.attempt in ids]

        # What a sheet says of when a group's work came holds for each member.
        authors = dict.fromkeys(author for attempt in attempts for author in self.senders[attempt.id][1])
        said = self.said[person]
        shared = sorted((each for author in authors for each in self.said[author]), key=lambda each: each[0].batch)
        times = times_of([each for each in originals if not each.is_passed_over] or originals, shared, zone)
        times = _inherited(times, attempts)
        due, extended_by = own_due(rules.due, said, zone)

        choice = next((decision for decision in reversed(decisions) if decision.over), Decision(""))
        chosen, why, holds = _choose(originals, choice, times, due)
        mended = [each for each in attempts if each.original == chosen.id and each.id not in choice.over]
        counted = max(mended, key=lambda each: each.mend, default=chosen)
        if counted is not chosen:
            why = f"it is your mended copy of the attempt that would count, as {why}"
        elif chosen.id != choice.attempt:
            holds += chosen.doubts
        days_late, unknown = _lateness(chosen, originals, times, due)
        holds += [unknown] if unknown and rules.late_penalty else []
        holds += self._doubts(chosen, times, said)

        accepted = [hold for decision in decisions if decision.attempt == counted.id for hold in decision.holds]
        return Standing(
            person,
            self.name,
            tuple(sorted(attempts, key=lambda each: _position(each, originals, times))),
            times,
            counted,
            why,
            self.senders[chosen.id][0],
            due,
            extended_by,
            days_late,
            rules.late_penalty,
            holds=tuple(hold for hold in dict.fromkeys(holds) if hold not in accepted),
            accepted=tuple(accepted),
            remarks=(unknown,) if unknown and not rules.late_penalty and chosen.marked_late else (),
        )

    def _doubts(self, attempt: Attempt, times: Mapping[str, Time], said: Sequence[Said]) -> Iterator[str]:
        if attempt.is_aside:
            yield f"This came through the assignment of {attempt.assignment}."
        if attempt.id in times and times[attempt.id].doubt:
            yield times[attempt.id].doubt
        # The platform's newest word on the submission, whichever sheet was given last.
        if rows := [row for sheet, row in said if sheet.platform == attempt.platform]:
            newest = max(rows, key=lambda row: (row.time.isoformat() if row.time else "", not row.doubt))
            yield from filter(None, [newest.doubt])
        sender = self.senders[attempt.id][0]
        namesakes = self.directory.named(attempt.name)
        if rows and namesakes and sender not in namesakes and folded(sender.name) != folded(attempt.name):
            yield f"The download calls its sender {attempt.name}, but the roster gives that number to {sender.name}."


def _inherited(times: dict[str, Time], attempts: Sequence[Attempt]) -> dict[str, Time]:
    """A mended copy has its original's time, and a file that was passed over has its submission's."""
    times = dict(times)
    for attempt in sorted(attempts, key=lambda each: each.mend):
        source = attempt.original or attempt.beside
        if source in times and (attempt.mend or attempt.is_passed_over):
            times[attempt.id] = times[source]
    return times


def _choose(
    attempts: Sequence[Attempt], choice: Decision, times: Mapping[str, Time], due: datetime | None
) -> tuple[Attempt, str, list[str]]:
    """The attempt that counts, why, and why a person should confirm that."""
    left = [each for each in attempts if each.id not in choice.over] or list(attempts)
    # A notebook that came through another lesson's assignment, or beside a better one, counts only for want of others.
    rank = {each.id: (0, 0) if each.id == choice.attempt else (each.is_passed_over, each.is_aside) for each in left}
    left = [each for each in left if rank[each.id] == min(rank.values())]
    last = latest(left, times)
    last = [each for each in last if each.problem not in (Status.NO_NOTEBOOK, Status.WRONG_LESSON)] or last

    if len({each.digest for each in last}) == 1:  # the same work by two ways was in when it first came
        chosen = min(last, key=lambda each: _sort_days(_lateness(each, attempts, times, due)[0], each))
        holds = [doubt for each in last if each is not chosen for doubt in each.doubts]
    else:
        chosen = max(last, key=lambda each: (each.problem is None, each.saved, each.id))
        holds = [f"Nothing tells which of {len(last)} attempts is the latest. The newest file is graded for now."]
        return chosen, "its file is the newest, though that proves nothing", holds
    if chosen.id == choice.attempt:
        return chosen, "you chose it", []
    if reasons := sorted({reason for other in left if (reason := why_later(chosen, other, times))}):
        return chosen, f"it is the latest, by {' and '.join(reasons)}", holds
    if any(other.beside == chosen.id for other in attempts):
        return chosen, "it is the likeliest of the files that were sent together", holds
    if len(left) > 1:
        return chosen, "it is the same work as the other, and no later", holds
    return chosen, "it is the only one" + (" that came through this lesson's assignment" * (len(attempts) > 1)), holds


def _sort_days(days_late: int | None, attempt: Attempt) -> tuple[object, ...]:
    return days_late is None, days_late or 0, not attempt.label, attempt.id


def _lateness(
    attempt: Attempt, attempts: Sequence[Attempt], times: Mapping[str, Time], due: datetime | None
) -> tuple[int | None, str]:
    """Started days of lateness, and why they aren't sure, if they aren't."""
    time = times.get(attempt.id)
    if time and due:
        earlier = [each for each in attempts if each.digest != attempt.digest and not each.is_passed_over]
        is_shared = not attempt.time and not attempt.is_passed_over and any(
            each.id in times and times[each.id].moment == time.moment for each in earlier
        )  # fmt: skip
        doubt = f"{time.source} gives it the same time as another attempt. Give --times for the new one."
        return started_days(time.moment - due), doubt if is_shared else ""
    if attempt.marked_late and not attempt.is_aside:
        missing = "the due date isn't known. Give --due." if time else "its time isn't known. Give --times."
        return None, f"The platform marks this LATE, but {missing}"
    if due and (attempt.marked_late is None or attempt.is_aside):
        return None, "Its time isn't known, so it may be late. Give --times."
    return 0, ""


def _position(attempt: Attempt, originals: Sequence[Attempt], times: Mapping[str, Time]) -> tuple[object, ...]:
    original = next((each for each in originals if each.id == attempt.original), attempt)
    earlier = sum(bool(why_later(original, other, times)) for other in originals)
    return earlier, original.saved, not original.is_passed_over, original.id, attempt.mend
