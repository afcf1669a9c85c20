"""The course CNN in int8. `kernels` holds the six functions of lesson 13, by the names of their exercises."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kernellab import datasets, golden
from kernellab.graph.arrays import TO_NCHW

KERNELS = ("calibrate", "quantize", "quantize_weights", "int8_linear", "int8_conv2d", "requantize")
CONVOLUTIONS, POOLED, LINEAR = ("c1", "c2", "c3", "c4"), ("c2", "c4"), "f"
Kernels = Mapping[str, Callable]


@dataclass(frozen=True)
class Int8Layer:
    weight: np.ndarray  # int8
    bias: np.ndarray  # int32
    multipliers: np.ndarray  # float32. They turn sums into steps of the next layer's input, or into logits.
    zero_point: int  # of its input


@dataclass(frozen=True)
class Int8Network:
    scale: float  # of the pixels
    layers: dict[str, Int8Layer]

    @classmethod
    def convert(cls, images: np.ndarray, kernels: Kernels) -> "Int8Network":
        """Calibrate on `images`, (batch, 28, 28, 1), and quantize the trained parameters."""
        params = datasets.cnn_params()
        *inputs, _ = float_values(images)
        scales, zero_points = zip(*(kernels["calibrate"](x.ravel()) for x in inputs), strict=True)
        layers = {}
        for at, name in enumerate((*CONVOLUTIONS, LINEAR)):
            weight, bias = params[f"{name}.weight"], params[f"{name}.bias"]
            integers, weight_scales = kernels["quantize_weights"](weight.reshape(len(weight), -1))
            sum_scales = scales[at] * weight_scales
            multipliers = sum_scales if name == LINEAR else sum_scales / scales[at + 1]
            layers[name] = Int8Layer(
                integers.reshape(weight.shape),
                np.rint(bias / sum_scales).astype(np.int32),
                multipliers.astype(np.float32),
                int(zero_points[at]),
            )
        return cls(float(scales[0]), layers)

    @property
    def nbytes(self) -> int:
        """All that it needs to run. The pixels' scale takes four bytes, and each zero point one."""
        return 4 + sum(it.weight.nbytes + it.bias.nbytes + it.multipliers.nbytes + 1 for it in self.layers.values())

    def logits(self, images: np.ndarray, kernels: Kernels) -> np.ndarray:
        """images: (batch, 28, 28, 1). Returns (batch, 10)."""
        layers = list(self.layers.values())
        x = _pixels(images)
        x = kernels["quantize"](x.ravel(), self.scale, layers[0].zero_point).reshape(x.shape)
        for name, layer, following in zip(CONVOLUTIONS, layers, layers[1:], strict=False):
            sums = kernels["int8_conv2d"](x, layer.weight, layer.bias, layer.zero_point, 1, 0)
            x = kernels["requantize"](sums, layer.multipliers, following.zero_point)  # Its saturation is the ReLU.
            x = _pooled(x) if name in POOLED else x
        last = layers[-1]
        return kernels["int8_linear"](x.reshape(len(x), -1), last.weight, last.bias, last.zero_point) * last.multipliers


def float_values(images: np.ndarray) -> Iterator[np.ndarray]:
    """What enters each convolution and the linear layer of the float32 network, and then its logits."""
    params = datasets.cnn_params()
    yield (x := _pixels(images))
    for name in CONVOLUTIONS:
        x = golden.relu(golden.conv2d(x, params[f"{name}.weight"], params[f"{name}.bias"]))
        yield (x := _pooled(x) if name in POOLED else x)
    yield golden.linear(x.reshape(len(x), -1), params[f"{LINEAR}.weight"], params[f"{LINEAR}.bias"])


def _pixels(images: np.ndarray) -> np.ndarray:
    return images.transpose(TO_NCHW).astype(np.float32, order="C")


def _pooled(x: np.ndarray) -> np.ndarray:
    return golden.max_pool2d(x, 2, 2).astype(x.dtype, order="C")
