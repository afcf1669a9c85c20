"""Finding and running the file of a course's own exercise."""

import stat
import sys
import traceback
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import ModuleType

from kernellab.errors import KernellabError
from kernellab.exercises.common.exercise import Exercise, predicted
from kernellab.exercises.common.kinds import misfit

FOLDER = "exercises"  # in the root of a course


def files_in(course: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(course.glob(f"{FOLDER}/[!._]*.py")) if path.is_file()}


def files_here() -> dict[str, Path]:
    """Those of the course that holds the working folder. A student's bundle has a config too, but no masters."""
    with suppress(OSError):
        for folder in (Path.cwd(), *Path.cwd().parents):
            has_masters = any((folder / name).is_dir() for name in ("solutions", ".kernellab"))
            is_anyones = folder.stat().st_mode & stat.S_ISVTX  # such as /tmp
            if has_masters and (folder / "nbgrader_config.py").is_file() and not is_anyones:
                return files_in(folder)
    return {}


@lru_cache(maxsize=64)
def run(path: Path, source: bytes) -> Exercise:
    """The exercise that the file declares. The same text gives the same object, so its reports are remembered."""
    # The runner refuses a kernel that reaches into a module of this package, so no one can borrow this golden.
    module = sys.modules[f"{__name__}.{path.stem}"] = ModuleType(f"{__name__}.{path.stem}")
    module.__file__ = str(path)
    try:
        exec(compile(source, path, "exec"), vars(module))
        exercise = vars(module).get("exercise")
        if not isinstance(exercise, Exercise):
            raise KernellabError("it must set `exercise = Exercise(golden, cases)`")
        _rehearse(exercise)
    except KernellabError as error:
        raise KernellabError(f"{path}: {error}") from error
    except (Exception, SystemExit) as error:
        raise KernellabError(f"{path}: {type(error).__name__}: {error}{_line(error, path)}") from error
    return exercise


def _rehearse(exercise: Exercise) -> None:
    """Raise now whatever the file's functions would raise in the middle of a student's check."""
    cases = exercise.cases(seed=0)
    for case in cases:
        exercise.reference(case)
    for bug in exercise.bugs:
        predicted(bug.mutate(exercise.golden), cases[0].args)
    if exercise.workload:
        exercise.timed(seed=0)
    if (exercise.computes or exercise.adapter) and (reason := misfit(exercise)):
        raise KernellabError(reason)


def _line(error: BaseException, path: Path) -> str:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == str(path)]
    return f" (line {lines[-1]})" if lines else ""
