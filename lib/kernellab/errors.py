"""Errors that a user can mend. The command line prints them as one line."""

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
        raise MissingExtraError(
            f"this needs {module}, which comes with kernellab's extra '{extra}'. "
            f'Run: pip install "kernellab[{extra}]"'
        ) from error
