"""Reading dates with dateparser, and refusing those that have two readings.

A time that names no zone stays without one. It is in the course's zone, whichever the policy says that is.
"""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import tz

from kernellab.errors import KernellabError

ORDERS = ("dmy", "mdy")
END_OF_DAY = time(23, 59)
_DAY_AND_MONTH = re.compile(r"(\d\d?)[/-](\d\d?)[/-]\d")
_DOTTED = re.compile(r"\d\d?\. ?\d\d?\. ?\d")  # with dots, the day is always first
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def find_zone(name: str | None) -> tzinfo:
    """The named zone, or else this machine's."""
    if name is None:
        return tz.gettz() or tz.tzlocal()
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise KernellabError(f"{name!r} is not a time zone. Name it like Europe/Berlin or America/Chicago.") from None


def instant(moment: datetime, zone: tzinfo) -> datetime:
    """In UTC. `zone` is for a moment that has none."""
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)


def deadline(moment: datetime, zone: tzinfo) -> datetime:
    """The last instant that is on time: 23:59 lasts to the end of the day."""
    return instant(moment.replace(second=59, microsecond=999_999) if moment.time() == END_OF_DAY else moment, zone)


def wall_time(due: datetime, zone: tzinfo) -> datetime:
    """A deadline as the policy writes it."""
    local = due.astimezone(zone).replace(tzinfo=None, microsecond=0)
    return local.replace(second=0) if local.time() > END_OF_DAY else local


def clock(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M %Z}"


@dataclass(frozen=True)
class DateReader:
    zone: tzinfo
    order: str | None = None  # one of ORDERS

    def for_column(self, texts: Iterable[str]) -> "DateReader":
        """A column has one order, so a single 25/12/2026 settles it for the rest."""
        pairs = [(int(match[1]), int(match[2])) for text in texts if (match := _DAY_AND_MONTH.match(text))]
        orders = {"dmy" if first > 12 else "mdy" for first, second in pairs if max(first, second) > 12}
        return replace(self, order=orders.pop() if len(orders) == 1 else None) if orders else self

    def read_due(self, text: str) -> datetime:
        """A bare date is the end of that day."""
        return self.read(text, END_OF_DAY)

    def read(self, text: str, default: time = time(0)) -> datetime:
        """`default` is the time of day of a bare date."""
        text = " ".join(text[:200].split())
        try:
            moment, has_clock = _from_number(text) or self._from_words(text)
            if not 1990 <= moment.year <= 2200:
                raise ValueError("the year is out of range")
        except (ValueError, OverflowError) as error:
            advice = "" if isinstance(error, KernellabError) else " Write it like 2027-03-05 23:59."
            raise KernellabError(f"can't read the time {text[:60]!r}: {error}.{advice}") from None
        return moment if has_clock else datetime.combine(moment.date(), default, moment.tzinfo)

    def _from_words(self, text: str) -> tuple[datetime, bool]:
        if "midnight" in text.casefold():
            raise KernellabError("midnight could start the day or end it. Write 00:00 or 23:59")
        if re.match(r"\d\d-\d\d-\d\d(?!\d)", text):
            raise ValueError("its year could be first or last")
        if named := re.fullmatch(r"(.*) ([A-Z][a-z]+/[\w/+-]+)", text):  # such as Europe/Berlin
            moment, has_clock = self._from_words(named[1])
            return moment.replace(tzinfo=find_zone(named[2])), has_clock
        orders = ["dmy"] if _DOTTED.match(text) else [self.order] if self.order else ORDERS
        first = _parser(orders[0]).get_date_data(text)
        if first.date_obj is None:
            raise ValueError("it needs a year, a month and a day that exist, and then a time of day or nothing")
        for order in orders[1:]:
            other = _parser(order).get_date_data(text)
            if other.date_obj and other.date_obj != first.date_obj:
                raise KernellabError(
                    f"it could be {first.date_obj:%d %B} or {other.date_obj:%d %B}. Give --date-order dmy or mdy"
                )
        return self._with_plain_zone(first.date_obj), first.period == "time"

    def _with_plain_zone(self, moment: datetime) -> datetime:
        name = moment.tzname()
        if name is None:
            return moment
        if re.match(r"UTC|GMT|Z$", name):
            return moment.replace(tzinfo=timezone(moment.utcoffset() or timedelta()))
        # CST is in Chicago, Havana and Shanghai, so an abbreviation counts only if it is the course's own.
        for season in (moment, datetime(moment.year, 1, 15), datetime(moment.year, 7, 15)):
            local = season.replace(tzinfo=self.zone)
            if local.tzname() == name:
                return moment.replace(tzinfo=timezone(local.utcoffset() or timedelta()))
        raise KernellabError(f"{name} is not the course's time zone. Give --timezone, or an offset such as -05:00")


@functools.cache
def _parser(order: str) -> Any:
    from dateparser.date import DateDataParser  # most runs read no date

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "RETURN_TIME_AS_PERIOD": True}
    return DateDataParser(settings={"DATE_ORDER": order.upper(), **settings})


def _from_number(text: str) -> tuple[datetime, bool] | None:
    """Seconds since 1970, or the count of days that a spreadsheet shows once a date loses its format."""
    if re.fullmatch(r"\d{10}(\.\d+)?", text):
        return datetime.fromtimestamp(float(text), UTC), True
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400)), not text.isdigit()
    return None
