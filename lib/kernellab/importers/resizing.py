"""Resizing, one dimension at a time: each output position is a weighted sum of a few input positions."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kernellab.golden import operators
from kernellab.golden.forward import nearest_sources
from kernellab.graph.shapes import require
from kernellab.importers import arithmetic, limits, movement
from kernellab.importers.values import Value, apply, rank

Alignment = Literal[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "tf_half_pixel_for_nn",
    "align_corners",
    "asymmetric",
    "tf_crop_and_resize",
]
Rounding = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


@dataclass(frozen=True)
class Stretch:
    """What happens to one dimension. `region` is the part of it that tf_crop_and_resize keeps."""

    old: int
    new: int
    scale: float
    region: tuple[float, float] = (0.0, 1.0)

    def sources(self, alignment: Alignment, dtype: type[np.floating] = np.float64) -> np.ndarray:
        """Where each output position lies in the input."""
        require(self.old > 0 and self.new > 0, f"can't resize a dimension of {self.old} to {self.new}")
        out, scale = np.array(limits.positions(self.new), dtype), dtype(self.scale)
        centred = (out + 0.5) / scale - 0.5
        match alignment:
            case "asymmetric":
                return out / scale
            case "tf_half_pixel_for_nn":
                return (out + 0.5) / scale
            case "align_corners":
                return out * (self.old - 1) / max(self.new - 1, 1)
            case "pytorch_half_pixel":
                return centred if self.new > 1 else out
            case "half_pixel_symmetric":
                return centred + self.old / 2 * (1 - self.new / (scale * self.old))
            case "tf_crop_and_resize":
                start, end = self.region
                fraction = out / (self.new - 1) if self.new > 1 else out + 0.5
                return (start + fraction * (end - start)) * (self.old - 1)
        return centred


def nearest(x: Value, stretches: dict[int, Stretch], alignment: Alignment, rounding: Rounding) -> Value:
    picks = {}
    for axis, stretch in stretches.items():
        # In float32, as the frameworks have it: that decides which way a position on a border falls.
        sources = stretch.sources(alignment, np.float32)
        sources = sources + {"round_prefer_floor": -0.5, "round_prefer_ceil": 0.5}.get(rounding, 0)
        rounded = np.ceil(sources) if rounding in ("ceil", "round_prefer_floor") else np.floor(sources)
        picks[axis] = np.clip(rounded, 0, stretch.old - 1).astype(np.intp)
    if rank(x) == 4 and picks and picks.keys() <= {2, 3}:
        scales = {axis: len(picks[axis]) / x.shape[axis] for axis in picks}
        if all(np.array_equal(picks[axis], nearest_sources(x.shape[axis], scales[axis])) for axis in picks):
            return apply(operators.resize_nearest, x, scale_h=scales.get(2, 1.0), scale_w=scales.get(3, 1.0))
    for axis, indices in picks.items():
        x = movement.take(x, axis, indices)
    return x


def smooth(
    x: Value,
    stretches: dict[int, Stretch],
    alignment: Alignment,
    cubic: float | None = None,
    antialias: bool = False,
    exclude_outside: bool = False,
) -> Value:
    """Linear, or cubic with the given coefficient."""
    for axis, stretch in stretches.items():
        sources = stretch.sources(alignment)[:, None]
        narrowing = min(stretch.scale, 1) if antialias else 1
        reach = math.ceil((1 if cubic is None else 2) / narrowing)
        taps = np.floor(sources).astype(np.intp) + np.array(limits.positions(2 * reach)) - reach + 1
        weights = _filter(np.abs(taps - sources) * narrowing, cubic)
        if exclude_outside:
            weights *= (taps >= 0) & (taps < stretch.old)
        total = weights.sum(axis=1, keepdims=True)
        weights /= np.where(total == 0, 1, total)
        x = apply(operators.interpolate, x, axis=axis, indices=np.clip(taps, 0, stretch.old - 1), weights=weights)
    return x


def _filter(distance: np.ndarray, a: float | None) -> np.ndarray:
    """A triangle, or Keys' cubic."""
    if a is None:
        return np.maximum(1 - distance, 0)
    near, far = np.polyval([a + 2, -a - 3, 0, 1], distance), a * np.polyval([1, -5, 8, -4], distance)
    return np.select([distance <= 1, distance < 2], [near, far])


def fill_outside(x: Value, stretches: dict[int, Stretch], value: float) -> Value:
    """Sets the elements that tf_crop_and_resize took from outside the input."""
    inside = np.ones((), bool)
    for axis, stretch in stretches.items():
        sources = stretch.sources("tf_crop_and_resize")
        inside = inside & np.asarray(movement.along((sources >= 0) & (sources <= stretch.old - 1), axis, rank(x)))
    return x if inside.all() else arithmetic.add(arithmetic.multiply(x, 1.0 * inside), np.where(inside, 0.0, value))
