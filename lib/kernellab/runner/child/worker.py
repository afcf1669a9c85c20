"""One session's side of the conversation with the parent."""

import gc
import io
import os
import queue
import sys
import threading
import traceback
from dataclasses import asdict
from typing import IO, Any, NoReturn

from kernellab import gpu
from kernellab.faults import Diagnosis, Fault
from kernellab.numba_internals.checked import compiler
from kernellab.numba_internals.functions import CompileListener
from kernellab.runner import wire
from kernellab.runner.checks import calls
from kernellab.runner.child import one_process
from kernellab.runner.forbidden import ANSWER_MODULES, within
from kernellab.runner.outcome import Outcome
from kernellab.runner.tracing.tracer import Tracer

CLOSED = 99  # the exit code of a worker whose session ended in good order
HEARTBEAT_SECONDS = 0.25
CUDA_HINT = "Use @njit here. The names of the exercises for a GPU start with cuda_."


def warm_up(thoroughly: bool) -> None:
    compiler.install()
    compiler.warm_up(thoroughly)
    gc.freeze()  # or every worker's collector walks, and so copies, all of Numba
    gc.enable()


def serve(requests: IO[bytes], replies: IO[bytes], how: str) -> NoReturn:
    try:
        worker = _Worker(requests, replies)
        with worker.compiles.listening():
            worker.serve(how)
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    os._exit(1)


class _Worker:
    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self.requests, self.replies = requests, replies
        self.inbox: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self.sending = threading.RLock()
        self.busy = False
        self.compiles = CompileListener(self.note_compiling)
        self.programs: dict[bytes, calls.Caller] = {}  # by payload, with what they have compiled

    def serve(self, how: str) -> None:
        sys.meta_path.insert(0, _HideAnswers())
        threading.Thread(target=self.listen, daemon=True).start()
        self.send(wire.encode({"ready": how}))

        load = self.inbox.get()
        if not load["forks"]:
            one_process.forbid_forks()
        printer = sys.stdout = sys.stderr = _Printer(self, load["printed_chars"])
        self.load(load)
        threading.Thread(target=self.report_location, daemon=True).start()
        while True:
            request = self.inbox.get()
            if request["do"] == "load":
                self.load(request)
                continue
            printer.start_call()
            self.busy = True
            if request["do"] == "trace":
                outcome = Outcome(self.tracer.answer(request["question"], request["details"]))
            else:
                outcome = self.program.call(request["args"], request["kwargs"], request["checked"])
            reply = _reply(outcome, self.program)
            with self.sending:
                self.busy = False
                self.send(reply)

    def load(self, request: dict[str, Any]) -> None:
        """Make a function the one that is called. One that was loaded before needn't compile again."""
        payload = bytes(request["payload"])
        options = {name: request[name] for name in ("loops", "moves", "views", "rules")}
        if payload not in self.programs:
            self.programs[payload] = _program(payload, request["device"], **options)
        self.program = self.programs[payload]
        vars(self.program).update(options)
        self.tracer = Tracer(self.program.contents)
        self.send(_reply(Outcome(), self.program))

    def send(self, data: bytes) -> None:
        with self.sending:
            wire.write_frame(self.replies, data)

    def tell(self, **news: Any) -> None:
        with self.sending:
            if self.busy:
                self.send(wire.encode(news))

    def listen(self) -> None:
        """Read in a thread, so that even a worker in an endless loop exits when its parent has gone."""
        try:
            while (request := wire.decode(wire.read_frame(self.requests)))["do"] != "close":
                self.inbox.put(request)
            os._exit(CLOSED)
        finally:
            os._exit(1)

    def report_location(self) -> None:
        """Keep the parent told of the running line, which is all that it will have after a hang."""
        while not threading.Event().wait(HEARTBEAT_SECONDS):
            if self.busy and not self.compiles.depth and (site := self.program.running_site()):
                self.tell(at=(site.line, site.source, site.function))

    def note_compiling(self, compiling: bool) -> None:
        (gc.disable if compiling else gc.enable)()  # The compiler's many small objects live until it ends.
        self.tell(compiling=compiling)


def _program(payload: bytes, device: str, **options: bool) -> calls.Caller:
    contents = calls.read_payload(payload)
    if device == "cpu" and not contents.get("uses_cuda"):
        return calls.Caller(contents, **options)
    if device == "cpu" and options["rules"]:
        fault = Fault(Diagnosis.NOT_JITTED, "This is CUDA code, and the exercise is for the CPU.", hint=CUDA_HINT)
        return calls.Caller({"refusal": asdict(fault)}, **options)
    gpu.simulate(device != "ptx")
    if device == "ptx":
        from kernellab.runner.cuda import ptx

        return ptx.PtxCaller(contents, **options)
    from kernellab.runner.cuda import simulated

    return simulated.SimulatorCaller(contents, shared_memory=device == "cuda-shared", **options)


def _reply(outcome: Outcome, program: calls.Caller) -> bytes:
    if compiler.record.failure:
        return wire.encode({"uncheckable": compiler.record.failure})
    faults = {name: asdict(fault) for name in ("fault", "suspect") if (fault := getattr(outcome, name))}
    flags = {"aliases": outcome.aliases, "uncompiled": outcome.uncompiled, "parallel": program.parallel}
    operations = compiler.record.vector_operations
    flags |= {"vectors": bool(operations), "vector_products": bool(operations & {"fma", "mul", "imul"})}
    try:
        return wire.encode({"reply": {"value": outcome.value, "accesses": outcome.accesses, **flags, **faults}})
    except (wire.WireError, MemoryError) as error:
        fault = Fault(Diagnosis.EXCEPTION, f"Your function's result can't be used: {str(error) or 'it is too large'}.")
        return _reply(Outcome(fault=outcome.fault or fault), program)


class _Printer(io.TextIOBase):
    """Sends what is printed at once, so that it outlives a crash, until a call has printed enough."""

    def __init__(self, worker: _Worker, limit: int) -> None:
        self.worker, self.limit, self.room = worker, limit, limit

    def start_call(self) -> None:
        self.room = self.limit

    def write(self, text: str) -> int:
        if self.room >= 0 and text:
            kept = text if len(text) <= self.room else text[: self.room] + "\n… (the rest was cut)\n"
            self.room -= len(text)
            self.worker.tell(printed=kept)
        return len(text)


class _HideAnswers:
    def find_spec(self, name: str, *_: Any) -> None:
        if within(name, ANSWER_MODULES):
            raise ModuleNotFoundError(f"{name} can't be used here", name=name)
