"""Plans a convolution: what goes across the lanes of a vector, and whether Winograd pays."""

import numpy as np

from kernellab_engine.fusion import Chain
from kernellab_engine.kernels import winograd
from kernellab_engine.kernels.winograd import OUTPUTS, POINTS
from kernellab_engine.layout import CHANNELS, COLUMNS, IMAGES, Layout, with_last
from kernellab_engine.places import Place, grid, lanes_used, vector_starts
from kernellab_engine.products import Columns, Product, filter_vectors
from kernellab_engine.windows import Window

Value = Place | np.ndarray

# What Winograd's two transforms cost for one plane of one patch, and a product's start and finish, in multiply-adds.
TO_POINTS_COST, FROM_POINTS_COST, TILE_COST = 170, 130, 2
# Bytes of transformed patches in flight: within the first cache if the weights are, and else within the second.
FIRST_CACHE, SECOND_CACHE = 28_000, 300_000
# Weights arrive from the outer caches at about this many vectors for each multiply-add that the core could do.
WEIGHT_FETCH_COST = 6


def convolve(plan: Layout, chain: Chain, x: Place, weights: Value, bias: Value) -> Place:
    """`weights` is (filters, channels of a group × window)."""
    node, lanes = chain.nodes[0], plan.lanes
    window = Window.of(node)
    assert window is not None
    axis = plan.lane_axis(x.shape, CHANNELS)
    if (
        isinstance(weights, np.ndarray)
        and isinstance(bias, np.ndarray)
        and winograd_pays(plan, window, x, len(bias), axis)
    ):
        return by_winograd(plan, chain, window, x, weights, bias, axis)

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

    shape = chain.nodes[-1].shape
    if axis == CHANNELS and not depthwise and groups > 1 and filters // groups < lanes:
        # Each group gets a whole vector of its own.
        out = plan.scratch((shape[0], groups, filters // groups, *shape[2:]), with_last(5, 2)).reshape(shape)
        assert out is not None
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
    columns = Columns(lane_filters, offsets_in, out.tables[CHANNELS][lane_filters[..., 0]])

    rows_in, rows_out = rows_of(window.corners(x), out, axis, lanes, chain.pool)
    x_width = 1 if axis == CHANNELS and not depthwise else lanes
    product = Product(plan, weights, bias, grid(channels, window.taps(x)), columns, x_width, len(rows_in), chain.pool)
    product.apply(x, rows_in, out, rows_out, chain.limits)
    return out


def rows_of(corners: Place, out: Place, axis: int, lanes: int, pool: int) -> tuple[np.ndarray, np.ndarray]:
    """The offsets of each output pixel's window and of the pixel, or of the first in each vector of them."""
    if axis != CHANNELS:
        starts = vector_starts(out.shape[axis], lanes)
        corners, out = corners.take(axis, starts), out.take(axis, starts)
    (images, _, rows, cols), (height, width) = corners.tables, out.shape[2:]
    within = grid(rows[:pool] - rows[0], cols[:pool] - cols[0])
    return grid(images, rows[::pool][:height], cols[::pool][:width], within), grid(out.tables[0], *out.tables[2:])


def planes_of(count: int, lanes: int, axis: int) -> np.ndarray:
    """(planes, 1 or lanes): the channels in each image of vectors."""
    return filter_vectors(count, lanes if axis == CHANNELS else 1)


def winograd_pays(plan: Layout, window: Window, x: Place, filters: int, axis: int) -> bool:
    if not window.suits_winograd:
        return False
    (rows, cols), channels = window.positions, x.shape[1]
    images = x.shape[0] if axis == CHANNELS else 1
    planes_in, planes_out = (len(planes_of(count, plan.lanes, axis)) for count in (channels, filters))
    patches = images * -(-rows // OUTPUTS) * -(-cols // OUTPUTS)
    direct = max(images * rows * cols, WEIGHT_FETCH_COST) * planes_out * (9 * channels + TILE_COST)
    products = max(patches, WEIGHT_FETCH_COST) * POINTS * planes_out * (channels + TILE_COST)
    return products + patches * (planes_in * TO_POINTS_COST + planes_out * FROM_POINTS_COST) < 0.85 * direct


def by_winograd(
    plan: Layout, chain: Chain, window: Window, x: Place, weights: np.ndarray, bias: np.ndarray, axis: int
) -> Place:
    lanes, side, node = plan.lanes, OUTPUTS // chain.pool, chain.nodes[-1]
    x = plan.padded(x, window.border(OUTPUTS), 0.0, axis)
    overhang = [(0, 0), (0, 0), *((0, -size % side) for size in node.shape[2:])]
    out = plan.destination(node, with_last(4, axis), overhang)
    whole = out.widened(overhang)
    assert whole is not None
    images, (height, width) = slice(1 if axis == IMAGES else None), whole.shape[2:]
    patches_out = grid(whole.tables[0][images], whole.tables[2][::side], whole.tables[3][::side])
    patches_in = grid(
        x.tables[0][images], x.tables[2][::OUTPUTS][: height // side], x.tables[3][::OUTPUTS][: width // side]
    )

    # Between the transforms lies one matrix product for each of the 36 points.
    channels, filters, plane_size = x.shape[1], len(bias), POINTS * lanes
    planes_in, planes_out = planes_of(channels, lanes, axis), planes_of(filters, lanes, axis)
    taps = np.empty(channels, np.int64)
    taps[planes_in] = grid(np.arange(len(planes_in)) * plane_size, np.arange(planes_in.shape[1])).reshape(
        planes_in.shape
    )
    taps[: planes_in.shape[1]] = np.arange(planes_in.shape[1])[:channels]
    points = np.arange(POINTS)
    columns = Columns(
        points[:, None, None] * filters + planes_out,
        points * lanes,
        points[:, None] * lanes + np.arange(len(planes_out)) * plane_size,
    )
    matrices = winograd.transform_filters(weights.reshape(filters, channels, 3, 3)).reshape(-1, channels)

    size_in, size_out = len(planes_in) * plane_size, len(planes_out) * plane_size
    block = block_size(len(patches_in), (size_in + size_out) * plan.dtype.itemsize, matrices.size * plan.dtype.itemsize)
    product = Product(plan, matrices, np.zeros(len(matrices)), taps, columns, 1 if axis == CHANNELS else lanes, block)
    block = -(-block // product.height) * product.height
    evaluated, multiplied = Place.new((block, size_in)), Place.new((block, size_out))
    shifts, limits = plan.constant(bias[planes_out]), plan.constant(chain.limits)
    walk_in = plan.table(x.tables[1][planes_in[:, 0]]), len(planes_in), *steps_of(x)
    walk_out = plan.table(whole.tables[1][planes_out[:, 0]]), len(planes_out), *steps_of(whole)
    to_points = winograd.to_points(plan.dtype, lanes)
    from_points = winograd.from_points(plan.dtype, lanes, planes_out.shape[1], chain.pool)
    for start in range(0, len(patches_in), block):
        sources, targets = patches_in[start : start + block], patches_out[start : start + block]
        count = len(sources)
        plan.call(to_points, x, evaluated, sources, *walk_in, items=count, work=count * len(planes_in) * TO_POINTS_COST)
        product.apply(evaluated, evaluated.tables[0][:count], multiplied, multiplied.tables[0][:count])
        work = count * len(planes_out) * FROM_POINTS_COST
        plan.call(from_points, multiplied, whole, shifts, limits, targets, *walk_out, items=count, work=work)
    return out


def steps_of(image: Place) -> tuple[int, int]:
    rows, cols = image.tables[2:]
    return int(rows[1] - rows[0]), int(cols[1] - cols[0])


def block_size(patches: int, patch_bytes: int, weight_bytes: int) -> int:
    """Patches to take through all three stages at once. Each block reads all the weights again."""
    budget = FIRST_CACHE if weight_bytes < FIRST_CACHE else max(SECOND_CACHE, weight_bytes)
    blocks = -(-patches // max(budget // patch_bytes, 6))
    return -(-patches // blocks)
