"""`kernellab release`: masters → source notebooks, handouts and the gradebook's list of cells."""

from collections.abc import Iterator

from nbformat import NotebookNode

from kernellab_grader.authoring.leaks import LeakGuard
from kernellab_grader.authoring.overwriting import spare_work
from kernellab_grader.course import files
from kernellab_grader.course.contents import is_litter
from kernellab_grader.course.layout import Course
from kernellab_grader.course.paths import RELEASE
from kernellab_grader.grading.lessons import record_lesson
from kernellab_grader.notebooks.handouts import carried_exercises, handout
from kernellab_grader.notebooks.install_cell import is_install_cell
from kernellab_grader.notebooks.pairs import Master, as_files, read_master, save_master
from kernellab_grader.records.gradebook import open_gradebook


def prepare(course: Course, lessons: list[str]) -> tuple[dict[str, Master], dict[str, NotebookNode]]:
    """Every master, and the handouts of these lessons, checked for leaks. Writes nothing."""
    masters = {lesson: read_master(course, lesson) for lesson in course.lessons}
    guard = LeakGuard(course, masters.values())
    handouts = {lesson: handout(course, masters[lesson]) for lesson in lessons}
    for lesson, notebook in handouts.items():
        for number, cell in enumerate((each for each in notebook.cells if not is_install_cell(each.source)), start=1):
            guard.check_cell(f"{masters[lesson].path}: cell {number}", cell.source)
        for name, source in carried_exercises(course, notebook).items():
            guard.check_text(str(course.root / "exercises" / name), source.decode("utf-8", "replace"))
        for name, content in course.contents(lesson).handed_out().items():
            guard.check_file(str(course.folder(lesson) / name), content)
    return masters, handouts


def students_files(course: Course, lesson: str, handout: NotebookNode) -> dict[str, bytes]:
    """All that students get of a lesson, by its path in assignments/."""
    notebooks = {f"{name}.ipynb": content for name, content in as_files(lesson, handout).items()}
    return {f"{lesson}/{name}": data for name, data in (notebooks | course.contents(lesson).handed_out()).items()}


def release(course: Course, lessons: list[str], drop_marks: bool = False) -> list[str]:
    """Returns a line or more about each lesson. A course with no gradebook yet doesn't get one."""
    masters, handouts = prepare(course, lessons)
    lines = [note for lesson in lessons for note in spare_work(course, lesson, handouts[lesson])]
    if course.has_gradebook:
        with open_gradebook(course) as gradebook:
            for lesson in lessons:
                record_lesson(gradebook, course, masters[lesson], drop_marks)
    for lesson in lessons:
        notes = save_master(course, masters[lesson])
        for name, content in students_files(course, lesson, handouts[lesson]).items():
            changed = files.write(course.root / RELEASE / name, content)
            lines.append(f"{RELEASE}/{name}: {'written' if changed else 'up to date'}")
        lines += [f"  {note}" for note in notes]
    return lines + list(strays(course))


def drift(course: Course, lessons: list[str]) -> list[str]:
    """How assignments/ differs from what a release would write."""
    _, handouts = prepare(course, lessons)
    problems = []
    for lesson, notebook in handouts.items():
        for name, content in students_files(course, lesson, notebook).items():
            if not (path := course.root / RELEASE / name).is_file():
                problems.append(f"{RELEASE}/{name} is missing")
            elif path.read_bytes().replace(b"\r\n", b"\n") != content.replace(b"\r\n", b"\n"):
                problems.append(f"{RELEASE}/{name} differs from its master")
    return problems + list(strays(course))


def strays(course: Course, lesson_folder: str = "*") -> Iterator[str]:
    """nbgrader's exchange would hand out anything that is in a lesson's folder."""
    expected = set()
    for lesson in course.lessons:
        expected |= {course.handout(lesson, name) for name in course.notebooks(lesson)}
        expected |= {course.root / RELEASE / lesson / name for name in course.contents(lesson).handed_out()}
    for path in sorted((course.root / RELEASE).glob(f"{lesson_folder}/**/*")):
        relative = path.relative_to(course.root)
        if path.is_file() and path not in expected and not is_litter(relative):
            yield f"{relative} comes from no master, and students would get it"
