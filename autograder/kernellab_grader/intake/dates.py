"""Dates as people, spreadsheets and Moodle's languages write them. Nothing ambiguous is guessed."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from babel import Locale, localedata
from dateutil import tz

from kernellab.errors import KernellabError

_CLOCK = re.compile(
    r"(?<![\d:+])(?:(?P<hour>\d{1,2})(?:[:h時时]|시 ?)(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?[分분]?"
    r"|(?P<bare>\d{1,2})(?= ?[ap]\.?m\b))(?: ?(?P<half>[ap])\.? ?m\b\.?)?"
    r"(?: ?(?:utc|gmt)? ?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?$| ?(?P<zone>[a-z][a-z_/+-]*)$)?",
    re.IGNORECASE,
)
_DAY_AND_MONTH = re.compile(r"(?<!\d)(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?![\d:])")
_FILLERS = {"de", "del", "at", "of", "um", "à", "a", "as", "às", "las", "alle", "om", "kl", "klo", "uhr", "г", "р", "r"}
_FILLERS |= {"st", "nd", "rd", "th", "er", "t", "年", "月", "日", "년", "월", "일"}
_AFTERNOON, _MORNING = re.compile("下午|午後|오후"), re.compile("上午|午前|오전")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def find_zone(name: str | None) -> tzinfo:
    """The named zone, or else this machine's."""
    if name is None:
        return tz.gettz() or tz.tzlocal()
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise KernellabError(f"{name!r} is not a time zone. Name it like Europe/Berlin or America/Chicago.") from None


@dataclass(frozen=True)
class DateReader:
    zone: tzinfo
    order: str | None = None  # "dmy" or "mdy"

    def for_column(self, texts: Iterable[str]) -> "DateReader":
        """A column has one order, so a single 25/12/2026 settles it for the rest."""
        pairs = [(int(m[1]), int(m[3])) for text in texts if (m := _DAY_AND_MONTH.match(text))]
        orders = {"dmy" if first > 12 else "mdy" for first, second in pairs if max(first, second) > 12}
        return replace(self, order=orders.pop()) if self.order is None and len(orders) == 1 else self

    def deadline(self, text: str) -> datetime:
        """A bare date lasts to its end, and so does 23:59."""
        moment = self._read(text, time(23, 59), self.zone)
        if moment.time() == time(23, 59):
            moment = moment.replace(second=59, microsecond=999_999)
        return moment.astimezone(UTC)

    def read(self, text: str, unnamed_zone: tzinfo | None = None) -> datetime:
        return self._read(text, time(0), unnamed_zone or self.zone).astimezone(UTC)

    def _read(self, written: str, default: time, zone: tzinfo) -> datetime:
        text = " ".join(unicodedata.normalize("NFKC", written[:200]).split())
        try:
            moment = _serial(text, default, zone) or self._spelled(text, default, zone)
            if not 1990 <= moment.year <= 2200:
                raise ValueError("the year is out of range")
        except (ValueError, OverflowError) as error:
            advice = "" if isinstance(error, KernellabError) else " Write it like 2027-03-05 23:59."
            raise KernellabError(f"can't read the time {text[:60]!r}: {error}.{advice}") from None
        return moment

    def _spelled(self, text: str, default: time, zone: tzinfo) -> datetime:
        clock = _CLOCK.search(text)
        if clock is None:
            return datetime.combine(self._day(text), default, zone)
        rest = f"{text[: clock.start()]} {text[clock.end() :]}"
        half = (clock["half"] or ("p" if _AFTERNOON.search(rest) else "a" if _MORNING.search(rest) else "")).lower()
        hour = int(clock["hour"] or clock["bare"])
        if half and hour <= 12:
            hour = hour % 12 + (12 if half == "p" else 0)
        midnight = datetime.combine(self._day(_MORNING.sub(" ", _AFTERNOON.sub(" ", rest))), time(0))
        minute, second = int(clock["minute"] or 0), int(clock["second"] or 0)
        if (hour, minute, second) == (24, 0, 0):
            moment = midnight + timedelta(days=1)
        else:
            micro = int((clock["part"] or "").ljust(6, "0")[:6])
            moment = midnight.replace(hour=hour, minute=minute, second=second, microsecond=micro)
        if clock["sign"]:
            offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
            return moment.replace(tzinfo=timezone(offset if clock["sign"] == "+" else -offset))
        named = clock["zone"] and clock["zone"].casefold() not in _FILLERS
        return moment.replace(tzinfo=self._named_zone(clock["zone"], moment) if named else zone)

    def _named_zone(self, name: str, moment: datetime) -> tzinfo:
        if name.upper() in {"Z", "UTC", "GMT"}:
            return UTC
        if "/" in name:
            return find_zone(name)
        # CST is in Chicago, Havana and Shanghai, so an abbreviation counts only if it is the course's own.
        for season in (moment, moment.replace(fold=1), datetime(moment.year, 1, 15), datetime(moment.year, 7, 15)):
            local = season.replace(tzinfo=self.zone)
            if local.tzname() == name.upper():
                return timezone(local.utcoffset() or timedelta())
        raise KernellabError(f"{name} is not the course's time zone. Give --timezone, or an offset such as -05:00")

    def _day(self, text: str) -> date:
        numbers = re.findall(r"\d+", text)
        words = set(_words(text)) - _FILLERS
        if len(numbers) == 1 and len(numbers[0]) == 8 and not words:
            return date.fromisoformat(numbers[0])
        if len(numbers) == 2 and words:
            day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
            if len(year) not in (2, 4):
                raise ValueError("it has no year")
            return _with_month_name(words, _full_year(year), int(day))
        if len(numbers) != 3 or words & _names("en")[0].keys() - {"mar"}:
            raise ValueError("it needs a year, a month and a day")
        first, second, third = map(int, numbers)
        if len(numbers[0]) == 4:
            return date(first, second, third)
        order = self.order or ("dmy" if first > 12 or first == second else "mdy" if second > 12 else None)
        if order is None and not re.search(r"\d\. ?\d+\. ?\d", text):  # with dots, the day is always first
            raise KernellabError("the day and the month could be either way round. Give --date-order dmy or mdy")
        day_number, month = (second, first) if order == "mdy" else (first, second)
        return date(_full_year(numbers[2]), month, day_number)


def _serial(text: str, default: time, zone: tzinfo) -> datetime | None:
    """Seconds since 1970, or the count of days that a spreadsheet shows once a date loses its format."""
    if re.fullmatch(r"\d{10}(\.\d+)?|\d{13}", text):
        return datetime.fromtimestamp(float(text) / (1000 if text.isdigit() and len(text) == 13 else 1), UTC)
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
        return datetime.combine(moment.date(), default if text.isdigit() else moment.time(), zone)
    return None


def _full_year(digits: str) -> int:
    return int(digits) + (2000 if len(digits) == 2 else 0)


def _words(text: str) -> list[str]:
    return "".join(char if unicodedata.category(char)[0] in "LM" else " " for char in text.casefold()).split()


def _with_month_name(words: set[str], year: int, day: int) -> date:
    """The date in the first language, or else in all the languages, that knows every word."""
    for languages in (["en"], _languages()):
        readings = set()
        for months, weekdays in map(_names, languages):
            if all(word in months or word in weekdays for word in words):
                # A word may be both, as "mar" is in Spanish. It is the month only if no other word is.
                named = (words - weekdays) or words
                readings |= {months[word] for word in named if word in months}
        if len(readings) == 1:
            return date(year, readings.pop(), day)
    raise ValueError("its month isn't clear")


@functools.cache
def _languages() -> list[str]:
    return [name for name in localedata.locale_identifiers() if len(name) == 2]


@functools.cache
def _names(language: str) -> tuple[dict[str, int], set[str]]:
    """A language's words for the months, and for the days of the week."""
    locale, meanings, weekdays = Locale(language), defaultdict(set), set()
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            for number, name in locale.months[context][width].items():
                for word in _words(name):
                    meanings[word].add(number)
            weekdays |= {word for name in locale.days[context][width].values() for word in _words(name)}
    months = {word: min(numbers) for word, numbers in meanings.items() if len(numbers) == 1}
    return months | ({"sept": 9} if language == "en" else {}), weekdays
