"""A command may replace what kernellab wrote, but never a person's work."""

import zipfile
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import compute_checksum, is_solution

from kernellab.errors import KernellabError
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.course.paths import RELEASE
from kernellab_grader.notebooks.exercises import is_carrier
from kernellab_grader.notebooks.install_cell import is_install_cell
from kernellab_grader.notebooks.pairs import cell_id, keep_copy


def spare_work(course: Course, lesson: str, handout: NotebookNode) -> list[str]:
    """Call this before `handout` is written to assignments/. Returns what the instructor should know."""
    for name in course.notebooks(lesson):
        _require_untouched(course.handout(lesson, name), handout)
    # Any other file may be an earlier release's or someone's work, and nothing tells which.
    notes = []
    for name, content in course.contents(lesson).handed_out().items():
        path = course.root / RELEASE / lesson / name
        if path.is_file() and path.read_bytes() != content:
            notes.append(f"{RELEASE}/{lesson}/{name}: what it held is kept as {keep_copy(course, path)}")
    return notes


def _require_untouched(path: Path, handout: NotebookNode) -> None:
    """Refuse a notebook in which someone has answered, edited or added a cell. Running it changes nothing."""
    try:
        cells = nbformat.read(path, 4).cells
    except (FileNotFoundError, ValueError):
        return
    staying = {"", *(cell.source.strip() for cell in handout.cells)}
    has_our_ids = any(map(_has_its_id, cells))  # plain nbgrader's are of any kind
    typed = [cell for cell in cells if cell.source.strip() not in staying and not _is_as_released(cell, has_our_ids)]
    if typed:
        work = "answers" if any(map(is_solution, typed)) else "changes"
        raise KernellabError(f"{path} has {work} typed into it, which a release would lose. Move it away first.")


def _is_as_released(cell: NotebookNode, has_our_ids: bool) -> bool:
    if "checksum" in (marks := cell.metadata.get("nbgrader", {})):
        return bool(marks["checksum"] == compute_checksum(cell))
    if is_solution(cell):
        return False
    return not has_our_ids or _has_its_id(cell) or is_carrier(cell.source) or is_install_cell(cell.source)


def _has_its_id(cell: NotebookNode) -> bool:
    """A released cell's id follows from its content."""
    return bool(cell.get("id", "").startswith(cell_id(cell)))


def require_zip_name(out: Path) -> None:
    """Only an earlier bundle or autograder is replaced: not the gradebook, nor a download of students' work."""
    if out.suffix.lower() != ".zip" or out.is_dir():
        raise KernellabError(f"{out}: name a file that ends in .zip")
    if out.exists() and out.stat().st_size and not _is_packed_by_kernellab(out):
        raise KernellabError(f"{out} exists, and isn't as kernellab packed it. Give another name.")


def _is_packed_by_kernellab(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    has_wheel = any(member.filename.startswith("wheels/kernellab-") for member in members)
    return has_wheel and all(member.date_time == files.ZIP_DATE for member in members)
