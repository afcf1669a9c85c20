"""Calls a host function whose kernels run on the simulator, and decides what, if anything, it did wrong."""

from dataclasses import replace
from typing import Any

import numpy as np

from kernellab.faults import Diagnosis, Fault
from kernellab.numba_internals.checked import sites
from kernellab.numba_internals.checked.compiler import record
from kernellab.runner.checks import calls, explain, findings
from kernellab.runner.checks.wrappers import Watch
from kernellab.runner.cuda import launching, tracing
from kernellab.runner.outcome import KernelError

NO_LAUNCH = Fault(
    Diagnosis.NOT_JITTED,
    "Your function launches no CUDA kernel that uses its arrays.",
    hint="Put @cuda.jit on the function that does the work, and launch it: kernel[blocks, threads](...).",
)
NOTHING_SHARED = Fault(
    Diagnosis.NO_SHARED_MEMORY,
    "No thread reads an element of shared memory that another thread of its block has loaded.",
)


class SimulatorCaller(calls.Caller):
    def __init__(self, *args: Any, shared_memory: bool, **options: Any) -> None:
        super().__init__(*args, **options)
        self.shared_memory = shared_memory
        launching.install()

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any], fill_round: int) -> tuple[Any, Fault | None]:
        findings.begin([], fill_round)
        launched = launching.record = launching.LaunchRecord(tracing=record.checking)
        value, failure, watch = None, None, Watch([])
        try:
            loaded = self.load()
            if self.rules and calls.is_empty(loaded.function):
                raise NotImplementedError
            watch = Watch(loaded.namespaces)
            value = watch.call(loaded.function, args, kwargs)
        except KernelError as error:
            failure = error.fault
        except BaseException as error:
            failure = explain.fault_for(error)
        if hasattr(value, "copy_to_host"):
            message = "Your function returns an array on the device."
            failure = Fault(Diagnosis.EXCEPTION, message, "Bring it back with .copy_to_host().")
        if self.rules and not (failure and failure.slug == Diagnosis.NOT_IMPLEMENTED) and (fault := _borrowed(watch)):
            return None, fault
        if fault := next(filter(None, (trace.fault() for trace in launched.traces)), failure):
            return None, fault
        return value, (self.rules and self._broken_rule(launched)) or _unset(value, launched.traces)

    def _broken_rule(self, launched: launching.LaunchRecord) -> Fault | None:
        if not launched.launches or (launched.tracing and not any(t.reads or t.writes for t in launched.traces)):
            return NO_LAUNCH
        if self.shared_memory and launched.tracing and not any(trace.shares for trace in launched.traces):
            return NOTHING_SHARED
        return None

    def unset_fault(self, value: Any, originals: Any) -> Fault | None:
        """`run` has dealt with that."""
        return None


def _borrowed(watch: Watch) -> Fault | None:
    if not (watch.arithmetic or watch.compiled_calls):
        return None
    worker, site = watch.arithmetic or ("code compiled for the CPU", None)
    location = sites.location(site)
    if not launching.record.launches:
        return replace(NO_LAUNCH, **location)
    hint = "The host may allocate, pad, reshape and copy. Move the rest into a kernel."
    return Fault(Diagnosis.BORROWED, f"Your host function does arithmetic itself, with {worker}.", hint, **location)


def _unset(value: Any, traces: list[tracing.LaunchTrace]) -> Fault | None:
    if not traces or not isinstance(value, np.ndarray) or value.dtype.kind not in "iuf":
        return None
    missing = np.argwhere(tracing.is_unset(value))
    if not len(missing):
        return None
    index = tuple(missing[0].tolist())
    message = f"No thread writes {len(missing):,} of your result's {value.size:,} elements. The first is {list(index)}."
    hint = "Are there enough blocks along every axis? Which thread should take that element, and does its guard let it?"
    unwritten = Fault(Diagnosis.UNINITIALIZED_OUTPUT, message, index=index, hint=hint)
    return next(filter(None, (trace.unset_in_shared for trace in traces)), unwritten)
