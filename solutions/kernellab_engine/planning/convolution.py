"""Plans a convolution: what goes across the lanes of a vector, and whether Winograd pays."""

import numpy as np

from kernellab_engine.kernels import strips
from kernellab_engine.planning import elementwise, winograd_patches
from kernellab_engine.planning.addresses import Placement, Value, grid, lanes_used, vector_starts
from kernellab_engine.planning.fusion import Chain
from kernellab_engine.planning.layout import CHANNELS, COLUMNS, Layout, with_last
from kernellab_engine.planning.products import Matrix, Product, Terms, filter_vectors
from kernellab_engine.planning.windows import PlannedWindow

LONGEST_STRIP = 14


def convolve(
    plan: Layout, chain: Chain, x: Placement, weights: Value, bias: Value, residual: Placement | None = None
) -> Placement:
    """`weights` is (filters, channels of a group × window)."""
    node, lanes = chain.nodes[0], plan.lanes
    window, axis = PlannedWindow(node), plan.lane_axis(x.shape, CHANNELS)
    if (
        isinstance(weights, np.ndarray)
        and isinstance(bias, np.ndarray)
        and (side := winograd_patches.best_side(plan, window, x, len(bias), axis))
    ):
        return winograd_patches.convolve(plan, chain, window, x, weights, bias, residual, axis, side)

    groups, filters = node.attrs.get("groups", 1), node.shape[1]
    depthwise = groups == x.shape[1] > 1
    if axis == CHANNELS and chain.pool == 1 and window.stride[1] == 1 and x.axes[COLUMNS].step == 1:
        # Planar input can stay so. That pays where few filters would leave lanes idle, or to save a transpose.
        wanted, width = plan.wanted(chain.nodes[-1]), node.shape[COLUMNS]
        head_start = 1.15 if wanted and wanted.holds_vectors(COLUMNS, lanes) else 0.6
        if width >= lanes and lanes_used(width, lanes) * head_start > lanes_used(
            filters // (1 if depthwise else groups), lanes
        ):
            axis = COLUMNS
    if axis == CHANNELS and depthwise and filters > groups:
        x = x.take(CHANNELS, np.arange(filters) // (filters // groups))
    x = plan.padded(x, window.border(), 0.0, None if axis == CHANNELS and not depthwise else axis)

    slides = axis == CHANNELS and x.shape[1] in (1, filters * depthwise) and chain.pool == 1 and node.shape[COLUMNS] > 3
    slides = slides and (window.size, window.dilation) == ((3, 3), (1, 1)) and window.stride[1] <= 2
    if slides and not residual and isinstance(weights, np.ndarray) and isinstance(bias, np.ndarray):
        return in_strips(plan, chain, window, x, np.column_stack([bias, weights]))

    shape, residual = chain.nodes[-1].shape, residual and plan.readable(residual, axis)
    whole_vectors = axis == CHANNELS and filters // groups % lanes == 0
    if axis == CHANNELS and not depthwise and groups > 1 and filters // groups < lanes:
        # Each group gets a whole vector of its own.
        out = plan.scratch((shape[0], groups, filters // groups, *shape[2:]), with_last(5, 2)).reshape(shape)
        assert out is not None
        # The last group's vector runs past the residual's end, which the caller's own array wouldn't allow.
        residual = residual and elementwise.copy(plan, residual, plan.scratch(shape, with_last(4, CHANNELS)))
    elif residual and chain.residual and whole_vectors and plan.may_overwrite(chain.residual, chain):
        out = residual
    else:
        out = plan.destination(chain.nodes[-1], with_last(4, axis))

    if axis == CHANNELS and depthwise:
        lane_filters, channels = filter_vectors(filters, lanes)[:, None], np.zeros(1, np.int64)
        offsets_in = x.tables[CHANNELS][lane_filters[:, 0, 0]]
    else:
        within = filter_vectors(filters // groups, lanes if axis == CHANNELS else 1)
        lane_filters = np.arange(0, filters, filters // groups)[:, None, None] + within
        if groups > 1 and x.axes[CHANNELS].step is None:
            x = plan.padded(x, [(0, 0)] * 4, 0.0, axis)
        by_group = x.tables[CHANNELS].reshape(groups, -1)
        offsets_in, channels = by_group[:, 0], by_group[0] - by_group[0, 0]

    def matrix(image: Placement) -> Matrix:
        images, _, rows, cols = vectors_of(image, axis, lanes).tables
        return Matrix(image, grid(images, rows, cols), image.tables[CHANNELS][lane_filters[..., 0]])

    rows_in = windows_of(vectors_of(window.corners(x), axis, lanes), chain.pool)
    x_width, taps = 1 if axis == CHANNELS and not depthwise else lanes, grid(channels, window.taps(x))
    terms = Terms(weights, bias, rows_in, taps, lane_filters, offsets_in, x_width)
    Product(plan, terms, matrix(residual) if residual else None, chain.pool).apply(x, matrix(out), chain.limits)
    return out


def in_strips(plan: Layout, chain: Chain, window: PlannedWindow, x: Placement, panels: np.ndarray) -> Placement:
    """`panels` has each filter's bias and nine weights. `x` has one channel, or one for each filter."""
    planes, width, grey = filter_vectors(len(panels), plan.lanes), window.positions[1], x.shape[CHANNELS] == 1
    length = -(-width // -(-width // LONGEST_STRIP))
    # No later window reads a window's corner, so the result can go there, if nothing is computed twice.
    once = width % length == 0 and planes.size == chain.nodes[0].inputs[0].shape[CHANNELS]
    in_place = once and len(planes) >= plan.free_threads and plan.may_overwrite(chain.nodes[0].inputs[0], chain)
    out = window.corners(x) if in_place else plan.destination(chain.nodes[-1], with_last(4, CHANNELS))
    starts, (_, channels, rows, cols) = vector_starts(width, length), x.tables
    strips_in, strips_out = (grid(p.tables[0], p.tables[2], p.tables[3][starts]) for p in (window.corners(x), out))
    stored = plan.constant(panels[planes].transpose(0, 2, 1))
    by_strip = np.stack([strips_in, 0 * strips_in, strips_out], 1)
    by_plane = np.stack([channels[planes[:, 0] * (not grey)], stored.tables[0], out.tables[CHANNELS][planes[:, 0]]], 1)
    # Threads share the longer, as they did in the layer before. In place, strips must go in order.
    inner, outer = (by_strip, by_plane) if in_place and plan.free_threads > 1 else sorted([by_plane, by_strip], key=len)
    plan.call(
        strips.slide(plan.dtype, length, window.stride[1], 1 if grey else plan.lanes, plan.lanes),
        x, stored, out, plan.constant(chain.limits), outer, inner, len(inner),
        int(rows[1] - rows[0]), int(cols[1] - cols[0]), int(out.tables[3][1] - out.tables[3][0]),
        items=len(outer), work=len(outer) * len(inner) * length * strips.PANEL,
    )  # fmt: skip
    return out


def vectors_of(image: Placement, axis: int, lanes: int) -> Placement:
    """The first pixel of each vector, if pixels or images are in the lanes."""
    return image if axis == CHANNELS else image.take(axis, vector_starts(image.shape[axis], lanes))


def windows_of(corners: Placement, pool: int) -> np.ndarray:
    """The offset of each window. Those that are pooled together come together."""
    images, _, *sides = corners.tables
    rows, cols = (side[: len(side) // pool * pool : pool] for side in sides)
    return grid(images, rows, cols, *(side[:pool] - side[0] for side in sides))
