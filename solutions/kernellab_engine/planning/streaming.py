"""Plans a product of few rows and many weights, which come from memory faster in streams."""

import numpy as np

from kernellab import simd
from kernellab_engine.kernels.streams import STREAMS, stream
from kernellab_engine.planning.addresses import Placement
from kernellab_engine.planning.plan import CACHE_LINE, CACHED_BYTES, NO_LIMITS, Limits, Plan
from kernellab_engine.planning.products import Matrix, Product, Terms

# With more rows, the arithmetic takes longer than memory does.
MOST_ROWS = min(16, simd.REGISTERS - 4)


def fastest_product(plan: Plan, terms: Terms, residual: Matrix | None = None) -> "Streamed | Product":
    return Streamed(plan, terms) if not residual and suits_streams(plan, terms) else Product(plan, terms, residual)


def suits_streams(plan: Plan, terms: Terms) -> bool:
    if not isinstance(terms.weights, np.ndarray) or not isinstance(terms.bias, np.ndarray):
        return False
    if terms.weights.size * plan.dtype.itemsize <= CACHED_BYTES or terms.filters.shape[2] != plan.lanes:
        return False
    if len(terms.rows) > MOST_ROWS or len(set(np.diff(terms.rows))) > 1 or len(terms.taps) % STREAMS:
        return False
    return bool((np.diff(np.sort(terms.taps).reshape(-1, STREAMS)) == 1).all())


class Streamed:
    """Like `Product`, for stored weights with a filter in each lane."""

    def __init__(self, plan: Plan, terms: Terms) -> None:
        weights, rows, in_order = np.asarray(terms.weights), terms.rows, np.argsort(terms.taps)
        self.plan, self.height, self.runs = plan, len(rows), terms.taps[in_order][::STREAMS]
        self.kernel = stream(plan.dtype, len(rows), int(np.diff(rows)[:1].sum()), plan.lanes)
        self.columns_in = terms.groups_in.repeat(terms.filters.shape[1]) + rows[0]
        filters = terms.filters.reshape(-1, plan.lanes)
        size = filters.size * len(self.runs)
        # Streams that begin at the same place in a page would compete for one set of the cache.
        page, gap = 4096 // plan.dtype.itemsize, 7 * CACHE_LINE // plan.dtype.itemsize
        streams = np.zeros((STREAMS, size + (gap - size) % page), plan.dtype)
        dealt = streams[:, :size].reshape(STREAMS, len(filters), len(self.runs), plan.lanes)
        with np.errstate(over="ignore"):
            for column, picks in enumerate(filters):
                dealt[:, column] = weights[picks].T[in_order].reshape(-1, STREAMS, plan.lanes).swapaxes(0, 1)
        self.weights, self.bias = plan.constant(streams), plan.constant(np.asarray(terms.bias)[filters])

    def apply(self, x: Placement, out: Matrix, limits: Limits = NO_LIMITS, needed: int | None = None) -> None:
        """Adds the call. The rows are one tile, so all are computed, however few are `needed`."""
        count = len(self.columns_in)
        self.plan.call(
            self.kernel, x, self.columns_in, self.runs, len(self.runs), self.weights, self.weights.shape[1],
            self.bias, self.plan.constant(limits), out.placement, out.rows, out.columns,
            items=count, work=count * len(self.runs) * STREAMS * max(self.height, 16),
        )  # fmt: skip
