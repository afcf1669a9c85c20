"""Runs one workload on every contender: first for agreement with golden, then against the clock."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from kernellab import golden
from kernellab.bench import peers, timing
from kernellab.bench.workloads import Workload
from kernellab.checker.builder import Builder as KernelBuilder
from kernellab.errors import MissingExtraError
from kernellab.graph.interpreter import Builder
from kernellab.runner import KernelError, pack, unpack

# Given a workload and a number of threads, it returns the function to time.
Contender = Callable[[Workload, int], peers.Function]
# The call to time, a note on it, and whether its result is right.
Entry = tuple[Callable[[], Any], str, bool]

YARDSTICK = "ONNX Runtime"
PEERS: dict[str, Contender] = {"PyTorch": peers.pytorch, YARDSTICK: peers.onnx_runtime, "OpenVINO": peers.openvino}
# A peer is often faster on a large batch in parts, so it gets the best of these sizes and the whole.
PARTS = (1, 2, 4, 8, 16, 32, 64, 128)
# Of the largest output. The debugger has the sharp test; this one keeps wrong code out of the race.
AGREEMENT = 1e-4


@dataclass(frozen=True)
class Timing:
    """`seconds` is None for a contender that didn't race, and `note` then says why."""

    seconds: float | None
    note: str = ""
    wrong: bool = False


@dataclass(frozen=True)
class Race:
    title: str
    flops: int
    timings: dict[str, Timing]

    def ratio(self, contender: str, rivals: Iterable[str] = (YARDSTICK,)) -> float | None:
        """The contender's speed as a multiple of the fastest of these rivals'."""
        own, *others = (self.timings.get(name, Timing(None)).seconds for name in (contender, *rivals))
        return min(filter(None, others)) / own if own and any(others) else None


def on_builder(builder: Builder) -> Contender:
    def compiled(workload: Workload, threads: int) -> peers.Function:
        if type(builder) is not Builder and set(map(builder.source, workload.graph.layers)) == {"golden"}:
            raise peers.Unsupported("it runs none of these layers")  # It would be golden's time under another name.
        is_given = isinstance(builder, KernelBuilder)  # Its unused kernels are named beside the table.
        return workload.model.compile(builder.within(workload.graph, np.dtype(np.float32)) if is_given else builder)

    return compiled


def in_this_process(builder: Builder) -> Builder:
    """Kernels from a file live in the runner. Those that pass the check move here, so that no pipe is timed."""
    if not isinstance(builder, KernelBuilder):
        return builder
    moved = {name: unpack(pack(kernel)) for name, kernel in builder.kernels.items() if builder.report(name).passed}
    return KernelBuilder(**builder.kernels | moved)


def installed_engine() -> ModuleType | None:
    entries = entry_points(group="kernellab.builders", name="engine")
    return next((import_module(entry.module) for entry in entries), None)


def installed_contenders() -> dict[str, Contender]:
    contenders = {"NumPy": on_builder(golden.Builder())}
    for name, label in (("loops", "plain Numba"), ("engine", "engine")):
        for entry in entry_points(group="kernellab.builders", name=name):
            contenders[label] = on_builder(entry.load()())
    return contenders | PEERS


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    before = numba.get_num_threads()
    numba.set_num_threads(threads)
    try:
        with threadpool_limits(threads, user_api="blas"):
            yield
    finally:
        numba.set_num_threads(before)


def in_parts(function: peers.Function, inputs: Sequence[np.ndarray], size: int) -> list[np.ndarray]:
    parts = [function(*(x[start : start + size] for x in inputs)) for start in range(0, len(inputs[0]), size)]
    return [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]


def batchings(function: peers.Function, workload: Workload, sizes: Sequence[int]) -> dict[str, Callable[[], Any]]:
    """A call on the whole batch, and one on parts of each of these sizes, by a note that says which."""
    calls: dict[str, Callable[[], Any]] = {"": partial(function, *workload.inputs)}
    for size in sizes:
        if size < (workload.graph.batch or 0):
            calls[f"in batches of {size}"] = partial(in_parts, function, workload.inputs, size)
    return calls


def agrees(got: Any, expected: Any) -> bool:
    ours, theirs = (value if isinstance(value, list | tuple) else [value] for value in (got, expected))
    return all(
        a.shape == b.shape and np.allclose(a, b, rtol=0, atol=AGREEMENT * np.abs(b).max(initial=0))
        for a, b in zip(ours, theirs, strict=True)
    )


def race(workload: Workload, contenders: Mapping[str, Contender], threads: int, rounds: int) -> Race:
    expected = workload.model.compile(golden.Builder())(*workload.inputs)

    def entry(name: str) -> Entry:
        calls = batchings(contenders[name](workload, threads), workload, PARTS if name in PEERS else ())
        best = timing.fastest(calls)
        return calls[best], best, agrees(calls[best](), expected)

    timings = timed({name: partial(entry, name) for name in contenders}, threads, rounds)
    return Race(workload.title, workload.flops, timings)


def timed(entries: Mapping[str, Callable[[], Entry]], threads: int, rounds: int) -> dict[str, Timing]:
    calls, timings = {}, {}
    with thread_limit(threads):
        for name, prepare in entries.items():
            try:
                call, note, right = prepare()
                if right:
                    calls[name], timings[name] = call, Timing(None, note)
                else:
                    timings[name] = Timing(None, "its output is wrong: see `kernellab diff`", wrong=True)
            except MissingExtraError:
                timings[name] = Timing(None, "not installed")
            except peers.Unsupported as error:
                timings[name] = Timing(None, str(error))
            except KernelError as error:
                timings[name] = Timing(None, str(error).splitlines()[0], wrong=True)
        for name, seconds in timing.interleaved(calls, rounds).items():
            timings[name] = Timing(seconds, timings[name].note)
    return timings
