"""Plans a 3×3 convolution by Winograd: blocks of patches are evaluated, multiplied and interpolated back."""

from collections.abc import Callable

import numpy as np

from kernellab import simd
from kernellab_engine.kernels import winograd
from kernellab_engine.kernels.winograd import OUTPUTS, POINTS
from kernellab_engine.planning.addresses import Placement, grid
from kernellab_engine.planning.fusion import Chain
from kernellab_engine.planning.layout import CHANNELS, IMAGES, Layout, with_last
from kernellab_engine.planning.plan import Plan
from kernellab_engine.planning.products import Columns, Product, filter_vectors
from kernellab_engine.planning.windows import PlannedWindow

# What the two transforms cost for one plane of one patch, and a product's start and finish, in multiply-adds.
TO_POINTS_COST, FROM_POINTS_COST, TILE_COST = 170, 130, 2
# Fetching a vector of weights from an outer cache takes as long as this many multiply-adds.
WEIGHT_FETCH_COST = 6
# Bytes of transformed patches in flight: about the first cache if the weights fit that, and else the second.
FIRST_CACHE, SECOND_CACHE = 42_000, 300_000
FEW_CHANNELS = 16

# Given evaluated patches, the place for their products and their number, it adds the step between the transforms.
Multiply = Callable[[Placement, Placement, int], None]


def planes_of(count: int, lanes: int, axis: int) -> np.ndarray:
    """(planes, 1 or lanes): the channels in each image of vectors."""
    return filter_vectors(count, lanes if axis == CHANNELS else 1)


def pay(plan: Plan, window: PlannedWindow, x: Placement, filters: int, axis: int) -> bool:
    if not window.suits_winograd:
        return False
    (rows, cols), channels = window.positions, x.shape[1]
    images = x.shape[0] if axis == CHANNELS else 1
    planes_in, planes_out = (len(planes_of(count, plan.lanes, axis)) for count in (channels, filters))
    patches = images * -(-rows // OUTPUTS) * -(-cols // OUTPUTS)
    direct = max(images * rows * cols, WEIGHT_FETCH_COST) * planes_out * (9 * channels + TILE_COST)
    products = max(patches, WEIGHT_FETCH_COST) * POINTS * planes_out * (channels + TILE_COST)
    return products + patches * (planes_in * TO_POINTS_COST + planes_out * FROM_POINTS_COST) < 0.85 * direct


def convolve(
    plan: Layout, chain: Chain, window: PlannedWindow, x: Placement, weights: np.ndarray, bias: np.ndarray, axis: int
) -> Placement:
    lanes, side, node = plan.lanes, OUTPUTS // chain.pool, chain.nodes[-1]
    x = plan.padded(x, window.border(OUTPUTS), 0.0, axis)
    overhang = [(0, 0), (0, 0), *((0, -size % side) for size in node.shape[2:])]
    out = plan.destination(node, with_last(4, axis), overhang)
    whole = out.widened(overhang)
    assert whole is not None
    images, (rows, cols) = slice(1 if axis == IMAGES else None), (size // side for size in whole.shape[2:])
    corners_in = grid(x.tables[0][images], x.tables[2][::OUTPUTS][:rows], x.tables[3][::OUTPUTS][:cols])
    corners_out = grid(whole.tables[0][images], whole.tables[2][::side], whole.tables[3][::side])

    channels = x.shape[1]
    planes_in, planes_out = planes_of(channels, lanes, axis), planes_of(len(bias), lanes, axis)
    matrices = winograd.transform_filters(weights.reshape(len(bias), channels, 3, 3))
    size_in, size_out = len(planes_in) * POINTS * lanes, len(planes_out) * POINTS * lanes
    block = block_size(len(corners_in), (size_in + size_out) * plan.dtype.itemsize, matrices.size * plan.dtype.itemsize)
    few = channels <= FEW_CHANNELS and np.array_equal(planes_in.ravel()[:channels], np.arange(channels))
    multiply, height = (written_out if few else by_tables)(plan, matrices, planes_in, planes_out, block)
    block = -(-block // height) * height

    evaluated, multiplied = Placement.new((block, size_in)), Placement.new((block, size_out))
    shifts, limits = plan.constant(bias[planes_out]), plan.constant(chain.limits)
    walk_in, walk_out = walk(plan, x, planes_in), walk(plan, whole, planes_out)
    to_points = winograd.to_points(plan.dtype, lanes)
    from_points = winograd.from_points(plan.dtype, lanes, planes_out.shape[1], chain.pool)
    for start in range(0, len(corners_in), block):
        sources, targets = corners_in[start : start + block], corners_out[start : start + block]
        count = len(sources)
        plan.call(to_points, x, evaluated, sources, *walk_in, items=count, work=count * len(planes_in) * TO_POINTS_COST)
        multiply(evaluated, multiplied, count)
        work = count * len(planes_out) * FROM_POINTS_COST
        plan.call(from_points, multiplied, whole, shifts, limits, targets, *walk_out, items=count, work=work)
    return out


def walk(plan: Plan, image: Placement, planes: np.ndarray) -> tuple[int, int, int, int]:
    """The table of planes and their number, and the steps to the next row and the next column."""
    _, channels, rows, cols = image.tables
    return plan.table(channels[planes[:, 0]]), len(planes), int(rows[1] - rows[0]), int(cols[1] - cols[0])


def block_size(patches: int, patch_bytes: int, weight_bytes: int) -> int:
    """Patches to take through all three stages at once. Each block reads all the weights again."""
    budget = FIRST_CACHE if weight_bytes < FIRST_CACHE else max(SECOND_CACHE, weight_bytes)
    blocks = -(-patches // max(budget // patch_bytes, 6))
    return -(-patches // blocks)


def by_tables(
    plan: Plan, matrices: np.ndarray, planes_in: np.ndarray, planes_out: np.ndarray, block: int
) -> tuple[Multiply, int]:
    """One matrix product for each point, as the groups of a general product. Also returns its tile's height."""
    (_, filters, channels), plane_size, points = matrices.shape, POINTS * plan.lanes, np.arange(POINTS)
    elements = grid(np.arange(len(planes_in)) * plane_size, np.arange(planes_in.shape[1]))
    taps = elements[np.unique(planes_in, return_index=True)[1]]
    offsets_out = points[:, None] * plan.lanes + np.arange(len(planes_out)) * plane_size
    columns = Columns(points[:, None, None] * filters + planes_out, points * plan.lanes, offsets_out)
    x_width = plan.lanes // planes_in.shape[1]
    product = Product(plan, matrices.reshape(-1, channels), np.zeros(POINTS * filters), taps, columns, x_width, block)

    def multiply(evaluated: Placement, multiplied: Placement, count: int) -> None:
        product.apply(evaluated, evaluated.tables[0][:count], multiplied, multiplied.tables[0][:count])

    return multiply, product.height


def written_out(
    plan: Plan, matrices: np.ndarray, planes_in: np.ndarray, planes_out: np.ndarray, block: int
) -> tuple[Multiply, int]:
    """The same products, by a kernel compiled for this number of channels."""
    channels, (planes, weight_width), sums = matrices.shape[2], planes_out.shape, simd.REGISTERS * 3 // 4
    width = max(width for width in range(1, simd.REGISTERS // 8 + 1) if planes % width == 0)
    height = -(-block // -(-block // (sums // width)))
    kernel = winograd.multiply_points(
        plan.dtype, height, width, channels, planes, plan.lanes // weight_width, weight_width
    )
    panels = plan.constant(matrices[:, planes_out.reshape(planes // width, -1)].transpose(0, 1, 3, 2))

    def multiply(evaluated: Placement, multiplied: Placement, count: int) -> None:
        plan.call(kernel, evaluated, panels, multiplied, count, items=POINTS, work=POINTS * count * planes * channels)

    return multiply, height
