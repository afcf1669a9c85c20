"""The course's submitted/ folder: work is collected and mended there, and copied there for nbgrader."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.course import files
from kernellab_grader.grading.term import Term
from kernellab_grader.lms.download import DownloadReader
from kernellab_grader.lms.files import MAX_NOTEBOOK_BYTES, File, walk
from kernellab_grader.lms.platforms import folder as folders
from kernellab_grader.records.facts import Attempt
from kernellab_grader.records.standing import Standing
from kernellab_grader.records.store import Entry

TIMESTAMP = "timestamp.txt"
COPIED = ".kernellab-copy"  # beside a copy: its digests, so that it is never taken for a person's work


def take_in(term: Term, reader: DownloadReader, is_wanted: Callable[[str, str], bool] = lambda *_: True) -> None:
    """Record what is new there, in the folders whose id and lesson are wanted."""
    root, store = term.course.submitted_folder, term.store
    by_folder: dict[tuple[str, str], list[File]] = defaultdict(list)
    for file in walk(root) if root.is_dir() else ():
        if len(file.parts) > 1 or file.kind != "folder":
            by_folder[file.parts[0], "".join(file.parts[1:2])].append(file)

    entries, keys = store.entries(), store.keys()
    attempts = {attempt.id: attempt for attempt in store.attempts()}
    owned = []
    for (key, lesson), found in by_folder.items():
        entry = entries.get((key, lesson))
        if not is_wanted(key, lesson) or (entry and _is_accounted_for(term, entry, found, attempts)):
            continue
        for sent in filter(None, map(folders.in_folder, found)):
            owned.append(replace(sent, sender=keys.get(key, sent.sender)))
    store.add_attempts(reader.attempts(owned, folders.platform, root))


def _is_accounted_for(term: Term, entry: Entry, found: list[File], attempts: dict[str, Attempt]) -> bool:
    """Whether the folder holds nothing new, or only a mended copy, which this records."""
    path = term.course.submitted(entry.key, entry.lesson)
    notebook, stamp = _digest(path), _digest(path.with_name(TIMESTAMP))
    note = path.with_name(COPIED)
    copied = note.read_text(encoding="ascii", errors="replace").split() if _digest(note) else []
    if notebook in copied and not term.store.has(notebook):
        raise KernellabError(
            f"{path} is a copy of an attempt that the records lack. Were they restored from an older backup? "
            "Grade that attempt's download again, or delete this folder."
        )
    if stamp and stamp not in (*entry.staged, *copied):  # the exchange has collected a new attempt
        return False
    if notebook and notebook not in (*entry.staged, *copied):
        note.unlink(missing_ok=True)
        shown = attempts[entry.attempt]
        original = attempts.get(shown.original, shown)
        mends = [attempt.mend for attempt in attempts.values() if original.id in (attempt.original, attempt.id)]
        where = path.relative_to(term.course.root).as_posix()
        mended = replace(original, file=where, digest=term.store.keep(path.read_bytes()), problem=None, reason="")
        mended = replace(mended, notes=(), doubts=(), beside="", mend=max(mends) + 1, original=original.id)
        term.store.add_attempt(mended)
        term.store.set_entry(replace(entry, attempt=mended.id, staged=(notebook, stamp)))
        return True
    others = [
        file for file in found if file.has_suffix(".ipynb", ".zip") and len(file.parts) == 3 and file.disk != path
    ]
    return (bool(notebook) or not any(file.kind != "folder" and file.name != TIMESTAMP for file in found)) and all(
        term.store.has(_digest(file.disk)) for file in others
    )


def stage(term: Term, entry: Entry, standing: Standing) -> Entry:
    """Put a copy of the attempt that counts where `nbgrader autograde` looks. Only recorded work is ever replaced."""
    attempt, path = standing.counted, term.course.submitted(entry.key, entry.lesson)
    assert attempt is not None
    stamp, before = path.with_name(TIMESTAMP), _digest(path)
    is_recorded = term.store.has(before) if before else not path.is_symlink() and not path.exists()
    if not is_recorded:
        return replace(entry, attempt=attempt.id)

    if not attempt.problem and term.store.has(attempt.digest) and not _lies_there(term, attempt, path):
        time = standing.submitted_at
        stamped = f"{time:%Y-%m-%d %H:%M:%S.%f} UTC".encode() if time else b""
        wanted = (attempt.digest, hashlib.sha256(stamped).hexdigest() if time else "")
        if wanted != (before, _digest(stamp)):
            files.write(path.with_name(COPIED), " ".join([before, _digest(stamp), *wanted]))
            files.write(path, term.store.read(attempt.digest))
            files.write(stamp, stamped) if time else stamp.unlink(missing_ok=True)
            files.write(path.with_name(COPIED), " ".join(wanted))
    return replace(entry, attempt=attempt.id, staged=(_digest(path), _digest(stamp)))


def _lies_there(term: Term, attempt: Attempt, path: Path) -> bool:
    """Whether the attempt came from submitted/, where it needs no copy and its timestamp is the exchange's own."""
    root = term.course.submitted_folder
    for place in map(Path, attempt.places):
        if place.is_relative_to(root) and (place.parent == path.parent or not path.exists()):
            return _digest(path if attempt.mend else place) == attempt.digest
    return False


def _digest(path: Path) -> str:
    """Empty for what can't be a notebook."""
    if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_NOTEBOOK_BYTES:
        return ""
    return hashlib.sha256(path.read_bytes()).hexdigest()
