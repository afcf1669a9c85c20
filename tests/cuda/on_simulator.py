"""Tests of the GPU builder. test_engine.py runs them in a process that has chosen the simulator."""

from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import kernellab as kl
import kernellab_engine
from kernellab import golden
from kernellab.golden import operators as op
from kernellab.graph import Graph, placeholder
from kernellab.graph.model import InputSpec, Model

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.normal(size=shape)


def every_kernel():
    start = placeholder("x", (2, 5, 6, 2))
    x = op.conv2d(op.transpose(start, order=(0, 3, 1, 2)), normal(4, 2, 2, 3), normal(4), stride=1, padding=1)
    x = op.binary(op.binary(x, normal(4, 1, 1), kind="multiply"), normal(), kind="add")
    x = op.avg_pool2d(op.max_pool2d(op.relu(x), size=2, stride=1), size=2, stride=2)
    return Graph((start,), (op.linear(op.reshaped(x, (2, 16)), normal(3, 16), normal(3)),))


def assert_like_golden(graph, dtype):
    builder = kernellab_engine.Builder(device="cuda")
    assert {builder.source(node) for node in graph.layers} == {"cuda"}
    x = normal(*graph.inputs[0].shape).astype(dtype)
    for got, expected in zip(builder.build(graph, dtype)(x), golden.Builder().build(graph, np.float64)(x), strict=True):
        assert got.dtype == dtype and got.shape == expected.shape
        np.testing.assert_allclose(got, expected, rtol=0, atol=100 * np.finfo(dtype).eps * np.abs(expected).max())


def every_kernel_matches_golden():
    for dtype in (np.float32, np.float64):
        assert_like_golden(every_kernel(), dtype)


pairs = st.tuples(st.integers(1, 2), st.integers(1, 2))


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(pairs, pairs, st.tuples(*[st.integers(0, 1)] * 4), st.integers(1, 2))
def any_window_matches_golden(stride, dilation, padding, groups):
    x, window = placeholder("x", (2, 2, 4, 6)), {"stride": stride, "dilation": dilation, "padding": padding}
    convolved = op.conv2d(x, normal(4, 2 // groups, 2, 3), normal(4), groups=groups, **window)
    pooled = [pool(x, size=(2, 3), **window) for pool in (op.max_pool2d, op.avg_pool2d)]
    assert_like_golden(Graph((x,), (convolved, *pooled)), np.float64)


def data_stays_on_the_device():
    from numba import cuda

    graph = every_kernel()
    run, x = kernellab_engine.Builder(device="cuda").build(graph, np.float64), normal(*graph.inputs[0].shape)
    run(x)  # The weights go once.
    kind = type(cuda.to_device(x))
    with (
        mock.patch.object(cuda, "to_device", wraps=cuda.to_device) as there,
        mock.patch.object(kind, "copy_to_host", autospec=True, side_effect=kind.copy_to_host) as back,
    ):
        run(x)
    assert (there.call_count, back.call_count) == (1, 1)


def diff_shows_what_fell_back():
    def pooled(given):
        return op.max_pool2d(given["images"], size=2, stride=2)

    network = Model((InputSpec("images"),), ("out",), lambda given: [op.relu(op.softmax(pooled(given), axis=1))])
    builder, images = kernellab_engine.Builder(device="cuda"), normal(2, 4, 6, 2)
    diff = kl.diff(network, builder, images=images)
    sources = {layer.operator: layer.source for layer in diff.layers}
    assert diff.passed and (sources["max_pool2d"], sources["softmax"], sources["relu"]) == ("cuda", "engine", "cuda")
    assert "cuda" in diff.to_text() and "engine" in diff.to_text()
    assert np.allclose(network.compile(builder)(images), network.compile(golden.Builder())(images))
