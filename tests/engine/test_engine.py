import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import numpy as np
import pytest

import kernellab_engine
from kernellab import datasets, golden
from kernellab.golden import operators as op
from kernellab.golden.operators.elementwise import UNARY
from kernellab.graph import Graph, constant, placeholder
from tests.engine.compare import (
    as_if_large,
    assert_match_as_if_large,
    assert_matches_golden,
    assert_random_networks_match,
)
from tests.engine.networks import attention, conv, gelu, inverted_block, plus, times_matrix

FLOAT32 = np.dtype(np.float32)


def kernels_of(graph):
    run = kernellab_engine.Builder().build(graph, FLOAT32)
    return {call.kernel.__name__ for call in run.program.plan.calls}, run.chunks


def test_random_networks():
    assert_random_networks_match(range(150))


def test_random_networks_with_the_plans_of_large_ones():
    assert_match_as_if_large(range(40))


@pytest.mark.parametrize(
    "block",
    [
        inverted_block,
        attention,
        lambda rng, x: gelu(times_matrix(rng, x, 400)),
        lambda rng, x: op.max_pool2d(
            conv(rng, x, filters=20, size=(5, 5), stride=2, padding=2), size=3, stride=2, padding=1
        ),
    ],
    ids=["depthwise", "attention", "gelu", "stem"],
)
def test_large_values_are_taken_in_slices(block):
    rng, source = np.random.default_rng(0), placeholder("x", (1, 16, 23, 21))
    with as_if_large():
        run = assert_matches_golden(Graph((source,), (block(rng, source),)), rng.normal(size=source.shape), threads=2)
    turns = [layers for layers, _ in groupby(call.layers for call in run.program.plan.calls)]
    assert len(turns) >= 2 * len(set(turns)) > 2


@pytest.mark.parametrize(("side", "points"), [(2, 16), (4, 36)])
def test_few_patches_stream_their_weights(side, points, monkeypatch):
    monkeypatch.setattr("kernellab_engine.planning.winograd_patches.best_side", lambda *_: side)
    rng, source = np.random.default_rng(0), placeholder("x", (1, 64, 7, 5))
    with as_if_large():
        run = assert_matches_golden(
            Graph((source,), (conv(rng, source, filters=48, size=(3, 3), padding=1),)), rng.normal(size=source.shape)
        )
    (stream,) = (call for call in run.program.plan.calls if call.kernel.__name__ == "stream")
    assert len(stream.items) == points * 48 // run.program.plan.lanes


@pytest.mark.slow
@pytest.mark.parametrize(("bits", "dtype"), [(128, "float32"), (512, "float32"), (256, "float64")])
def test_random_networks_at_other_widths(bits, dtype):
    code = f"from tests.engine.compare import *; assert_random_networks_match(range(150, 250), np.{dtype})"
    code += f"; assert_match_as_if_large(range(60, 80), np.{dtype})"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"KERNELLAB_VECTOR_BITS": str(bits)}, check=True)


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize(("shape", "filters", "in_lanes"), [((2, 20, 13, 18), 32, False), ((32, 10, 15, 12), 9, True)])
def test_winograd_with_ragged_edges(shape, filters, in_lanes, pooled):
    rng, source = np.random.default_rng(0), placeholder("x", shape)
    node = op.relu(conv(rng, source, filters=filters, size=(3, 3), padding=1))
    graph = Graph((source,), (op.max_pool2d(node, size=2, stride=2) if pooled else node,))
    kernels, chunks = kernels_of(graph)
    assert ("to_points" in kernels, chunks.images_in_lanes) == (True, in_lanes)
    assert_matches_golden(graph, rng.normal(size=shape))


# Planar input at stride 1 may stay planar, which depends on the processor's vectors.
@pytest.mark.parametrize(("stride", "channels_last"), [(1, True), (2, True), (2, False)])
@pytest.mark.parametrize(("channels", "filters"), [(1, 21), (19, 19), (8, 16)])
def test_strips_of_grey_and_depthwise_layers(channels, filters, stride, channels_last):
    rng, source = (
        np.random.default_rng(0),
        placeholder("x", (2, 7, 31, channels) if channels_last else (2, channels, 7, 31)),
    )
    x = op.transpose(source, order=(0, 3, 1, 2)) if channels_last else source
    node = conv(rng, x, groups=channels, filters=filters, size=(3, 3), stride=stride, padding=(1, 0, 0, 1))
    graph = Graph((source,), (op.transpose(op.relu(node), order=(0, 2, 3, 1)),))
    assert "slide" in kernels_of(graph)[0]
    assert_matches_golden(graph, rng.normal(size=source.shape))


@pytest.mark.parametrize(("channels", "filters"), [(8, 8), (16, 24), (12, 16), (40, 16)])
def test_winograd_on_few_and_many_channels(channels, filters):
    rng, source = np.random.default_rng(0), placeholder("x", (3, channels, 22, 26))
    assert_matches_golden(
        Graph((source,), (conv(rng, source, filters=filters, size=(3, 3)),)), rng.normal(size=source.shape)
    )


@pytest.mark.parametrize("batch", [1, 7])
def test_threads_share_steps_or_chunks(batch):
    rng, source = np.random.default_rng(0), placeholder("x", (batch, 16, 50, 60))
    node = conv(rng, conv(rng, source, filters=32, size=(3, 3)), filters=40, size=(2, 3), stride=2)
    assert_matches_golden(Graph((source,), (node,)), rng.normal(size=source.shape), threads=2)


@pytest.mark.parametrize("kind", sorted(UNARY))
def test_unary_functions_are_accurate_over_their_range(kind):
    x = np.concatenate([sign * np.geomspace(1e-20, 200, 400) for sign in (1, -1)] + [[0]]).astype(np.float32)
    source = placeholder("x", x.shape)
    graph = Graph((source,), (op.unary(source, kind=kind, a=0.25, b=0.5),))
    with np.errstate(over="ignore"):
        expected = golden.Builder().build(graph, np.dtype(np.float64))(x)[0].astype(np.float32)
    got = kernellab_engine.Builder().build(graph, FLOAT32)(x)[0]
    np.testing.assert_allclose(got, expected, rtol=6 * np.finfo(np.float32).eps, atol=np.finfo(np.float32).tiny)


def test_weights_that_the_graph_computes():
    rng = np.random.default_rng(0)
    sources = placeholder("x", (2, 3, 6, 7)), placeholder("weight", (10, 3, 2, 3)), placeholder("bias", (10,))
    graph = Graph(sources, (op.conv2d(*sources, stride=1, padding=1),))
    assert_matches_golden(graph, *(rng.normal(size=source.shape) for source in sources))


def test_fused_chains_are_reported():
    graph = datasets.course_cnn().model().graph([np.zeros((1, 28, 28, 1))])
    groups = [[node.name for node in group] for group in kernellab_engine.Builder().groups(graph)]
    assert groups[1:3] == [["c1", "relu1"], ["c2", "relu2", "maxpool1"]]


def test_residuals_and_formulas_are_fused():
    rng, source = np.random.default_rng(0), placeholder("x", (1, 5, 6, 16))
    x = op.transpose(source, order=(0, 3, 1, 2))
    stored = op.reshaped(constant(rng.normal(size=480)), x.shape)
    y = plus(
        stored, conv(rng, op.relu(plus(conv(rng, x, groups=4, filters=16, size=(1, 1)), x)), filters=16, size=(1, 1))
    )
    y = op.relu(op.batch_norm(y, *rng.uniform(1, 2, (4, 1, 16, 1, 1)), epsilon=0.1))
    graph = Graph((source,), (gelu(y),))
    groups = [
        [node.attrs.get("kind", node.op.name) for node in group] for group in kernellab_engine.Builder().groups(graph)
    ]
    assert groups[2:] == [
        ["conv2d", "add", "relu"],
        ["conv2d", "add"],
        ["batch_norm", "relu"],
        ["divide", "erf", "add", "multiply", "multiply"],
    ]
    assert_matches_golden(graph, rng.normal(size=source.shape))


@pytest.mark.parametrize("depthwise", [False, True])
@pytest.mark.parametrize("later", [None, "layer", "view", "output"])
def test_a_value_is_overwritten_only_if_nothing_needs_it_later(later, depthwise):
    rng, source = np.random.default_rng(0), placeholder("x", (1, 5, 7, 5))
    x = conv(rng, source, filters=32, size=(1, 1))
    view = op.take(x, axis=3, indices=np.arange(5)[::-1])
    if depthwise:
        y = conv(rng, x, groups=32, filters=32, size=(3, 3), padding=1)
    else:
        y = plus(conv(rng, conv(rng, x, filters=3, size=(1, 1)), filters=32, size=(1, 1)), x)
    y = conv(rng, y, filters=32, size=(1, 1))
    outputs = {None: (y,), "layer": (y, conv(rng, x, size=(1, 1))), "view": (plus(view, op.relu(y)),), "output": (y, x)}
    calls = assert_matches_golden(Graph((source,), outputs[later]), rng.normal(size=source.shape)).program.plan.calls
    products = [call for call in calls if call.kernel.__name__ == "product"]
    made, read = products[0].args[12], products[1 if depthwise else 3].args[0]
    assert (made.buffer is read.buffer) == (later is None)


def test_strided_and_read_only_input_and_callers_on_several_threads():
    images = datasets.mnist_test()[0][:400].astype(np.float32)
    images.flags.writeable = False
    batches = [images[:100], images[::4], images[300:], images[200:300, ::-1]]
    run, exact = (datasets.course_cnn().compile(builder()) for builder in (kernellab_engine.Builder, golden.Builder))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(run, batches * 5))
    for got, expected in zip(results, [exact(batch) for batch in batches] * 5, strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-4)


def test_a_large_batch_is_converted_in_parts():
    images, run = datasets.mnist_test()[0], datasets.course_mlp().compile(kernellab_engine.Builder())
    run(images)
    tracemalloc.start()
    run(images)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < images.size * 8 / 3
