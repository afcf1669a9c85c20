"""Runs a graph one kernel a layer. A value crosses between host and device only when a layer on the other needs it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import cuda

from kernellab import gpu
from kernellab.golden.operators.windows import window_of
from kernellab.graph import Graph, Node, interpreter, isolate
from kernellab.graph.arrays import working_dtype
from kernellab.graph.shapes import Shape
from kernellab_engine.cuda import kernels

THREADS = 256
MOST_BLOCKS = 1 << 16
SIMULATED_GRID = (2, 3)  # each of these is a Python thread


class CudaBuilder(interpreter.Builder):
    def __init__(self, cpu: interpreter.Builder) -> None:
        self._cpu = cpu

    def dtype(self, inputs: Sequence[np.ndarray]) -> np.dtype:
        return working_dtype(inputs)

    def source(self, node: Node) -> str:
        return "cuda" if _on_device(node, np.dtype(np.float64)) else self._cpu.source(node)

    def build(self, graph: Graph, dtype: np.dtype) -> interpreter.Run:
        dtype = np.dtype(dtype)
        steps = {node: self._step(node, dtype) for node in graph.layers}
        constants = {node: _Value(value.astype(dtype)) for node, value in graph.constants.items()}

        def run(*inputs: np.ndarray) -> tuple[np.ndarray, ...]:
            values = constants | {
                node: _Value(np.asarray(x, dtype)) for node, x in zip(graph.inputs, inputs, strict=True)
            }
            for node, step in steps.items():
                values[node] = step(values)
                for source in graph.last_read_by(node):
                    del values[source]
            return tuple(values[node].on_host(node.shape).copy() for node in graph.outputs)

        return run

    def _step(self, node: Node, dtype: np.dtype) -> Callable[[dict[Node, "_Value"]], "_Value"]:
        if layer := _on_device(node, dtype):
            return lambda values: _Value(device=layer(*(values[source].on_device() for source in node.inputs)))
        alone, feeds = isolate([node])
        run = self._cpu.build(alone, dtype) if feeds else interpreter.Builder().build(alone, dtype)
        return lambda values: _Value(*run(*(values[feed].on_host(feed.shape) for feed in feeds)))


class _Value:
    """An array on the host, on the device or on both. Nothing writes to it, so a copy stays good."""

    def __init__(self, host: np.ndarray | None = None, device: Any = None) -> None:
        self._host, self._device = host, device

    def on_host(self, shape: Shape) -> np.ndarray:
        if self._host is None:
            self._host = self._device.copy_to_host()
        return self._host.reshape(shape)

    def on_device(self) -> Any:
        if self._device is None:
            assert self._host is not None
            self._device = cuda.to_device(np.require(self._host.ravel(), requirements="W"))
        return self._device


def _on_device(node: Node, dtype: np.dtype) -> Callable[..., Any] | None:
    """The function from the node's flat device arrays to its own, or None if it has no GPU kernel."""
    if not all(math.prod(each.shape) for each in (node, *node.inputs)):
        return None
    if node.op.name == "reshape":
        return lambda x: x
    if not (call := _kernel_call(node, dtype)):
        return None
    kernel, *settings = call
    elements = math.prod(node.shape)
    grid = SIMULATED_GRID if gpu.simulating() else (min(-(-elements // THREADS), MOST_BLOCKS), THREADS)

    def launch(*arrays: Any) -> Any:
        out = cuda.device_array(elements, dtype)
        kernel[grid](out, *arrays, *settings)
        return out

    return launch


def _kernel_call(node: Node, dtype: np.dtype) -> tuple[Any, ...] | None:
    """A kernel, and the arguments that follow its arrays."""
    attrs, shape, shapes = node.attrs, _ints(node.shape), [_ints(source.shape) for source in node.inputs]
    match node.op.name:
        case "relu":
            return (kernels.relu,)
        case "linear":
            return kernels.linear, shapes[0][1]
        case "conv2d":
            return kernels.conv2d, shape, shapes[0], _window(node), int(attrs.get("groups", 1))
        case "max_pool2d" | "avg_pool2d":
            mean = node.op.name == "avg_pool2d"
            return kernels.pool2d, shape, shapes[0], _window(node), mean, dtype.type(0 if mean else -np.inf)
        case "transpose" if shape:
            strides = _strides(shapes[0], shapes[0])
            return kernels.transpose, shape, tuple(strides[axis] for axis in attrs["order"])
        case "binary" if shape and attrs["kind"] in ("add", "multiply"):
            return kernels.binary, shape, *(_strides(each, shape) for each in shapes), attrs["kind"] == "multiply"
    return None


def _window(node: Node) -> tuple[int, ...]:
    size, stride, (top, left, _, _), dilation = window_of(node)
    return _ints((*size, *stride, top, left, *dilation))


def _strides(shape: Shape, broadcast_to: Shape) -> tuple[int, ...]:
    shape = (1,) * (len(broadcast_to) - len(shape)) + shape
    return tuple(math.prod(shape[axis + 1 :]) * (length > 1) for axis, length in enumerate(shape))


def _ints(values: Sequence[int]) -> tuple[int, ...]:
    """Compiled code can index a tuple only if its items have one type."""
    return tuple(map(int, values))
