"""Every ONNX operator that can be read, with its function.

A function's parameters bear the names of the operator's attributes, so one that became an input in a later opset,
such as `axes`, arrives either way. A function may also ask for `opset` and `output_count`.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kernellab.importers import arithmetic, movement
from kernellab.importers.from_onnx import general, images

OPERATORS: dict[str, Callable[..., Any]] = {
    # Images
    "AveragePool": images.average_pool,
    "BatchNormalization": images.batch_normalization,
    "Conv": images.conv,
    "ConvTranspose": images.conv_transpose,
    "DepthToSpace": images.depth_to_space,
    "GlobalAveragePool": partial(images.global_pool, "mean"),
    "GlobalMaxPool": partial(images.global_pool, "max"),
    "GroupNormalization": images.group_normalization,
    "InstanceNormalization": images.instance_normalization,
    "LayerNormalization": images.layer_normalization,
    "MaxPool": images.max_pool,
    "Resize": images.resize,
    "SpaceToDepth": images.space_to_depth,
    "Upsample": images.upsample,
    # Activations
    "Celu": arithmetic.celu,
    "Clip": lambda x, min=None, max=None: arithmetic.clip(x, min, max),
    "Dropout": general.dropout,
    "Elu": arithmetic.elu,
    "Gelu": general.gelu,
    "HardSigmoid": arithmetic.hard_sigmoid,
    "HardSwish": arithmetic.hard_swish,
    "LeakyRelu": partial(arithmetic.leaky_relu, alpha=0.01),
    "LogSoftmax": partial(general.softmax, True),
    "Mish": arithmetic.mish,
    "PRelu": arithmetic.prelu,
    "Relu": arithmetic.relu,
    "Selu": arithmetic.selu,
    "Sigmoid": arithmetic.sigmoid,
    "Softmax": partial(general.softmax, False),
    "Softplus": arithmetic.softplus,
    "Softsign": arithmetic.softsign,
    "Swish": arithmetic.swish,
    "Tanh": arithmetic.tanh,
    "ThresholdedRelu": arithmetic.thresholded_relu,
    # Arithmetic
    "Abs": arithmetic.absolute,
    "Add": arithmetic.add,
    "Div": general.divide,
    "Erf": arithmetic.erf,
    "Exp": arithmetic.exp,
    "Gemm": general.gemm,
    "Greater": general.greater,
    "Less": lambda a, b: general.greater(b, a),
    "Log": arithmetic.log,
    "MatMul": arithmetic.matmul,
    "Max": general.combined(arithmetic.maximum),
    "Mean": lambda *parts: arithmetic.average(parts),
    "Min": general.combined(arithmetic.minimum),
    "Mul": arithmetic.multiply,
    "Neg": arithmetic.negative,
    "Not": general.logical_not,
    "Pow": arithmetic.power,
    "Reciprocal": arithmetic.reciprocal,
    "ReduceL2": general.reduction(lambda x, axes, keepdims: arithmetic.sqrt(general.sum_of_squares(x, axes, keepdims))),
    "ReduceMax": general.reduction(partial(arithmetic.reduce, "max")),
    "ReduceMean": general.reduction(partial(arithmetic.reduce, "mean")),
    "ReduceMin": general.reduction(partial(arithmetic.reduce, "min")),
    "ReduceSum": general.reduction(partial(arithmetic.reduce, "sum")),
    "ReduceSumSquare": general.reduction(general.sum_of_squares),
    "Sqrt": arithmetic.sqrt,
    "Sub": arithmetic.subtract,
    "Sum": general.combined(arithmetic.add),
    # Moving elements
    "Concat": lambda *parts, axis: movement.concat(parts, axis),
    "Expand": movement.broadcast_to,
    "Flatten": movement.flatten,
    "Gather": movement.gather,
    "Identity": movement.identity,
    "Pad": general.pad,
    "Reshape": general.reshape,
    "Slice": general.slice_,
    "Split": general.split,
    "Squeeze": general.squeeze,
    "Tile": movement.tile,
    "Transpose": movement.transpose,
    "Unsqueeze": general.unsqueeze,
    # Shapes and constants
    "And": general.folded(np.logical_and),
    "Cast": general.cast,
    "CastLike": general.cast_like,
    "Ceil": general.folded(np.ceil),
    "Constant": general.constant,
    "ConstantOfShape": general.constant_of_shape,
    "Equal": general.folded(np.equal),
    "Floor": general.folded(np.floor),
    "GreaterOrEqual": general.folded(np.greater_equal),
    "LessOrEqual": general.folded(np.less_equal),
    "Mod": general.modulo,
    "Or": general.folded(np.logical_or),
    "Range": general.arange,
    "ReduceProd": general.reduction(
        lambda x, axes, keepdims: np.asarray(np.prod(np.asarray(x), axes, keepdims=keepdims))
    ),
    "Round": general.folded(np.round),
    "Shape": general.shape_of,
    "Size": lambda x: np.array(math.prod(x.shape)),
    "Where": general.folded(np.where),
}
# How many outputs an operator's function gives, where that isn't one.
OUTPUT_COUNTS = {"BatchNormalization": 3, "Dropout": 2, "LayerNormalization": 3, "Split": math.inf}
