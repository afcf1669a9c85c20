"""Text whose encoding isn't written down: notebooks, CSV files, and the names in older zips."""

import codecs
import re
import unicodedata

import charset_normalizer

from kernellab.errors import KernellabError

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
]
_OTHER_SCRIPTS = ["gb18030", "cp932", "cp949", "cp950", "cp1251", "cp866", "cp1253", "cp1255", "cp1256", "cp1250"]


def check_encoding(name: str) -> None:
    try:
        b"text".decode(name, "replace")
    except (LookupError, UnicodeError):
        raise KernellabError(f"--encoding: {name!r} is not an encoding. Try cp1252, gbk or shift_jis.") from None


def marked_encoding(data: bytes) -> str | None:
    """The encoding that a byte order mark names."""
    return next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None)


def unicode_encoding(data: bytes) -> str | None:
    """Which Unicode encoding this is, if any."""
    if encoding := marked_encoding(data):
        return encoding
    start = data[:400]
    if start.count(0) > len(start) / 4:
        return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return None
    return "utf-8"


def guess_encoding(data: bytes, western: tuple[str, ...]) -> str:
    """The likeliest legacy encoding. A few names are too little for statistics, so plausible Western text wins."""
    for encoding in western:
        if _looks_western(data.decode(encoding, "replace")):
            return encoding
    words = b" ".join(re.findall(rb"[A-Za-z]*[\x80-\xff][\x40-\xff]*", data[:100_000]))
    best = charset_normalizer.from_bytes(words, cp_isolation=_OTHER_SCRIPTS, threshold=0.5).best()
    return best.encoding if best else western[0]


def _looks_western(text: str) -> bool:
    """Are the characters beyond ASCII a few accents and punctuation, as in José, and not runs of them?"""
    if re.search(r"[^\x00-\x7f]{3}|ƒ|[a-z][À-ÖØ-ÞŠŽŒŸ]", text):
        return False
    return all(
        char in "\xa0’‘“”„–—…€°ºª«»·" or unicodedata.name(char, "").startswith("LATIN")
        for char in set(text)
        if not char.isascii()
    )
