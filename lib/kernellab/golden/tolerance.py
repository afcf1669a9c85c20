"""How far a right answer can be from golden's."""

from typing import Any

import numpy as np


def exact(*args: Any) -> float:
    """For kernels that only choose and copy values."""
    return 0.0


def rounding(dtype: np.dtype, terms: float, magnitude: float | np.ndarray) -> np.ndarray:
    """The error allowed in a sum of `terms` numbers, whose sizes add up to `magnitude` at most.

    Rounding errors add up like a random walk, hence the root. The constant leaves room for Winograd and the FFT.
    """
    return np.finfo(dtype).eps * (32 + 4 * np.sqrt(terms)) * np.asarray(magnitude, np.float64)


def largest(array: np.ndarray) -> float:
    """The greatest finite magnitude in an array of any shape, or 0 if it has none."""
    return float(np.abs(array).max(initial=0, where=np.isfinite(array)))
