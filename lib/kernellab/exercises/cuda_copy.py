"""cuda_copy(x): a vector of int32 goes to the GPU, is copied there by a kernel, and comes back."""

from collections.abc import Iterator

import numpy as np

from kernellab.exercises import Case, Draw, Exercise, exact
from kernellab.exercises.common.exercise import Kernel
from kernellab.exercises.common.parts import ONE_SHORT, only
from kernellab.faults import Diagnosis

LARGEST = 2**31 - 1


def cuda_copy(x: np.ndarray) -> np.ndarray:
    return x.copy()


def cases(draw: Draw) -> Iterator[Case]:
    yield Case("short", draw.whole(1, 9, 5))
    yield Case("short", draw.whole(-99, -1, 37))
    for values in ([LARGEST], [-1], [LARGEST, -1, -LARGEST - 1, 2**24 + 1]):
        yield Case("extreme values", np.array(values, np.int32))
    for length in (1024, 1031):
        yield Case("many blocks", draw.whole(1, 9999, length))


exercise = Exercise(cuda_copy, cases, tolerance=exact, outputs={"out": ()}, dtypes=[np.int32], device="cuda")


@exercise.bug(Diagnosis.EDGE_SKIPPED, "The element at one end is never copied.", part=ONE_SHORT)
def one_element_short(right: Kernel, x: np.ndarray, part: slice) -> np.ndarray:
    return only(right(x), part, 0)


@exercise.bug(Diagnosis.WRONG_DTYPE, "The values pass through float32, which holds only 24 bits of them.")
def through_float32(right: Kernel, x: np.ndarray) -> np.ndarray:
    return right(x).astype(np.float32)
