"""Layouts and dtypes, as golden and the engine both treat them."""

from collections.abc import Iterable

import numpy as np

from kernellab.errors import KernellabError
from kernellab.graph.shapes import image

TO_NCHW = (0, 3, 1, 2)
TO_NHWC = (0, 2, 3, 1)
TO_OIHW = (3, 2, 0, 1)
TO_HWIO = (2, 3, 1, 0)


def working_dtype(arrays: Iterable[np.ndarray]) -> np.dtype:
    """float32 when every array is float32, and float64 otherwise."""
    dtypes = {array.dtype for array in arrays}
    return np.dtype(np.float32 if dtypes == {np.dtype(np.float32)} else np.float64)


def is_nhwc(layout: str) -> bool:
    if layout not in ("NCHW", "NHWC"):
        raise KernellabError(f"layout is 'NCHW' or 'NHWC', not {layout!r}")
    return layout == "NHWC"


def relayout(x: np.ndarray, layout: str, order_if_nhwc: tuple[int, ...]) -> np.ndarray:
    """`x` in C order: as it is for the layout NCHW, and with its axes reordered for NHWC."""
    image(x.shape)
    return np.ascontiguousarray(x.transpose(order_if_nhwc) if is_nhwc(layout) else x)
