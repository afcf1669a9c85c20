"""The exercises. Each is one file in this folder that sets `exercise`; files that start with `_` are shared parts."""

import pkgutil
import runpy
from contextlib import suppress
from importlib import import_module
from os import PathLike
from pathlib import Path

from kernellab.errors import KernellabError
from kernellab.exercises._cases import Case, Draw
from kernellab.exercises._exercise import OFF_THE_ARRAY, Bug, Exercise, Working, widened
from kernellab.exercises._tolerance import exact, rounding

__all__ = ["Bug", "Case", "Draw", "Exercise", "Working", "exact", "get", "load", "names", "rounding"]

_loaded: dict[str, Exercise] = {}


def names() -> list[str]:
    """The exercises that come with kernellab, and those that `load` has read."""
    return sorted({*_built_in(), *_loaded})


def get(exercise: str | PathLike[str] | Exercise) -> Exercise:
    """Find an exercise by its name, or by the path of its .py file."""
    if isinstance(exercise, Exercise):
        return exercise
    if isinstance(exercise, PathLike) or (isinstance(exercise, str) and exercise.endswith(".py")):
        return load(exercise)
    if exercise not in names():
        raise KernellabError(f"there is no exercise {exercise!r}. The exercises are: {', '.join(names())}")
    return _loaded.get(exercise) or import_module(f"{__name__}.{exercise}").exercise


def load(path: str | PathLike[str]) -> Exercise:
    """Run a file that sets `exercise = Exercise(...)`. From then on, `get` and `check` know it by its name."""
    path = Path(path)
    if not path.is_file():
        raise KernellabError(f"{path}: there is no such file")
    try:
        exercise = runpy.run_path(str(path)).get("exercise")
        if not isinstance(exercise, Exercise):
            raise KernellabError("it must set `exercise = Exercise(golden, cases)`")
        if exercise.name in _built_in():
            raise KernellabError(f"kernellab has an exercise {exercise.name!r} already. Give yours another `name=`")
        _rehearse(exercise)
    except KernellabError as error:
        raise KernellabError(f"{path}: {error}") from error
    except Exception as error:
        raise KernellabError(f"{path}: {type(error).__name__}: {error}") from error
    _loaded[exercise.name] = exercise
    return exercise


def _rehearse(exercise: Exercise) -> None:
    """Raise now whatever the file's functions would raise in the middle of a student's check."""
    cases = exercise.cases(seed=0)
    for case in cases:
        exercise.tolerance(case.args, exercise.expected(case.args))
    for bug in exercise.bugs:
        with suppress(*OFF_THE_ARRAY):
            bug.mutate(exercise.golden)(*widened(cases[0].args))


def _built_in() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
