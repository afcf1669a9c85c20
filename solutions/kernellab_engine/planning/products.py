"""Plans a sum of products: picks the register tile, and packs the weights in the order in which it reads them."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from kernellab import simd
from kernellab_engine.kernels import product as kernels
from kernellab_engine.planning import elementwise
from kernellab_engine.planning.addresses import AxisOffsets, Placement, grid, vector_starts
from kernellab_engine.planning.plan import NO_LIMITS, Limits, Plan

# (rows, columns). Each leaves registers free for the shorter side and for one value of the longer.
TILES = {
    16: [(6, 2), (4, 3), (3, 4), (12, 1), (8, 1), (4, 2), (1, 8), (1, 2)],
    32: [(6, 4), (5, 4), (8, 3), (12, 2), (10, 2), (4, 6), (3, 8), (4, 4), (12, 1), (8, 1), (4, 2), (1, 8), (1, 2)],
}[simd.REGISTERS]
# Rows that go through every panel before the next ones start, so that their inputs stay in the cache.
CHUNK = 112
STREAMS = 4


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


@dataclass(frozen=True)
class Matrix:
    """An output or a residual, by the offsets of its rows and of its (groups, columns)."""

    placement: Placement
    rows: np.ndarray
    columns: np.ndarray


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
        self.picks, order = filled(np.arange(count), self.width), np.argsort(taps, kind="stable")  # x is read in order
        filters = columns.filters[:, self.picks].reshape(-1, self.width * weight_width)
        self.taps, self.panels_in = taps[order], plan.table(columns.offsets_in.repeat(len(self.picks) // self.width))
        self.panels = self._packed(weights, bias, filters, order)

    def _packed(
        self, weights: Placement | np.ndarray, bias: Placement | np.ndarray, filters: np.ndarray, taps: np.ndarray
    ) -> Placement:
        """(panels, 1 + taps, filters of a panel), with the bias first."""
        plan, shape = self.plan, (len(filters), 1 + len(taps), filters.shape[1])
        if isinstance(weights, np.ndarray) and isinstance(bias, np.ndarray):
            stored = plan.room(shape, plan.dtype)
            with np.errstate(over="ignore"):
                for panel, picks in zip(stored, filters, strict=True):
                    panel[0], panel[1:] = bias[picks], weights[picks].T[taps]
            return plan.kept(stored)
        # Weights that the graph computes are packed each time that it runs.
        panels = Placement.new(shape)
        by_filter = Placement(panels.buffer, (AxisOffsets(grid(panels.tables[0], panels.tables[2])), panels.axes[1]))
        biases = plan.placed(bias).take(0, filters.ravel()).broadcast((1, filters.size)).transpose((1, 0))
        elementwise.copy(plan, biases, by_filter.take(1, slice(1)))
        elementwise.copy(
            plan, plan.placed(weights).take(0, filters.ravel()).take(1, taps), by_filter.take(1, slice(1, None))
        )
        return panels

    def apply(
        self, x: Placement, rows_in: np.ndarray, out: Matrix, residual: Matrix | None = None, limits: Limits = NO_LIMITS
    ) -> None:
        """When pooling, `rows_in` has the four elements of a window for each row of `out`."""
        plan, (panel_count, taps_and_bias, tap_size) = self.plan, self.panels.shape
        rows_in = filled(rows_in, self.height, self.window)
        chunks = -(-len(rows_in) // CHUNK)
        chunks = -(-chunks // plan.free_threads) * plan.free_threads if chunks > 1 else 1
        tiles = -(-len(rows_in) // (chunks * self.height))
        chunk = tiles * self.height
        order = np.arange(len(rows_in))
        if self.window == 1 and (np.diff(self.taps) == 1).all():
            # A tile takes its rows from far apart. Each then runs on through memory, and the core fetches ahead.
            parts = np.array_split(order.reshape(-1, self.height), plan.free_threads if chunks > 1 else 1)
            order = np.concatenate([part.reshape(self.height, -1).T.ravel() for part in parts])
        rows_in = rows_in[order]
        share = -(-taps_and_bias * tap_size // (STREAMS * tiles))
        turn, stream = np.divmod(np.arange(len(self.taps)), STREAMS)
        ahead = stream * share * tiles + turn * share * STREAMS // max(len(self.taps), 1)
        flags = residual is not None, limits[0] != -np.inf, limits[1] != np.inf, self.window > 1
        finish = sum(compress((kernels.ADD, kernels.FLOOR, kernels.CEILING, kernels.POOL), flags))
        plan.call(
            self.kernel, x, rows_in, self.panels_in, np.stack([self.taps, ahead], 1), taps_and_bias - 1,
            self.panels, panel_count, len(rows_in), chunk, share, finish, plan.constant(limits),
            *self._tables(out, order), *(self._tables(residual, order) if residual else ()),
            items=-(-len(rows_in) // chunk) * panel_count,
            work=len(rows_in) * panel_count * self.width * (taps_and_bias + 1),
        )  # fmt: skip

    def _tables(self, matrix: Matrix, order: np.ndarray) -> tuple[Placement, np.ndarray, np.ndarray]:
        rows = filled(matrix.rows.repeat(self.window), self.height, self.window)
        return matrix.placement, rows[order], matrix.columns[:, self.picks]
