"""Plans the work that visits each output element once: formulas, copies, padding and reductions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernellab_engine.kernels import elementwise
from kernellab_engine.planning.addresses import Placement, grid, vector_starts
from kernellab_engine.planning.plan import Plan

# The inner loop is long enough to hide its start, and its table short enough to stay in the nearest cache.
SHORTEST_INNER, LONGEST_INNER = 32, 256

# A step of a formula is a name from `FORMULAS` and its operands, of which RESULT stands for the step before.
RESULT = None
Operand = Placement | np.ndarray | float | None
Step = tuple[str, Sequence[Operand]]

STARTS = {"add": 0.0, "maximum": -np.inf, "minimum": np.inf}


def run_step(placement: Placement, axes: Sequence[int]) -> int | None:
    """1 if these axes together are one stretch of memory, 0 if they are a single element, and otherwise None."""
    steps = [placement.axes[axis].step for axis in axes]
    if all(step == 0 for step in steps):
        return 0
    dense = [math.prod(placement.shape[axis] for axis in axes[i + 1 :]) for i in range(len(axes))]
    return 1 if steps == dense else None


def long_axes(placement: Placement) -> list[int]:
    return [axis for axis in placement.order if placement.shape[axis] > 1]


def longest_run(placements: Sequence[Placement], axes: list[int]) -> list[int]:
    """The most axes from the end of `axes` that are a stretch in the first place, and that or one element elsewhere."""
    for start in range(len(axes)):
        steps = [run_step(placement, axes[start:]) for placement in placements]
        if steps[0] == 1 and None not in steps:
            return axes[start:]
    return []


@dataclass(frozen=True)
class Loops:
    """Two nested loops over all elements. The tables have a column for each place."""

    outer: np.ndarray
    inner: np.ndarray
    lanes: int
    widths: str

    @staticmethod
    def over(placements: Sequence[Placement], lanes: int) -> "Loops":
        out = placements[0]
        run = longest_run(placements, long_axes(out))
        length = math.prod(out.shape[axis] for axis in run)
        overruns = (
            len(run) == 1 and out.holds_vectors(run[0], lanes) and all(p.buffer.forgiving for p in placements[1:])
        )
        if length < lanes and not overruns:
            lanes = 1
        steps = np.array([run_step(placement, run) if run else 1 for placement in placements])
        block = min(length, -(-length // (-(-length // (LONGEST_INNER * lanes)) * lanes)) * lanes)
        corners = np.array([sum(placement.tables[axis][0] for axis in run) for placement in placements])
        levels = [
            np.stack([placement.tables[axis] for placement in placements], 1) for axis in out.order if axis not in run
        ]
        levels.append(corners + vector_starts(length, block)[:, None] * steps)
        inner = vector_starts(block, lanes)[:, None] * steps
        while levels and len(inner) < SHORTEST_INNER and len(inner) * len(levels[-1]) <= 8 * LONGEST_INNER:
            inner = (levels.pop()[:, None] + inner).reshape(-1, len(placements))
        outer = np.stack([grid(*(level[:, i] for level in levels)) for i in range(len(placements))], 1)
        return Loops(outer, inner, lanes, "".join("v" if step and lanes > 1 else "s" for step in steps[1:]))


def apply(plan: Plan, steps: Sequence[Step], out: Placement) -> Placement:
    """Works out a formula, with NumPy's broadcasting."""
    if 0 in out.shape:
        return out
    numbers: list[float] = []
    sources: dict[int, Placement] = {}

    def word(operand: Operand) -> str:
        if operand is RESULT:
            return "_"
        if not isinstance(operand, Placement) and np.size(operand) == 1:
            numbers.append(np.ravel(operand)[0])
            return "n"
        if id(operand) not in sources:
            sources[id(operand)] = spread(plan, operand, out)
        return str(list(sources).index(id(operand)))

    formula = ", ".join(" ".join([name, *map(word, operands)]) for name, operands in steps)
    arrays = list(sources.values())
    loops = Loops.over([out, *arrays], plan.lanes)
    if loops.lanes == 1 and formula == "copy 0" and transposed(plan, arrays[0], out):
        return out
    kernel = elementwise.map_elements(plan.dtype, formula, loops.lanes, loops.widths)
    args = loops.outer, loops.inner, len(loops.inner), plan.constant(numbers), out
    plan.call(kernel, *args, *arrays, items=len(loops.outer), work=4 * len(steps) * len(loops.outer) * len(loops.inner))
    return out


def spread(plan: Plan, source: Any, out: Placement) -> Placement:
    """The source in the output's shape. A constant is stored in the output's order too."""
    if not isinstance(source, Placement):
        source = plan.constant(np.reshape(source, (1,) * (len(out.shape) - source.ndim) + source.shape), out.order)
    return source.broadcast(out.shape)


def copy(plan: Plan, source: Operand, out: Placement) -> Placement:
    return apply(plan, [("copy", [source])], out)


def transposed(plan: Plan, x: Placement, out: Placement) -> bool:
    """Copies by squares of vectors, if the two places have long enough stretches along different axes."""
    lanes = plan.lanes
    along_out = longest_run([out], long_axes(out))
    along_x = longest_run([x], long_axes(x))
    if set(along_out) & set(along_x):
        # Both reach back to the slower axes: cut each where the other's fastest axis begins.
        if along_out[-1] == along_x[-1]:
            return False
        if along_x[-1] in along_out:
            along_out = along_out[along_out.index(along_x[-1]) + 1 :]
        along_x = along_x[max((i + 1 for i, axis in enumerate(along_x) if axis in along_out), default=0) :]
    rows_in, rows_out = grid(*(x.tables[a] for a in along_out)), grid(*(out.tables[a] for a in along_x))
    if min(len(rows_in), len(rows_out)) < lanes:
        return False
    rest = [axis for axis in out.order if axis not in along_out + along_x]
    across_out, across_x = (vector_starts(len(rows), lanes)[:, None] for rows in (rows_in, rows_out))
    across_out, across_x = across_out * [1, 0, 0, 1], across_x * [0, 1, 1, 0]
    # The inner loop runs along the caller's array, which is the less likely to be in the cache.
    inner, middle = (across_x, across_out) if out.buffer.forgiving else (across_out, across_x)
    starts = [
        grid(*(placement.tables[a] for a in rest), *(placement.tables[a][:1] for a in along))
        for placement, along in ((out, along_out), (x, along_x))
    ]
    outer = (np.stack([*starts, 0 * starts[0], 0 * starts[0]], 1)[:, None] + middle).reshape(-1, 4)
    args = outer, inner, len(inner), out, x, rows_out, rows_in
    plan.call(
        elementwise.transpose(plan.dtype, lanes), *args, items=len(outer), work=6 * lanes * len(outer) * len(inner)
    )
    return True


def fill_border(plan: Plan, whole: Placement, widths: Sequence[tuple[int, int]], value: float) -> Placement:
    """Fills the outer elements of `whole`, and returns the rest."""
    for axis, (before, after) in enumerate(widths):
        if before or after:
            size = whole.shape[axis]
            copy(plan, value, whole.take(axis, np.r_[:before, size - after : size]))
            whole = whole.take(axis, slice(before, size - after))
    return whole


def reduce(
    plan: Plan, formula: str, corners: Placement, taps: np.ndarray, out: Placement, divisor: float = 1
) -> Placement:
    """Each element of `out` combines the elements at `taps` from the same position of `corners`."""
    loops, lanes, vectors = Loops.over([out, corners], plan.lanes), plan.lanes, len(taps)
    if "v" not in loops.widths:
        # Neighbouring outputs don't read neighbouring elements, but neighbouring taps may.
        loops, vectors = Loops.over([out, corners], 1), len(taps) // lanes
        runs = taps[: vectors * lanes].reshape(vectors, lanes)
        vectors *= bool((np.diff(runs) == 1).all())
        taps = np.concatenate([runs[:vectors, 0], taps[vectors * lanes :]])
    args = loops.outer, loops.inner, len(loops.inner), plan.constant([STARTS[formula], divisor]), out, corners
    work = len(loops.outer) * len(loops.inner) * (2 * len(taps) + 8)
    kernel = elementwise.reduce_elements(plan.dtype, formula, lanes, loops.lanes)
    plan.call(kernel, *args, taps, vectors, len(taps), items=len(loops.outer), work=work)
    return out
