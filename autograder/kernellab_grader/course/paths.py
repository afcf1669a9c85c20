"""The names of things in a course, and where the installed packages are."""

from importlib.util import find_spec
from pathlib import Path

FORMAT = 2  # of a course
CONFIG = "nbgrader_config.py"
POLICY = "policy.toml"
SOURCE = "solutions"
CONTENTS = "lesson.toml"  # in a lesson's folder: its notebooks, and the files that students get
RELEASE = "assignments"
PRIVATE = ".kernellab"  # kernellab's own files, which never go to students or into git
SECRET_FILE = f"{PRIVATE}/secret"
# Formgrader takes a submission as graded when the timestamps agree, and `release_feedback` needs both files.
EXCHANGE_FILES = ("timestamp.txt", "submission_secret.txt")


def exercise_files(course: Path) -> list[Path]:
    """The instructor's own exercises."""
    # kernellab.exercises would import NumPy, which nbgrader's config must not wait for.
    return [path for path in sorted(course.glob("exercises/[!._]*.py")) if path.is_file()]


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    assert spec and spec.origin, f"{name} is installed with the grader"
    return Path(spec.origin).parent
