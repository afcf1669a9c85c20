"""What Numba takes the processor and the GPU to be."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from numba.core import codegen, config


def cpu_features() -> list[str]:
    """LLVM's names for what Numba may use of the processor, such as "+avx2"."""
    return (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")


def reread_environment() -> None:
    config.reload_config()


def pretend_gpu(compute_capability: tuple[int, int], launcher: Callable[..., Any]) -> None:
    """From now on, `kernel[blocks, threads]` gives what `launcher(kernel, ...)` returns."""
    from numba.cuda import dispatcher

    # A device function is compiled for the GPU at hand, so there must seem to be one.
    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=compute_capability)
    dispatcher.CUDADispatcher.__getitem__ = dispatcher.CUDADispatcher.forall = launcher
