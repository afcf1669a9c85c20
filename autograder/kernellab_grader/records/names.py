"""Comparing names, and the forms of a student's id that nbgrader and a file system can hold."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_MAX_BYTES = 120
_NO_GROUP = {"none", "na", "nan", "null", "no", "nogroup", "solo", "alone", "individual", "unassigned", "tbd"}


def composed(text: str) -> str:
    """One spelling for "é", which macOS writes as "e" and an accent."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """Letters and digits alone, less case and accents: Canvas writes "Sample, 01" as "sample01"."""
    return "".join(char for char in unicodedata.normalize("NFKD", text).casefold() if char.isalnum())


def is_titled(title: str, wanted: str) -> bool:
    """Whether a platform's title is this one, but for case and punctuation, and the (id) that Canvas adds."""
    return bool(folded(wanted)) and _words(wanted) in (_words(title), _words(re.sub(r"[(（]\d+[)）]$", "", title)))


def group_key(name: str) -> tuple[str, ...]:
    """`Team 01` is `team_1`, but 1.1 is not 11. Empty for the ways in which people write that there is no group."""
    if folded(name) in _NO_GROUP or not name.strip("-–—?./ "):
        return ()
    return tuple(word.lstrip("0") or "0" for word in _words(name)) or (name,)


def _words(title: str) -> list[str]:
    return [folded(word) for word in re.findall(r"\d+|[^\W\d_]+", title)]


def can_name_folder(text: str) -> bool:
    return (
        0 < len(text.encode("utf-8", "replace")) <= _MAX_BYTES
        and text.isprintable()
        and text == text.strip()
        and not text.startswith(".")
        and not text.endswith(".")
        and not re.search(r'[/\\:*?"<>|]', text)
        and not _RESERVED_ON_WINDOWS.fullmatch(text)
    )


def plain_key(student_id: str) -> str:
    """The id itself if nbgrader can hold it, which puts ids into globs, URLs, pages and unquoted CSV."""
    text = composed(student_id)
    is_plain = can_name_folder(text) and _is_letter(text[0]) and all(_is_letter(c) or c in " .-@+" for c in text)
    return text if is_plain else hashed_key(text)


def hashed_key(student_id: str) -> str:
    text = composed(student_id)
    readable = re.sub("_+", "_", "".join(char if _is_letter(char) else "_" for char in text))[:24].strip("_")
    return f"{readable or 'student'}-{hashlib.sha256(text.encode('utf-8', 'surrogatepass')).hexdigest()[:10]}"


def new_key(student_id: str, taken: Iterable[str]) -> str:
    """A gradebook id for this student. No two differ by case alone, since each also names a folder."""
    in_use = {key.casefold() for key in taken}
    key = plain_key(student_id)
    key = hashed_key(student_id) if key.casefold() in in_use else key
    while key.casefold() in in_use:
        key += "_"
    return key


def _is_letter(char: str) -> bool:
    return char == "_" or unicodedata.category(char)[0] in "LMN"
