"""Runs a function that can't be trusted in a child process, and says what it did wrong."""

from kernellab.faults import Fault
from kernellab.runner import wire
from kernellab.runner.forbidden import answer_paths
from kernellab.runner.kernel import Kernel, pack
from kernellab.runner.outcome import CheckerError, KernelError, Outcome
from kernellab.runner.packing.packed import unpack
from kernellab.runner.process import Limits, configure
from kernellab.runner.session import Session

__all__ = [
    "CheckerError",
    "Fault",
    "Kernel",
    "KernelError",
    "Limits",
    "Outcome",
    "Session",
    "answer_paths",
    "configure",
    "pack",
    "unpack",
    "wire",
]
