"""Sets the monitor up for a call, and puts what it found into words."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from kernellab.faults import Diagnosis, Fault
from kernellab.numba_internals.checked import monitor as m
from kernellab.numba_internals.checked import sites
from kernellab.runner.outcome import CACHE_VARIABLE, MARKED, Accesses

UNSET_HINT = "np.empty holds whatever was in memory before. Does every element get a value before it is used?"
INPUT_HINT = "The caller still needs its arrays. Allocate a new one for the result."


def arrays_in(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)


def begin(inputs: list[np.ndarray], fill_round: int) -> None:
    """Clear the monitor for a call that mustn't write to `inputs`. `fill_round` picks what np.empty holds."""
    m.words[: m.EPOCH] = 0
    m.words[m.ROUND], m.words[m.MARK] = fill_round, np.float32(MARKED).view(np.int32)
    m.words[m.HAS_CACHE] = CACHE_VARIABLE in os.environ
    spans = [np.lib.array_utils.byte_bounds(array) for array in inputs[: m.MAX_INPUTS]]
    m.words[m.INPUT_COUNT] = len(spans)
    m.words[m.INPUTS : m.INPUTS + 2 * len(spans)] = np.ravel(spans)


def accesses() -> Accesses:
    return Accesses(*m.words[m.TRIPS : m.MARK].tolist())


def current_site() -> sites.Site | None:
    return sites.by_number(int(m.words[m.SITE]))


def poison(array: np.ndarray, site: sites.Site) -> None:
    """Do for an array that Python allocated what the monitor does for one that compiled code allocated."""
    fill_round, number = m.words[m.ROUND], sites.number(site)
    if array.dtype.kind not in "biuf":
        return
    if fill_round:
        array[...] = m.FILLS[fill_round] if array.dtype.kind == "f" else fill_round - 1
    elif array.itemsize == 8:
        array.view(np.int64)[...] = m.POISON_64 | number << m.WIDER_BY
    elif array.itemsize == 4:
        array.view(np.int32)[...] = m.POISON_32 | number
    else:
        array[...], m.words[m.UNTAGGED] = 1, number
    m.words[m.POISONED] = 1


def may_depend_on_unset(value: Any) -> bool:
    """Whether the call that returned `value` read or returned memory that it never wrote."""
    if not m.words[m.POISONED]:
        return False
    tainted = any(np.isnan(array).any() or _poison_tags(array).any() for array in arrays_in(value))
    return tainted or bool(m.words[m.UNTAGGED]) or _found(m.UNSET_READ) is not None


def first_fault() -> Fault | None:
    """The earliest access of the call that was unsafe whatever the result."""
    wordings = {m.OUTSIDE: _outside, m.WRAPPED: _wrapped, m.RACE: _race, m.CARRIED: _carried, m.INPUT_WRITTEN: _written}
    found = [(access, wording) for finding, wording in wordings.items() if (access := _found(finding))]
    if not found:
        return None
    access, wording = min(found, key=lambda pair: pair[0].words[m.ORDER])
    unset = _found(m.UNSET_READ)
    if unset and wording is _outside and _poison_tags(np.array(access.index)).any():
        return _unset_read(unset)
    return wording(access)


def suspect() -> Fault | None:
    """A slice bound that went negative: legal, but the likely cause of a wrong value."""
    if not (access := _found(m.SLICE_WRAPPED)):
        return None
    bound = min(access.axes[access.axis][m.START], access.axes[access.axis][m.STOP])
    message = f"A slice of {access.name} has the bound {bound} on axis {access.axis}, which counts from the end."
    return access.fault(Diagnosis.NEGATIVE_INDEX, message, "What should happen before the first element?")


class Unset:
    """What one call showed of unset memory, kept until other fills have shown whether its result depends on it."""

    def __init__(self) -> None:
        self.read = _found(m.UNSET_READ)
        self.untagged = sites.by_number(int(m.words[m.UNTAGGED]))

    def read_fault(self) -> Fault | None:
        return _unset_read(self.read) if self.read else None

    def fault(self, result: np.ndarray, changed: np.ndarray, name: str) -> Fault:
        index = tuple(int(position) for position in np.argwhere(changed)[0])
        tag = int(_poison_tags(result)[index])
        if self.read and not (tag and self.read.is_region and changed.sum() < changed.size):
            return _unset_read(self.read)
        site = sites.by_number(tag) or (self.read and self.read.site) or self.untagged
        more = changed.sum() - 1
        others = f", and neither are {more} more of its {changed.size} elements" if more else ""
        message = f"Element {list(index)} of {name} is never given a value{others}."
        return Fault(Diagnosis.UNINITIALIZED_OUTPUT, message, UNSET_HINT, index=index, **sites.location(site))


def _poison_tags(array: np.ndarray) -> np.ndarray:
    """For each element, the number of the site that allocated it if it is still unset, else 0."""
    if array.itemsize not in (4, 8):
        return np.zeros(array.shape, int)
    wide = array.view(np.int64 if array.itemsize == 8 else np.int32).astype(np.int64)
    tags = np.zeros(array.shape, int)
    for bits, pattern in ((wide >> m.WIDER_BY, m.POISON_64 >> m.WIDER_BY), (wide, m.POISON_32)):
        tags = np.where(bits >> m.SITE_BITS == pattern >> m.SITE_BITS, bits & (1 << m.SITE_BITS) - 1, tags)
    return tags


class _Access:
    def __init__(self, words: np.ndarray) -> None:
        self.words = words.tolist()
        self.site = sites.by_number(self.words[m.SITE])
        self.name = self.site.array if self.site else "array"
        self.axis = self.words[m.AXIS]
        self.axes = words[m.AXES :].reshape(-1, m.AXIS_WORDS)[: self.words[m.NDIM]].tolist()
        self.shape = tuple(axis[m.EXTENT] for axis in self.axes)
        self.element = tuple(axis[m.AT] for axis in self.axes)
        self.index = tuple(axis[m.START] for axis in self.axes)
        self.is_region = any(axis[m.KIND] == m.SLICE for axis in self.axes)
        self.is_vector = any(axis[m.KIND] == m.RUN and axis[m.STOP] - axis[m.START] > 1 for axis in self.axes)
        self.verb = {m.WRITE: "writes", m.LOCATE: "indexes"}.get(self.words[m.ACTION], "reads")

    def subscript(self) -> str:
        def spell(axis: list[int]) -> str:
            if axis[m.KIND] in (m.INDEX, m.UNSIGNED) or (axis[m.KIND] == m.RUN and not self.is_vector):
                return str(axis[m.START])
            whole = axis[m.KIND] == m.SLICE and abs(axis[m.STOP]) >= 1 << 62
            return f"{axis[m.START] or ''}:" if whole else f"{axis[m.START]}:{axis[m.STOP]}"

        return f"{self.name}[{', '.join(map(spell, self.axes))}]"

    def fault(self, slug: str, message: str, hint: str, index: tuple[int, ...] | None = None) -> Fault:
        return Fault(slug, message, hint, index=index, **sites.location(self.site))


def _found(finding: int) -> _Access | None:
    words = m.words[m.ACCESS_WORDS * (1 + finding) :][: m.ACCESS_WORDS]
    return _Access(words) if words[m.ORDER] else None


def _outside(access: _Access) -> Fault:
    hint = "Numba checks no bounds, so this touches other memory. Which loop or offset goes too far?"
    if access.axis < 0:
        element = f"{access.name}{list(access.element)}"
        message = f"Your code {access.verb} {element}, which its strides put outside the memory that it views."
        return access.fault(Diagnosis.OUT_OF_BOUNDS, message, hint, access.element)
    extent = access.shape[access.axis]
    if access.is_vector and 0 <= access.index[0] < extent:
        hint = "This vector hangs over the end. How many elements are left? The partial calls touch only that many."
    elif len(access.shape) > 1:
        hint += " Or are the indices, or the names that unpack a shape, in the wrong order?"
    reach = f"axis {access.axis} runs from 0 to {extent - 1}" if extent else f"axis {access.axis} is empty"
    message = f"Your code {access.verb} {access.subscript()}, but {access.name} has shape {access.shape}: {reach}."
    return access.fault(Diagnosis.OUT_OF_BOUNDS, message, hint, access.index)


def _wrapped(access: _Access) -> Fault:
    hint = "A negative index counts from the end. What should happen before the first element?"
    position, extent = access.index[access.axis], access.shape[access.axis]
    message = (
        f"Your code {access.verb} {access.subscript()}. "
        f"The index {position} on axis {access.axis} wraps round to {position + extent}."
    )
    return access.fault(Diagnosis.NEGATIVE_INDEX, message, hint, access.index)


def _race(access: _Access) -> Fault:
    words = access.words
    other = sites.by_number(words[m.OTHER_SITE])
    where = f" on line {other.line}" if other and access.site and other.line != access.site.line else ""
    message = (
        f"Two iterations of a prange share {access.name}{list(access.element)}: iteration {words[m.OTHER_ITERATION]} "
        f"{'writes' if words[m.OTHER_WROTE] else 'reads'} it{where}, and iteration {words[m.ITERATION]} "
        f"{access.verb} it. They can run at the same time, so the result depends on luck."
    )
    hint = "Over which axis does each iteration have elements of its own?"
    return access.fault(Diagnosis.RACE, message, hint, access.element)


def _carried(access: _Access) -> Fault:
    message = (
        "This line uses a running value that one iteration of a prange leaves to the next. "
        "Each thread has its own copy, so the result depends on how the iterations are shared out."
    )
    hint = "Can each iteration start its own total, or work its position out from the loop's index?"
    return access.fault(Diagnosis.RACE, message, hint)


def _written(access: _Access) -> Fault:
    message = f"Your code writes {access.name}{list(access.element)}, which is an element of one of its inputs."
    return access.fault(Diagnosis.MODIFIES_INPUT, message, INPUT_HINT, access.element)


def _unset_read(access: _Access) -> Fault:
    message = f"Your code reads {access.name}{list(access.element)} before that element has been given a value."
    return access.fault(Diagnosis.UNINITIALIZED_OUTPUT, message, UNSET_HINT, access.element)
