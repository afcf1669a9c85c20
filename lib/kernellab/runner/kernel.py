"""A packed function that can be called like the function itself."""

import sys
import threading
import weakref
from dataclasses import dataclass
from typing import Any

from kernellab.runner.outcome import KernelError
from kernellab.runner.packing.packed import Packed, pack_function
from kernellab.runner.session import Session

CALL_SECONDS = 120  # a direct call may be given a whole data set


@dataclass(frozen=True)
class Kernel(Packed):
    """A packed function that can be called like the original, but runs in a child process."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Call the function as it was written, in a child that stays loaded for the next call."""
        with _calling:
            if id(self) not in _sessions:
                # A session that held this very kernel would keep it, and so its own child, alive for good.
                _sessions[id(self)] = Session(Packed(self.name, self.payload), rules=False)
                weakref.finalize(self, _close, id(self)).atexit = False
            outcome = _sessions[id(self)].call(args, kwargs, checked=False, cpu_seconds=CALL_SECONDS)
        sys.stdout.write(outcome.printed)
        if outcome.fault:
            raise KernelError(outcome.fault)
        return outcome.value

    def close(self) -> None:
        """Free the child that calls have kept. This also happens when the kernel is garbage."""
        _close(id(self))


# Sessions are kept apart from their kernels, so that a kernel stays plain data.
_sessions: dict[int, Session] = {}
_calling = threading.RLock()


def _close(key: int) -> None:
    if session := _sessions.pop(key, None):
        session.close()


def pack(function: Any) -> Kernel:
    """`function` and all that it uses, as a Kernel. A bad function never raises here, only when it is called."""
    if type(function) is Kernel:
        return function
    # A subclass has its own way of being called, which kernellab's code must not depend on.
    packed = function if isinstance(function, Kernel) else pack_function(function)
    return Kernel(packed.name, packed.payload, packed.warnings)
