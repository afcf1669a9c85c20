"""A function packed into bytes, together with the helpers that it calls now."""

import sys
import threading
import weakref
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from kernellab.runner import wire
from kernellab.runner.outcome import Fault, KernelError

if TYPE_CHECKING:
    from kernellab.runner.session import Session

CALL_SECONDS = 120  # a direct call may be given a whole data set
MAX_PAYLOAD_BYTES = 256 << 20


@dataclass(frozen=True)
class Kernel:
    """Only a child process ever opens the payload, so it is safe to hold one that came from a student."""

    name: str
    payload: bytes = field(repr=False)
    warnings: tuple[str, ...] = ()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Call the function as it was written, in a child that stays loaded for the next call."""
        from kernellab.runner.session import Session

        with _calling:
            if id(self) not in _sessions:
                _sessions[id(self)] = Session(self, rules=False)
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
_sessions: dict[int, "Session"] = {}
_calling = threading.RLock()


def _close(key: int) -> None:
    if session := _sessions.pop(key, None):
        session.close()


def pack(function: Any) -> Kernel:
    """Never raises for a bad function: the kernel then reports the fault when it is called."""
    if isinstance(function, Kernel):
        return function
    # Numba is slow to import, and a process that only passes kernels on has no need of it.
    from kernellab.runner.shipping import dumps
    from kernellab.runner.stale import stale_warnings
    from kernellab.runner.survey import Survey

    name = str(getattr(function, "__name__", "kernel"))
    if not callable(function):
        what = "None" if function is None else f"a {type(function).__name__}"
        return _refused(name, Fault("not-implemented", f"This is {what}, not a function."))
    try:
        survey = Survey(function)
        contents = survey.manifest()
        warnings = stale_warnings(survey.jitted)
        try:
            contents["pickle"] = dumps(function, survey)
        except Exception:
            if not survey.refusal:
                raise
            return _refused(name, survey.refusal)
        payload = wire.encode(contents)
    except Exception as error:
        message = f"Your function uses something that can't be sent to another process: {error}."
        return _refused(name, Fault("exception", message[:500], hint="Use only its arguments, constants and helpers."))
    if len(payload) > MAX_PAYLOAD_BYTES:
        message = f"Your function uses over {MAX_PAYLOAD_BYTES >> 20} MiB of global variables."
        return _refused(name, Fault("exception", message, hint="Pass large arrays as arguments."))
    return Kernel(name, payload, warnings)


def unpack(kernel: Kernel) -> Any:
    """The function, in this process. That runs the kernel's code with no protection, so it must be your own."""
    from kernellab.runner.shipping import loads

    contents = wire.decode(kernel.payload)
    if "pickle" not in contents:
        raise KernelError(Fault.from_plain(contents["refusal"]))
    return loads(contents["pickle"]).function


def _refused(name: str, fault: Fault) -> Kernel:
    return Kernel(name, wire.encode({"refusal": asdict(fault)}))
