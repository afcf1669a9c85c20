"""A function packed into bytes, together with the helpers that it calls now."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from kernellab.faults import Diagnosis, Fault
from kernellab.runner import wire
from kernellab.runner.outcome import KernelError

MAX_PAYLOAD_BYTES = 256 << 20
_MOST_STUB_BYTES = 1 << 20


@dataclass(frozen=True)
class Packed:
    """Only a child process ever unpickles the payload, so it is safe to hold one that came from a student."""

    name: str
    payload: bytes = field(repr=False)
    warnings: tuple[str, ...] = ()

    @property
    def unwritten(self) -> Fault | None:
        """The fault of a function that is still its stub. It is plain data, and telling it needs no child."""
        if len(self.payload) < _MOST_STUB_BYTES and Diagnosis.NOT_IMPLEMENTED.encode() in self.payload:
            with suppress(wire.WireError, LookupError, TypeError, ValueError):
                fault = Fault.from_plain(wire.decode(self.payload)["refusal"])
                return fault if fault.slug == Diagnosis.NOT_IMPLEMENTED else None
        return None


def pack_function(function: Any) -> Packed:
    """Never raises for a bad function: the kernel then reports the fault when it is called."""
    if isinstance(function, Packed):
        return function
    # Numba is slow to import, and a process that only passes kernels on has no need of it.
    from kernellab.runner.packing.pickling import dumps
    from kernellab.runner.packing.reachable import ReachableCode
    from kernellab.runner.packing.stale import stale_warnings

    name = str(getattr(function, "__name__", "kernel"))
    if not callable(function):
        what = "None" if function is None else f"a {type(function).__name__}"
        return _refused(name, Fault(Diagnosis.NOT_IMPLEMENTED, f"This is {what}, not a function."))
    try:
        reachable = ReachableCode(function)
        contents = reachable.manifest()
        warnings = stale_warnings(reachable.jitted)
        try:
            contents["pickle"] = dumps(function, reachable)
        except Exception:
            if not reachable.refusal:
                raise
            return _refused(name, reachable.refusal)
        payload = wire.encode(contents)
    except Exception as error:
        message = f"Your function uses something that can't be sent to another process: {error}."
        hint = "Use only its arguments, constants and helpers."
        return _refused(name, Fault(Diagnosis.EXCEPTION, message[:500], hint))
    if len(payload) > MAX_PAYLOAD_BYTES:
        message = f"Your function uses over {MAX_PAYLOAD_BYTES >> 20} MiB of global variables."
        return _refused(name, Fault(Diagnosis.EXCEPTION, message, hint="Pass large arrays as arguments."))
    return Packed(name, payload, warnings)


def unpack(kernel: Packed) -> Any:
    """The function, in this process. That runs the kernel's code with no protection, so it must be your own."""
    from kernellab.runner.packing.pickling import loads

    contents = wire.decode(kernel.payload)
    if "pickle" not in contents:
        raise KernelError(Fault.from_plain(contents["refusal"]))
    return loads(contents["pickle"]).function


def _refused(name: str, fault: Fault) -> Packed:
    return Packed(name, wire.encode({"refusal": asdict(fault)}))
