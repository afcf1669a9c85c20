"""Sums of products."""

import math
from typing import Any

import numpy as np
from numpy import ndarray as Array

from kernellab.golden import forward
from kernellab.golden.backward import unbroadcast
from kernellab.golden.rounding import Rounding
from kernellab.graph import Node, Operator, shapes
from kernellab.graph.nodes import Kernel, Kernels, Reads, none
from kernellab.graph.shapes import Shape, require


class Weighted(Operator):
    """Takes x, a weight with a row for each output channel, and a bias."""

    any_layout, mixes_samples = False, none

    def multiply_adds(self, node: Node) -> int:
        return math.prod(node.inputs[1].shape[1:])

    def rounding(self, layer: Rounding, **attrs: Any) -> Array:
        """A sum's reach is the sizes of its own terms. The sample's largest input would hide errors of a percent."""
        x, weight, bias = map(np.abs, layer.inputs)
        own = layer.of_sum(self.multiply_adds(layer.node), self.golden(x, weight, bias, **attrs))
        if layer.exact_inputs:
            return own
        x_error, weight_error, bias_error = layer.element_errors()
        return own + self.golden(x_error, weight, bias_error, **attrs) + self.golden(x, weight_error, 0 * bias, **attrs)


class Linear(Weighted):
    name, reads = "linear", Reads.SAMPLE
    shape, golden = staticmethod(shapes.linear), staticmethod(forward.linear)

    def gradient(self, kernels: Kernels, grad: Array, out: Array, x: Array, weight: Array, bias: Array) -> Any:
        return kernels["linear_backward"](grad, x, weight)

    def kinds(self, node: Node) -> Kernels:
        return {"linear": self.adapt, "matmul": self.as_matmul}

    def adapt(self, call: Kernel, x: Array, weight: Array, bias: Array) -> Array:
        return call((len(x), len(weight)), x, weight, bias)

    def as_matmul(self, call: Kernel, x: Array, weight: Array, bias: Array) -> Array:
        return call((len(x), len(weight)), x, weight.T) + bias


class Matmul(Operator):
    name, golden, reads, any_layout, mixes_samples = "matmul", staticmethod(np.matmul), Reads.EVERYTHING, False, none

    def shape(self, a: Shape, b: Shape) -> Shape:
        require(min(len(a), len(b)) >= 2 and a[-1] == b[-2], f"can't multiply matrices of shapes {a} and {b}")
        return *shapes.broadcast(a[:-2], b[:-2]), a[-2], b[-1]

    def gradient(self, kernels: Kernels, grad: Array, out: Array, a: Array, b: Array) -> list[Array]:
        return [unbroadcast(grad @ b.mT, a.shape), unbroadcast(a.mT @ grad, b.shape)]

    def multiply_adds(self, node: Node) -> int:
        return node.inputs[0].shape[-1]

    def rounding(self, layer: Rounding) -> Array:
        (a, b), (a_error, b_error) = map(np.abs, layer.inputs), layer.element_errors()
        return layer.of_sum(a.shape[-1], a @ b) + a_error @ b + a @ b_error

    def kinds(self, node: Node) -> Kernels:
        by_weights = node.inputs[1].value is not None and len(node.inputs[1].shape) == 2
        return {"matmul": self.adapt} | ({"linear": self.as_linear} if by_weights else {})

    def adapt(self, call: Kernel, a: Array, b: Array) -> Array:
        shape = self.shape(a.shape, b.shape)
        if b.ndim == 2:
            return call((math.prod(shape[:-1]), shape[-1]), a.reshape(-1, len(b)), b).reshape(shape)
        a, b = (np.broadcast_to(each, (*shape[:-2], *each.shape[-2:])) for each in (a, b))
        return np.reshape([call(shape[-2:], a[at], b[at]) for at in np.ndindex(shape[:-2])], shape)

    def as_linear(self, call: Kernel, x: Array, matrix: Array) -> Array:
        rows, outputs = x.reshape(-1, len(matrix)), matrix.shape[1]
        return call((len(rows), outputs), rows, matrix.T, np.zeros(outputs, x.dtype)).reshape(*x.shape[:-1], outputs)
