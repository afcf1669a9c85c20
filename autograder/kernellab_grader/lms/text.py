"""Text whose encoding isn't written down: CSV files, and the names in older zips."""

from collections.abc import Sequence

from kernellab.errors import KernellabError

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
SHEET_ENCODINGS = ("cp1252", "mac-roman", "cp1251", "gb18030", "cp932", "cp949", "big5hkscs")
NAME_ENCODINGS = ("cp850", "cp866", "gb18030", "cp932", "cp949", "big5hkscs")


def encoding_of(data: bytes, label: str, given: str | None, usual: Sequence[str], notices: list[str]) -> str:
    """A Unicode encoding, or else the one `given`, or else the likeliest of the `usual` ones."""
    import chardet

    allowed = [*_UNICODE, *([given] if given else usual)]
    try:
        found = chardet.detect(data, include_encodings=allowed, max_bytes=len(data) + 1, no_match_encoding=None)
    except ValueError as error:
        raise KernellabError(f"--encoding: {error}") from None
    if found["encoding"] is None:
        raise KernellabError(f"{label}: not {given or 'readable'} text. Save it as UTF-8, or give --encoding.")
    if not given and not data.isascii() and not found["encoding"].lower().startswith("utf"):
        notices.append(f"{label} was read as {found['encoding']}. If names look wrong, give --encoding.")
    return found["encoding"]
