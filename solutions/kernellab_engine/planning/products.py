"""Plans a sum of products: picks the register tile, and packs the weights in the order in which it reads them."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from kernellab import simd
from kernellab_engine.kernels import product as kernels
from kernellab_engine.planning import elementwise
from kernellab_engine.planning.addresses import AxisOffsets, Placement, Value, grid, vector_starts
from kernellab_engine.planning.plan import CACHED_BYTES, NO_LIMITS, Limits, Plan

# (rows, columns). Each leaves registers free for the shorter side and for one value of the longer.
TILES = {
    16: [(6, 2), (4, 3), (3, 4), (8, 1), (4, 2), (1, 8), (1, 2)],
    32: [(6, 4), (8, 3), (7, 3), (8, 2), (7, 2), (8, 1), (4, 2), (1, 8), (1, 2)],
}[simd.REGISTERS]
# Rows that go through every panel before the next ones start, so that their inputs stay in the cache.
CHUNK = 112
# The next panel is fetched in this many parts at once, which memory delivers faster than one.
PANEL_PARTS = 4

# A `Matrix` as the kernel takes it: its place, and its rows and columns in the order of the tiles.
Tables = tuple[Placement, np.ndarray, np.ndarray]


def tile_cycles(tile: tuple[int, int], rows: int, columns: int) -> float:
    """Cycles a tap, on a core that starts two multiply-adds and two loads a cycle, and takes four to finish one."""
    height, width = tile
    return -(-rows // height) * -(-columns // width) * (max(height * width, height + width + 1, 8) / 2 + 0.25)


def best_tile(rows: int, columns: int, window: int = 1) -> tuple[int, int]:
    return min((tile for tile in TILES if tile[0] % window == 0), key=lambda tile: tile_cycles(tile, rows, columns))


def filled(table: np.ndarray, multiple: int, window: int = 1) -> np.ndarray:
    """Repeats the last `window` entries up to a whole tile. Those elements are computed twice, to the same value."""
    spare = -len(table) % multiple // window
    return np.concatenate([table, *[table[len(table) - window :]] * spare])


def filter_vectors(count: int, lanes: int) -> np.ndarray:
    """(vectors, lanes): the filter, or channel, in each lane."""
    return np.minimum(vector_starts(count, lanes)[:, None] + np.arange(lanes), count - 1)


@dataclass(frozen=True)
class Terms:
    """What a product adds up: a filter's bias, and x[rows[row] + taps[tap]] * weights[filter, tap] for each tap.

    Its columns come in groups, which each read their own part of x.
    """

    weights: Value
    bias: Value
    rows: np.ndarray
    taps: np.ndarray
    filters: np.ndarray  # (groups, columns, weight width): the filter in each lane
    groups_in: np.ndarray  # (groups,): where each begins in x
    x_width: int  # the number of neighbouring elements of x in a vector


@dataclass(frozen=True)
class Matrix:
    """An output or a residual, by the offsets of its rows and of its (groups, columns)."""

    placement: Placement
    rows: np.ndarray
    columns: np.ndarray


class Product:
    """With a `pool` of 2, the terms have the four rows of a window for each row of the output."""

    def __init__(self, plan: Plan, terms: Terms, residual: Matrix | None = None, pool: int = 1) -> None:
        self.plan, self.rows_in, self.residual, self.window = plan, terms.rows, residual, pool * pool
        _, count, weight_width = terms.filters.shape
        self.height, self.width = best_tile(len(terms.rows), count, self.window)
        self.kernel = kernels.product(plan.dtype, self.height, self.width, terms.x_width, weight_width)
        self.picks, in_order = filled(np.arange(count), self.width), np.argsort(terms.taps, kind="stable")
        self.taps, self.panels_in = terms.taps[in_order], terms.groups_in.repeat(len(self.picks) // self.width)
        filters = terms.filters[:, self.picks].reshape(-1, self.width, weight_width)
        self.panels = packed(plan, terms.weights, terms.bias, filters, in_order)

    def apply(self, x: Placement, out: Matrix, limits: Limits = NO_LIMITS, needed: int | None = None) -> None:
        """Adds the call. `needed` is the number of rows, if only the first ones are."""
        plan, (panel_count, taps_and_bias, tap_size) = self.plan, self.panels.shape
        count = needed or len(self.rows_in)
        chunks = -(-count // CHUNK)
        shares = plan.free_threads if chunks > 1 or panel_count % plan.free_threads else 1
        rows = self._row_order(count, shares)
        tiles = -(-len(rows) // ((chunks + -chunks % shares) * self.height))

        def tables(matrix: Matrix) -> Tables:
            return matrix.placement, matrix.rows[rows // self.window], matrix.columns[:, self.picks].ravel()

        # Each tap fetches a line ahead: the first ones of the residual's next tile, and the rest of the next panel.
        added, several = tables(self.residual) if self.residual else (), len(rows) > self.height
        near, tiles = self._residual_lines(added, tiles) if added and several else (np.zeros(0, np.int64), tiles)
        part = -(-taps_and_bias * tap_size // PANEL_PARTS) if several else 0
        turns, parts = np.divmod(np.arange(len(self.taps) - len(near)), PANEL_PARTS)
        ahead = np.concatenate([near, parts * part + turns * PANEL_PARTS * part // max(len(turns) * tiles, 1)])

        flags = bool(added), limits[0] != -np.inf, limits[1] != np.inf, self.window > 1
        plan.call(
            self.kernel, x, self.rows_in[rows], self.panels_in, np.stack([self.taps, ahead], 1), len(self.taps),
            self.panels, panel_count, len(rows), tiles * self.height, part // tiles,
            sum(compress(kernels.FLAGS, flags)), plan.constant(limits),
            *tables(out), *((*added, len(near)) if added else ()),
            items=-(-len(rows) // (tiles * self.height)) * panel_count,
            work=len(rows) * panel_count * self.width * (taps_and_bias + 1),
        )  # fmt: skip

    def _residual_lines(self, residual: Tables, tiles: int) -> tuple[np.ndarray, int]:
        """What the first taps fetch of the residual's next tile, and how many tiles go through a panel at a time.

        Weights that stay in the cache need no tap, and then one tile at a time goes through all the panels.
        """
        placement, starts, columns = residual
        cached = self.panels.buffer.size <= CACHED_BYTES // self.plan.dtype.itemsize < placement.buffer.size
        count = len(self.taps) if cached else len(self.taps) // 4
        lines = grid(starts[self.height : 2 * self.height] - starts[0], columns[: self.width] - columns[0])
        return lines[np.arange(count) * len(lines) // max(count, 1)], 1 if cached else tiles

    def _row_order(self, count: int, shares: int) -> np.ndarray:
        """Where a row is one run of memory, a tile takes its rows from far apart, within a thread's share.

        Each then goes on where it ended in the tile before, and the core fetches ahead along all of them.
        """
        rows = filled(np.arange(count), self.height, self.window)
        if self.window > 1 or (np.diff(self.taps) != 1).any():
            return rows
        whole = count // self.height * self.height  # Repeated rows stay in one tile, which may overwrite its residual.
        parts = np.array_split(rows[:whole].reshape(-1, self.height), shares)
        return np.concatenate([*(part.reshape(self.height, -1).T.ravel() for part in parts), rows[whole:]])


def packed(plan: Plan, weights: Value, bias: Value, filters: np.ndarray, taps: np.ndarray) -> Placement:
    """(panels, 1 + taps, filters of a panel), with the bias first. `filters` is (panels, columns, weight width)."""
    shape = len(filters), 1 + len(taps), filters[0].size
    if isinstance(weights, np.ndarray) and isinstance(bias, np.ndarray):
        stored = np.empty(shape, plan.dtype)
        with np.errstate(over="ignore"):
            for panel, picks in zip(stored, filters.reshape(len(filters), -1), strict=True):
                panel[0], panel[1:] = bias[picks], weights[picks].T[taps]
        return plan.constant(stored)
    # Weights that the graph computes are packed each time that it runs.
    panels, biases = Placement.new(shape), plan.placed(bias).broadcast((1, *bias.shape)).transpose((1, 0))
    for source, part in (biases, slice(1)), (plan.placed(weights).take(1, taps), slice(1, None)):
        source, target = source.take(0, filters.ravel()), panels.take(1, part).transpose((0, 2, 1))
        if by_panel := source.reshape((*filters.shape, source.shape[1])):  # which lets filters be copied as vectors
            elementwise.copy(plan, by_panel, target.reshape(by_panel.shape) or target)
        else:
            by_filter = AxisOffsets(grid(*target.tables[:2]))
            elementwise.copy(plan, source, Placement(panels.buffer, (by_filter, target.axes[2])))
    return panels
