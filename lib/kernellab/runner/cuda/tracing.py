"""Follows every access of one launch. A hazard is found from who touched an element, never from who got there first."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from kernellab.faults import Diagnosis, Fault
from kernellab.numba_internals.checked import sites
from kernellab.runner.outcome import KernelError

UNSET_INTEGER = 0x5A5A5A5A
UNSET_HINT = "A new array on the device holds whatever was there before. Give an element its value before you use it."


class Thread(NamedTuple):
    block: tuple[int, ...]
    number: tuple[int, ...]

    def __str__(self) -> str:
        return f"thread {self.number} of block {self.block}"


class Access(NamedTuple):
    thread: Thread
    barriers: int  # how many its block had passed
    atomic: bool
    line: int
    verb: str


def unset(array: np.ndarray) -> np.ndarray:
    """Mark an array as never written. The cases hold no NaN, so a NaN can only come from here."""
    array[...] = np.nan if array.dtype.kind == "f" else np.array(UNSET_INTEGER).astype(array.dtype)
    return array


def is_unset(value: Any) -> Any:
    return value != value if value.dtype.kind == "f" else value == np.int64(UNSET_INTEGER)


def fault_here(slug: Diagnosis, message: str, hint: str, index: tuple[int, ...] | None = None) -> Fault:
    """A fault of the student's line that is running."""
    return Fault(slug, message, hint, index=index, **sites.location(sites.here()))


def refuse(what: str, hint: str) -> NoReturn:
    """Stop at something that Python allows and a GPU doesn't."""
    raise KernelError(fault_here(Diagnosis.TYPING_ERROR, f"On a GPU, {what}.", hint))


class LaunchTrace:
    def __init__(self) -> None:
        self.thread, self.barriers = Thread((), ()), 0
        self.reads: dict[int, Access] = {}  # by address
        self.writes: dict[int, Access] = {}
        self.written: dict[Memory, set[int]] = {}
        self.writers: set[Thread] = set()
        self.strays: set[Thread] = set()  # those that left an array
        self.outside: Fault | None = None
        self.hazard: Fault | None = None
        self.unset_in_shared: Fault | None = None  # harmless unless it reaches the result
        self.unset_in_global: Fault | None = None
        self.shares = False  # some thread read from shared memory what another had put there

    def fault(self) -> Fault | None:
        if not self.outside:
            return self.hazard or self.unset_in_global
        complete = any(len(elements) == memory.size for memory, elements in self.written.items())
        if self.outside.slug == Diagnosis.OUT_OF_BOUNDS and complete and not self.strays & self.writers:
            message = f"A thread that has no element to compute isn't stopped. {self.outside.message}"
            slug = Diagnosis.MISSING_GUARD
            return replace(self.outside, slug=slug, message=message, hint=slug.hint)
        return self.outside

    def touch(self, array: "Traced", index: tuple[int, ...], frame: FrameType, value: Any = None) -> bool:
        """Note a read, or a write of `value`. False means that there is no such element."""
        address, verb = array.address, "reads" if value is None else "writes"
        for position, length, stride in zip(index, array.shape, array.strides, strict=True):
            if not 0 <= position < length:
                self.stray(array, index, verb)
                return False
            address += int(position) * stride
        # The simulator's atomic operations are the only code of Numba's that indexes an array.
        now = Access(self.thread, self.barriers, not sites.is_students(frame.f_code.co_filename), frame.f_lineno, verb)
        write, read, held = self.writes.get(address), self.reads.get(address), array.elements[index]
        if value is None:
            if write:
                self.compare(array, index, now, write)
                self.shares |= array.memory.shared and write.thread != now.thread
            elif is_unset(held):
                if array.memory.shared:
                    self.unset_in_shared = self.unset_in_shared or self.unset_read(array, index)
                else:
                    self.unset_in_global = self.unset_in_global or self.unset_read(array, index)
            if not read or (read.thread.block == now.thread.block and read.barriers < now.barriers):
                self.reads[address] = now
            return True
        # Two threads may store the same value, as when both load an element of a tile.
        if not (write and _overlap(write, now) and held == value):
            self.compare(array, index, now, write)
            self.compare(array, index, now, read)
        self.writes[address] = now
        if not array.memory.shared:
            self.written.setdefault(array.memory, set()).add(address)
            self.writers.add(now.thread)
        return True

    def compare(self, array: "Traced", index: Any, now: Access, other: Access | None) -> None:
        if self.hazard or not other or not _overlap(other, now):
            return
        element, index = _named(array, index)
        if array.memory.shared:
            slug, hint = Diagnosis.MISSING_SYNCTHREADS, Diagnosis.MISSING_SYNCTHREADS.hint
            message = (
                f"In block {now.thread.block}, thread {now.thread.number} {now.verb} {element}, which thread "
                f"{other.thread.number} {other.verb} on line {other.line}, with no cuda.syncthreads() between the two."
            )
        else:
            slug, hint = Diagnosis.RACE, "Threads run at the same time. Give each output element to one thread alone."
            message = f"Two threads share {element}: {other.thread} {other.verb} it, and {now.thread} {now.verb} it."
        self.hazard = fault_here(slug, message, hint, index)

    def stray(self, array: "Traced", index: Any, verb: str) -> None:
        self.strays.add(self.thread)
        if not self.outside:
            element, index = _named(array, index)
            slug = Diagnosis.NEGATIVE_INDEX if min(index) < 0 else Diagnosis.OUT_OF_BOUNDS
            message = f"{str(self.thread).capitalize()} {verb} {element}, but that array has shape {array.shape}."
            hint = "A GPU doesn't check indices. Which are this thread's, and does a guard cover this line?"
            self.outside = fault_here(slug, message, hint, index)

    def unset_read(self, array: "Traced", index: Any) -> Fault:
        element, index = _named(array, index)
        message = f"{str(self.thread).capitalize()} reads {element}, which was never given a value."
        return fault_here(Diagnosis.UNINITIALIZED_OUTPUT, message, UNSET_HINT, index)


def _overlap(first: Access, second: Access) -> bool:
    """Whether a GPU could make these two accesses in either order."""
    if first.thread == second.thread or (first.atomic and second.atomic):
        return False
    return first.thread.block != second.thread.block or first.barriers == second.barriers


def _named(array: "Traced", index: Any) -> tuple[str, tuple[int, ...]]:
    index = tuple(map(int, index))
    frame = sys._getframe()
    while frame.f_back and not sites.of_frame(frame):
        frame = frame.f_back
    name = next((name for name, value in frame.f_locals.items() if value is array), "array")
    return f"{name}{list(index)}", index


@dataclass(eq=False)
class Memory:
    """What an array and its views have in common."""

    size: int
    shared: bool


class Traced:
    """An array as a kernel sees it. It can do what a GPU's can, and no more."""

    def __init__(self, elements: np.ndarray, trace: LaunchTrace, memory: Memory) -> None:
        self.elements, self.trace, self.memory = elements, trace, memory
        self.shape, self.strides, self.address = elements.shape, elements.strides, elements.ctypes.data
        self.size, self.ndim, self.dtype = elements.size, elements.ndim, elements.dtype

    def __len__(self) -> int:
        return len(self.elements)

    def __iter__(self) -> Iterator[Any]:
        return (self._read(position, sys._getframe(1)) for position in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        return self._read(index, sys._getframe(1))

    def __setitem__(self, index: Any, value: Any) -> None:
        index, frame = index if type(index) is tuple else (index,), sys._getframe(1)
        if self._is_element(index):
            if self.trace.touch(self, index, frame, value):
                self.elements[index] = value
            return
        part = self._read(index, frame)
        for element in np.ndindex(part.shape):
            item = value._read(element, frame) if isinstance(value, Traced) else value
            if self.trace.touch(part, element, frame, item):
                part.elements[element] = item

    def _read(self, index: Any, frame: FrameType) -> Any:
        index = index if type(index) is tuple else (index,)
        if self._is_element(index):
            return self.elements[index] if self.trace.touch(self, index, frame) else self.dtype.type(0)
        for position, length in zip(index, self.shape, strict=False):
            if not isinstance(position, slice) and not 0 <= position < length:
                self.trace.stray(self, [0 if isinstance(item, slice) else item for item in index], "takes")
                raise NoSuchRow
        return Traced(self.elements[index], self.trace, self.memory)

    def _is_element(self, index: tuple[Any, ...]) -> bool:
        whole = 0
        for position in index:
            if isinstance(position, int | np.integer):
                whole += 1
            elif not isinstance(position, slice):
                refuse(f"an index can't be a {type(position).__name__}", "`/` always gives a float. Use `//`.")
        if len(index) > self.ndim:
            refuse(f"a {self.ndim}-D array can't take {len(index)} indices", "Give one index for each axis.")
        return whole == self.ndim

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        refuse(f"a kernel can't use an array's .{name}", "Work on single elements, in a loop.")

    def _whole(self, *_: Any, **__: Any) -> Any:
        refuse("a kernel can't compute with a whole array", "Work on single elements. Is an index missing?")

    __array__ = __array_ufunc__ = __array_function__ = __float__ = _whole
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __matmul__ = _whole
    __lt__ = __le__ = __gt__ = __ge__ = _whole


class NoSuchRow(BaseException):
    """Ends a thread that asked for a row which doesn't exist."""
