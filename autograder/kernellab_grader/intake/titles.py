"""What platforms and sheets call a lesson: `01_linear` is also "Linear layers" and "Lab 1"."""

import re
from typing import TypeVar

T = TypeVar("T")


def closeness(title: str, lesson: str) -> int:
    """0 if the title isn't the lesson's. The lesson's name fits best, then its topic, then its number."""
    words, own = _words(title), _words(lesson)
    numbers = set(filter(str.isdigit, own))
    topic = own - numbers
    if words >= own:
        return 4 if words == own else 3
    if topic and words >= topic and not any(map(str.isdigit, words - numbers)):
        return 2
    return int(bool(numbers) and words in ({"lab"} | numbers, {"lesson"} | numbers))


def closest(fits: dict[T, int]) -> T | None:
    """The one that fits best, unless none fits or several tie."""
    best = max(fits.values(), default=0)
    winners = [key for key, fit in fits.items() if fit == best]
    return winners[0] if best and len(winners) == 1 else None


def _words(title: str) -> set[str]:
    return {word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", title.casefold())}
