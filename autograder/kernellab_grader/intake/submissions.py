"""Taking a download in: every submission gets an entry in the register, and a handle on its notebook."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kernellab.errors import KernellabError
from kernellab_grader.course import files
from kernellab_grader.intake.amendments import apply_options, check_options
from kernellab_grader.intake.dates import DateReader, find_zone
from kernellab_grader.intake.download import Choice, read_download
from kernellab_grader.intake.files import File
from kernellab_grader.intake.options import Options
from kernellab_grader.intake.recognition import Lessons
from kernellab_grader.intake.register import Entry, Person, Register


@dataclass(frozen=True)
class Submission:
    key: str  # the student's id in nbgrader's gradebook and folders
    student_id: str
    lesson: str
    digest: str
    notes: tuple[str, ...]
    problem: str | None  # a status, if there is nothing to grade
    reason: str
    submitted_at: datetime | None
    file: File

    def read(self) -> bytes:
        data = self.file.read()
        if hashlib.sha256(data).hexdigest() != self.digest:
            raise KernellabError(f"{self.file.disk} changed during grading. Run the command again.")
        return data

    def stage(self, submitted: Path) -> None:
        """Put a copy where `nbgrader autograde` looks, unless the original is already in that folder."""
        if self.problem or self.file.disk.resolve().is_relative_to(submitted.resolve()):
            return
        folder = submitted / self.key / self.lesson
        notebook, stamp = folder / f"{self.lesson}.ipynb", folder / "timestamp.txt"
        if not notebook.is_file() or hashlib.sha256(notebook.read_bytes()).hexdigest() != self.digest:
            files.write(notebook, self.read())
        if self.submitted_at:
            files.write(stamp, f"{self.submitted_at:%Y-%m-%d %H:%M:%S.%f} UTC".encode())
        else:
            stamp.unlink(missing_ok=True)


def take_in(
    register: Register, source: Path, masters: Mapping[str, Mapping[str, Any]], options: Options
) -> list[Submission]:
    """Read a download, and save what it and the options say. Nothing is saved if anything is refused."""
    check_options(register, list(masters), options)
    choices = read_download(source, Lessons(masters), options, register.notices)
    senders = [choice.candidate.sent for choice in choices]
    keys = register.enrol([Person(sent.student_id, sent.name) for sent in senders])

    taken: dict[tuple[str, str], Choice] = {}
    for key, choice in zip(keys, choices, strict=True):
        earlier = register.entries.get((key, choice.lesson))
        if (key, choice.lesson) in taken and choice.candidate.sent.student_id == key:
            continue  # a staged copy, beside the original with its odd id
        if choice.is_aside and earlier and not earlier.is_aside:
            register.notices.append(
                f"{register.students[key].id} also sent {choice.candidate.sent.filename}, a notebook of "
                f"{choice.lesson}. It doesn't replace what they handed in for that lesson."
            )
            if choice.instead_of is None:
                continue
            choice = choice.as_wrong_lesson(choice.instead_of)
            earlier = register.entries.get((key, choice.lesson))
        register.entries[key, choice.lesson] = _entry(key, choice, earlier, register)
        taken[key, choice.lesson] = choice

    at_hand = {choice.lesson for choice in taken.values() if not choice.is_aside} & set(masters)
    apply_options(register, list(masters), options, sorted(at_hand))
    register.save()
    return [_submission(register, register.entries[where], taken[where]) for where in sorted(taken)]


def _entry(key: str, choice: Choice, earlier: Entry | None, register: Register) -> Entry:
    found, sent = choice.candidate, choice.candidate.sent
    entry = Entry(
        key=key,
        lesson=choice.lesson,
        file="/".join(sent.file.parts),
        digest=found.digest,
        problem=found.problem,
        reason=found.reason,
        notes=list(choice.notes),
        doubts=list(choice.doubts),
        is_aside=choice.is_aside,
        platform=sent.platform,
        label=sent.label,
        marked_late=sent.late,
    )
    if earlier is None:
        register.set_time(entry, _exchange_time(choice, entry, register))
        return entry

    is_same = earlier.digest == entry.digest
    if sent.platform == "folder" and earlier.platform != "folder":
        if is_same:  # the staged copy of a platform's file
            entry = earlier
        entry.platform, entry.label, entry.marked_late = earlier.platform, earlier.label, earlier.marked_late
    entry.submitted_at, entry.time_in_gradebook = earlier.submitted_at, earlier.time_in_gradebook
    # A copy that the instructor has mended keeps the original's time, as it keeps its platform.
    is_mended = entry.platform != sent.platform and not choice.timestamp
    entry.time_from_sheet = earlier.time_from_sheet and (is_same or is_mended)
    register.set_time(entry, earlier.submitted_at if entry.time_from_sheet else _exchange_time(choice, entry, register))
    return entry


def _exchange_time(choice: Choice, entry: Entry, register: Register) -> str | None:
    if choice.timestamp is None:
        return None
    try:
        text = choice.timestamp.read(2**20).decode("utf-8-sig", "replace")
        # nbgrader takes a timestamp that names no zone to be in UTC.
        return DateReader(find_zone(register.timezone)).read(text, unnamed_zone=UTC).isoformat()
    except KernellabError as error:
        entry.doubts.append(f"timestamp.txt was ignored: {error}")
        return None


def _submission(register: Register, entry: Entry, choice: Choice) -> Submission:
    return Submission(
        key=entry.key,
        student_id=register.students[entry.key].id,
        lesson=entry.lesson,
        digest=entry.digest,
        notes=tuple(entry.notes),
        problem=entry.problem,
        reason=entry.reason,
        submitted_at=datetime.fromisoformat(entry.submitted_at) if entry.submitted_at else None,
        file=choice.candidate.sent.file,
    )
