import os

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numba import njit

import kernellab as kl
from kernellab import golden, nn, runner
from kernellab.errors import ShapeError
from kernellab.golden import operators
from kernellab.graph import Graph, placeholder
from tests.checker.bank import RIGHT, WRONG

PAIRS = st.tuples(st.integers(1, 3), st.integers(1, 3))
PADS = st.one_of(st.integers(0, 2), st.tuples(*[st.integers(0, 2)] * 4))
QUICK = settings(max_examples=60, deadline=None, derandomize=True)
RNG = np.random.default_rng(0)


class Strict(kl.Builder):
    """Golden in the kernels' place, held to what an exercise promises its kernel."""

    def __init__(self):
        names = ["relu", "linear", "max_pool2d", "avg_pool2d", "conv2d", "resize_nearest"]
        super().__init__(**{name: getattr(golden, name) for name in names})

    def function(self, name):
        def kernel(*args):
            for arg in args:
                if isinstance(arg, np.ndarray):
                    assert arg.flags.c_contiguous and arg.dtype == np.float32 and 1 <= arg.ndim <= 4
                    assert np.isfinite(arg).all()
                else:
                    assert type(arg) is (float if name == "resize_nearest" else int)
            return self.kernels[name](*args)

        return kernel


def agrees(operator, shape, *constants, source="given", **attrs):
    x = placeholder("x", shape)
    try:
        node = operator(x, *constants, **attrs)
    except ShapeError:
        assume(False)
    graph, images = Graph((x,), (node,)), RNG.normal(-1, 1, shape)
    (got,) = Strict().build(graph, np.dtype(np.float32))(images)
    (expected,) = golden.Builder().build(graph, np.dtype(np.float64))(images)
    assert (got.shape, Strict().source(node)) == (expected.shape, source)
    np.testing.assert_allclose(got, expected, atol=1e-4)


@QUICK
@given(size=PAIRS, stride=PAIRS, dilation=PAIRS, padding=PADS, groups=st.sampled_from([1, 2, 4]))
def test_any_convolution_runs_on_the_plain_kernel(size, groups, **attrs):
    weight, bias = RNG.normal(size=(8, 4 // groups, *size)), RNG.normal(size=8)
    agrees(operators.conv2d, (2, 4, 7, 9), weight, bias, groups=groups, **attrs)


@QUICK
@given(st.sampled_from([operators.max_pool2d, operators.avg_pool2d]), PAIRS, PAIRS, PAIRS, PADS)
def test_any_pooling_runs_on_the_plain_kernel(operator, size, stride, dilation, padding):
    assume(np.max(padding) < min(size))
    agrees(operator, (2, 3, 7, 9), size=size, stride=stride, dilation=dilation, padding=padding)


def test_other_layers_run_on_a_kernel_where_they_can():
    agrees(operators.matmul, (2, 3, 4), RNG.normal(size=(4, 5)))
    agrees(operators.matmul, (2, 3, 4), RNG.normal(size=(2, 4, 5)), source="golden")
    agrees(operators.relu, (2, 1, 3, 2, 2))
    agrees(operators.relu, (0, 3), source="golden")
    node = operators.max_pool2d(placeholder("x", (1, 1, 4, 4)), size=2, stride=2, padding=2)
    assert Strict().source(node) == "golden"  # The corner windows hold no pixel.
    agrees(operators.resize_nearest, (1, 2, 3, 4), scale_h=2, scale_w=1.5)
    for kind, source in {"mean": "given", "max": "given", "sum": "golden"}.items():
        agrees(operators.reduce, (2, 3, 4, 5), kind=kind, axes=(2, 3), source=source)


def test_a_layer_has_arguments_only_if_it_is_one_call_of_its_kernel():
    x, weight, bias = RNG.normal(size=(1, 2, 5, 5)), RNG.normal(size=(2, 2, 3, 3)), np.zeros(2)

    def arguments(weight, **attrs):
        return operators.conv2d(placeholder("x", x.shape), weight, bias, **attrs).arguments(x, weight, bias)

    assert arguments(weight, stride=(2, 2), padding=1)[3:] == (2, 1)
    assert arguments(weight, stride=(2, 1)) is None
    assert arguments(weight, padding=(1, 0, 0, 0)) is None
    assert arguments(weight[:, :1], groups=2) is None


@pytest.fixture
def layer():
    network = nn.ReLU()(nn.Linear("f", 5, 3)(nn.Input("x")))
    network.resolve({"f.weight": RNG.normal(size=(3, 5)), "f.bias": np.ones(3)})
    return network, RNG.normal(size=(4, 5))


def test_only_a_function_that_has_passed_runs_in_this_process(layer, tmp_path):
    network, x = layer
    expected = network.compile(golden.Builder())(x)
    right, wrong = RIGHT["linear__loops"].load(tmp_path), WRONG["linear__loops__no_bias"].load(tmp_path)

    np.testing.assert_allclose(network.compile(kl.Builder(linear=runner.pack(right)))(x), expected)
    assert not np.allclose(network.compile(kl.Builder(linear=wrong))(x), expected)
    assert not right.signatures and not wrong.signatures

    np.testing.assert_allclose(network.compile(kl.Builder(linear=right))(x), expected)
    assert right.signatures


@pytest.mark.parametrize(
    ("kernel", "slug"), [(lambda x: os.abort(), "crash"), (njit(lambda x: x.ravel().copy()), "wrong-shape")]
)
def test_a_broken_kernel_is_an_error_and_no_more(layer, kernel, slug):
    network, x = layer
    with pytest.raises(runner.KernelError) as raised:
        network.compile(kl.Builder(relu=runner.pack(kernel)))(x)
    assert raised.value.fault.slug == slug


def test_a_misspelt_or_missing_kernel_is_refused():
    with pytest.raises(kl.KernellabError, match="no exercise 'conv'"):
        kl.Builder(conv=print)
    with pytest.raises(kl.KernellabError, match="takes a function"):
        kl.Builder(conv2d=None)
