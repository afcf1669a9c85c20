"""nbgrader's folder, `<student>/<lesson>/*.ipynb`, and its looser forms. It has no sheets and takes no uploads."""

from collections import Counter
from collections.abc import Collection
from pathlib import PurePosixPath

from kernellab_grader.lms.files import File, shared_folders
from kernellab_grader.lms.platform import CHECKPOINTS, Platform, Sent
from kernellab_grader.records.facts import Sheet
from kernellab_grader.records.names import composed


class Folder(Platform):
    name, order, has_assignments = "folder", 100, False

    def read_download(self, files: list[File], lessons: Collection[str], rosters: list[Sheet]) -> list[Sent]:
        students = {handle for sheet in rosters for row in sheet.rows for handle in row.handles}
        depth = _student_depth(files, lessons, students)
        loose = not any(len(file.folders) > depth for file in files if CHECKPOINTS not in file.parts)
        return list(filter(None, (in_folder(file, depth, loose) for file in files)))


def in_folder(file: File, depth: int = 0, loose: bool = False) -> Sent | None:
    """`depth` folders wrap the students' own. If the files lie `loose`, each is named after its author."""
    parts = file.parts[depth:]
    if not parts or parts[0] == CHECKPOINTS:
        return None
    if len(parts) == 1 and file.kind == "file":
        named = file.has_suffix(".zip") or (loose and file.has_suffix(".ipynb"))
        return Sent(file, f"id:{composed(PurePosixPath(file.name).stem)}", file.name) if named else None
    in_subfolder = len(parts) > 2 or (len(parts) == 2 and file.kind != "file" and not file.has_suffix(".ipynb"))
    folder = parts[1] if in_subfolder and parts[1] != CHECKPOINTS else ""
    return Sent(
        file, f"id:{composed(parts[0])}", file.name, folder=folder, is_timestamp=parts[2:] == ("timestamp.txt",)
    )


def _student_depth(files: list[File], lessons: Collection[str], students: Collection[str]) -> int:
    """How many folders wrap the students' own, as `submitted/` does."""
    known = {lesson.casefold() for lesson in lessons}
    if paths := {path for file in files if (path := _up_to_lesson(file.folders, known))}:
        votes = Counter(len(path) - 2 for path in paths)
        return min(votes, key=lambda depth: (-votes[depth], depth))
    work = [file for file in files if file.kind != "folder" and CHECKPOINTS not in file.parts]
    shared = shared_folders(work)
    if listed := [depth for depth, folder in enumerate(shared) if f"id:{composed(folder)}" in students]:
        return listed[0]
    is_zipped = sum(file.has_suffix(".zip") for file in work) > 1
    if not shared or is_zipped or any(file.folders != shared for file in work):
        return len(shared)
    # All in one folder, so it is one student's <student>/<lesson>/ or <student>/.
    return max(len(shared) - 2, int(shared[0] == "submitted"))


def _up_to_lesson(folders: tuple[str, ...], known: set[str]) -> tuple[str, ...]:
    for index in range(1, len(folders)):
        if folders[index].casefold() in known:
            return folders[: index + 1]
    return ()


platform = Folder()
