"""Takes back the files that nbgrader copies from one step to the next."""

from pathlib import Path

from nbgrader.utils import remove, rmtree

from kernellab_grader.course.paths import EXCHANGE_FILES


def keep_only(folder: Path, suffix: str) -> None:
    """Files beside a master would reach the student, and Formgrader would serve a student's own pages and scripts."""
    for path in folder.glob("*"):
        if path.is_dir():
            rmtree(str(path))
        elif path.suffix != suffix and path.name not in EXCHANGE_FILES:
            remove(str(path))
