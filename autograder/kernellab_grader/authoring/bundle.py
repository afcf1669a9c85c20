"""`kernellab bundle`: one zip with all that a student needs."""

from pathlib import Path

from kernellab_grader.authoring.leaks import LeakGuard
from kernellab_grader.authoring.overwriting import require_zip_name
from kernellab_grader.authoring.proof import reminders
from kernellab_grader.authoring.release import prepare, students_files
from kernellab_grader.authoring.scaffold import template
from kernellab_grader.authoring.wheels import student_wheel
from kernellab_grader.course import files
from kernellab_grader.course.config import CELL_SECONDS
from kernellab_grader.course.layout import Course
from kernellab_grader.course.paths import CONFIG

EXTRAS = ("lab", "nbgrader", "pretrained")  # for a student's own computer, or a hub. Colab gets the wheel alone
CONDA_NAMES = {"matplotlib": "matplotlib-base"}


def bundle(course: Course, lessons: list[str], out: Path) -> list[str]:
    """Returns warnings. The notebooks come straight from the masters, so nothing in assignments/ can slip in."""
    require_zip_name(out)
    masters, handouts = prepare(course, lessons)
    wheel = student_wheel()
    guard = LeakGuard(course, masters.values())
    for name, data in wheel.members.items():
        if not name.endswith(".npz"):
            guard.check_text(f"{out}: {name}", data.decode("utf-8", "replace"))

    packages = [f"{CONDA_NAMES.get(needed.name, needed.name)}{needed.specifier}" for needed in wheel.needs(EXTRAS)]
    work = {path: data for each in handouts.items() for path, data in students_files(course, *each).items()}
    listed = [f"- `{lesson}/{name}.ipynb`" for lesson in lessons for name in course.notebooks(lesson)]
    texts = {
        "README.md": template("student-readme.md", lessons="\n".join(listed)),
        CONFIG: f"# For the Validate button: compiling takes a while.\nc.Execute.timeout = {CELL_SECONDS}\n",
        "requirements.txt": template("requirements.txt", extras=",".join(EXTRAS), version=wheel.version),
        "environment.yml": template("environment.yml", packages="\n  - ".join(packages), wheel=wheel.filename),
    }
    members = {name: text.encode("utf-8") for name, text in texts.items()}
    files.write(out, files.zip_bytes(members | work | {f"wheels/{wheel.filename}": wheel.content}))
    return reminders(course, [masters[lesson] for lesson in lessons])
