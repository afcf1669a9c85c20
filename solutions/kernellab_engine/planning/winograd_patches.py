"""Plans a 3×3 convolution by Winograd: blocks of patches are evaluated, multiplied and interpolated back."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kernellab import simd
from kernellab_engine.kernels import winograd
from kernellab_engine.kernels.winograd import points_of, room_of
from kernellab_engine.planning.addresses import Placement, grid
from kernellab_engine.planning.fusion import Chain
from kernellab_engine.planning.layout import CHANNELS, IMAGES, Layout, with_last
from kernellab_engine.planning.plan import CACHED_BYTES, Plan
from kernellab_engine.planning.products import Columns, Matrix, Product, filter_vectors
from kernellab_engine.planning.streaming import Streamed
from kernellab_engine.planning.windows import PlannedWindow

# What the two transforms cost for one vector at one point, and a product's start and finish, in multiply-adds.
TO_POINTS_COST, FROM_POINTS_COST, TILE_COST = 4.7, 3.6, 2
# Fetching a vector of weights from the second cache, or from beyond it, takes as long as this many multiply-adds.
NEAR_FETCH_COST, FAR_FETCH_COST = 6, simd.VECTOR_BITS // 32
# Bytes of transformed patches in flight: about the first cache if the weights fit that, and else part of the second.
FIRST_CACHE, SECOND_CACHE = 42_000, 300_000
FEW_CHANNELS = 16
WIDEST = simd.REGISTERS - 4  # columns, in a tile of one row

# Given evaluated patches, the place for their products and their number, it adds the call between the transforms.
Multiply = Callable[[Placement, Placement, int], None]


def planes_of(count: int, lanes: int, axis: int) -> np.ndarray:
    """(planes, 1 or lanes): the channels in each image of vectors."""
    return filter_vectors(count, lanes if axis == CHANNELS else 1)


def best_side(plan: Plan, window: PlannedWindow, x: Placement, filters: int, axis: int) -> int:
    """The side of the squares of outputs for which Winograd costs least, or 0 if it doesn't pay."""
    if not window.suits_winograd:
        return 0
    (rows, cols), channels = window.positions, x.shape[1]
    images = x.shape[0] if axis == CHANNELS else 1
    planes_in, planes_out = (len(planes_of(count, plan.lanes, axis)) for count in (channels, filters))
    far = 9 * channels * filters * plan.dtype.itemsize > CACHED_BYTES
    fetch = FAR_FETCH_COST if far else NEAR_FETCH_COST

    def cost(side: int) -> float:
        patches = images * -(-rows // side) * -(-cols // side)
        products = max(patches, fetch) * planes_out * (channels + TILE_COST)
        return points_of(side) * (products + patches * (planes_in * TO_POINTS_COST + planes_out * FROM_POINTS_COST))

    side = min((4, 2) if far else (4,), key=cost)
    return side if cost(side) < 0.85 * max(images * rows * cols, fetch) * planes_out * (9 * channels + TILE_COST) else 0


class Patches:
    """An image as (images, rows, columns) of patches, `side` apart."""

    def __init__(self, image: Placement, counts: tuple[int, ...], side: int, planes: np.ndarray) -> None:
        images, channels, rows, cols = image.tables
        self.image, self.planes = image, channels[planes[:, 0]]
        self.corners = grid(images[: counts[0]], rows[::side][: counts[1]], cols[::side][: counts[2]])
        self.steps = int(rows[1] - rows[0]), int(cols[1] - cols[0])

    def walk(self, part: slice) -> tuple[Placement | np.ndarray | int, ...]:
        """What a transform needs to visit these patches."""
        return self.image, self.corners[part], self.planes, *self.steps


def convolve(
    plan: Layout, chain: Chain, window: PlannedWindow, x: Placement, weights: np.ndarray, bias: np.ndarray,
    residual: Placement | None, axis: int, side: int,
) -> Placement:  # fmt: skip
    lanes, pooled, node = plan.lanes, side // chain.pool, chain.nodes[-1]
    x = plan.padded(x, window.border(side), 0.0, axis)
    overhang = [(0, 0), (0, 0), *((0, -size % pooled) for size in node.shape[2:])]
    out = plan.destination(node, with_last(4, axis), overhang)
    whole = out.widened(overhang)
    assert whole is not None
    channels, counts = x.shape[1], (1 if axis == IMAGES else x.shape[0], *(size // pooled for size in whole.shape[2:]))
    planes_in, planes_out = planes_of(channels, lanes, axis), planes_of(len(bias), lanes, axis)
    source, target = Patches(x, counts, side, planes_in), Patches(whole, counts, pooled, planes_out)
    few = channels <= FEW_CHANNELS and np.array_equal(planes_in.ravel()[:channels], np.arange(channels))
    added = None
    if residual:
        added = Patches(plan.readable(residual, axis, overhang), counts, side, planes_out)
    elif not few and chain.pool == 1:  # Adding zeros costs next to nothing here, and saves compiling a kernel.
        zeros = plan.constant(np.zeros(lanes)).take(0, slice(1))
        added = Patches(zeros.broadcast(whole.shape), counts, side, planes_out)

    matrices = (winograd.filter_transform(side) @ weights.reshape(-1, 9).T).reshape(-1, len(bias), channels)
    size_in, size_out = (room_of(side, len(planes)) * lanes for planes in (planes_in, planes_out))
    # With an image in each lane, one patch is enough to keep the multipliers busy, and it fits the first cache.
    alone = few and axis == IMAGES and len(planes_out) <= WIDEST
    block = 1 if alone else block_size(plan, math.prod(counts), size_in + size_out, matrices.size)
    multiply, height = (written_out if few else by_tables)(plan, side, matrices, planes_in, planes_out, block)
    block = -(-block // height) * height

    shifts, limits = plan.constant(bias[planes_out]), plan.constant(chain.limits)
    to_points = winograd.to_points(plan.dtype, side, lanes)
    from_points = winograd.from_points(plan.dtype, side, lanes, planes_out.shape[1], chain.pool, int(bool(added)))
    for start in plan.jobs(range(0, math.prod(counts), block)):
        part, count = slice(start, start + block), min(block, math.prod(counts) - start)
        evaluated, multiplied = Placement.new((block, size_in)), Placement.new((block, size_out))
        if plan.free_threads == 1 and (block == 1 or size_in == size_out):
            # Points go in order, so each can overwrite the one before it. A plane has room for one more.
            multiplied = Placement.new((block, max(size_in, size_out)))
            evaluated = replace(multiplied, origin=lanes)
        work = int(count * size_in / lanes * TO_POINTS_COST)
        plan.call(to_points, evaluated, size_in, len(planes_in), *source.walk(part), items=count, work=work)
        multiply(evaluated, multiplied, count)
        work = int(count * size_out / lanes * FROM_POINTS_COST)
        walks = target.walk(part) + (added.walk(part) if added else ())
        plan.call(from_points, multiplied, size_out, len(planes_out), shifts, limits, *walks, items=count, work=work)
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
    plan: Plan, side: int, matrices: np.ndarray, planes_in: np.ndarray, planes_out: np.ndarray, block: int
) -> tuple[Multiply, int]:
    """One matrix product for each point, as the groups of a general product. Also returns its tile's height."""
    (_, filters, channels), plane_size, points = matrices.shape, room_of(side) * plan.lanes, np.arange(len(matrices))
    elements = grid(np.arange(len(planes_in)) * plane_size, np.arange(planes_in.shape[1]))
    taps, rows = (
        elements[np.unique(planes_in, return_index=True)[1]],
        np.arange(block) * room_of(side, len(planes_in)) * plan.lanes,
    )
    offsets_out = points[:, None] * plan.lanes + np.arange(len(planes_out)) * plane_size
    columns = Columns(points[:, None, None] * filters + planes_out, points * plan.lanes)
    weights, zeros = matrices.reshape(-1, channels), np.zeros(len(points) * filters)
    if Streamed.suits(plan, weights, taps, columns, rows):
        streamed = Streamed(plan, weights, zeros, taps, columns, rows)
        return lambda x, out, _: streamed.apply(x, Matrix(out, out.tables[0], offsets_out)), block
    product = Product(plan, weights, zeros, taps, columns, plan.lanes // planes_in.shape[1], block)

    def multiply(x: Placement, out: Placement, count: int) -> None:
        product.apply(x, x.tables[0][:count], Matrix(out, out.tables[0][:count], offsets_out))

    return multiply, product.height


def written_out(
    plan: Plan, side: int, matrices: np.ndarray, planes_in: np.ndarray, planes_out: np.ndarray, block: int
) -> tuple[Multiply, int]:
    """The same products, by a kernel compiled for this number of channels."""
    (points, _, channels), (planes, weight_width), sums = matrices.shape, planes_out.shape, simd.REGISTERS * 3 // 4
    widest = WIDEST if block == 1 else simd.REGISTERS // 8
    width = max(width for width in range(1, widest + 1) if planes % width == 0)
    height = -(-block // -(-block // max(sums // width, 1)))
    kernel = winograd.multiply_points(
        plan.dtype, side, height, width, channels, planes, plan.lanes // weight_width, weight_width
    )
    panels = plan.constant(matrices[:, planes_out.reshape(planes // width, -1)].transpose(0, 1, 3, 2))

    def multiply(x: Placement, out: Placement, count: int) -> None:
        plan.call(kernel, x, panels, out, count, items=points, work=points * count * planes * channels)

    return multiply, height
