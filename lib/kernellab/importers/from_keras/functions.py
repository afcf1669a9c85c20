"""Plain functions in a Keras model: Keras 2's TFOpLambda and TensorFlowOpLayer, and Keras 3's operations.

A file only names a function, and the name is looked up in these fixed tables. Nothing is imported or evaluated.
"""

import base64
import re
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from kernellab.importers import arithmetic, limits, movement
from kernellab.importers.from_keras import images, layers
from kernellab.importers.from_keras.config import KerasLayer
from kernellab.importers.values import Value, axis_of, ints, rank

WRAPPERS = {"TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer"}


def cast(x: Value, dtype: Literal["float32", "float64", None] = None) -> Value:
    return x


def pad(
    x: Value, paddings: Any, constant_values: float = 0.0, *,
    mode: Literal["constant", "reflect", "symmetric"] = "constant",
) -> Value:  # fmt: skip
    return movement.pad(x, paddings, mode, constant_values)


def split(x: Value, num_or_size_splits: Any, axis: int = 0) -> list[Value]:
    """Into so many equal parts, or parts of these sizes, of which one may be -1."""
    axis, sizes = axis_of(axis, rank(x)), num_or_size_splits
    if not np.ndim(sizes):
        sizes = [x.shape[axis] // sizes for _ in limits.positions(sizes)]
    return movement.split(x, [x.shape[axis] - sum(sizes) - 1 if size == -1 else size for size in sizes], axis)


def split_at(x: Value, indices_or_sections: Any, axis: int = 0) -> list[Value]:
    cuts = indices_or_sections
    return split(x, np.diff([0, *cuts, x.shape[axis]]) if np.ndim(cuts) else cuts, axis)


def strided_slice(
    x: Value, begin: Any, end: Any, strides: Any, begin_mask: int = 0, end_mask: int = 0, ellipsis_mask: int = 0,
    new_axis_mask: int = 0, shrink_axis_mask: int = 0,
) -> Value:  # fmt: skip
    key: list[Any] = []
    for place, (start, stop, step) in enumerate(zip(ints(begin), ints(end), ints(strides), strict=True)):
        bit = 1 << place
        part = slice(None if begin_mask & bit else start, None if end_mask & bit else stop, step)
        choices = (ellipsis_mask, ...), (new_axis_mask, None), (shrink_axis_mask, start)
        key.append(next((choice for mask, choice in choices if mask & bit), part))
    return movement.index(x, key)


def resize(
    x: Value, size: Any, method: images.Interpolation = "bilinear", antialias: bool = False,
    preserve_aspect_ratio: Literal[False] = False,
) -> Value:  # fmt: skip
    return images.resize(x, *ints(size), method, antialias)


def _on_blocks(function: Callable[[Value, int], Value]) -> Callable[..., Value]:
    def rearrange(x: Value, block_size: int, data_format: Literal["NHWC"] = "NHWC") -> Value:
        return movement.move_axis(function(movement.move_axis(x, -1, 1), block_size), 1, -1)

    return rearrange


def l2_normalize(x: Value, axis: Any = None, epsilon: float = 1e-12) -> Value:
    squares = arithmetic.reduce("sum", arithmetic.square(x), axis, keepdims=True)
    return arithmetic.divide(x, arithmetic.sqrt(arithmetic.clip(squares, epsilon)))


# Keyed by the function's name without its module, in lower case and without underscores. All three spell most alike.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs absolute": arithmetic.absolute,
    "add addv2": arithmetic.add,
    "cast converttotensor": cast,
    "clip": lambda x, x_min, x_max: arithmetic.clip(x, x_min, x_max),
    "clipbyvalue": lambda x, clip_value_min, clip_value_max: arithmetic.clip(x, clip_value_min, clip_value_max),
    "concat concatenate": lambda parts, axis=0: movement.concat(parts, axis),
    "concatv2": lambda *args: movement.concat(args[:-1], args[-1]),
    "depthtospace": _on_blocks(movement.depth_to_space),
    "divide truediv truedivide realdiv": arithmetic.divide,
    "elu": arithmetic.elu,
    "erf": arithmetic.erf,
    "exp": arithmetic.exp,
    "expanddims": movement.expand_dims,
    "gelu": arithmetic.gelu,
    "getitem": lambda x, key=None, slice_spec=None: movement.index(x, key if slice_spec is None else slice_spec),
    "hardsigmoid": layers.ACTIVATIONS["hard_sigmoid"],
    "hardsilu": arithmetic.hard_swish,
    "identity stopgradient": movement.identity,
    "l2normalize": l2_normalize,
    "leakyrelu": partial(layers.leaky_relu, alpha=0.2),
    "log": arithmetic.log,
    "logsoftmax": arithmetic.log_softmax,
    "max reducemax amax": partial(arithmetic.reduce, "max"),
    "maximum": arithmetic.maximum,
    "mean reducemean": partial(arithmetic.reduce, "mean"),
    "min reducemin amin": partial(arithmetic.reduce, "min"),
    "minimum": arithmetic.minimum,
    "multiply mul": arithmetic.multiply,
    "negative neg": arithmetic.negative,
    "pad padv2": pad,
    "pow power": arithmetic.power,
    "relu": layers.relu,
    "relu6": arithmetic.relu6,
    "reshape": movement.reshape,
    "rsqrt": arithmetic.rsqrt,
    "selu": arithmetic.selu,
    "shape": lambda x, out_type=None: np.array(x.shape),
    "sigmoid": arithmetic.sigmoid,
    "silu swish": lambda x, beta=1.0: arithmetic.swish(x, beta),
    "softmax": arithmetic.softmax,
    "softplus": arithmetic.softplus,
    "softsign": arithmetic.softsign,
    "spacetodepth": _on_blocks(movement.space_to_depth),
    "sqrt": arithmetic.sqrt,
    "square": arithmetic.square,
    "squeeze": movement.squeeze,
    "stack": movement.stack,
    "stridedslice": strided_slice,
    "subtract sub": arithmetic.subtract,
    "sum reducesum": partial(arithmetic.reduce, "sum"),
    "tanh": arithmetic.tanh,
    "transpose": movement.transpose,
}
FUNCTIONS = {name: function for names, function in _FUNCTIONS.items() for name in names.split()}
# Where one spelling means different things.
OF_WRAPPER: dict[str, dict[str, Any]] = {
    "TFOpLambda": {"split": split, "resize": resize},
    "TensorFlowOpLayer": {
        "mirrorpad": pad,
        "pack": lambda *parts, axis=0: movement.stack(parts, axis),
        "split": lambda axis, x, num_split: split(x, num_split, axis),
    },
    "operation": {
        "logsoftmax": partial(layers.softmax, log=True),
        "softmax": layers.softmax,
        "split": split_at,
    },
}
# The modules of TensorFlow whose functions those are. Others, such as sets.union, only share a name.
MODULE = re.compile(r"(compat\.v[12]\.)?(__operators__\.|math\.|nn\.)?|image\.")
SYNONYMS = {
    **{"x1": "x", "x2": "y", "newshape": "shape", "axes": "perm", "pad_width": "paddings"},
    **{"keep_dims": "keepdims", "squeeze_dims": "axis", "DstT": "dtype"},
}
# Bookkeeping, the types that a TensorFlow node notes, and what makes no difference to real numbers.
IGNORED = re.compile(r"name|_.*|N|T[a-z]*|Index|SrcT|out_type|conjugate")


def call_of(
    layer: KerasLayer, args: list[Any], kwargs: dict[str, Any]
) -> tuple[str, Callable[..., Any] | None, list[Any], dict[str, Any]]:
    """What the layer calls, in words, then its function here, if there is one, and the arguments for that."""
    module = ""
    if layer.is_operation:
        name, what, wrapper = layer.kind, f"the operation {layer.kind}", "operation"
        casts = name in ("Cast", "ConvertToTensor")  # Any other's dtype is a policy, which early versions saved.
        kwargs = {key: value for key, value in layer.config.items() if key != "dtype" or casts} | kwargs
    elif layer.kind == "TensorFlowOpLayer":
        node, wrapper = layer.config["node_def"], layer.kind
        name, what = node["op"], f"{wrapper} {node['op']}"
        args = list(args[0]) if isinstance(args[0], list) else list(args)
        for place, value in sorted((int(place), value) for place, value in (layer.config["constants"] or {}).items()):
            args.insert(place, value)
        kwargs = {key: _attribute(value) for key, value in node.get("attr", {}).items()}
    else:
        path, wrapper = layer.config["function"], "TFOpLambda"
        name, what = path.split(".")[-1], f"{wrapper} tf.{path}"
        module = path.removesuffix(name)
    key = name.lower().replace("_", "")
    function = OF_WRAPPER[wrapper].get(key, FUNCTIONS.get(key)) if MODULE.fullmatch(module) else None
    if not layer.is_operation:  # To TensorFlow, None always means the default.
        kwargs = {key: value for key, value in kwargs.items() if value is not None}
    kwargs = {SYNONYMS.get(key, key): value for key, value in kwargs.items() if not IGNORED.fullmatch(key)}
    if "mode" in kwargs:
        kwargs["mode"] = kwargs["mode"].lower()
    return what, function, args, kwargs


def _attribute(value: dict[str, Any]) -> Any:
    """A TensorFlow node's attribute, from the JSON form of its protocol buffer."""
    match value:
        case {"i": number}:
            return int(number)
        case {"list": items}:
            return [int(number) for number in items.get("i", ())] or None
        case {"s": text}:
            return base64.b64decode(text).decode("utf-8")
        case {"type": name}:
            return {"DT_FLOAT": "float32", "DT_DOUBLE": "float64"}.get(name, name)
    return next(iter(value.values()), None)
