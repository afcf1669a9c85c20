"""Whose file is it? The naming schemes of Canvas, Moodle and nbgrader's folder."""

import os
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from kernellab_grader.intake.files import File

CHECKPOINTS = ".ipynb_checkpoints"

_CANVAS_ANONYMOUS = re.compile(
    r"(?P<name>)(?P<late>LATE_)?(?P<id>anon_[0-9A-Za-z]+)_(?P<attempt>\d{1,18})_(?P<file>.*)"
)
_CANVAS = re.compile(r"(?P<name>.*?)(?:^|_)(?P<late>LATE_|late_)?(?P<id>\d+)_(?P<attempt>\d{1,18})_(?P<file>.*)")
_CANVAS_TYPED = re.compile(
    r"(?P<name>.*?)(?:^|_)(?P<late>LATE_|late_)?(?P<id>\d+|anon_[0-9A-Za-z]+)_(?P<attempt>)(?P<file>(?:text|link)\.html)"
)
_MOODLE = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")


@dataclass(frozen=True)
class Sent:
    """A file, and what its path says about it."""

    file: File
    platform: str  # "canvas", "moodle" or "folder"
    student_id: str
    filename: str  # as the student named it
    name: str = ""
    folder: str = ""  # in nbgrader's layout, the folder that stands for the lesson
    attempt: int = 0  # Canvas numbers its attachments in the order in which they arrive
    late: bool = False
    label: str = ""  # the name by which the platform knows whom feedback is for
    is_timestamp: bool = False

    def holding(self, member: File) -> "Sent":
        return replace(self, file=member, filename=member.name, is_timestamp=False)


def assign(files: list[File], lessons: Collection[str]) -> tuple[list[Sent], list[File]]:
    """The files that are some student's, and those that are nobody's."""
    owned = [_moodle(file) for file in files]
    if not any(owned):
        depth = _canvas_depth(files, lessons)
        if depth is not None:
            owned = [_canvas(file, depth) for file in files]
        else:
            depth = _student_depth(files, lessons)
            loose = not any(len(file.folders) > depth for file in files if CHECKPOINTS not in file.parts)
            owned = [_in_folder(file, depth, loose) for file in files]
    strays = [file for file, sent in zip(files, owned, strict=True) if sent is None and file.kind != "folder"]
    return [sent for sent in owned if sent], [file for file in strays if CHECKPOINTS not in file.parts]


def is_named_by_platform(file: File) -> bool:
    return bool(_moodle(file) or _canvas_name(file.name))


def _moodle(file: File) -> Sent | None:
    for index, part in enumerate(file.parts):
        if match := _MOODLE.fullmatch(part):
            filename = match["file"] if index == len(file.parts) - 1 else file.name
            # Moodle splits the label at underscores to find the participant, so the name may have none.
            label = f"{match['name'].replace('_', ' ')}_{match['id']}_assignsubmission_file_"
            return Sent(file, "moodle", match["id"], filename, match["name"], label=label)
    return None


def _canvas_name(name: str) -> re.Match[str] | None:
    return _CANVAS_ANONYMOUS.fullmatch(name) or _CANVAS.fullmatch(name) or _CANVAS_TYPED.fullmatch(name)


def _canvas(file: File, depth: int) -> Sent | None:
    match = _canvas_name(file.parts[depth]) if len(file.parts) > depth else None
    if not match:
        return None
    filename = match["file"] if len(file.parts) == depth + 1 else file.name
    label = match.string[: match.start("file")] if match["attempt"] else ""
    attempt, late = int(match["attempt"] or 0), bool(match["late"])
    return Sent(file, "canvas", match["id"], filename, match["name"], attempt=attempt, late=late, label=label)


def _canvas_depth(files: list[File], lessons: Collection[str]) -> int | None:
    """Canvas puts everyone's files side by side. One student's `hw_1_2_final.ipynb` in a folder isn't that."""
    files = [file for file in files if file.kind != "folder" and CHECKPOINTS not in file.parts]
    shared = _shared_folders([file for file in files if file.has_suffix(".ipynb", ".zip")] or files)
    users = {match["id"] for file in files if file.folders == shared and (match := _canvas_name(file.name))}
    return len(shared) if len(users) > 1 or (users and not set(shared[1:]) & set(lessons)) else None


def _student_depth(files: list[File], lessons: Collection[str]) -> int:
    """How many folders wrap the students' own, as `submitted/` does."""
    known = {lesson.casefold() for lesson in lessons}
    paths = {path for file in files if (path := _up_to_lesson(file.folders, known))}
    if paths:
        votes = Counter(len(path) - 2 for path in paths)
        return min(votes, key=lambda depth: (-votes[depth], depth))
    work = [file for file in files if file.kind != "folder" and CHECKPOINTS not in file.parts]
    shared = _shared_folders(work)
    one_student = shared and sum(file.has_suffix(".ipynb", ".zip") for file in work) < 2
    return len(shared) - 1 if one_student and all(file.folders == shared for file in work) else len(shared)


def _up_to_lesson(folders: tuple[str, ...], known: set[str]) -> tuple[str, ...]:
    for index in range(1, len(folders)):
        if folders[index].casefold() in known:
            return folders[: index + 1]
    return ()


def _shared_folders(files: list[File]) -> tuple[str, ...]:
    return tuple(os.path.commonprefix([list(file.folders) for file in files]))  # noqa: RUF071, RUF100


def _in_folder(file: File, depth: int, loose: bool) -> Sent | None:
    parts = file.parts[depth:]
    if not parts or parts[0] == CHECKPOINTS:
        return None
    if len(parts) == 1 and file.kind == "file":
        # A student's folder may come zipped, and a heap of notebooks may be named after their authors.
        named = file.has_suffix(".zip") or (loose and file.has_suffix(".ipynb"))
        return Sent(file, "folder", PurePosixPath(file.name).stem, file.name) if named else None
    in_subfolder = len(parts) > 2 or (len(parts) == 2 and file.kind != "file" and not file.has_suffix(".ipynb"))
    folder = parts[1] if in_subfolder and parts[1] != CHECKPOINTS else ""
    return Sent(file, "folder", parts[0], file.name, folder=folder, is_timestamp=parts[2:] == ("timestamp.txt",))
