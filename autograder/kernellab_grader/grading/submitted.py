"""The course's submitted/ folder: work is collected and mended there, and copied there for nbgrader."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab_grader.course import files, joining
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
        if not is_wanted(key, lesson):
            continue
        entry = entries.get((key, lesson))
        if _is_accounted_for(term, entry, found, attempts) if entry else key in keys and _is_copy(term, key, lesson):
            continue
        for sent in filter(None, map(folders.in_folder, found)):
            owned.append(replace(sent, sender=keys.get(key, sent.sender)))
    store.add_attempts(reader.attempts(owned, folders.platform, root))


def _is_copy(term: Term, key: str, lesson: str) -> bool:
    """Whether the folder is as `stage` left it, in a run that was killed before it could store the first entry."""
    path = term.course.submitted(key, lesson)
    if not (copied := _copied(path)):
        return False
    notebook, stamp = _digest_of(lesson, _lying(term, Entry(key, lesson))), _digest(path.with_name(TIMESTAMP))
    return {notebook, stamp} <= {"", *copied} and (not notebook or term.store.has(notebook))


def _copied(path: Path) -> list[str]:
    """The digests in the note beside this notebook."""
    note = path.with_name(COPIED)
    return note.read_text(encoding="ascii", errors="replace").split() if _is_readable(note) else []


def _is_accounted_for(term: Term, entry: Entry, found: list[File], attempts: dict[str, Attempt]) -> bool:
    """Whether the folder holds nothing new, or only a mended copy, which this records."""
    path = term.course.submitted(entry.key, entry.lesson)
    lying = _lying(term, entry)
    notebook, stamp = _digest_of(entry.lesson, lying), _digest(path.with_name(TIMESTAMP))
    copied = _copied(path)
    if notebook in copied and not term.store.has(notebook):
        raise KernellabError(
            f"{path.parent} is a copy of an attempt that the records lack. Were they restored from an older backup? "
            "Grade that attempt's download again, or delete this folder."
        )
    if stamp and stamp not in (*entry.staged, *copied):  # the exchange has collected a new attempt
        return False
    if notebook and notebook not in (*entry.staged, *copied):
        path.with_name(COPIED).unlink(missing_ok=True)
        shown = attempts[entry.attempt]
        original = attempts.get(shown.original, shown)
        mends = [attempt.mend for attempt in attempts.values() if original.id in (attempt.original, attempt.id)]
        where = (path if list(lying) == [entry.lesson] else path.parent).relative_to(term.course.root).as_posix()
        term.store.keep(joining.pack(entry.lesson, lying))
        mended = replace(original, file=where, digest=notebook, problem=None, reason="")
        mended = replace(mended, notes=(), doubts=(), beside="", mend=max(mends) + 1, original=original.id)
        term.store.add_attempt(mended)
        term.store.set_entry(replace(entry, attempt=mended.id, staged=(notebook, stamp)))
        return True
    own = [path.with_name(f"{name}.ipynb") for name in term.course.notebooks(entry.lesson)]
    others = [
        file for file in found if file.has_suffix(".ipynb", ".zip") and len(file.parts) == 3 and file.disk not in own
    ]
    return (bool(notebook) or not any(file.kind != "folder" and file.name != TIMESTAMP for file in found)) and all(
        term.store.has(_digest(file.disk)) for file in others
    )


def stage(term: Term, entry: Entry, standing: Standing) -> Entry:
    """Put a copy of the attempt that counts where `nbgrader autograde` looks. Only recorded work is ever replaced."""
    attempt, path = standing.counted, term.course.submitted(entry.key, entry.lesson)
    assert attempt is not None
    paths = {name: path.with_name(f"{name}.ipynb") for name in term.course.notebooks(entry.lesson)}
    stamp, lying = path.with_name(TIMESTAMP), _lying(term, entry)
    before = _digest_of(entry.lesson, lying)
    is_recorded = term.store.has(before) or all(term.store.has(_digest(paths[name])) for name in lying)
    if not is_recorded or any(os.path.lexists(paths[name]) for name in paths.keys() - lying.keys()):
        return replace(entry, attempt=attempt.id)

    after = before
    if not attempt.problem and term.store.has(attempt.digest) and not _lies_there(term, attempt, path.parent, before):
        time = standing.submitted_at
        stamped = f"{time:%Y-%m-%d %H:%M:%S.%f} UTC".encode() if time else b""
        wanted = (attempt.digest, hashlib.sha256(stamped).hexdigest() if time else "")
        if wanted != (before, _digest(stamp)):
            work = joining.unpack(entry.lesson, term.store.read(attempt.digest))
            # Each state on the way is named, so that a copy which was cut short isn't taken for a mend.
            steps = [before]
            for name in paths:
                lying = {key: data for key, data in lying.items() if key != name}
                lying |= {name: work[name]} if name in work else {}
                steps.append(term.store.keep(joining.pack(entry.lesson, lying)) if lying else "")
            term.store.commit()
            files.write(path.with_name(COPIED), " ".join([*steps, _digest(stamp), *wanted]))
            for name, copy in paths.items():
                files.write(copy, work[name]) if name in work else copy.unlink(missing_ok=True)
            files.write(stamp, stamped) if time else stamp.unlink(missing_ok=True)
            after = steps[-1]
            files.write(path.with_name(COPIED), " ".join([after, wanted[1]]))
    return replace(entry, attempt=attempt.id, staged=(after, _digest(stamp)))


def _lies_there(term: Term, attempt: Attempt, folder: Path, lying: str) -> bool:
    """Whether the attempt came from submitted/, where it needs no copy and its timestamp is the exchange's own."""
    places = [place for place in map(Path, attempt.places) if place.is_relative_to(term.course.submitted_folder)]
    if not (places := [place for place in places if place.parent == folder or not lying]):
        return False
    if attempt.mend:
        return lying == attempt.digest
    work = joining.unpack(attempt.lesson, term.store.read(attempt.digest))
    return {hashlib.sha256(data).hexdigest() for data in work.values()} <= set(map(_digest, places))


def _lying(term: Term, entry: Entry) -> dict[str, bytes]:
    """The files in the folder that bear the names of the lesson's notebooks."""
    paths = {name: term.course.submitted(entry.key, entry.lesson, name) for name in term.course.notebooks(entry.lesson)}
    return {name: path.read_bytes() for name, path in paths.items() if _is_readable(path)}


def _digest_of(lesson: str, work: Mapping[str, bytes]) -> str:
    return hashlib.sha256(joining.pack(lesson, work)).hexdigest() if work else ""


def _is_readable(path: Path) -> bool:
    return not path.is_symlink() and path.is_file() and path.stat().st_size <= MAX_NOTEBOOK_BYTES


def _digest(path: Path) -> str:
    """Empty for what can't be a notebook."""
    return hashlib.sha256(path.read_bytes()).hexdigest() if _is_readable(path) else ""
