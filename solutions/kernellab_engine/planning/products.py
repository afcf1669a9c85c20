"""Plans a sum of products: picks the register tile, and packs the weights in the order in which it reads them."""

from dataclasses import dataclass

import numpy as np

from kernellab import simd
from kernellab_engine.kernels import product as kernels
from kernellab_engine.planning import elementwise
from kernellab_engine.planning.addresses import AxisOffsets, Placement, grid, vector_starts
from kernellab_engine.planning.plan import NO_LIMITS, Limits, Plan

# (rows, columns). Each leaves registers free for the shorter side and for one value of the longer.
TILES = {
    16: [(6, 2), (4, 3), (3, 4), (12, 1), (8, 1), (4, 2), (1, 8), (1, 2)],
    32: [(6, 4), (8, 3), (12, 2), (4, 6), (3, 8), (4, 4), (12, 1), (8, 1), (4, 2), (1, 8), (1, 2)],
}[simd.REGISTERS]
# Rows that go through every panel before the next ones start, so that their inputs stay in the cache.
CHUNK = 96


def tile_cycles(tile: tuple[int, int], rows: int, columns: int) -> float:
    """Cycles a tap, on a core that starts two multiply-adds and two loads a cycle, and takes four to finish one."""
    height, width = tile
    return -(-rows // height) * -(-columns // width) * (max(height * width, height + width + 1, 8) / 2 + 0.25)


def filled(table: np.ndarray, multiple: int, window: int = 1) -> np.ndarray:
    """Repeats the last `window` entries up to a whole tile. Those elements are computed twice, to the same value."""
    spare = -len(table) % multiple // window
    return np.concatenate([table, *[table[len(table) - window :]] * spare])


def filter_vectors(count: int, lanes: int) -> np.ndarray:
    """(vectors, lanes): the filter, or channel, in each lane."""
    return np.minimum(vector_starts(count, lanes)[:, None] + np.arange(lanes), count - 1)


@dataclass(frozen=True)
class Columns:
    """The columns of a product, in groups that each read their own part of the input."""

    filters: np.ndarray  # (groups, columns, weight width): the row of the weights for each lane
    offsets_in: np.ndarray  # (groups,)
    offsets_out: np.ndarray  # (groups, columns)


class Product:
    """`weights` is (filters, taps), and `x_width` the number of neighbouring input elements in a vector."""

    def __init__(
        self, plan: Plan, weights: Placement | np.ndarray, bias: Placement | np.ndarray, taps: np.ndarray,
        columns: Columns, x_width: int, rows: int, pool: int = 1,
    ) -> None:  # fmt: skip
        self.plan, self.window = plan, pool * pool
        _, count, weight_width = columns.filters.shape
        tiles = [tile for tile in TILES if tile[0] % self.window == 0]
        self.height, self.width = min(tiles, key=lambda tile: tile_cycles(tile, rows, count))
        self.kernel = kernels.product(plan.dtype, self.height, self.width, x_width, weight_width)
        picks = filled(np.arange(count), self.width)
        self.panels = self._packed(weights, bias, columns.filters[:, picks].reshape(-1, self.width * weight_width))
        self.panel_count, self.tap_count = columns.offsets_in.size * len(picks) // self.width, len(taps)
        self.taps = plan.table(taps)
        self.panels_in = plan.table(columns.offsets_in.repeat(len(picks) // self.width))
        self.columns_out = plan.table(columns.offsets_out[:, picks])

    def _packed(self, weights: Placement | np.ndarray, bias: Placement | np.ndarray, filters: np.ndarray) -> Placement:
        """(panels, 1 + taps, filters of a panel), with the bias first."""
        if isinstance(weights, np.ndarray) and isinstance(bias, np.ndarray):
            return self.plan.constant(np.column_stack([bias, weights])[filters].transpose(0, 2, 1))
        # Weights that the graph computes are packed each time that it runs.
        panels = Placement.new((len(filters), 1 + weights.shape[1], filters.shape[1]))
        by_filter = Placement(panels.buffer, (AxisOffsets(grid(panels.tables[0], panels.tables[2])), panels.axes[1]))
        biases = self.plan.placed(bias).take(0, filters.ravel()).broadcast((1, filters.size)).transpose((1, 0))
        elementwise.copy(self.plan, biases, by_filter.take(1, slice(1)))
        elementwise.copy(
            self.plan, self.plan.placed(weights).take(0, filters.ravel()), by_filter.take(1, slice(1, None))
        )
        return panels

    def apply(
        self, x: Placement, rows_in: np.ndarray, out: Placement, rows_out: np.ndarray, limits: Limits = NO_LIMITS
    ) -> None:
        """When pooling, `rows_in` has the four elements of a window for each entry of `rows_out`."""
        rows_in, rows_out = (filled(t, self.height, self.window) for t in (rows_in, rows_out.repeat(self.window)))
        chunks = -(-len(rows_in) // CHUNK)
        chunk = -(-len(rows_in) // (chunks * self.height)) * self.height
        finish = kernels.POOL_AND_CLAMP if self.window > 1 else kernels.STORE if limits == NO_LIMITS else kernels.CLAMP
        self.plan.call(
            self.kernel, x, self.panels, out, self.plan.constant(limits), finish,
            rows_in, rows_out, len(rows_in), chunk, self.taps, self.tap_count,
            self.panels_in, self.columns_out, self.panel_count,
            items=chunks * self.panel_count,
            work=len(rows_in) * self.panel_count * self.width * (self.tap_count + 2),
        )  # fmt: skip
