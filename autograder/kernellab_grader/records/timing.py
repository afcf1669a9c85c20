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
    if set(one.places) & set(other.places) and one.saved > other.saved:
        return "the file's being replaced"
    return None


def latest(attempts: Sequence[Attempt], times: Mapping[str, Time]) -> list[Attempt]:
    """Those that no other is known to follow. All of them, if what is known goes in a circle."""
    last = [one for one in attempts if not any(why_later(other, one, times) for other in attempts)]
    return last or list(attempts)


def own_due(usual: datetime | None, said: Sequence[Said], zone: tzinfo) -> tuple[datetime | None, str]:
    """A student's due date, and the sheet that moved it from the lesson's, if one did."""
    usual = usual or max((deadline(row.usual_due, zone) for _, row in said if row.usual_due), default=None)
    # A newer sheet of extensions replaces what an older one said of this lesson, or of all lessons.
    granted: dict[bool, list[Said]] = {}
    for sheet, row in said:
        if sheet.kind is SheetKind.EXTENSIONS:
            earlier = granted.get(row.lesson == ALL_LESSONS, [])
            granted[row.lesson == ALL_LESSONS] = [*(each for each in earlier if each[0] is sheet), (sheet, row)]
    dates = [(deadline(row.until, zone), sheet.source) for sheet, row in said if row.until and sheet.platform]
    for sheet, row in (each for rows in granted.values() for each in rows):
        if usual and row.until:
            dates.append((max(deadline(row.until, zone), usual), sheet.source))
        elif usual:
            # By the wall clock: two days after 23:59 is 23:59, also when the clocks change between.
            dates.append(((usual.astimezone(zone) + timedelta(hours=row.hours or 0)).astimezone(UTC), sheet.source))
    return max(dates, default=(usual, ""))


def started_days(late: timedelta) -> int:
    return max(0, math.ceil(late / timedelta(days=1)))
