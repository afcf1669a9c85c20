"""relu(x), for x of rank 1 to 4."""

from collections.abc import Iterator

import numpy as np

from kernellab import golden
from kernellab.exercises import Case, Draw, Exercise, Working, exact
from kernellab.exercises.common.exercise import Kernel
from kernellab.exercises.common.loops import add_output_bugs
from kernellab.exercises.common.parts import ONE_SHORT, TILES, only, whole_tiles
from kernellab.exercises.common.working import number
from kernellab.faults import Diagnosis

SHAPES: dict[str, list[tuple[int, ...]]] = {
    "matrices": [(2, 3), (5, 2), (4, 4), (1, 6)],
    "images": [(2, 3, 4), (3, 1, 5), (2, 3, 4, 5), (3, 2, 5, 1), (1, 1, 28, 28)],
}


def cases(draw: Draw) -> Iterator[Case]:
    yield Case("vectors", draw.whole(-3, 3, 7))
    for length in (2, 5, 16):
        yield Case("vectors", draw.signed(length))
    for group, shapes in SHAPES.items():
        for shape in shapes:
            yield Case(group, draw.signed(*shape))
            yield Case(group, draw.uniform(0.1, 8, *shape))

    limits = np.finfo(draw.dtype)
    yield Case("extreme values", draw.uniform(0.1, 8, 1))
    yield Case("extreme values", draw.sparse(3, 7))
    yield Case("extreme values", draw.uniform(-8, -0.1, 2, 5))
    for scale in (1e3, limits.max / 32, 1e-30):
        yield Case("extreme values", draw.signed(3, 5) * scale)

    for large in [(1031,), (67, 131), (3, 67, 5), (2, 5, 37, 41), (70001,)]:
        yield Case("large", draw.signed(*large))
    yield Case("large", draw.uniform(0.1, 8, 4099))
    yield Case("large", draw.uniform(-8, -0.1, 4099))


def explain(output: str, index: tuple[int, ...], x: np.ndarray) -> Working:
    return Working({}, f"max({number(x[index])}, 0)")


exercise = Exercise(golden.relu, cases, tolerance=exact, outputs={"out": ()}, explain=explain)
add_output_bugs(exercise)


@exercise.bug(Diagnosis.EDGE_SKIPPED, "The element at one end is never computed.", part=ONE_SHORT)
def one_element_short(right: Kernel, x: np.ndarray, part: slice) -> np.ndarray:
    return only(right(x).ravel(), part, 0).reshape(x.shape)


@exercise.bug(
    Diagnosis.EDGE_SKIPPED,
    "The elements after the last whole tile are never computed.",
    "What happens when the size isn't a multiple of the tile?",
    tile=[*TILES, 1024],
)
def drops_remainder(right: Kernel, x: np.ndarray, tile: int) -> np.ndarray:
    return whole_tiles(right(x).ravel(), tile, 0).reshape(x.shape)


@exercise.bug(
    Diagnosis.EDGE_SKIPPED, "Your loop runs len(x) times, which is too few unless x is a vector.", "x.size or len(x)?"
)
def first_axis(right: Kernel, x: np.ndarray) -> np.ndarray:
    return only(right(x).ravel(), np.s_[: len(x)], 0).reshape(x.shape)


@exercise.bug(Diagnosis.WRONG_SHAPE, "You return a flat vector.", "Which shape should the result have?")
def flat(right: Kernel, x: np.ndarray) -> np.ndarray:
    return right(x).ravel()


@exercise.bug(
    Diagnosis.WRONG_REDUCTION, "You keep the negative values and drop the positive ones.", "Which is the larger?"
)
def minimum(right: Kernel, x: np.ndarray) -> np.ndarray:
    return -right(-x)


@exercise.bug(Diagnosis.OTHER, "Negative values change sign instead of becoming 0.", "What is max(−3, 0)?")
def absolute(right: Kernel, x: np.ndarray) -> np.ndarray:
    return right(x) + right(-x)


@exercise.bug(Diagnosis.OTHER, "Positive values become 1 instead of staying as they are.", "What is max(3, 0)?")
def step(right: Kernel, x: np.ndarray) -> np.ndarray:
    return np.sign(right(x))


@exercise.bug(
    Diagnosis.OTHER, "Positive values below {least:g} become 0.", "What do you compare with?", least=[1, 1e-6, 1e-12]
)
def threshold(right: Kernel, x: np.ndarray, least: float) -> np.ndarray:
    return right(x) * (x >= least)


@exercise.bug(Diagnosis.OTHER, "Values above {most} are cut off.", "ReLU has no upper limit.", most=[6, 1, 255])
def capped(right: Kernel, x: np.ndarray, most: float) -> np.ndarray:
    return np.minimum(right(x), most)


@exercise.limit(Diagnosis.FIXED_SIZE, "Your kernel is right only when x has rank {rank}.", rank=[1, 2, 3, 4])
def one_rank(x: np.ndarray, rank: int) -> bool:
    return x.ndim == rank
