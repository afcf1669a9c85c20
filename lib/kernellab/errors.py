"""Errors that a user can mend. The command line prints them as one line."""

import re
from importlib import import_module
from types import ModuleType


class KernellabError(ValueError):
    """Bad input. The message names the file or the layer, and the cause."""


class ShapeError(KernellabError):
    """Arrays whose shapes don't fit an operator."""


class MissingExtraError(KernellabError, ImportError):
    """An optional dependency isn't installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        packages = " ".join(f'"{needed}"' for needed in _requirements(extra))
        raise MissingExtraError(
            f"this needs {module}, from kernellab's extra '{extra}'. Run: pip install {packages}"
        ) from error


def has_extra(extra: str) -> bool:
    """Whether each of its packages is installed. None is imported."""
    from importlib.metadata import distributions

    names = [re.split(r"[^\w.-]", needed)[0] for needed in _requirements(extra)]
    return all(any(distributions(name=name)) for name in names)


def missing_extra(command: str, extra: str) -> MissingExtraError:
    return MissingExtraError(
        f"'kernellab {command}' needs the extra '{extra}'. In kernellab's source folder, run: pip install '.[{extra}]'"
    )


def _requirements(extra: str) -> list[str]:
    """By their own names, which pip finds from any folder, whether kernellab came from a checkout or a bundle."""
    from importlib.metadata import requires

    split = (line.partition(";") for line in requires("kernellab") or ())
    return [needed.strip() for needed, _, marker in split if re.search(rf"""extra == ['"]{extra}['"]""", marker)]
