"""Where feedback pages go, and the zips that carry them back to a platform."""

import zipfile
from pathlib import Path

from kernellab_grader.course import files
from kernellab_grader.exports.rows import Row
from kernellab_grader.intake.ids import can_name_folder, hashed_key
from kernellab_grader.intake.register import Register


def feedback_path(out: Path, register: Register, key: str, lesson: str) -> Path:
    """The folder has the student's real id, unless no folder can, or it would be another's but for case."""
    student_id = register.students[key].id if key in register.students else key
    folder = student_id if can_name_folder(student_id) and not _has_twin(register, key, student_id) else key
    return out / "feedback" / folder / lesson / f"{lesson}.html"


def _has_twin(register: Register, key: str, student_id: str) -> bool:
    if not key.startswith(hashed_key(student_id)):
        return False
    folded = student_id.casefold()
    return any(other != key and folded == person.id.casefold() for other, person in register.students.items())


def write_feedback_zip(path: Path, out: Path, register: Register, named: dict[str, Row]) -> list[Path]:
    """Zip the pages that are ready for their students, under the given names. Returns the zip, if there is one."""
    pages = {
        name.replace("\\", "_").lstrip(".~/"): page
        for name, row in named.items()
        if row.is_feedback_ready and (page := feedback_path(out, register, row.key, row.lesson)).is_file()
    }
    if not pages:
        path.unlink(missing_ok=True)
        return []
    with (
        files.replacing(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for name, page in pages.items():
            archive.write(page, name)
    return [path]
