"""Reasons, points and lists, as people read them."""

from collections.abc import Sequence


def sentence(reason: str) -> str:
    """A reason that starts with a file's name keeps its case."""
    starts_with_word = reason.partition(" ")[0].isalpha()
    return (reason[0].upper() + reason[1:] if starts_with_word else reason).rstrip(".") + "."


def points(value: float | None, places: int = 4) -> str:
    return "" if value is None else f"{value:.{places}f}".rstrip("0").rstrip(".")


def some(items: Sequence[str], most: int = 10) -> str:
    """A list that stays short."""
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")
