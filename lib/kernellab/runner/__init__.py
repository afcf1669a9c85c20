"""Runs a function that can't be trusted in a child process, and says what it did wrong."""

from kernellab.runner import wire
from kernellab.runner.kernel import Kernel, pack, unpack
from kernellab.runner.outcome import DID_NOT_RUN, UNSAFE, Fault, KernelError, Outcome
from kernellab.runner.server import Limits, configure, warm_up
from kernellab.runner.session import Session

__all__ = [
    "DID_NOT_RUN",
    "UNSAFE",
    "Fault",
    "Kernel",
    "KernelError",
    "Limits",
    "Outcome",
    "Session",
    "configure",
    "pack",
    "unpack",
    "warm_up",
    "wire",
]
