"""`kernellab release`: masters → source notebooks, handouts and the gradebook's list of cells."""

from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import compute_checksum, is_solution

from kernellab.errors import KernellabError
from kernellab_grader.authoring.leaks import LeakGuard
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course, is_litter
from kernellab_grader.course.paths import RELEASE
from kernellab_grader.grading.lessons import record_lesson
from kernellab_grader.notebooks.handouts import carried_exercises, handout
from kernellab_grader.notebooks.pairs import Master, as_json, read_master, save_master
from kernellab_grader.records.gradebook import open_gradebook


def prepare(course: Course, lessons: list[str]) -> tuple[dict[str, Master], dict[str, NotebookNode]]:
    """Every master, and the handouts of these lessons, checked for leaks. Writes nothing."""
    masters = {lesson: read_master(course, lesson) for lesson in course.lessons}
    guard = LeakGuard(course, masters.values())
    handouts = {lesson: handout(course, masters[lesson]) for lesson in lessons}
    for lesson, notebook in handouts.items():
        for number, cell in enumerate(notebook.cells, start=1):
            guard.check_cell(f"{course.master(lesson)}: cell {number}", cell.source)
        for name, source in carried_exercises(course, notebook).items():
            guard.check_text(str(course.root / "exercises" / name), source.decode("utf-8", "replace"))
    return masters, handouts


def release(course: Course, lessons: list[str], drop_marks: bool = False) -> list[str]:
    """Returns a line or more about each lesson. A course with no gradebook yet doesn't get one."""
    masters, handouts = prepare(course, lessons)
    for path in filter(_has_answers, map(course.handout, lessons)):
        raise KernellabError(f"{path} has answers typed into it, which a release would overwrite. Move it away first.")
    if course.has_gradebook:
        with open_gradebook(course) as gradebook:
            for lesson in lessons:
                record_lesson(gradebook, course, masters[lesson], drop_marks)
    lines = []
    for lesson in lessons:
        notes = save_master(course, masters[lesson])
        changed = files.write(course.handout(lesson), as_json(handouts[lesson]))
        lines.append(f"{course.handout(lesson).relative_to(course.root)}: {'written' if changed else 'up to date'}")
        lines += [f"  {note}" for note in notes]
    return lines + list(_strays(course))


def drift(course: Course, lessons: list[str]) -> list[str]:
    """How assignments/ differs from what a release would write."""
    _, handouts = prepare(course, lessons)
    problems = []
    for lesson, notebook in handouts.items():
        path = course.handout(lesson)
        if not path.is_file():
            problems.append(f"{path.relative_to(course.root)} is missing")
        elif path.read_text(encoding="utf-8", errors="replace") != as_json(notebook):
            problems.append(f"{path.relative_to(course.root)} differs from its master")
    return problems + list(_strays(course))


def _has_answers(handout: Path) -> bool:
    """A released cell carries the checksum of its stub."""
    try:
        cells = nbformat.read(handout, 4).cells
    except (FileNotFoundError, ValueError):
        return False
    return any(is_solution(cell) and cell.metadata.nbgrader.get("checksum") != compute_checksum(cell) for cell in cells)


def _strays(course: Course) -> Iterator[str]:
    """nbgrader's exchange would hand out anything that is in a lesson's folder."""
    expected = {course.handout(lesson) for lesson in course.lessons}
    for path in sorted((course.root / RELEASE).glob("*/**/*")):
        relative = path.relative_to(course.root)
        if path.is_file() and path not in expected and not is_litter(relative):
            yield f"{relative} comes from no master, and students would get it"
