"""Runs a function that can't be trusted in a child process, and says what it did wrong."""

from kernellab.runner import wire
from kernellab.runner.kernel import Kernel, pack, unpack
from kernellab.runner.lenders import ANSWER_MODULES
from kernellab.runner.outcome import DID_NOT_RUN, NOT_THEIR_OWN, UNSAFE, Fault, KernelError, Outcome
from kernellab.runner.server import Limits, configure
from kernellab.runner.session import Session

__all__ = [
    "ANSWER_MODULES",
    "DID_NOT_RUN",
    "NOT_THEIR_OWN",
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
    "wire",
]
