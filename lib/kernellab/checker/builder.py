"""`kl.Builder`: run a network on your own kernels, and on golden for the rest.

An exercise's kernel is simpler than a real layer: one stride, even padding, no groups. Each function below puts a
layer in the kernel's terms. It moves data about, and leaves the arithmetic to the kernel.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from kernellab import exercises, runner
from kernellab.checker import Report, check
from kernellab.errors import KernellabError
from kernellab.faults import Diagnosis, Fault
from kernellab.golden.forward import windows
from kernellab.graph import Node, interpreter
from kernellab.graph.arrays import working_dtype
from kernellab.graph.shapes import Ints, pair, sides

Kernel = Callable[..., np.ndarray]


class Builder(interpreter.Builder):
    """Takes kernels by their exercises' names: `Builder(conv2d=conv2d, relu=relu)`.

    A function is called in this process only once it has passed the check. Any other runs in the runner, where a
    crash is a `KernelError` and not the end of the notebook. So does a `runner.Kernel`, always.
    """

    def __init__(self, **kernels: Callable[..., Any]) -> None:
        for name, kernel in kernels.items():
            exercises.get(name)
            if not callable(kernel):
                raise KernellabError(f"{name}= takes a function, not a {type(kernel).__name__}")
        self.kernels = kernels
        self._handles: dict[str, runner.Kernel] = {}

    def __repr__(self) -> str:
        return f"<kernellab.Builder with your {', '.join(self.kernels) or 'nothing'}>"

    def dtype(self, inputs: Sequence[np.ndarray]) -> np.dtype:
        return working_dtype(inputs)

    def exercise(self, node: Node) -> str | None:
        """The given kernel that runs this node, if one does."""
        name, _ = _lowering(node)
        return name if name in self.kernels else None

    def source(self, node: Node) -> str:
        return "given" if self.exercise(node) else super().source(node)

    def report(self, exercise: str) -> Report:
        return check(self.kernels[exercise], exercise)

    def kernel(self, node: Node) -> Kernel:
        name = self.exercise(node)
        if name is None:
            return super().kernel(node)
        return partial(_lowering(node)[1], partial(_call, name, self.function(name)), **node.attrs)

    def calls(self, node: Node, inputs: Sequence[np.ndarray]) -> list[tuple[str, tuple[Any, ...]]]:
        """The (exercise, arguments) of each call that the node makes to a given kernel, for these inputs."""
        name = self.exercise(node)
        if name is None:
            return []
        made = []

        def record(shape: tuple[int, ...], *args: Any) -> np.ndarray:
            made.append((name, _contiguous(args)))
            return np.zeros(shape, args[0].dtype)

        _lowering(node)[1](record, *inputs, **node.attrs)
        return made

    def function(self, name: str) -> Kernel:
        """The given kernel itself if it is safe to call here, and else its handle in the runner."""
        given = self.kernels[name]
        packed = runner.pack(given)
        # A warning means that this process holds an older version than the one that would be checked.
        if packed is not given and not packed.warnings and check(packed, name).passed:
            return given
        if self._handles.get(name) != packed:  # An equal handle has its child running, and the kernel compiled.
            self._handles[name] = packed
        return self._handles[name]


def _call(name: str, kernel: Kernel, shape: tuple[int, ...], *args: Any) -> np.ndarray:
    out = kernel(*_contiguous(args))
    if not isinstance(out, np.ndarray) or out.dtype.kind not in "biuf":
        raise runner.KernelError(Fault(Diagnosis.WRONG_SHAPE, f"Your {name} returned no array of numbers."))
    if out.shape != shape:
        raise runner.KernelError(Fault(Diagnosis.WRONG_SHAPE, f"Your {name} returned shape {out.shape}, not {shape}."))
    return out


def _contiguous(args: Sequence[Any]) -> tuple[Any, ...]:
    """As in the check: Numba compiles anew for an array that is strided or read-only."""
    return tuple(np.require(arg, requirements=("C", "W")) if isinstance(arg, np.ndarray) else arg for arg in args)


def _lowering(node: Node) -> tuple[str | None, Kernel]:
    """The exercise that can express the node, and `f(call, *inputs, **attrs)`, which does so."""
    operator, attrs = node.op.name, node.attrs
    if not all(math.prod(other.shape) for other in (node, *node.inputs)):
        return None, node.op.golden
    if operator in ("max_pool2d", "avg_pool2d"):
        if max(sides(attrs.get("padding", 0))) >= max(pair(attrs["size"])):  # Some windows would hold no pixel.
            return None, node.op.golden
        return operator, _max_pool2d if operator == "max_pool2d" else _avg_pool2d
    if operator == "matmul" and node.inputs[1].value is not None and len(node.inputs[1].shape) == 2:
        return "linear", _matmul
    if operator == "reduce" and len(node.shape) == 4 and sorted(attrs["axes"]) == [2, 3]:
        return {"max": "max_pool2d", "mean": "avg_pool2d"}.get(attrs["kind"]), _global_pool
    plain: dict[str, Kernel] = {"relu": _relu, "linear": _linear, "conv2d": _conv2d, "resize_nearest": _resize_nearest}
    return (operator, plain[operator]) if operator in plain else (None, node.op.golden)


def _relu(call: Kernel, x: np.ndarray) -> np.ndarray:
    return call(x.shape, x) if 1 <= x.ndim <= 4 else call((x.size,), x.ravel()).reshape(x.shape)


def _linear(call: Kernel, x: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    return call((len(x), len(weight)), x, weight, bias)


def _matmul(call: Kernel, x: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    inputs, outputs = matrix.shape
    return _linear(call, x.reshape(-1, inputs), matrix.T, np.zeros(outputs, x.dtype)).reshape(*x.shape[:-1], outputs)


def _resize_nearest(call: Kernel, x: np.ndarray, scale_h: float, scale_w: float) -> np.ndarray:
    scale_h, scale_w = float(scale_h), float(scale_w)
    return call((*x.shape[:2], int(x.shape[2] * scale_h), int(x.shape[3] * scale_w)), x, scale_h, scale_w)


def _conv2d(
    call: Kernel,
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    stride: Ints = 1,
    padding: Ints = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> np.ndarray:
    even = sides(padding)[0]
    if len(set(sides(padding))) > 1:
        x, even = _padded(x, padding, 0), 0
    gaps = pair(dilation)
    spread = np.zeros((*weight.shape[:2], *((np.array(weight.shape[2:]) - 1) * gaps + 1)), weight.dtype)
    spread[:, :, :: gaps[0], :: gaps[1]] = weight
    step = math.gcd(*pair(stride))
    shape = (len(x), len(weight) // groups, *_slid(x, spread.shape[2:], step, even))
    parts = zip(np.split(x, groups, axis=1), np.split(spread, groups), np.split(bias, groups), strict=True)
    outs = [call(shape, *part, step, even) for part in parts]
    return _subsampled(outs[0] if groups == 1 else np.concatenate(outs, axis=1), stride, step)


def _max_pool2d(call: Kernel, x: np.ndarray, **window: Ints) -> np.ndarray:
    return _pool(call, x, float(np.finfo(x.dtype).min), **window)  # Not −inf: kernels are promised finite values.


def _avg_pool2d(call: Kernel, x: np.ndarray, **window: Any) -> np.ndarray:
    pixels = windows(np.ones((1, 1, *x.shape[2:]), x.dtype), **window).sum(axis=(4, 5))
    return _pool(call, x, 0, **window) * (max(pair(window["size"])) ** 2 / pixels)  # The fill isn't to be counted.


def _global_pool(call: Kernel, x: np.ndarray, kind: str, axes: Sequence[int]) -> np.ndarray:
    return (_max_pool2d if kind == "max" else _avg_pool2d)(call, x, size=x.shape[2:], stride=1)


def _pool(
    call: Kernel, x: np.ndarray, fill: float, size: Ints, stride: Ints, padding: Ints = 0, dilation: Ints = 1
) -> np.ndarray:
    x, (rows, cols) = _padded(x, padding, fill), pair(size)
    side = max(rows, cols)
    if rows == cols and pair(dilation) == (1, 1):
        step = math.gcd(*pair(stride))
        return _subsampled(call((*x.shape[:2], *_slid(x, (side, side), step)), x, side, step), stride, step)
    # Fill each window out to a square, and lay the squares side by side.
    elements = windows(x, size, stride, 0, dilation)
    batch, channels, height, width = elements.shape[:4]
    squares = np.full((batch, channels, height, side, width, side), fill, x.dtype)
    squares[:, :, :, :rows, :, :cols] = elements.swapaxes(3, 4)
    return call(elements.shape[:4], squares.reshape(batch, channels, height * side, width * side), side, side)


def _padded(x: np.ndarray, padding: Ints, fill: float) -> np.ndarray:
    top, left, bottom, right = sides(padding)
    return np.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right)], constant_values=fill) if any(sides(padding)) else x


def _slid(x: np.ndarray, window: Sequence[int], step: int, padding: int = 0) -> list[int]:
    return [(length + 2 * padding - size) // step + 1 for length, size in zip(x.shape[2:], window, strict=True)]


def _subsampled(out: np.ndarray, stride: Ints, step: int) -> np.ndarray:
    rows, cols = pair(stride)
    return out[:, :, :: rows // step, :: cols // step]
