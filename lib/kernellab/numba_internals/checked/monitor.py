"""The compiled function that checked code calls before each access to an array.

The two share one block of integers. Checked code describes the access in its first words, and the monitor copies
that description to a slot of its own for each kind of finding. A hash table of addresses, which holds who touched
each element during a prange, finds races through any view, slice or helper.
"""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from kernellab.numba_internals.checked.machine_code import cached_cfunc

# What checked code is about to do.
READ, WRITE, LOCATE, PEEK, ALLOCATE, ENTER_LOOP, NEXT_ITERATION, ASK_THREAD, USE_CARRIED = range(9)
# How an axis is indexed. A run is a slice that is not clipped, as a vector load is.
INDEX, UNSIGNED, SLICE, RUN = range(4)
# What the monitor finds.
OUTSIDE, WRAPPED, RACE, CARRIED, INPUT_WRITTEN, UNSET_READ, SLICE_WRAPPED = FINDINGS = range(7)

# The description of an access. DELIBERATE has two bits an axis: its start, and its stop, are meant to be negative.
SITE, ACTION, DATA, ITEMSIZE, FLOATING, MEMINFO, NDIM, DELIBERATE, VALUE, AXIS, ORDER = range(11)
ITERATION, OTHER_SITE, OTHER_ITERATION, OTHER_WROTE, AXES = range(11, 16)
EXTENT, STRIDE, KIND, START, STOP, STEP, FIRST, END, AT, AXIS_WORDS = range(10)
MAX_NDIM = 12
ACCESS_WORDS = AXES + MAX_NDIM * AXIS_WORDS

# The state of the call, after the access and its copies.
_STATE = ACCESS_WORDS * (1 + len(FINDINGS))
FOUND, ROUND, POISONED, UNTAGGED, LOOP, BY_THREAD, ELEMENTS, PINS, INPUT_COUNT, INPUTS = range(_STATE, _STATE + 10)
MAX_INPUTS = 32
# What the call has done, as `runner.outcome.Accesses` explains. MARK has the bits of the float32 to look out for.
_COUNTS = INPUTS + 2 * MAX_INPUTS
TRIPS, TRIPS_IN_THREADS, WRITES_IN_A_ROW, MARKED_READS, MISSES, MARK = range(_COUNTS, _COUNTS + 6)
HAS_CACHE, _LAST_WRITES = MARK + 1, MARK + 2
_WRITERS = 256  # each site's last address is kept apart, for a loop that walks several rows at once
# A simulated cache. Its lines form a ring in order of use, around an empty line 0, and a chain for each bucket.
LINE_BYTES, CACHE_LINES = 64, 512
_TAG, _OLDER, _NEWER, _NEXT, _LINE_WORDS = range(5)
_LINES = _LAST_WRITES + _WRITERS
_BUCKETS = _LINES + (1 + CACHE_LINES) * _LINE_WORDS
EPOCH = _BUCKETS + 2 * CACHE_LINES  # all before this is cleared for each call

# Beyond this many elements in one prange, further elements are not watched for races.
MAX_ELEMENTS = 1 << 20
_SLOTS = 2 * MAX_ELEMENTS
_PINNED = EPOCH + 1
_TABLE = _PINNED + MAX_ELEMENTS
_ADDRESS, _STAMP, _WRITER, _READER, _SLOT_WORDS = range(5)
_PIN = 1 << 40

# Unset memory holds a NaN whose payload names the line that allocated it. Arithmetic carries the payload along.
SITE_BITS = 18
POISON_32 = 0x7FD00000
POISON_64 = 0x7FFA000000000000
WIDER_BY = 29  # bits of mantissa that float64 has over float32
FILLS = (np.nan, -1e30, 1e30)  # by round

words = np.zeros(_TABLE + _SLOTS * _SLOT_WORDS, np.int64)  # pages that are never touched cost nothing

_destroy = types.ExternalFunction("NRT_MemInfo_call_dtor", types.void(types.int64))
_helper = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)
_inlined = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)


@intrinsic
def _pointer(_: Any, address: Any, dtype: Any) -> Any:
    target = types.CPointer(dtype.instance_type)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(target))

    return target(types.int64, dtype), emit


@_helper
def _note(m: Any, finding: int) -> None:
    slot = ACCESS_WORDS * (1 + finding)
    if m[slot + ORDER] == 0:
        m[FOUND] += 1
        m[ORDER] = m[FOUND]
        for word in range(ACCESS_WORDS):
            m[slot + word] = m[word]


@_helper
def _resolve(m: Any) -> int:
    """Turn each axis's index into the positions that it visits. Returns -1 if outside, 0 if there are none, else 1."""
    visits = 1
    for axis in range(m[NDIM]):
        a = AXES + axis * AXIS_WORDS
        extent, kind, first, end = m[a + EXTENT], m[a + KIND], m[a + START], m[a + STOP]
        meant = m[DELIBERATE] >> 2 * axis
        m[AXIS] = axis
        if kind == SLICE:
            back = 1 if m[a + STEP] < 0 else 0
            if not back and ((first < 0 and not meant & 1) or (end < 0 and not meant & 2)):
                _note(m, SLICE_WRAPPED)
            first = min(max(first + extent if first < 0 else first, -back), extent - back)
            end = min(max(end + extent if end < 0 else end, -back), extent - back)
        elif kind == RUN:
            if first < end and (first < 0 or end > extent):
                return -1
        else:
            if first >= extent or first < (0 if kind == UNSIGNED else -extent):
                return -1
            if first < 0:
                if not meant & 1:
                    _note(m, WRAPPED)
                first += extent
            end = first + 1
        m[a + FIRST], m[a + END], m[a + AT] = first, end, first
        if (end - first) * m[a + STEP] <= 0:
            visits = 0
    return visits


@_helper
def _share(m: Any, address: int) -> None:
    """Record that this iteration touched an element, and note a race if another has, and either wrote."""
    slot = ((address >> 8) * 0x9E3779B1 << 6) + (address >> 2 & 63)  # neighbours stay neighbours, for the cache
    while True:
        s = _TABLE + (slot & _SLOTS - 1) * _SLOT_WORDS
        if m[s + _STAMP] != m[EPOCH] or m[s + _ADDRESS] == address:
            break
        slot += 64 * 1021 + 1
    if m[s + _STAMP] != m[EPOCH]:
        if m[ELEMENTS] == MAX_ELEMENTS:
            return
        m[ELEMENTS] += 1
        m[s + _ADDRESS], m[s + _STAMP], m[s + _WRITER], m[s + _READER] = address, m[EPOCH], 0, 0
        # Keep the array alive, or the next iteration's own scratch could get its address and look shared.
        references = _pointer(m[MEMINFO], np.int64)
        if m[MEMINFO] and references[0] < _PIN // 2:
            references[0] += _PIN
            m[_PINNED + m[PINS]] = m[MEMINFO]
            m[PINS] += 1

    writing = m[ACTION] == WRITE
    owner = (m[ITERATION] & 1 if m[BY_THREAD] else m[ITERATION]) + 1
    for role in range(_WRITER, _READER + 1 if writing else _READER):
        other = m[s + role]
        if other and other >> SITE_BITS != owner:
            m[OTHER_ITERATION], m[OTHER_SITE] = (other >> SITE_BITS) - 1, other & (1 << SITE_BITS) - 1
            m[OTHER_WROTE] = role == _WRITER
            _note(m, RACE)
    role = _WRITER if writing else _READER
    if not m[s + role]:
        m[s + role] = owner << SITE_BITS | m[SITE]


@_helper
def _poison(m: Any, address: int) -> None:
    size, turn = m[ITEMSIZE], m[ROUND]
    if size == 8 and turn and m[FLOATING]:
        _pointer(address, np.float64)[0] = FILLS[turn]
    elif size == 4 and turn and m[FLOATING]:
        _pointer(address, np.float32)[0] = FILLS[turn]
    elif size == 8:
        _pointer(address, np.int64)[0] = turn - 1 if turn else POISON_64 | m[SITE] << WIDER_BY
    elif size == 4:
        _pointer(address, np.int32)[0] = turn - 1 if turn else POISON_32 | m[SITE]
    else:
        m[UNTAGGED] = m[SITE]
        for byte in range(size):
            _pointer(address, np.int8)[byte] = turn & 1
    m[POISONED] = 1


@_inlined
def _memory(m: Any) -> tuple[int, int, bool]:
    """The addresses that the array owns, since as_strided can reach beyond them, and whether they are an input's."""
    low, high, in_input = 0, 0, False
    if m[MEMINFO]:
        meminfo = _pointer(m[MEMINFO], np.int64)
        low, high = meminfo[3], meminfo[3] + meminfo[4]
    for span in range(INPUTS, INPUTS + 2 * m[INPUT_COUNT], 2):
        if m[span] <= low < m[span + 1]:
            in_input, low, high = True, m[span], m[span + 1]
    return low, high, in_input


@_inlined
def _is_unset(address: int, size: int) -> bool:
    if size == 8:
        return _pointer(address, np.int64)[0] >> SITE_BITS + WIDER_BY == POISON_64 >> SITE_BITS + WIDER_BY
    return size == 4 and _pointer(address, np.int32)[0] >> SITE_BITS == POISON_32 >> SITE_BITS


@_inlined
def _bucket(tag: int) -> int:
    return _BUCKETS + (tag // LINE_BYTES * 0x9E3779B1 >> 16 & 2 * CACHE_LINES - 1)


@_helper
def _use_line(m: Any, tag: int) -> None:
    """Make this the cache's newest line. If it isn't there, count a miss, and put it in the oldest one's place."""
    line = m[_bucket(tag)]
    while line and m[_LINES + line + _TAG] != tag:
        line = m[_LINES + line + _NEXT]
    is_unused = not line and m[MISSES] < CACHE_LINES
    if not line:
        m[MISSES] += 1
        line = m[MISSES] * _LINE_WORDS if is_unused else m[_LINES + _NEWER]
        if not is_unused:
            link = _bucket(m[_LINES + line + _TAG])
            while m[link] != line:
                link = _LINES + m[link] + _NEXT
            m[link] = m[_LINES + line + _NEXT]
        m[_LINES + line + _TAG], m[_LINES + line + _NEXT], m[_bucket(tag)] = tag, m[_bucket(tag)], line
    if not is_unused:
        older, newer = m[_LINES + line + _OLDER], m[_LINES + line + _NEWER]
        m[_LINES + older + _NEWER], m[_LINES + newer + _OLDER] = newer, older
    newest = m[_LINES + _OLDER]
    m[_LINES + line + _OLDER], m[_LINES + line + _NEWER] = newest, 0
    m[_LINES + newest + _NEWER] = m[_LINES + _OLDER] = line


@_inlined
def _count(m: Any, address: int, low: int) -> None:
    """Count one element that is read or written, of an array that starts at `low`. A vector is one trip."""
    if m[HAS_CACHE]:  # Lines are counted from the array's start, so it doesn't matter where that was allocated.
        _use_line(m, address - (address - low) % LINE_BYTES)
    if m[AXES + KIND] != RUN or m[AXES + AT] == m[AXES + FIRST]:
        m[TRIPS] += 1
        m[TRIPS_IN_THREADS] += m[LOOP] != 0 and m[ITERATION] > 0
    if m[ACTION] == WRITE:
        last = _LAST_WRITES + (m[SITE] & _WRITERS - 1)
        m[WRITES_IN_A_ROW] += address == m[last] + m[ITEMSIZE]
        m[last] = address
    elif m[ITEMSIZE] == 4:
        m[MARKED_READS] += _pointer(address, np.int32)[0] == m[MARK]


@_helper
def _access(m: Any) -> int:
    visits, action, size = _resolve(m), m[ACTION], m[ITEMSIZE]
    if visits < 0:
        return 1

    low, high, in_input = _memory(m)
    while visits and action != LOCATE:
        address = m[DATA]
        for axis in range(m[NDIM]):
            address += m[AXES + axis * AXIS_WORDS + AT] * m[AXES + axis * AXIS_WORDS + STRIDE]
        if low < high and not low <= address < high:
            m[AXIS] = -1
            return 1
        if action == ALLOCATE:
            _poison(m, address)
        elif action == WRITE:
            if in_input:
                _note(m, INPUT_WRITTEN)
        elif m[POISONED] and _is_unset(address, size):
            _note(m, UNSET_READ)
        if action <= WRITE or (action == PEEK and m[NDIM] == 1):  # A loop over a higher rank only makes views.
            _count(m, address, low)
        if action <= WRITE and m[LOOP] and not in_input:
            _share(m, address)

        visits = 0
        for axis in range(m[NDIM] - 1, -1, -1):
            a = AXES + axis * AXIS_WORDS
            m[a + AT] += m[a + STEP]
            if (m[a + END] - m[a + AT]) * m[a + STEP] > 0:
                visits = 1
                break
            m[a + AT] = m[a + FIRST]
    return 0


@_inlined
def _is_harmless_read(m: Any) -> bool:
    """Nearly every access reads one element that is there, set and unshared. `_access` finds nothing, but slower."""
    address, size = m[DATA], m[ITEMSIZE]
    for axis in range(m[NDIM]):
        a = AXES + axis * AXIS_WORDS
        if m[a + KIND] > UNSIGNED or not 0 <= m[a + START] < m[a + EXTENT]:
            return False
        address += m[a + START] * m[a + STRIDE]
    low, high, in_input = _memory(m)
    if (low < high and not low <= address < high) or (m[LOOP] and not in_input):
        return False
    if m[POISONED] and _is_unset(address, size):
        return False
    _count(m, address, low)
    return True


def _monitor(m: Any) -> int:
    """Returns 1 if the access must not happen."""
    action = m[ACTION]
    if action == READ and _is_harmless_read(m):
        return 0
    if action <= ALLOCATE:
        if _access(m):
            _note(m, OUTSIDE)
            return 1
    elif action == ENTER_LOOP and not m[LOOP]:  # as in Numba, only the outermost prange is parallel
        m[LOOP], m[ITERATION], m[BY_THREAD], m[ELEMENTS] = m[SITE], -1, 0, 0
        m[EPOCH] += 1
    elif action == NEXT_ITERATION and m[LOOP] == m[SITE]:
        m[ITERATION] += 1
        if not m[VALUE]:
            for pin in range(_PINNED, _PINNED + m[PINS]):
                references = _pointer(m[pin], np.int64)
                references[0] -= _PIN
                if not references[0]:
                    _destroy(m[pin])
            m[LOOP], m[PINS] = 0, 0
    elif action == ASK_THREAD:
        # Scratch that is picked by thread id may be reused, so play two threads that take turns.
        m[BY_THREAD] = m[LOOP]
        m[VALUE] = m[ITERATION] & 1 if m[LOOP] else 0
    elif action == USE_CARRIED and m[LOOP] == m[VALUE] and m[ITERATION] > 0:
        _note(m, CARRIED)
    return 0


# Compiling the monitor takes longer than loading Numba.
monitor = cached_cfunc(_monitor, types.int64(types.CPointer(types.int64)))
