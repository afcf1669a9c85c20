"""What Numba takes the GPU to be."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from numba.core import config


def reread_environment() -> None:
    config.reload_config()


def pretend_gpu(compute_capability: tuple[int, int], launcher: Callable[..., Any]) -> None:
    """From now on, `kernel[blocks, threads]` gives what `launcher(kernel, ...)` returns."""
    from numba.cuda import dispatcher

    # A device function is compiled for the GPU at hand, so there must seem to be one.
    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=compute_capability)
    dispatcher.CUDADispatcher.__getitem__ = dispatcher.CUDADispatcher.forall = launcher
