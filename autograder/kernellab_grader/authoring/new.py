"""`kernellab new`: an exercise and its lesson, which work as they are written."""

import keyword
import re
from pathlib import Path

from kernellab import exercises
from kernellab.errors import KernellabError
from kernellab_grader.authoring.scaffold import template
from kernellab_grader.course import files
from kernellab_grader.course.layout import Course

# The two templates use these for something else.
TAKEN = {"np", "kl", "njit", "range", "cases", "exercise", "sign_kept", "setup", "report", "question", "hidden"}


def new(course: Course, name: str, lesson: str | None = None) -> list[Path]:
    """Returns the files written: both, or neither."""
    lesson = lesson or name
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name):
        raise KernellabError(f"{name!r} can't name a kernel. Use up to 60 of a-z, 0-9 and _, as in leaky_relu.")
    if keyword.iskeyword(name) or name in TAKEN:
        raise KernellabError(f"{name!r} means something else in Python or in a lesson. Choose another name.")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", lesson):
        raise KernellabError(f"{lesson!r} can't name a lesson. Use up to 60 letters, digits, _ and -, as in 10_leaky.")
    exercise, master = course.root / "exercises" / f"{name}.py", course.master(lesson)
    for path in (exercise, master.parent):
        if path.exists() or path.is_symlink():
            raise KernellabError(f"{path} already exists, and new never overwrites. Choose another name.")
    if name in exercises.built_in():
        raise KernellabError(f"kernellab has an exercise {name!r} already. Choose another name.")

    files.write(exercise, template("exercise.txt", name=name))
    try:
        files.write(master, template("lesson.txt", name=name))
    except OSError:
        exercise.unlink()
        raise
    return [exercise, master]
