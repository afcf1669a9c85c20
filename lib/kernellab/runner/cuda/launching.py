"""Gives Numba's simulator another way to launch: one thread at a time, in a fixed order, each up to its next barrier.

Numba's own starts a Python thread for each CUDA thread and polls them, which is slow and never the same twice.
"""

import dis
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from greenlet import getcurrent, greenlet
from numba import cuda

from kernellab.faults import Diagnosis, Fault
from kernellab.numba_internals import simulator
from kernellab.numba_internals.checked import sites
from kernellab.numba_internals.functions import is_registered
from kernellab.runner.checks import wrappers
from kernellab.runner.cuda.tracing import LaunchTrace, Memory, NoSuchRow, Thread, Traced, fault_here, refuse, unset
from kernellab.runner.outcome import KernelError

MOST_THREADS = 1024
MOST_DEPTH = 64
MOST_SHARED_BYTES = 48 << 10


@dataclass
class LaunchRecord:
    """What the launches of one call did."""

    tracing: bool
    launches: int = 0
    traces: list[LaunchTrace] = field(default_factory=list)


record = LaunchRecord(False)
_shared_shapes: dict[Any, tuple[int, ...]] = {}


def install() -> None:
    """Device arrays become watched ones, so that the host can't do its arithmetic on them unseen."""
    allocate = cuda.device_array

    def device_array(*args: Any, **kwargs: Any) -> Any:
        array = allocate(*args, **kwargs)
        unset(_elements(array))
        return array

    cuda.device_array = device_array
    cuda.device_array_like = lambda like, stream=0: device_array(like.shape, like.dtype)
    simulator.install(_refuse_plain_helpers, _launch, wrappers.as_data)


def _elements(array: Any) -> np.ndarray:
    return simulator.host_array(array).view(np.ndarray)


@cache
def _refuse_plain_helpers(kernel: FunctionType) -> None:
    """The simulator lets a kernel call any Python function. A GPU can call only what Numba compiles."""
    code = kernel.__code__
    for instruction in dis.get_instructions(code) if _is_students(kernel) else ():
        name = instruction.argval
        helper = kernel.__globals__.get(name) if instruction.opname == "LOAD_GLOBAL" else None
        if _is_students(helper) and not is_registered(helper):
            line = (instruction.positions and instruction.positions.lineno) or code.co_firstlineno
            location = sites.location(sites.Site(code.co_filename, line, code.co_name))
            message = f"{name} is a plain Python function, which a GPU would refuse to call."
            hint = f"Put @cuda.jit(device=True) on {name}."
            raise KernelError(Fault(Diagnosis.TYPING_ERROR, message, hint, **location))


def _is_students(value: Any) -> bool:
    return isinstance(value, FunctionType) and sites.is_students(value.__code__.co_filename)


def _launch(function: Any, grid: Any, block: Sequence[int], dynamic_bytes: int, args: Sequence[Any]) -> None:
    if grid is None:
        message = f"{function.__name__} is a kernel, and is called without [blocks, threads]."
        hint = "A plain function must allocate the result, launch the kernel and copy the result back."
        raise KernelError(fault_here(Diagnosis.EXCEPTION, message, hint))
    if min(*grid, *block) < 1 or math.prod(block) > MOST_THREADS or block[2] > MOST_DEPTH:
        message = f"A GPU can't launch {tuple(grid)} blocks of {tuple(block)} threads."
        hint = f"It needs at least one block, so round up. A block has 1 to {MOST_THREADS:,} threads."
        raise KernelError(fault_here(Diagnosis.BAD_LAUNCH, message, hint))
    record.launches += 1
    with wrappers.unwatched():
        _Launch(function, grid, block, dynamic_bytes).run(args)


class _Launch(simulator.KernelModule):
    def __init__(self, function: Any, grid: Sequence[int], block: Sequence[int], dynamic_bytes: int) -> None:
        super().__init__(grid, block, dynamic_bytes)
        self.function, self.dynamic_bytes = function, dynamic_bytes
        self.blocks, self.threads = _points(grid), _points(block)
        self.rank = max([1, *(axis + 1 for axis in range(3) if grid[axis] * block[axis] > 1)])
        self.trace = LaunchTrace()
        self.tiles: dict[Any, Any] = {}
        self.kept: list[np.ndarray] = []  # so that no address is used twice

    @property
    def shared(self) -> Any:
        return SimpleNamespace(array=self._shared_array)

    def run(self, args: Sequence[Any]) -> None:
        if record.tracing:
            record.traces.append(self.trace)
        args = [self._given(arg) for arg in args]

        def work() -> None:
            try:
                if self.function(*args) is not None:
                    refuse("a kernel can't return a value", "Store it in an array that the kernel is given.")
            except NoSuchRow:
                pass

        scheduler = getcurrent()
        with self.running(self.function, lambda: scheduler.switch(sites.location(sites.here()))):
            for block in self.blocks:
                self._run_block(block, work)

    def _run_block(self, block: tuple[int, ...], work: Callable[[], None]) -> None:
        self.tiles, self.trace.barriers = {}, 0
        threads = {index: greenlet(work) for index in self.threads}
        while True:
            stops = {}  # the barrier that each thread waits at, or None if it has ended
            for index, thread in threads.items():
                self.become(block, index)
                self.trace.thread = Thread(block[: self.rank], index[: self.rank])
                stops[self.trace.thread] = thread.switch()
            waiting = next((thread for thread, stop in stops.items() if stop is not None), None)
            if waiting is None:
                return
            if absent := next((thread for thread, stop in stops.items() if stop != stops[waiting]), None):
                message = f"This barrier holds {waiting}, but thread {absent.number} never gets to it."
                hint = "Every thread of a block must reach every syncthreads. Guard the accesses, not the barrier."
                raise KernelError(Fault(Diagnosis.DIVERGENT_SYNCTHREADS, message, hint=hint, **stops[waiting]))
            self.trace.barriers += 1

    def _given(self, arg: Any) -> Any:
        if isinstance(arg, list | dict | set):
            refuse(f"a kernel can't be given a {type(arg).__name__}", "Pass arrays, numbers and tuples.")
        if not isinstance(simulator.host_array(arg), np.ndarray):
            return arg
        if isinstance(arg, wrappers.Watched):
            arg.contents.is_data = True
        return self._seen(_elements(arg), shared=False) if arg.ndim else _elements(arg)[()]

    def _seen(self, elements: np.ndarray, *, shared: bool) -> Any:
        self.kept.append(elements)
        return Traced(elements, self.trace, Memory(elements.size, shared)) if record.tracing else elements

    def _shared_array(self, shape: Any, dtype: Any) -> Any:
        """Numba's own lets a block see what the last one left, which hides an element that is never loaded."""
        frame = sys._getframe(1)
        call = (frame.f_code, frame.f_lasti)
        if call not in self.tiles:
            dtype = np.dtype(dtype if isinstance(dtype, type | np.dtype) else str(dtype))
            if _shared_shapes.setdefault((self.function, call), shape) != shape:
                refuse("a shared array's shape must be a constant", "Size it for the largest case, by a global.")
            elements = np.empty(shape or self.dynamic_bytes // dtype.itemsize, dtype)
            self.tiles[call] = self._seen(unset(elements), shared=True)
            if sum(tile.size * tile.dtype.itemsize for tile in self.tiles.values()) > MOST_SHARED_BYTES:
                refuse(f"a block has {MOST_SHARED_BYTES >> 10} KiB of shared memory at most", "Use a smaller tile.")
        return self.tiles[call]


def _points(sizes: Sequence[int]) -> list[tuple[int, ...]]:
    """Every (x, y, z), with x changing fastest, as a GPU numbers them."""
    return [point[::-1] for point in np.ndindex(*reversed(sizes))]
