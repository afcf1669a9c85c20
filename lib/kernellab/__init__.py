"""Write Numba kernels for a convolutional network, and find out whether they are right."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kernellab.system.threads import follow_quota

if TYPE_CHECKING:
    from kernellab.checker import assert_kernel, check
    from kernellab.checker.builder import Builder
    from kernellab.debugger import diff, explore
    from kernellab.errors import KernellabError
    from kernellab.importers import load_model
    from kernellab.questions import score
    from kernellab.runner.exams import hide_lines
    from kernellab.training.gradcheck import gradcheck
    from kernellab.training.live import train

__all__ = [
    "Builder",
    "KernellabError",
    "assert_kernel",
    "check",
    "diff",
    "explore",
    "gradcheck",
    "hide_lines",
    "load_model",
    "score",
    "train",
]

# Names load on first use: the runner imports this package in a sandbox that has no golden.
_HOMES = {
    "Builder": "checker.builder",
    "KernellabError": "errors",
    "assert_kernel": "checker",
    "check": "checker",
    "diff": "debugger",
    "explore": "debugger",
    "gradcheck": "training.gradcheck",
    "hide_lines": "runner.exams",
    "load_model": "importers",
    "score": "questions",
    "train": "training.live",
}
_MODULES = {"datasets", "exercises", "golden", "gpu", "nn", "plots", "pretrained", "questions", "simd"}

follow_quota()


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"kernellab.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"kernellab.{name}")
    raise AttributeError(f"module 'kernellab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*_HOMES, *_MODULES})
