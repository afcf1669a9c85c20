"""The exercises. Each is one file in this folder that sets `exercise`; common/ has what they share.

A course keeps its own in the same form, as exercises/NAME.py.
"""

import base64
import pkgutil
from functools import cache
from importlib import import_module
from os import PathLike
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab.exercises.common import course_files
from kernellab.exercises.common.cases import Case, Draw
from kernellab.exercises.common.exercise import Bug, Exercise, Working
from kernellab.faults import Diagnosis
from kernellab.golden.tolerance import exact, rounding

__all__ = ["Bug", "Case", "Draw", "Exercise", "Working", "exact", "get", "load", "names", "rounding", "unpack"]

_loaded: dict[str, Exercise] = {}


@cache
def built_in() -> tuple[str, ...]:
    """The names of the exercises that come with kernellab."""
    return tuple(module.name for module in pkgutil.iter_modules(__path__) if not module.ispkg)


def names() -> list[str]:
    """The exercises that come with kernellab, those that were loaded, and those of the course around this folder."""
    return sorted({*built_in(), *_loaded, *course_files.files_here()})


def get(exercise: str | PathLike[str] | Exercise) -> Exercise:
    """Find an exercise by its name, or by the path of its .py file."""
    if isinstance(exercise, Exercise):
        return exercise
    if isinstance(exercise, PathLike) or (isinstance(exercise, str) and exercise.endswith(".py")):
        return load(exercise)
    if exercise in built_in():
        return _built_in(exercise)
    if exercise not in names():
        raise KernellabError(
            f"there is no exercise {exercise!r}. If it is your course's own, run the notebook's first code cell. "
            f"The exercises are: {', '.join(names())}"
        )
    if exercise in _loaded:
        return _loaded[exercise]
    path = course_files.files_here()[exercise]
    return course_files.run(path, path.read_bytes())  # read each time, so that an edit counts with no restart


def load(path: str | PathLike[str]) -> Exercise:
    """Run a file that sets `exercise = Exercise(...)`. From then on, `get` and `check` know it by its name."""
    path = Path(path)
    if not path.is_file():
        raise KernellabError(f"{path}: there is no such file")
    return _register(path, path.read_bytes())


def unpack(name: str, encoded: str) -> None:
    """Load the exercise that a released notebook carries. Inside the course, the course's file counts instead."""
    if name not in course_files.files_here():
        _register(Path(course_files.FOLDER, f"{name}.py"), base64.b64decode(encoded))


@cache
def _built_in(name: str) -> Exercise:
    """A course's exercise may lean on the defaults that the manual gives. One of kernellab's must state everything."""
    exercise: Exercise = import_module(f"{__name__}.{name}").exercise
    slugs = [bug.slug for bug in (*exercise.bugs, *exercise.fits, *exercise.limits)]
    stated = {
        "its file's name": exercise.name == name,
        "a tolerance": exercise._tolerance,
        "a name for each output": len(exercise.outputs) == len(exercise.expected(exercise.cases(0)[0].args)),
        "known bugs": exercise.bugs,
        "a Diagnosis for each bug": all(isinstance(slug, Diagnosis) for slug in slugs),
    }
    if omitted := [what for what, is_stated in stated.items() if not is_stated]:
        raise KernellabError(f"the exercise {name} lacks {', and '.join(omitted)}")
    return exercise


def _register(path: Path, source: bytes) -> Exercise:
    exercise = course_files.run(path, source)
    if exercise.name in built_in():
        raise KernellabError(f"{path}: kernellab has an exercise {exercise.name!r} already. Give yours another name")
    _loaded[exercise.name] = exercise
    return exercise
