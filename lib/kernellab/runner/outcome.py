"""What comes back from a call."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from kernellab.errors import KernellabError
from kernellab.faults import Fault

MARKED = -180.0  # Reads of this float32 are counted, which shows whether a sum that comes to it ever lay in memory.
CACHE_VARIABLE = "KERNELLAB_SIMULATED_CACHE"


class Accesses(NamedTuple):
    """What a checked call did with memory."""

    trips: int = 0  # reads and writes, each of one element or one vector
    trips_in_threads: int = 0  # those in a prange, after its first iteration
    writes_in_a_row: int = 0  # elements that lie just after the one that the same statement wrote last
    marked_reads: int = 0
    misses: int = 0  # of a simulated cache, which only a child with `CACHE_VARIABLE` set has


@dataclass(frozen=True)
class Outcome:
    """One call. An unsafe call that ran to its end has both a value and a fault."""

    value: Any = None
    fault: Fault | None = None
    printed: str = ""
    aliases: bool = False  # the value shared memory with an argument
    suspect: Fault | None = None  # legal, but the likely cause if the value is wrong
    uncompiled: bool = False  # a checked call of a wrapper that called nothing compiled
    accesses: Accesses = Accesses()  # noqa: RUF009 (a tuple)


class KernelError(KernellabError):
    """A kernel gave no usable answer."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault


class CheckerError(RuntimeError):
    """kernellab itself failed. It says nothing about the kernel, so it must never become a verdict."""
