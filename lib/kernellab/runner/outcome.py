"""What comes back from a call."""

from dataclasses import dataclass
from typing import Any

from kernellab.errors import KernellabError
from kernellab.faults import Fault


@dataclass(frozen=True)
class Outcome:
    """One call. An unsafe call that ran to its end has both a value and a fault."""

    value: Any = None
    fault: Fault | None = None
    printed: str = ""
    aliases: bool = False  # the value shared memory with an argument
    suspect: Fault | None = None  # legal, but the likely cause if the value is wrong
    uncompiled: bool = False  # a checked call of a wrapper that called nothing compiled


class KernelError(KernellabError):
    """A kernel gave no usable answer."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault


class CheckerError(RuntimeError):
    """kernellab itself failed. It says nothing about the kernel, so it must never become a verdict."""
