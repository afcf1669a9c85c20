"""How far rounding may move each element of a layer's output: the limit that a right kernel stays within."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernellab.graph import Node

NO_ERROR = np.zeros(())

# In multiples of epsilon: room for a fast approximation of exp or tanh.
FUNCTION_ROOM = 16
# And for a short sum that is worked out in a roundabout way.
SUM_ROOM = 32


def largest(x: np.ndarray, axes: int | tuple[int, ...]) -> np.ndarray:
    return np.abs(x).max(axes, keepdims=True, initial=0) if x.ndim else np.abs(x)


@dataclass(frozen=True)
class Rounding:
    """A layer with golden's inputs and output. `errors` is what each input carries from a fused layer before it."""

    node: Node
    inputs: Sequence[np.ndarray]
    errors: Sequence[np.ndarray]
    output: np.ndarray
    dtype: np.dtype

    def limit(self) -> np.ndarray:
        """It broadcasts to the output."""
        bound = self.node.op.rounding(self, **self.node.attrs)
        # Fast code flushes the smallest numbers to zero.
        return bound if bound is NO_ERROR else bound + float(np.finfo(self.dtype).tiny)

    @property
    def eps(self) -> float:
        return float(np.finfo(self.dtype).eps)

    @property
    def exact_inputs(self) -> bool:
        return all(error is NO_ERROR for error in self.errors)

    def element_errors(self) -> list[np.ndarray]:
        return [np.broadcast_to(error, x.shape) for x, error in zip(self.inputs, self.errors, strict=True)]

    def of_sum(self, terms: int, reach: np.ndarray) -> np.ndarray:
        """`reach` is the largest that the sum could be. The root of the count is a random walk's, in the worst order.

        Terms that are all alike, as in a flat image, round the same way at every step. They show in a large output.
        """
        return self.eps * ((SUM_ROOM + terms**0.5) * reach + terms / 4 * np.abs(self.output))

    def carried(self, **changed: Any) -> np.ndarray:
        """The inputs' errors, put through the layer itself."""
        attrs = self.node.attrs | changed
        return NO_ERROR if self.exact_inputs else self.node.op.golden(*self.element_errors(), **attrs)


def exact(layer: Rounding, **_: Any) -> np.ndarray:
    """Picking and moving elements is exact, so errors only move with them."""
    return layer.carried()
