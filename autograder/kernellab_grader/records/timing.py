"""When an attempt was handed in, which of two came later, and when a student's work was due."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from kernellab_grader.records.dates import clock, deadline, instant
from kernellab_grader.records.facts import ALL_LESSONS, Attempt, Mention, Sheet, SheetKind

Said = tuple[Sheet, Mention]  # a row about one student, with its sheet


@dataclass(frozen=True)
class Time:
    moment: datetime
    source: str
    doubt: str = ""


def times_of(attempts: Sequence[Attempt], said: Sequence[Said], zone: tzinfo) -> dict[str, Time]:
    """By attempt id, for one student and lesson. A platform's sheet overrules the download, and --times both."""
    times = {attempt.id: Time(attempt.time, "timestamp.txt") for attempt in attempts if attempt.time}
    # Of several rows of one sheet, the latest counts.
    timed = [(sheet, instant(row.time, zone)) for sheet, row in said if row.time]
    timed.sort(key=lambda each: (each[0].batch, each[1]))
    times |= _from_platform(attempts, [(sheet, moment) for sheet, moment in timed if sheet.platform], zone)
    for sheet, moment in timed:
        if sheet.kind is SheetKind.TIMES:
            meant = latest([attempt for attempt in attempts if attempt.id in sheet.about], times)
            untimed = [attempt for attempt in meant if attempt.id not in times]
            times |= {attempt.id: Time(moment, sheet.source) for attempt in untimed or meant or attempts}
    return times


def _from_platform(
    attempts: Sequence[Attempt], timed: Iterable[tuple[Sheet, datetime]], zone: tzinfo
) -> dict[str, Time]:
    """Such a sheet has the time of the student's newest attempt, which need not be the one that came with it."""
    possible: dict[str, dict[datetime, str]] = defaultdict(dict)
    for sheet, moment in timed:
        own = [attempt for attempt in attempts if attempt.platform == sheet.platform]
        for attempt in [attempt for attempt in own if attempt.id in sheet.about] or own:
            possible[attempt.id][moment] = sheet.source
    times: dict[str, Time] = {}
    while possible:
        taken = {time.moment for time in times.values()}
        left = {id_: sorted(moments.keys() - taken or moments) for id_, moments in possible.items()}
        fewest = min(map(len, left.values()))
        for id_, moments in left.items():
            if len(moments) == fewest:
                shown = " and ".join(clock(moment, zone) for moment in moments)
                doubt = f"The platform gives this file two times, {shown}. Is there a newer download?"
                times[id_] = Time(moments[-1], possible.pop(id_)[moments[-1]], doubt if fewest > 1 else "")
    return times


def why_later(one: Attempt, other: Attempt, times: Mapping[str, Time]) -> str | None:
    """How it is known that `one` came after `other`. None if it came first, or if nothing tells."""
    if one.platform == other.platform and one.number and other.number:
        return "the platform's numbers" if (one.number, one.mend) > (other.number, other.mend) else None
    if one.id in times and other.id in times and times[one.id].moment != times[other.id].moment:
        return "the times" if times[one.id].moment > times[other.id].moment else None
    if one.platform == other.platform and one.id in times and other.id in times and one.mend != other.mend:
        return "your having mended it" if one.mend > other.mend else None
    if set(one.places) & set(other.places) and one.saved > other.saved:
        return "the file's being replaced"
    return None


def latest(attempts: Sequence[Attempt], times: Mapping[str, Time]) -> list[Attempt]:
    """Those that no other is known to follow. All of them, if what is known goes in a circle."""
    last = [one for one in attempts if not any(why_later(other, one, times) for other in attempts)]
    return last or list(attempts)


def platforms_word(said: Sequence[Said], platform: str) -> Mention | None:
    """The student's row in the platform's newest sheet, whichever was given last."""
    rows = [(sheet.saved, sheet.batch, row) for sheet, row in said if sheet.platform == platform]
    return max(rows, key=lambda each: (str(each[2].time or ""), *each[:2]))[2] if rows else None


def own_due(usual: datetime | None, said: Sequence[Said], zone: tzinfo) -> tuple[datetime | None, str]:
    """A student's due date, and the sheet that moved it from the lesson's `usual` one, if one did."""
    dates: list[tuple[datetime, str]] = []
    source = ""
    if own := [each for each in said if each[0].platform]:
        sheet, row = max(reversed(own), key=lambda each: each[0].saved)
        # An earlier date is the student's own if classmates have the usual one. If not, the policy has moved them all.
        theirs, is_listed = row.due and deadline(row.due, zone), usual in {deadline(due, zone) for due in sheet.dues}
        if theirs and theirs != usual and (usual is None or theirs > usual or is_listed):
            usual, source = theirs, sheet.source
        if row.until:
            dates.append((deadline(row.until, zone), sheet.source))
    # A newer sheet of extensions replaces what an older one said of this lesson, or of all lessons.
    granted: dict[bool, list[Said]] = {}
    for sheet, row in said:
        if sheet.kind is SheetKind.EXTENSIONS:
            earlier = granted.get(row.lesson == ALL_LESSONS, [])
            granted[row.lesson == ALL_LESSONS] = [*(each for each in earlier if each[0] is sheet), (sheet, row)]
    for sheet, row in (each for rows in granted.values() for each in rows):
        if usual and row.until:
            dates.append((deadline(row.until, zone), sheet.source))
        elif usual:
            # By the wall clock: two days after 23:59 is 23:59, also when the clocks change between.
            dates.append(((usual.astimezone(zone) + timedelta(hours=row.hours or 0)).astimezone(UTC), sheet.source))
    return max([*([(usual, source)] if usual else []), *dates], key=lambda each: each[0], default=(None, ""))


def lateness(
    attempt: Attempt,
    attempts: Sequence[Attempt],
    times: Mapping[str, Time],
    due: datetime | None,
    is_marked_late: bool = False,
) -> tuple[int | None, str]:
    """Started days of lateness, and why they aren't sure, if they aren't."""
    time = times.get(attempt.id)
    if time and due:
        others = [times.get(each.id) for each in attempts if each.digest != attempt.digest and not each.is_passed_over]
        is_from_sheet = time.moment != attempt.time and not attempt.is_passed_over
        is_shared = is_from_sheet and any(other and other.moment == time.moment for other in others)
        doubt = f"{time.source} gives it the same time as another attempt. Give its own time, or accept this one."
        return started_days(time.moment - due), doubt if is_shared else ""
    if (attempt.marked_late or is_marked_late) and not attempt.is_aside:
        missing = "the due date isn't known. Give --due." if time else "its time isn't known. Give --times."
        return None, f"The platform marks this LATE, but {missing}"
    if due and (attempt.marked_late is None or attempt.is_aside):
        return None, "Its time isn't known, so it may be late. Give --times."
    return 0, ""


def started_days(late: timedelta) -> int:
    return max(0, math.ceil(late / timedelta(days=1)))
