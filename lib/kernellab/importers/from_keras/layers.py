"""Every Keras layer and activation that can be read, with its function.

A function gets the settings that it has a parameter for, and the layer's weights. `activation` is applied after it.
"""

import functools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kernellab.errors import KernellabError
from kernellab.importers import arithmetic, movement
from kernellab.importers.from_keras import images
from kernellab.importers.from_keras.images import DataFormat
from kernellab.importers.from_keras.options import sorted_options, that_matter
from kernellab.importers.values import Value, as_value, rank

ACTIVATIONS: dict[str, Callable[..., Value]] = {
    "celu": arithmetic.celu,
    "elu": arithmetic.elu,
    "exponential": arithmetic.exp,
    "gelu": arithmetic.gelu,
    "hard_sigmoid": partial(arithmetic.hard_sigmoid, alpha=1 / 6),
    "hard_silu": arithmetic.hard_swish,
    "hard_swish": arithmetic.hard_swish,
    "hard_tanh": partial(arithmetic.clip, low=-1.0, high=1.0),
    "leaky_relu": partial(arithmetic.leaky_relu, alpha=0.2),
    "linear": movement.identity,
    "log_softmax": arithmetic.log_softmax,
    "log_softmax_v2": arithmetic.log_softmax,
    "mish": arithmetic.mish,
    "relu": arithmetic.relu,
    "relu6": arithmetic.relu6,
    "selu": arithmetic.selu,
    "sigmoid": arithmetic.sigmoid,
    "silu": arithmetic.swish,
    "softmax": arithmetic.softmax,
    "softmax_v2": arithmetic.softmax,
    "softplus": arithmetic.softplus,
    "softsign": arithmetic.softsign,
    "swish": arithmetic.swish,
    "tanh": arithmetic.tanh,
}


def activation_named(name: Any, keras: int) -> Callable[[Value], Value] | None:
    match name:
        case None:
            return movement.identity
        case "hard_sigmoid" if keras == 2:
            return partial(arithmetic.hard_sigmoid, alpha=0.2)
        case str():
            return ACTIVATIONS.get(name)
        case {"class_name": "function", "module": str(module), "config": str(function)}:
            own = module.startswith(("keras.", "tf_keras.", "tensorflow."))
            return activation_named(function, keras) if own else None
        case {"class_name": "ReLU" | "LeakyReLU" | "ELU" | "Softmax" as kind, "config": dict(config)}:
            settings, unread = sorted_options(LAYERS[kind], that_matter(LAYERS[kind], config))
            return None if unread else partial(LAYERS[kind], **settings)
    return None


def dense(x: Value, kernel: np.ndarray, bias: Any = None) -> Value:
    if rank(x) == 4:  # as a 1×1 convolution, which leaves the image in its layout
        return images.conv(x, kernel[None, None], bias)
    return arithmetic.dense(x, kernel, bias)


def flatten(x: Value, data_format: DataFormat = "channels_last") -> Value:
    """Keras puts the channels last before it flattens."""
    return movement.flatten(movement.move_axis(x, 1, -1) if data_format == "channels_first" and rank(x) > 1 else x)


def relu(x: Value, max_value: float | None = None, negative_slope: float = 0.0, threshold: float = 0.0) -> Value:
    if not threshold and not negative_slope:
        return arithmetic.clip(x, 0.0, max_value)
    if threshold:
        upper = arithmetic.thresholded_relu(x, threshold)
        upper = upper if max_value is None else arithmetic.clip(upper, 0.0, max_value)
        if not negative_slope:
            return upper
        lower = arithmetic.clip(arithmetic.subtract(x, threshold), high=0.0)
        return arithmetic.add(upper, arithmetic.multiply(lower, negative_slope))
    x = arithmetic.leaky_relu(x, negative_slope)
    return x if max_value is None else arithmetic.clip(x, high=max_value)


def leaky_relu(x: Value, alpha: float = 0.3, negative_slope: float | None = None) -> Value:
    """Keras 3 renamed `alpha`."""
    return arithmetic.leaky_relu(x, alpha if negative_slope is None else negative_slope)


def softmax(x: Value, axis: Any = None, log: bool = False) -> Value:
    """Keras always saves the axis. None is all of them together, the batch's too."""
    return arithmetic.softmax(x, range(rank(x)) if axis is None else axis, log)


def rescaling(x: Value, scale: Any, offset: Any = 0.0) -> Value:
    """Under `image_data_format() == "channels_first"`, Keras lays a list of scales along the channels.

    The file doesn't hold that setting, so the shapes must tell.
    """
    last = np.asarray(scale)
    first = last.reshape(last.shape + (1,) * (3 - last.ndim))

    def fits(scales: np.ndarray) -> bool:
        return all(size in (1, length) for size, length in zip(scales.shape[::-1], x.shape[::-1], strict=False))

    if rank(x) >= 4 and last.ndim < 3 and last.size > 1 and fits(first):
        if fits(last) and np.ptp(last):
            raise KernellabError(
                f"its scales fit both the first and the last axis of {x.shape[1:]}, and the file doesn't say which "
                f"is meant. Give them three dimensions, such as {first.shape} for channels first"
            )
        scale = first
    return arithmetic.add(arithmetic.multiply(x, scale), offset)


def _along(x: Value, axis: Any, *weights: Any) -> list[Any]:
    return [movement.along(weight, axis, rank(x)) if np.ndim(weight) else weight for weight in weights]


def batch_normalization(
    x: Value, moving_mean: Any, moving_variance: Any, gamma: Any = 1.0, beta: Any = 0.0, axis: Any = -1,
    epsilon: float = 1e-3,
) -> Value:  # fmt: skip
    mean, variance, gamma, beta = _along(x, axis, moving_mean, moving_variance, gamma, beta)
    return arithmetic.normalize(x, mean, variance, epsilon, gamma, beta)


def layer_normalization(x: Value, gamma: Any = 1.0, beta: Any = 0.0, axis: Any = -1, epsilon: float = 1e-3) -> Value:
    return arithmetic.layer_norm(x, axis, epsilon, *_along(x, axis, gamma, beta))


def normalization(x: Value, mean: Any, variance: Any, count: Any = 0, axis: Any = None, invert: bool = False) -> Value:
    if axis is not None and np.size(axis):
        mean, variance = _along(x, axis, as_value(mean), as_value(variance))
    deviation = np.maximum(np.sqrt(variance, dtype=np.float64), 1e-7)
    if invert:
        return arithmetic.add(arithmetic.multiply(x, deviation), mean)
    return arithmetic.divide(arithmetic.subtract(x, mean), deviation)


def merging(combine: Callable[[list[Value]], Value]) -> Callable[[Any], Value]:
    def merge(inputs: Any) -> Value:
        """An input of lower rank gains dimensions after the batch."""
        parts = [as_value(x) for x in (inputs if isinstance(inputs, list) else [inputs])]
        most = max(map(rank, parts))
        return combine([movement.reshape(x, (*x.shape[:1], *[1] * (most - rank(x)), *x.shape[1:])) for x in parts])

    return merge


def _pairwise(function: Callable[[Value, Value], Value]) -> Callable[[Any], Value]:
    return merging(partial(functools.reduce, function))


RANDOM_IN_TRAINING = {
    *("Dropout", "SpatialDropout1D", "SpatialDropout2D", "AlphaDropout", "GaussianDropout", "GaussianNoise"),
    *("RandomBrightness", "RandomContrast", "RandomFlip", "RandomRotation", "RandomTranslation", "RandomZoom"),
}
_IMAGE_LAYERS: dict[str, Callable[..., Value]] = {
    "AveragePooling{}": images.average_pooling,
    "Conv{}": images.conv,
    "Conv{}Transpose": images.conv_transpose,
    "Cropping{}": images.cropping,
    "DepthwiseConv{}": images.depthwise_conv,
    "GlobalAveragePooling{}": partial(images.global_pooling, "mean"),
    "GlobalMaxPooling{}": partial(images.global_pooling, "max"),
    "MaxPooling{}": images.max_pooling,
    "SeparableConv{}": images.separable_conv,
    "UpSampling{}": images.up_sampling,
    "ZeroPadding{}": images.zero_padding,
}
LAYERS: dict[str, Callable[..., Value]] = {
    **{name.format(size): function for name, function in _IMAGE_LAYERS.items() for size in ("1D", "2D")},
    **dict.fromkeys(["Activation", "ActivityRegularization", "Identity", *RANDOM_IN_TRAINING], movement.identity),
    "Add": _pairwise(arithmetic.add),
    "Average": merging(arithmetic.average),
    "BatchNormalization": batch_normalization,
    "Concatenate": lambda inputs, axis=-1: movement.concat(inputs if isinstance(inputs, list) else [inputs], axis),
    "Dense": dense,
    "ELU": arithmetic.elu,
    "Flatten": flatten,
    "LayerNormalization": layer_normalization,
    "LeakyReLU": leaky_relu,
    "Maximum": _pairwise(arithmetic.maximum),
    "Minimum": _pairwise(arithmetic.minimum),
    "Multiply": _pairwise(arithmetic.multiply),
    "Normalization": normalization,
    "Permute": lambda x, dims: movement.transpose(x, (0, *dims)),
    "PReLU": lambda x, alpha: arithmetic.prelu(x, alpha),
    "ReLU": relu,
    "RepeatVector": lambda x, n: movement.tile(movement.expand_dims(x, 1), (1, n, 1)),
    "Rescaling": rescaling,
    "Reshape": lambda x, target_shape: movement.reshape(x, (x.shape[0], *target_shape)),
    "Resizing": images.resize,
    "Softmax": softmax,
    "Subtract": _pairwise(arithmetic.subtract),
    "ThresholdedReLU": lambda x, theta=1.0: arithmetic.thresholded_relu(x, theta),
}
