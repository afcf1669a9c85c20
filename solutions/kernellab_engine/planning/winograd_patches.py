"""Plans a 3×3 convolution by Winograd: blocks of patches are evaluated, multiplied and interpolated back."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kernellab import simd
from kernellab_engine.kernels import winograd
from kernellab_engine.kernels.winograd import ROOM
from kernellab_engine.planning.addresses import Placement, grid
from kernellab_engine.planning.fusion import Chain
from kernellab_engine.planning.layout import CHANNELS, IMAGES, Layout, with_last
from kernellab_engine.planning.plan import CACHED_BYTES, Plan
from kernellab_engine.planning.products import Matrix, Terms, best_tile, filter_vectors
from kernellab_engine.planning.streaming import MOST_ROWS, fastest_product
from kernellab_engine.planning.windows import PlannedWindow

# What the two transforms cost for one vector at one point, and a product's start and finish, in multiply-adds.
TO_POINTS_COST, FROM_POINTS_COST, TILE_COST = 4.7, 3.6, 2
# Fetching a vector of weights from the second cache, or from beyond it, takes as long as this many multiply-adds.
NEAR_FETCH_COST, FAR_FETCH_COST = 6, simd.VECTOR_BITS // 32
# Bytes of transformed patches in flight: about the first cache if the weights fit that, and else part of the second.
FIRST_CACHE, SECOND_CACHE = 42_000, 262_144
FEW_CHANNELS = 16
WIDEST = simd.REGISTERS - 4  # columns, in a tile of one row

# Given evaluated patches, the place for their products and their number, it adds the call between the transforms.
Multiply = Callable[[Placement, Placement, int], None]


def planes_of(count: int, lanes: int, axis: int) -> np.ndarray:
    """(planes, 1 or lanes): the channels in each image of vectors."""
    return filter_vectors(count, lanes if axis == CHANNELS else 1)


def best_side(plan: Plan, window: PlannedWindow, x: Placement, filters: int, axis: int) -> int:
    """The side of the square of outputs for which Winograd costs least, or 0 if it doesn't pay."""
    (rows, cols), channels = window.positions, x.shape[1]
    images = x.shape[0] if axis == CHANNELS else 1
    planes_in, planes_out = (len(planes_of(count, plan.lanes, axis)) for count in (channels, filters))
    far = 9 * channels * filters * plan.dtype.itemsize > CACHED_BYTES
    fetch = FAR_FETCH_COST if far else NEAR_FETCH_COST

    def cost(side: int) -> float:
        patches = images * -(-rows // side) * -(-cols // side)
        products = max(patches, fetch) * planes_out * (channels + TILE_COST)
        return (side + 2) ** 2 * (products + patches * (planes_in * TO_POINTS_COST + planes_out * FROM_POINTS_COST))

    side = min((4, 2) if far else (4,), key=cost)
    plain = max(images * rows * cols, fetch) * planes_out * (9 * channels + TILE_COST)
    return side if window.suits_winograd and cost(side) < 0.85 * plain else 0


class Patches:
    """An image as (images, rows, columns) of patches, `step` apart."""

    def __init__(self, image: Placement, counts: tuple[int, ...], step: int, planes: np.ndarray) -> None:
        images, channels, rows, cols = image.tables
        self.image, self.planes = image, channels[planes[:, 0]]
        self.corners = grid(images[: counts[0]], rows[::step][: counts[1]], cols[::step][: counts[2]])
        self.steps = int(rows[1] - rows[0]), int(cols[1] - cols[0])

    def walk(self, part: slice) -> tuple[Placement | np.ndarray | int, ...]:
        """What a transform needs to visit these patches."""
        return self.image, self.corners[part], self.planes, *self.steps


def convolve(
    plan: Layout, chain: Chain, window: PlannedWindow, x: Placement, weights: np.ndarray, bias: np.ndarray,
    residual: Placement | None, axis: int, side: int,
) -> Placement:  # fmt: skip
    lanes, node, pooled, points = plan.lanes, chain.nodes[-1], side // chain.pool, (side + 2) ** 2
    x = plan.padded(x, window.border(side), 0.0, axis)
    overhang = [(0, 0), (0, 0), *((0, -length % pooled) for length in node.shape[2:])]
    out = plan.destination(node, with_last(4, axis), overhang)
    whole = out.widened(overhang)
    assert whole is not None
    channels, counts = x.shape[1], (1 if axis == IMAGES else x.shape[0], *(each // pooled for each in whole.shape[2:]))
    planes_in, planes_out = planes_of(channels, lanes, axis), planes_of(len(bias), lanes, axis)
    few = channels <= FEW_CHANNELS and np.array_equal(planes_in.ravel()[:channels], np.arange(channels))
    if residual:
        residual = plan.readable(residual, axis, overhang)
    elif not few and chain.pool == 1:  # Adding zeros costs next to nothing here, and saves compiling a kernel.
        residual = plan.constant(np.zeros(lanes)).take(0, slice(1)).broadcast(whole.shape)
    source = Patches(x, counts, side, planes_in)
    targets = [Patches(image, counts, pooled, planes_out) for image in (whole, residual) if image]

    matrices = (winograd.filter_transform(side) @ weights.reshape(-1, 9).T).reshape(-1, len(bias), channels)
    # With an image in each lane, one patch is enough to keep the multipliers busy, and it fits the first cache.
    alone = few and axis == IMAGES and len(planes_out) <= WIDEST
    patch_size = points * (len(planes_in) + len(planes_out)) * lanes
    block = 1 if alone else block_size(plan, math.prod(counts), patch_size, matrices.size)
    multiply, block = (written_out if few else by_tables)(plan, matrices, planes_in, planes_out, block)

    shifts, limits = plan.constant(bias[planes_out]), plan.constant(chain.limits)
    to_points, plane_size = winograd.to_points(plan.dtype, side, lanes), block * ROOM * lanes
    from_points = winograd.from_points(plan.dtype, side, lanes, planes_out.shape[1], chain.pool, len(targets) - 1)
    for start in plan.jobs(range(0, math.prod(counts), block)):
        part, count = slice(start, start + block), min(block, math.prod(counts) - start)
        multiplied = Placement.new((max(len(planes_in), len(planes_out)), plane_size))
        # On one thread the points go in order, so each can overwrite the one before it.
        evaluated = replace(multiplied, origin=lanes) if plan.free_threads == 1 else Placement.new(multiplied.shape)
        work = int(count * points * len(planes_in) * TO_POINTS_COST)
        plan.call(to_points, evaluated, plane_size, len(planes_in), *source.walk(part), items=count, work=work)
        multiply(evaluated, multiplied, count)
        work = int(count * points * len(planes_out) * FROM_POINTS_COST)
        walks = (arg for target in targets for arg in target.walk(part))
        plan.call(from_points, multiplied, plane_size, len(planes_out), shifts, limits, *walks, items=count, work=work)
    return out


def block_size(plan: Plan, patches: int, patch_size: int, weight_size: int) -> int:
    """Patches to take through all three calls at once. Each block reads all the weights again."""
    patch_bytes, weight_bytes = patch_size * plan.dtype.itemsize, weight_size * plan.dtype.itemsize
    cached = weight_bytes <= CACHED_BYTES
    budget = FIRST_CACHE if weight_bytes < FIRST_CACHE else SECOND_CACHE if cached else weight_bytes
    blocks = -(-patches // max(budget // patch_bytes, 6))
    blocks += -blocks % plan.free_threads if cached or patches > FAR_FETCH_COST * plan.free_threads else 0
    return -(-patches // blocks)


def by_tables(
    plan: Plan, matrices: np.ndarray, planes_in: np.ndarray, planes_out: np.ndarray, block: int
) -> tuple[Multiply, int]:
    """One matrix product for each point, as the groups of a general product. Also returns the block, in whole tiles."""
    (_, filters, channels), points = matrices.shape, np.arange(len(matrices))
    weights, zeros = matrices.reshape(-1, channels), np.zeros(len(points) * filters)
    lane_filters, x_width = points[:, None, None] * filters + planes_out, plan.lanes // planes_in.shape[1]
    if block > MOST_ROWS or matrices.size * plan.dtype.itemsize <= CACHED_BYTES:
        block += -block % best_tile(block, len(planes_out))[0]
    rows, plane_size = np.arange(block) * ROOM * plan.lanes, block * ROOM * plan.lanes
    elements = grid(np.arange(len(planes_in)) * plane_size, np.arange(planes_in.shape[1]))
    taps = elements[np.unique(planes_in, return_index=True)[1]]
    offsets_out = points[:, None] * plan.lanes + np.arange(len(planes_out)) * plane_size
    product = fastest_product(plan, Terms(weights, zeros, rows, taps, lane_filters, points * plan.lanes, x_width))
    return lambda x, out, count: product.apply(x, Matrix(out, rows, offsets_out), needed=count), block


def written_out(
    plan: Plan, matrices: np.ndarray, planes_in: np.ndarray, planes_out: np.ndarray, block: int
) -> tuple[Multiply, int]:
    """The same products, by a kernel compiled for this number of channels."""
    (points, _, channels), (planes, weight_width), sums = matrices.shape, planes_out.shape, simd.REGISTERS * 3 // 4
    widest = WIDEST if block == 1 else simd.REGISTERS // 8
    width = max(width for width in range(1, widest + 1) if planes % width == 0)
    height = -(-block // -(-block // max(sums // width, 1)))
    block += -block % height
    kernel = winograd.multiply_points(
        plan.dtype, height, width, channels, planes, block * ROOM * plan.lanes, plan.lanes // weight_width, weight_width
    )
    panels = plan.constant(matrices[:, planes_out.reshape(planes // width, -1)].transpose(0, 1, 3, 2))

    def multiply(x: Placement, out: Placement, count: int) -> None:
        plan.call(kernel, x, panels, out, count, items=points, work=points * count * planes * channels)

    return multiply, block
