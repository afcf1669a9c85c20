"""Find the first layer of a network that goes wrong, and see where."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kernellab.debugger.comparison import diff
    from kernellab.debugger.explorer.widget import explore
    from kernellab.debugger.hunt import BugHunt
    from kernellab.debugger.inputs import photos

__all__ = ["BugHunt", "diff", "explore", "photos"]

# Names load on first use, so that `kl.diff` doesn't wait for the explorer's widgets.
_HOMES = {"BugHunt": "hunt", "diff": "comparison", "explore": "explorer.widget", "photos": "inputs"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
