"""One kernel, loaded in one child, for any number of calls."""

import queue
import signal
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from kernellab.faults import Diagnosis, Fault
from kernellab.runner import process, wire
from kernellab.runner.outcome import CheckerError, KernelError, Outcome
from kernellab.runner.packing.packed import pack_function

POLL_SECONDS = 0.05
START_SECONDS = 600


class Session:
    """Calls a function in a child that nothing else has used, which is replaced after a crash or a hang.

    loops: refuse NumPy calls that do the arithmetic, even compiled ones.
    views: allow a result that shares memory with an argument.
    rules: refuse a function that isn't jitted, borrows its work or changes its arguments.
    forks: let the function start processes.
    device: "cuda" asks for a CUDA kernel, which runs on the simulator, and "cuda-shared" for one that uses shared
           memory. "ptx" compiles such kernels and doesn't run them.
    env:   more environment variables for the child.
    """

    def __init__(
        self,
        kernel: Any,
        *,
        loops: bool = False,
        views: bool = False,
        rules: bool = True,
        forks: bool = True,
        device: str = "cpu",
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.parallel = self.vectors = self.vector_products = False  # what the code compiled so far has in it
        self._payload = pack_function(kernel).payload
        self._options = {"loops": loops, "views": views, "rules": rules, "forks": forks, "device": device}
        self._env = dict(env or {})
        self._server: process.ChildProcess | None = None
        self._printed = ""

    def call(
        self,
        args: Sequence[Any],
        kwargs: Mapping[str, Any] | None = None,
        *,
        checked: bool = True,
        cpu_seconds: float | None = None,
    ) -> Outcome:
        """Call a serial copy that checks every access or, with checked=False, the function as it was written.

        Arguments and the value are plain data (see `wire`). Whatever the function does, the result is an Outcome.
        """
        request = {"do": "call", "args": tuple(args), "kwargs": dict(kwargs or {}), "checked": checked}
        data = wire.encode(request)
        self._printed = ""
        try:
            return replace(_outcome(self._ask(self._server or self._open(), data, cpu_seconds)), printed=self._printed)
        except BaseException as error:  # the interrupt button too: a compiled loop would never notice it
            if self._server:
                self._server.kill()
                self._server = None
            if isinstance(error, KernelError):
                return Outcome(fault=error.fault, printed=self._printed)
            raise

    @property
    def pid(self) -> int | None:
        """The process that the function runs in, or below. None before the first call, and after a crash."""
        return self._server.process.pid if self._server else None

    def close(self) -> None:
        server, self._server = self._server, None
        if server:
            process.release(server)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> process.ChildProcess:
        server = self._server = process.acquire(self._env)
        greeting = _greeting(server)
        if not (isinstance(greeting, dict) and "ready" in greeting):
            server.kill()
            if server.reusable:  # the last session left it in disorder
                return self._open()
            server.exit_code()
            raise CheckerError(f"kernellab's runner didn't start: {server.complaints.decode(errors='replace')}")
        server.reusable = greeting["ready"] == "forked"
        printed_chars = server.settings.limits.printed_chars
        request = {"do": "load", "payload": self._payload, "printed_chars": printed_chars, **self._options}
        self._ask(server, wire.encode(request), None)
        return server

    def _ask(self, server: process.ChildProcess, data: bytes, cpu_seconds: float | None) -> dict[str, Any]:
        limits = server.settings.limits
        meter = _Meter(server, cpu_seconds or limits.cpu_seconds)
        server.send(data)
        while True:
            try:
                message = server.messages.get(timeout=POLL_SECONDS)
            except queue.Empty:
                meter.read()
                continue
            match message:
                case {"reply": dict(reply)}:
                    self.parallel |= reply.get("parallel") is True
                    self.vectors |= reply.get("vectors") is True
                    self.vector_products |= reply.get("vector_products") is True
                    return reply
                case {"uncheckable": str(cause)}:
                    raise CheckerError(
                        f"kernellab couldn't add its safety checks to {cause[:300]}, so there is no verdict. "
                        "This is the checker's failure, not yours: please show it to your instructor."
                    )
                case {"printed": str(text)}:
                    self._printed = (self._printed + text)[: limits.printed_chars + 100]
                case {"compiling": bool(compiling)}:
                    meter.read()
                    meter.compiling = compiling
                case {"at": (int(line), str() | None as source, str() | None as function)}:
                    meter.location = {"line": line, "source": source, "function": function}
                case EOFError() | OSError():
                    raise KernelError(_crash(server.exit_code()))
                case wire.WireError():
                    raise KernelError(Fault(Diagnosis.CRASH, f"Your function's answer can't be read: {message}."))
                case _:
                    raise KernelError(_GARBLED)
            meter.read()


def _greeting(server: process.ChildProcess) -> Any:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        try:
            return server.messages.get(timeout=POLL_SECONDS)  # short waits can be interrupted on Windows too
        except queue.Empty:
            pass
    return None


class _Meter:
    """Charges a child's time to running or to compiling, and raises KernelError at a limit."""

    def __init__(self, server: process.ChildProcess, cpu_seconds: float) -> None:
        self.server, self.limits = server, server.settings.limits
        self.compiling = False
        self.location: dict[str, Any] = {}
        self.allowed = {False: cpu_seconds, True: self.limits.compile_seconds}
        self.cpu = {False: 0.0, True: 0.0}
        self.wall = {False: 0.0, True: 0.0}
        self.last_cpu: float | None = None  # a quick call is never measured, so it pays nothing
        self.last_read = time.monotonic()
        self.reads = 0

    def read(self) -> None:
        now = time.monotonic()
        if now - self.last_read < POLL_SECONDS / 2:
            return
        cpu, memory = self.server.usage(rescan=self.reads % 20 == 0)
        phase = self.compiling
        self.cpu[phase] += 0.0 if self.last_cpu is None else max(cpu - self.last_cpu, 0.0)
        self.wall[phase] += min(now - self.last_read, 1.0)  # a laptop that slept hasn't hung
        self.last_cpu, self.last_read, self.reads = cpu, now, self.reads + 1

        if memory > self.limits.memory_bytes:
            message = f"Your function used more than {self.limits.memory_bytes / 2**30:.3g} GiB of memory."
            raise KernelError(
                Fault(Diagnosis.CRASH, message, hint="Print the shapes that you allocate.", **self.location)
            )
        allowed = self.allowed[phase]
        if self.cpu[phase] > allowed or self.wall[phase] > allowed * self.limits.wall_factor:
            if phase:
                raise KernelError(
                    Fault(Diagnosis.HANG, f"Numba was still compiling your function after {allowed:g} s.")
                )
            message = f"Your function was still running after {allowed:g} s, so it was stopped."
            hint = "Does every path through each while loop move it towards its end?"
            raise KernelError(Fault(Diagnosis.HANG, message, hint=hint, **self.location))


_GARBLED = Fault(Diagnosis.CRASH, "Your function damaged the process that ran it.")


def _outcome(reply: dict[str, Any]) -> Outcome:
    try:
        fault, suspect = (Fault.from_plain(reply[key]) if key in reply else None for key in ("fault", "suspect"))
    except (TypeError, ValueError):
        raise KernelError(_GARBLED) from None
    flags = {name: reply.get(name) is True for name in ("aliases", "uncompiled")}
    return Outcome(reply.get("value"), fault, "", suspect=suspect, **flags)


def _crash(exit_code: int | None) -> Fault:
    # A signal arrives as -N from the process itself, and as 128 + N through a server or a sandbox.
    number = abs(exit_code or 0) % 128 if exit_code and (exit_code < 0 or 128 < exit_code < 160) else 0
    cause = signal.Signals(number).name if number in set(signal.Signals) else f"exit code {exit_code}"
    return Fault(
        Diagnosis.CRASH,
        f"Your function crashed the process that ran it ({cause}).",
        hint="The usual causes are endless recursion, an access far outside an array, and running out of memory.",
    )
