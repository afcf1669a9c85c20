"""The course's operators as functions, with golden's signatures. Each plans a graph of one layer."""

import threading
from collections import OrderedDict
from typing import Any

import numpy as np

from kernellab.golden import operators
from kernellab.graph import Graph, Operator, placeholder, shapes
from kernellab.graph.arrays import TO_NCHW, TO_NHWC, TO_OIHW, is_nhwc, relayout, working_dtype
from kernellab.graph.interpreter import Run
from kernellab.graph.shapes import Ints
from kernellab_engine.builder import Builder

PLANS_KEPT = 16

_plans: OrderedDict[Any, tuple[list[np.ndarray], Run]] = OrderedDict()
_lock = threading.Lock()


def _run(operator: Operator, x: np.ndarray, *params: np.ndarray, layout: str = "NCHW", **attrs: Any) -> np.ndarray:
    """A plan holds its weights packed, so it serves again only while they are unchanged."""
    dtype, nhwc = working_dtype([x, *params]), is_nhwc(layout)
    key = operator, x.shape, dtype, nhwc, repr(attrs)
    with _lock:
        kept, run = _plans.pop(key, ([], None))
    if run is None or not all(map(np.array_equal, kept, params)):
        kept = [np.array(param) for param in params]
        source = placeholder("x", shapes.image(x.shape) if nhwc else x.shape)
        node = operator(operators.transpose(source, order=TO_NCHW) if nhwc else source, *kept, **attrs)
        run = Builder().build(Graph((source,), (operators.transpose(node, order=TO_NHWC) if nhwc else node,)), dtype)
    with _lock:
        _plans[key] = kept, run
        while len(_plans) > PLANS_KEPT:
            _plans.popitem(last=False)
    return run(x)[0]


def relu(x: np.ndarray) -> np.ndarray:
    """Takes and returns what `golden.relu` does."""
    return _run(operators.relu, x)


def linear(x: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Takes and returns what `golden.linear` does."""
    return _run(operators.linear, x, weight, bias)


def max_pool2d(
    x: np.ndarray, size: Ints, stride: Ints, *, padding: Ints = 0, dilation: Ints = 1, layout: str = "NCHW"
) -> np.ndarray:
    """Takes and returns what `golden.max_pool2d` does."""
    return _run(operators.max_pool2d, x, size=size, stride=stride, padding=padding, dilation=dilation, layout=layout)


def avg_pool2d(
    x: np.ndarray, size: Ints, stride: Ints, *, padding: Ints = 0, dilation: Ints = 1, layout: str = "NCHW"
) -> np.ndarray:
    """Takes and returns what `golden.avg_pool2d` does."""
    return _run(operators.avg_pool2d, x, size=size, stride=stride, padding=padding, dilation=dilation, layout=layout)


def conv2d(
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    stride: Ints = 1,
    padding: Ints = 0,
    *,
    dilation: Ints = 1,
    groups: int = 1,
    layout: str = "NCHW",
) -> np.ndarray:
    """Takes and returns what `golden.conv2d` does."""
    attrs = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    return _run(operators.conv2d, x, relayout(weight, layout, TO_OIHW), bias, layout=layout, **attrs)


def resize_nearest(x: np.ndarray, scale_h: float, scale_w: float, *, layout: str = "NCHW") -> np.ndarray:
    """Takes and returns what `golden.resize_nearest` does."""
    return _run(operators.resize_nearest, x, scale_h=scale_h, scale_w=scale_w, layout=layout)
