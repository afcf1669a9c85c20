"""Students' ids, and the forms of them that nbgrader and a file system can hold."""

import hashlib
import re
import unicodedata

_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_MAX_BYTES = 120


def composed(text: str) -> str:
    """One spelling for "é", which macOS writes as "e" and an accent."""
    return unicodedata.normalize("NFC", text)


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


def _is_letter(char: str) -> bool:
    return char == "_" or unicodedata.category(char)[0] in "LMN"
