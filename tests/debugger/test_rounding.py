"""No right arithmetic is flagged, however it is ordered, and small real errors are."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernellab as kl
from kernellab.debugger.inputs import InputSource
from kernellab.golden import operators as op
from kernellab.golden.operators.elementwise import BINARY, UNARY
from tests.debugger.networks import Native, branched, chain, conv, nudged, term_by_term, weights, winograd


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


@pytest.mark.parametrize("method", [term_by_term, winograd])
@pytest.mark.parametrize("case", ["noise", "delta filter on a ramp", "flat", "one bright pixel"])
def test_reordered_sums_pass(method, case):
    x, weight = noise(2, 96, 8, 8), noise(3, 96, 3, 3, seed=1)
    if case == "delta filter on a ramp":
        x, weight = np.arange(64, dtype=np.float32).reshape(1, 1, 8, 8) ** 3, np.zeros((1, 1, 3, 3), np.float32)
        weight[0, 0, 1, 1] = 1
    elif case == "flat":
        x, weight = np.full_like(x, 0.1), np.full_like(weight, 0.7)
    elif case == "one bright pixel":
        x[:, 0, 3, 3] = 1e6
    result = kl.diff(chain(lambda x: op.conv2d(x, weight, np.zeros(len(weight)), padding=1)), Native(method), x)
    assert result.passed, result


@pytest.mark.parametrize("method", [term_by_term, winograd])
def test_rounding_that_grows_through_a_deep_network_raises_no_alarm_and_hides_no_bug(method):
    def block(x, depth):
        amplified = op.binary(conv(x, f"c{depth}", 4), 3.0, kind="multiply")
        return op.unary(amplified, kind="tanh")

    model, x = chain(*(lambda x, depth=depth: block(x, depth) for depth in range(20))), noise(2, 4, 8, 8)
    result = kl.diff(model, Native(method), x)
    assert result.passed, result
    assert result.max_rel_error > 100 * max(layer.max_rel_error for layer in result.layers)
    assert kl.diff(model, Native(method, c17=nudged), x).first.name == "c17"


@pytest.mark.parametrize("kind", UNARY)
@pytest.mark.parametrize("scale", [1e-3, 1, 60])
def test_each_function_passes_in_float32(kind, scale):
    model = chain(lambda x: op.unary(x, kind=kind, a=0.2 * scale, b=0.7 * scale))
    assert kl.diff(model, Native(), noise(3, 200) * np.float32(scale)).passed


@pytest.mark.parametrize("kind", BINARY)
def test_arithmetic_passes_with_a_constant_that_float32_cannot_hold(kind):
    model = chain(lambda x: op.binary(x, 0.3, kind=kind, name="f"))
    x = np.abs(noise(3, 200))
    assert kl.diff(model, Native(), x).passed
    assert not kl.diff(model, Native(f=lambda out: out * 1.0001), x).passed


@given(st.integers(0, 1000), st.integers(-8, 8), st.sampled_from(["float32", "float64"]))
@settings(max_examples=15)
def test_inputs_of_any_size_pass(seed, power, dtype):
    inputs = InputSource(branched(), -(10.0**power), 10.0**power, dtype=dtype).uniform(seed)
    result = kl.diff(branched(), Native(), *inputs)
    assert result.passed and result.dtype == dtype, result


@pytest.mark.parametrize("name", ["tanh", "blend", "avg_pool", "mean", "matmul", "head", "softmax"])
def test_each_kind_of_layer_is_caught_when_it_is_a_thousandth_off(name):
    assert kl.diff(branched(), Native(**{name: lambda out: out * 1.001})).first.name == name


def test_a_small_probability_is_held_to_its_own_size():
    model, x = chain(lambda x: op.softmax(x, axis=1, name="f")), np.float32([[0, 20, -100]])
    assert kl.diff(model, Native(), x).passed
    assert not kl.diff(model, Native(f=lambda out: out * [1.001, 1, 1]), x).passed


def test_padding_fused_to_a_layer_that_rounds_is_still_exact():
    class Fusing(Native):
        def groups(self, graph):
            return [tuple(graph.layers)]

    model = chain(lambda x: op.unary(x, kind="tanh"), lambda x: op.pad(x, widths=[(0, 0), (1, 0)], value=5, name="pad"))
    assert kl.diff(model, Fusing(), noise(2, 3)).passed
    assert not kl.diff(model, Fusing(pad=lambda out: np.minimum(out, 4)), noise(2, 3)).layers[0].passed


def test_an_exact_operator_may_not_be_off_by_one_bit():
    first = kl.diff(branched(), Native(max_pool=lambda out: np.nextafter(out, np.inf))).first
    assert first.name == "max_pool" and first.worst.limit == 0


def test_float32_arithmetic_is_wrong_on_float64_input():
    inputs = InputSource(branched(), dtype="float64").uniform()
    assert kl.diff(branched(), Native(right=lambda out: out.astype(np.float32)), *inputs).first.name == "right"


def test_winograd_passes_on_a_large_image_with_each_delta_filter():
    deltas = 0.7 * np.eye(9, dtype=np.float32).reshape(9, 1, 3, 3)
    model = chain(lambda x: op.conv2d(x, deltas, np.zeros(9), padding=1))
    result = kl.diff(model, Native(winograd), noise(2, 1, 128, 128))
    assert result.passed, result


def test_a_sum_that_starts_from_a_folded_shift_passes():
    weight = noise(4, 2000)

    class Folding(Native):
        def groups(self, graph):
            return [tuple(graph.layers)]

        def build(self, graph, dtype):
            def run(x):
                out = np.full((len(x), len(weight)), 1.5, dtype)
                for column, taps in zip(x.T, weight.T * np.float32(1e-6), strict=True):
                    out += np.outer(column, taps)
                return (out,)

            return run

    model = chain(
        lambda x: op.linear(x, weight, np.zeros(4)),
        lambda x: op.binary(x, 1e-6, kind="multiply"),
        lambda x: op.binary(x, 1.5, kind="add"),
    )
    (layer,) = kl.diff(model, Folding(), noise(200, 2000, seed=1)).layers
    assert layer.passed, layer


def wide_residual():
    """Sums as long as ResNet-18's last ones, on an input with the few large cells that ReLU leaves."""

    def block(x, name):
        y = conv(op.relu(conv(x, f"{name}.1", 512), name=f"{name}.relu"), f"{name}.22", 512)
        return op.relu(op.binary(x, y, kind="add", name=f"{name}.add"), name=name)

    def head(x):
        x = op.reshaped(op.reduce(x, kind="mean", axes=(2, 3), name="mean"), x.shape[:2], "flatten")
        return op.linear(x, weights(0, 10, 512), weights(1, 10), name="head")

    return chain(lambda x: block(x, "a"), head), noise(1, 512, 4, 4).clip(0) ** 9


@pytest.mark.parametrize("method", [term_by_term, winograd])
def test_a_wide_network_s_output_is_held_to_what_float32_does(method):
    model, x = wide_residual()
    result = kl.diff(model, Native(method), x)
    assert result.passed, result
    assert result.max_rel_error / result.outputs[0].times_limit < 2e-4


@pytest.mark.parametrize("fault", [nudged, lambda out: out * 1.001])
def test_a_thousandth_is_found_in_every_layer_of_a_wide_network(fault):
    model, x = wide_residual()
    faults = {node.name: fault for node in model.graph([x]).layers}
    assert not [row.name for row in kl.diff(model, Native(**faults), x).layers if row.passed]


def test_a_thousandth_is_found_between_layers():
    class Between(Native):
        def build(self, graph, dtype):
            return Native(**{"a.1": lambda out: out * 1.001} if len(graph.layers) > 1 else {}).build(graph, dtype)

    model, x = wide_residual()
    result = kl.diff(model, Between(), x)
    assert result.first is None and not result.passed
