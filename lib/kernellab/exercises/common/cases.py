"""Cases, and the arrays that fill them.

An exercise fixes its cases' shapes and draws their values. So every seed tests the same things, and a kernel's
score doesn't depend on the seed, while an answer learned by heart for one seed is useless for the next.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


class Case:
    """The arguments of one call. A group earns its share of the score when all of its cases pass."""

    def __init__(self, group: str, *args: Any) -> None:
        self.group = group
        self.args = args

    def __repr__(self) -> str:
        shown = (f"array{arg.shape}" if isinstance(arg, np.ndarray) else repr(arg) for arg in self.args)
        return f"Case({self.group!r}, {', '.join(shown)})"


class Draw:
    """Seeded arrays of one dtype. Use `rng` for anything else."""

    def __init__(self, seed: int, dtype: DTypeLike) -> None:
        self.rng = np.random.default_rng(abs(seed))
        self.dtype: np.dtype = np.dtype(dtype)

    def signed(self, *shape: int) -> np.ndarray:
        """Values from 0.1 to 8 in size, half of them negative. None is near 0, so every term of a sum counts."""
        signs = self.rng.permutation(np.resize([1, -1], math.prod(shape))).reshape(shape)
        return (signs * self.rng.uniform(0.1, 8, shape)).astype(self.dtype)

    def uniform(self, low: float, high: float, *shape: int) -> np.ndarray:
        """Values from `low` up to `high`."""
        return self.rng.uniform(low, high, shape).astype(self.dtype)

    def distinct(self, low: float, high: float, *shape: int) -> np.ndarray:
        """Values between `low` and `high` with no ties."""
        count = math.prod(shape)
        steps = (self.rng.permutation(count) + self.rng.uniform(0.25, 0.75, count)) / count
        return (low + (high - low) * steps).reshape(shape).astype(self.dtype)

    def whole(self, low: int, high: int, *shape: int) -> np.ndarray:
        """Whole numbers from `low` to `high`, each used once before any repeats: sums to check by eye."""
        values = np.resize(self.rng.permutation(np.arange(low, high + 1)), math.prod(shape))
        return self.rng.permutation(values).reshape(shape).astype(self.dtype)

    def sparse(self, *shape: int) -> np.ndarray:
        """Signed values and exact zeros, as after a ReLU."""
        return self.signed(*shape) * (self.whole(0, 2, *shape) > 0)

    def inked(self, *shape: int) -> np.ndarray:
        """Planes like a digit's: blank in their top and left halves, and elsewhere runs of equal, positive values."""
        height, width = shape[-2:]
        runs = self.uniform(0.1, 8, *shape).repeat(2, axis=-1)[..., :width]
        return runs * np.outer(np.arange(height) >= height // 2, np.arange(width) >= width // 2)

    def ramp(self, *shape: int, start: int = 0) -> np.ndarray:
        """start, start + 1 and so on, in this shape."""
        return np.arange(start, start + math.prod(shape)).reshape(shape).astype(self.dtype)

    def zeros(self, *shape: int) -> np.ndarray:
        return np.zeros(shape, self.dtype)
