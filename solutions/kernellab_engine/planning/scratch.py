"""Gives scratch buffers their offsets, the same to those that are never needed at the same time."""

from collections import defaultdict

from kernellab_engine.kernels.driver import PRIVATE, SHARED
from kernellab_engine.planning.addresses import Buffer, Placement
from kernellab_engine.planning.plan import Plan, whole_lines

# When a buffer is first and last needed.
Lives = dict[Buffer, tuple[int, int]]


def allot(plan: Plan) -> tuple[int, int]:
    """A buffer that one job has to itself is private to the thread. Returns the shared and the private bytes."""
    uses: dict[Buffer, list[tuple[int, int, int]]] = defaultdict(list)
    calls = ((s, j, call) for s, stage in enumerate(plan.stages) for j, job in enumerate(stage) for call in job)
    for time, (stage, job, call) in enumerate(calls):
        for arg in call.args:
            if isinstance(arg, Placement) and arg.buffer.base == SHARED:
                uses[arg.buffer].append((stage, job, time))
    shared: Lives = {}
    private: Lives = {}
    for buffer, times in uses.items():
        first, last = times[0], times[-1]
        if first[:2] == last[:2]:
            buffer.base, private[buffer] = PRIVATE, (first[2], last[2])
        else:
            shared[buffer] = first[0], last[0]
    return packed(shared, plan.dtype.itemsize), packed(private, plan.dtype.itemsize)


def tape(plan: Plan, turn: int, base: int) -> int:
    """Moves the buffers that are used both before the call `turn` and from it on to this base. Returns their bytes."""
    before, after = (
        dict.fromkeys(arg.buffer for call in calls for arg in call.args if isinstance(arg, Placement))
        for calls in (plan.calls[:turn], plan.calls[turn:])
    )
    kept = [buffer for buffer in before if buffer in after and buffer.base == SHARED]
    for buffer in kept:
        buffer.base = base
    return packed(dict.fromkeys(kept, (0, 0)), plan.dtype.itemsize)


def packed(lives: Lives, itemsize: int) -> int:
    """Each buffer takes the first gap that holds it. Returns the bytes needed."""
    taken: list[tuple[int, int, int]] = []  # start, end, last use
    needed = 0
    for buffer, (born, last_use) in lives.items():
        taken = sorted(span for span in taken if span[2] >= born)
        size, buffer.offset = whole_lines(buffer.size * itemsize), 0
        for start, end, _ in taken:
            if buffer.offset + size <= start:
                break
            buffer.offset = end
        taken.append((buffer.offset, buffer.offset + size, last_use))
        needed = max(needed, buffer.offset + size)
    return needed
