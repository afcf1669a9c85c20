"""One kernel, loaded in one child, for any number of calls."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from kernellab.faults import Diagnosis, Fault
from kernellab.runner import process, wire
from kernellab.runner.exams import as_shown
from kernellab.runner.outcome import Accesses, CheckerError, KernelError, Outcome
from kernellab.runner.packing.packed import Packed, pack_function
from kernellab.runner.supervisor import Budget, StoppedError

_GARBLED = Fault(Diagnosis.CRASH, "Your function damaged the process that ran it.")
_HANG_HINT = "Does every path through each while loop move it towards its end?"
_CRASH_HINT = "The usual causes are endless recursion, an access far outside an array, and running out of memory."


class Session:
    """Calls a function in a child that nothing else has used, which is replaced after a crash or a hang.

    loops: refuse NumPy calls that do the arithmetic, even compiled ones.
    moves: with `loops`, the work is to move elements, so refuse NumPy's ways of rearranging them too.
    views: allow a result that shares memory with an argument.
    rules: refuse a function that isn't jitted, borrows its work or changes its arguments.
    forks: let the function start processes.
    fresh: False lets it take over the last session's child, with what that has compiled. Not for a verdict.
    device: "cuda" asks for a CUDA kernel, which runs on the simulator, and "cuda-shared" for one that uses shared
           memory. "ptx" compiles such kernels and doesn't run them.
    env:   more environment variables for the child.
    """

    def __init__(
        self,
        kernel: Any,
        *,
        loops: bool = False,
        moves: bool = False,
        views: bool = False,
        rules: bool = True,
        forks: bool = True,
        fresh: bool = True,
        device: str = "cpu",
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.parallel = self.vectors = self.vector_products = False  # what the code compiled so far has in it
        self._kernel = pack_function(kernel)
        self._loaded: Packed | None = None
        self._shares = forks and device == "cpu"  # Forbidding forks, and CUDA's simulator, can't be undone.
        self._fresh = fresh or not self._shares
        checks = {"loops": loops, "moves": moves, "views": views, "rules": rules}
        self._options = {**checks, "forks": forks, "device": device}
        self._env = dict(env or {})
        self._server: process.Server | None = None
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
        if self._options["rules"] and (fault := self._kernel.unwritten):
            return Outcome(fault=fault)
        request = {"do": "call", "args": tuple(args), "kwargs": dict(kwargs or {}), "checked": checked}
        outcome = self._request(request, cpu_seconds)
        return replace(outcome, fault=as_shown(outcome.fault), suspect=as_shown(outcome.suspect))

    def trace(self, question: str, **details: Any) -> Any:
        """What `tracing.tracer.Tracer` answers about the uncompiled function, or None. It is unchecked plain data."""
        return self._request({"do": "trace", "question": question, "details": details}, None).value

    def _request(self, request: dict[str, Any], cpu_seconds: float | None) -> Outcome:
        data = wire.encode(request)
        self._printed = ""
        try:
            return replace(_outcome(self._ask(self._ready(), data, cpu_seconds)), printed=self._printed)
        except BaseException as error:  # the interrupt button too: a compiled loop would never notice it
            if self._server:
                self._server.kill()
                self._server = None
            if isinstance(error, KernelError):
                return Outcome(fault=error.fault, printed=self._printed)
            raise

    def switch(self, kernel: Packed) -> None:
        """Call this kernel from now on, in the same child. One child for a network's kernels saves memory."""
        self._kernel = kernel

    @property
    def pid(self) -> int | None:
        """The process that the function runs in, or below. None before the first call, and after a crash."""
        return self._server.process.pid if self._server else None

    def close(self) -> None:
        server, self._server = self._server, None
        if server:
            process.release(server, self._shares)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ready(self) -> process.Server:
        server = self._server or self._open()
        if self._loaded is not self._kernel:
            printed_chars = server.settings.limits.printed_chars
            request = {"do": "load", "payload": self._kernel.payload, "printed_chars": printed_chars, **self._options}
            self._ask(server, wire.encode(request), None)
            self._loaded = self._kernel
        return server

    def _open(self) -> process.Server:
        server = self._server = process.acquire(self._env, self._fresh)
        self._loaded = None
        try:
            server.reusable = server.has_worker or server.greeting() == "forked"
        except CheckerError:
            if not server.reusable:
                raise
            return self._open()  # the last session left it in disorder
        return server

    def _ask(self, server: process.Server, data: bytes, cpu_seconds: float | None) -> dict[str, Any]:
        limits = server.settings.limits
        running, compiling = (
            Budget(seconds, seconds * limits.wall_factor, limits.memory_bytes)
            for seconds in (cpu_seconds or limits.cpu_seconds, limits.compile_seconds)
        )
        budget, location = running, dict[str, Any]()
        server.send(data)
        while True:
            try:
                message = server.receive(budget)
            except StoppedError as stop:
                if budget is compiling:
                    fault = Fault(stop.fault.slug, f"While Numba compiled it, your function {stop}.")
                    raise KernelError(fault) from None
                hint = _HANG_HINT if stop.fault.slug == Diagnosis.HANG else _CRASH_HINT
                raise KernelError(Fault(stop.fault.slug, f"Your function {stop}.", hint, **location)) from None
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
                case {"compiling": bool(is_compiling)}:
                    budget = compiling if is_compiling else running
                case {"at": (int(line), str() | None as source, str() | None as function)}:
                    location = {"line": line, "source": source, "function": function}
                case _:
                    raise KernelError(_GARBLED)


def _outcome(reply: dict[str, Any]) -> Outcome:
    try:
        fault, suspect = (Fault.from_plain(reply[key]) if key in reply else None for key in ("fault", "suspect"))
        accesses = Accesses(*(int(np.int64(count)) for count in reply.get("accesses", ())))
    except (TypeError, ValueError, OverflowError):
        raise KernelError(_GARBLED) from None
    flags = {name: reply.get(name) is True for name in ("aliases", "uncompiled")}
    return Outcome(reply.get("value"), fault, "", suspect=suspect, accesses=accesses, **flags)
