"""The files of a download, listed without loading them.

Nothing is ever unpacked to disk and no link is followed, so a name in an archive can't reach another file.
"""

import functools
import io
import os
import re
import stat
import struct
import time
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from kernellab.errors import KernellabError
from kernellab_grader.lms.text import NAME_ENCODINGS, encoding_of
from kernellab_grader.records.status import Status

MIB = 2**20
MAX_NOTEBOOK_BYTES = 50 * MIB
MAX_INNER_ZIP_BYTES = 100 * MIB
MAX_DOWNLOAD_BYTES = 20 * 1024 * MIB
MAX_FILES = 100_000
MAX_FOLDER_DEPTH = 20
MAX_ZIP_DEPTH = 3  # zips inside one another, besides the download itself
_MAX_INDEX_BYTES = 20 * MIB  # zipfile parses a zip's whole index before its entries can be counted

_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, RuntimeError, struct.error, OverflowError)
_UTF8_FLAG, _ENCRYPTED_FLAG = 0x800, 0x1


class Refusal(KernellabError):
    """A file that can't be graded. `status` is the word for grades.csv."""

    def __init__(self, status: Status, reason: str):
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True)
class File:
    parts: tuple[str, ...]  # the path in the download, in which a zip counts as a folder
    disk: Path
    members: tuple[int, ...] = ()  # its position in each zip on the way in, since names may repeat
    size: int = 0
    kind: str = "file"  # or "folder", or "link" for anything that mustn't be opened
    saved: float = 0  # its file date, in seconds

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def folders(self) -> tuple[str, ...]:
        return self.parts if self.kind == "folder" else self.parts[:-1]

    def has_suffix(self, *suffixes: str) -> bool:
        return self.kind != "folder" and self.name.lower().endswith(suffixes)

    def read(self, limit: int = MAX_NOTEBOOK_BYTES) -> bytes:
        if self.kind != "file":
            raise Refusal(Status.UNREADABLE, f"{self.name} is a link or a special file, and those are never opened.")
        if self.size > limit:
            raise Refusal(
                Status.TOO_LARGE, f"{self.name} is {self.size / MIB:,.1f} MiB. The limit is {limit // MIB} MiB."
            )
        try:
            if not self.members:
                with self.disk.open("rb") as stream:
                    return stream.read(limit)
            return _inflate(_open_zip(self.disk, self.members[:-1]), self.members[-1])
        except _DAMAGE as error:
            raise Refusal(Status.UNREADABLE, f"{self.name} can't be read: {_cause(error)}.") from error


def list_download(source: Path, encoding: str | None, notices: list[str]) -> list[File]:
    if source.is_dir():
        files = list(_capped(walk(source), source))
        raw = [os.fsencode("/".join(file.parts)) for file in files]
        names = _decode_names(raw, encoding, source.name, notices)
        return [replace(file, parts=tuple(name.split("/"))) for file, name in zip(files, names, strict=True)]
    if not source.is_file():
        raise KernellabError(f"{source}: no such folder, zip or notebook")
    if source.suffix.lower() == ".ipynb":
        return [File((source.name,), source, size=source.stat().st_size, saved=source.stat().st_mtime)]
    if source.stat().st_size > MAX_DOWNLOAD_BYTES:
        raise KernellabError(f"{source}: a download may be {MAX_DOWNLOAD_BYTES // 2**30} GiB at most")
    try:
        return list(_capped(_members(File((), source), encoding, notices), source))
    except KernellabError:
        raise
    except _DAMAGE as error:
        raise KernellabError(
            f"{source}: not a folder or a whole zip file ({_cause(error)}). If it was cut short, download it again."
        ) from error


def list_zip(file: File, encoding: str | None, notices: list[str]) -> list[File]:
    """The files of a zip that lies in the download."""
    if sum(part.lower().endswith(".zip") for part in file.parts) > MAX_ZIP_DEPTH:
        raise Refusal(Status.TOO_LARGE, f"{file.name} lies in zips nested more than {MAX_ZIP_DEPTH} deep.")
    if file.kind != "file" or file.size > MAX_INNER_ZIP_BYTES:
        file.read(MAX_INNER_ZIP_BYTES)  # refuses, with the reason
    try:
        return list(_members(file, encoding, notices))
    except Refusal:
        raise
    except _DAMAGE as error:
        raise Refusal(Status.UNREADABLE, f"{file.name} can't be opened as a zip: {_cause(error)}.") from error


def shared_folders(files: list[File]) -> tuple[str, ...]:
    return tuple(os.path.commonprefix([list(file.folders) for file in files]))  # noqa: RUF071, RUF100


def _is_clutter(name: str) -> bool:
    """Left by an operating system or a tool. Checkpoints are listed, so that a reason can mention them."""
    hidden = name in {".DS_Store", ".git", ".venv", ".virtual_documents", ".Trash"} or name.startswith(
        ("._", ".~", ".kernellab")
    )
    return hidden or name in {"__MACOSX", "__pycache__", "site-packages", "Thumbs.db", "desktop.ini"}


def walk(folder: Path, parts: tuple[str, ...] = ()) -> Iterator[File]:
    for path in sorted(folder.iterdir()):
        if _is_clutter(path.name):
            continue
        here, status = (*parts, path.name), path.lstat()
        if not stat.S_ISDIR(status.st_mode):
            kind = "file" if stat.S_ISREG(status.st_mode) else "link"
            yield File(here, path, size=status.st_size, kind=kind, saved=status.st_mtime)
            continue
        yield File(here, path, kind="folder")
        if len(here) < MAX_FOLDER_DEPTH and os.access(path, os.R_OK | os.X_OK):
            yield from walk(path, here)


def _capped(files: Iterator[File], source: Path) -> Iterator[File]:
    for count, file in enumerate(files):
        if count == MAX_FILES:
            raise KernellabError(f"{source}: a download may hold {MAX_FILES:,} files at most")
        yield file


def _members(parent: File, encoding: str | None, notices: list[str]) -> Iterator[File]:
    infos = _open_zip(parent.disk, parent.members).infolist()
    label = parent.name if parent.parts else parent.disk.name
    names = _decode_names([_raw_name(info) for info in infos], encoding, label, notices)
    for position, (info, name) in enumerate(zip(infos, names, strict=True)):
        parts = tuple(part for part in re.split(r"[/\\]", name) if part not in {"", ".", ".."})
        if not parts or len(parts) > MAX_FOLDER_DEPTH or any(map(_is_clutter, parts)):
            continue
        kind = "folder" if name.endswith(("/", "\\")) else "link" if stat.S_ISLNK(info.external_attr >> 16) else "file"
        saved = time.mktime((*info.date_time, 0, 0, -1))
        yield File(parent.parts + parts, parent.disk, (*parent.members, position), info.file_size, kind, saved)


def _raw_name(info: zipfile.ZipInfo) -> bytes:
    if info.flag_bits & _UTF8_FLAG:
        return info.orig_filename.encode("utf-8")
    raw, extra = info.orig_filename.encode("cp437"), info.extra
    while len(extra) >= 4:  # some Windows tools add the name in UTF-8 as an extra field
        tag, length = struct.unpack_from("<HH", extra)
        if tag == 0x7075 and extra[5:9] == struct.pack("<I", zlib.crc32(raw)):
            return extra[9 : 4 + length]
        extra = extra[4 + length :]
    return raw


def _decode_names(raw: list[bytes], encoding: str | None, label: str, notices: list[str]) -> list[str]:
    beyond_ascii = b"\n".join(sorted({part for name in raw for part in name.split(b"/") if not part.isascii()}))
    found = encoding_of(beyond_ascii, f"The list of files in {label}", encoding, NAME_ENCODINGS, notices)
    # Undecodable bytes become %XX, so that names that differ stay different.
    return [re.sub(r"\\x(?=[89a-f][0-9a-f])", "%", name.decode(found, "backslashreplace")) for name in raw]


def _open_zip(disk: Path, members: tuple[int, ...]) -> zipfile.ZipFile:
    if members:
        stream = io.BytesIO(_inflate(_open_zip(disk, members[:-1]), members[-1]))
        _check_index(stream)
        return zipfile.ZipFile(stream)
    status = disk.stat()
    return _zip_on_disk(disk, (status.st_ino, status.st_mtime_ns, status.st_size, os.getpid()))


@functools.lru_cache(maxsize=1)
def _zip_on_disk(disk: Path, _version: tuple[int, ...]) -> zipfile.ZipFile:
    """Kept open, because parsing the index again for each student would take quadratic time."""
    with disk.open("rb") as stream:
        _check_index(stream)
    return zipfile.ZipFile(disk)


def _check_index(stream: IO[bytes]) -> None:
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - 2**16 - 128))
    tail = stream.read()
    end = tail.rfind(b"PK\x05\x06")
    if end < 0:
        raise zipfile.BadZipFile("its end is missing")
    is_zip64 = end >= 76 and tail[end - 20 : end - 16] == b"PK\x06\x07"
    size = int.from_bytes(tail[end - 36 : end - 28] if is_zip64 else tail[end + 12 : end + 16], "little")
    if size > _MAX_INDEX_BYTES:
        raise Refusal(Status.TOO_LARGE, f"A zip's list of files is over {_MAX_INDEX_BYTES // MIB} MiB long.")


def _inflate(archive: zipfile.ZipFile, position: int) -> bytes:
    info = archive.infolist()[position]
    if info.flag_bits & _ENCRYPTED_FLAG:
        raise zipfile.BadZipFile("it is protected by a password")
    if info.compress_type not in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:  # zipfile can't bound the others' output
        raise zipfile.BadZipFile("it isn't compressed in the ordinary way (Deflate)")
    with archive.open(info) as stream:
        return stream.read(info.file_size + 1)  # a zip that understates the size fails its checksum here


def _cause(error: Exception) -> str:
    if isinstance(error, zlib.error | EOFError) or "CRC" in str(error):
        return "it is damaged"
    return getattr(error, "strerror", None) or str(error)
