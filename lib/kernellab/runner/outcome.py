"""What comes back from a call."""

from dataclasses import dataclass
from typing import Any

from kernellab.errors import KernellabError

NOT_THEIR_OWN = ("not-implemented", "not-jitted", "borrowed")
DID_NOT_RUN = (*NOT_THEIR_OWN, "typing-error", "exception", "crash", "hang", "bad-launch", "no-shared-memory")
UNSAFE = (
    *("out-of-bounds", "negative-index", "race", "uninitialized-output", "modifies-input"),
    *("missing-guard", "missing-syncthreads", "divergent-syncthreads"),
)


@dataclass(frozen=True)
class Fault:
    """Why a call didn't run or wasn't safe. `line` counts from the top of the student's cell or file."""

    slug: str
    message: str
    line: int | None = None
    source: str | None = None
    index: tuple[int, ...] | None = None
    function: str | None = None
    hint: str | None = None

    def __str__(self) -> str:
        if self.line is None:
            return self.message
        location = f"line {self.line}" + (f", in {self.function}" if self.function else "")
        return f"{self.message}\n  {location}" + (f": {self.source}" if self.source else "")

    @classmethod
    def from_plain(cls, fields: Any) -> "Fault":
        """Rebuild a fault that a child sent. Raises TypeError unless each field has its type."""
        fault = cls(**fields)
        well_formed = (
            fault.slug in DID_NOT_RUN + UNSAFE
            and isinstance(fault.message, str)
            and isinstance(fault.line, int | None)
            and all(isinstance(text, str | None) for text in (fault.source, fault.function, fault.hint))
            and isinstance(fault.index, tuple | None)
            and all(isinstance(position, int) for position in fault.index or ())
        )
        if not well_formed:
            raise TypeError("not a fault")
        return fault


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
