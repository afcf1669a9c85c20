import numpy as np
import pytest
import torch
from torch.nn import functional

import kernellab_engine
from kernellab import golden
from kernellab.errors import KernellabError
from tests.golden import strategies
from tests.golden.checks import assert_close, check_operator

both = pytest.mark.parametrize("module", [golden, kernellab_engine], ids=["golden", "engine"])


def test_relu():
    check_operator("relu", strategies.relu(), torch.relu, lambda grad, x: (grad, x))


def test_linear():
    check_operator("linear", strategies.linear(), functional.linear, lambda grad, x, weight, _: (grad, x, weight))


def test_max_pool2d():
    check_operator("max_pool2d", strategies.pool2d(), functional.max_pool2d, lambda *args: args)


def test_avg_pool2d():
    check_operator("avg_pool2d", strategies.pool2d(), functional.avg_pool2d)


def test_conv2d():
    check_operator("conv2d", strategies.conv2d(), functional.conv2d, lambda *args: args[:3] + args[4:])


def torch_resize(x, scale_h, scale_w):
    # PyTorch copies an axis whose size stays, and doubles one whose size doubles, whatever the scale. Use one twice as
    # long as needed, where neither happens by accident.
    longer = functional.pad(x, (0, x.shape[3] + 4, 0, x.shape[2] + 4))
    resized = functional.interpolate(longer, scale_factor=(scale_h, scale_w))
    return resized[:, :, : int(x.shape[2] * scale_h), : int(x.shape[3] * scale_w)]


def test_resize_nearest():
    def backward_args(grad, x, *scales):
        return grad, *x.shape[2:], *scales

    check_operator("resize_nearest", strategies.resize_nearest(), torch_resize, backward_args)
    check_operator("resize_nearest", strategies.resize_nearest(strategies.any_scales))


def test_softmax_cross_entropy():
    def reference(logits, labels):
        return functional.cross_entropy(logits, torch.from_numpy(labels))

    check_operator("softmax_cross_entropy", strategies.logits_and_labels(), reference, lambda _, *args: args)


@both
def test_groups_dilation_and_uneven_settings(module):
    rng = np.random.default_rng(0)
    x, weight, bias = rng.normal(size=(2, 6, 11, 13)), rng.normal(size=(9, 2, 3, 2)), rng.normal(size=9)
    padded = functional.pad(torch.tensor(x), (0, 1, 2, 3))
    expected = functional.conv2d(padded, torch.tensor(weight), torch.tensor(bias), (2, 1), 0, (1, 3), 3)
    assert_close(module.conv2d(x, weight, bias, (2, 1), (2, 0, 3, 1), dilation=(1, 3), groups=3), expected.numpy())
    expected = functional.avg_pool2d(torch.tensor(x), 3, 2, 1, count_include_pad=False)
    assert_close(module.avg_pool2d(x, 3, 2, padding=1), expected.numpy())
    assert_close(module.max_pool2d(x - 9, 3, 2, padding=1), functional.max_pool2d(torch.tensor(x - 9), 3, 2, 1).numpy())


@both
def test_a_delta_filter_returns_the_middle_of_a_ramp(module):
    ramp, delta = np.arange(228 * 228, dtype=np.float32).reshape(1, 228, 228, 1), np.zeros((5, 5, 1, 1), np.float32)
    delta[2, 2] = 1
    out = module.conv2d(ramp, delta, np.zeros(1, np.float32), 1, 0, layout="NHWC")
    np.testing.assert_array_equal(out, ramp[:, 2:-2, 2:-2])


@both
def test_squeeze_and_expand_dims_are_views_unless_copied(module):
    x = np.arange(6.0).reshape(1, 2, 1, 3)
    assert module.squeeze(x, [0, 2, 0, -2]).shape == (2, 3)
    assert module.expand_dims(x, [1, 1, -1]).shape == (1, 1, 2, 1, 3, 1)
    assert module.expand_dims(x, [0, -5]).shape == np.expand_dims(x, (0, -5)).shape
    for function in (module.squeeze, module.expand_dims):
        assert np.shares_memory(function(x, 0), x)
        assert not np.shares_memory(function(x, 0, copy=True), x)
    with pytest.raises(KernellabError, match=r"dimension 1 of shape \(1, 2, 1, 3\): its size is 2"):
        module.squeeze(x, 1)


@both
@pytest.mark.parametrize(
    ("name", "shapes", "settings", "message"),
    [
        ("conv2d", [(1, 2, 5, 5), (4, 3, 3, 3), (4,)], (1, 0), r"\(4, 3, 3, 3\).*\(1, 2, 5, 5\)"),
        ("conv2d", [(1, 3, 2, 5), (4, 3, 3, 3), (4,)], (1, 0), "doesn't fit"),
        ("conv2d", [(1, 3, 5, 5), (4, 3, 3, 3), (3,)], (1, 0), "bias"),
        ("conv2d", [(1, 3, 5, 5), (4, 3, 3, 3), (4,)], (0, 0), "stride must be at least 1"),
        ("conv2d", [(1, 3, 5, 5), (4, 3, 3, 3), (4,)], (1, -1), "padding"),
        ("max_pool2d", [(5, 5)], (2, 2), "expected images"),
        ("max_pool2d", [(1, 1, 5, 5)], (2.5, 2), "whole numbers"),
        ("linear", [(2, 3), (4, 5), (4,)], (), r"\(4, 5\).*\(2, 3\)"),
        ("max_pool2d_backward", [(1, 1, 3, 3), (1, 1, 4, 4)], (2, 2), "the gradient has shape"),
        ("resize_nearest", [(1, 1, 4, 4)], (0, 1), "positive"),
    ],
)
def test_arguments_that_dont_fit_are_refused(module, name, shapes, settings, message):
    with pytest.raises(KernellabError, match=message):
        getattr(module, name)(*map(np.ones, shapes), *settings)


@both
def test_an_empty_batch(module):
    assert module.conv2d(np.ones((0, 2, 5, 6)), np.ones((3, 2, 3, 3)), np.ones(3), 1, 0).shape == (0, 3, 3, 4)


def test_the_engine_sees_weights_that_were_changed_in_place():
    x, weight, bias = np.ones((1, 2)), np.ones((1, 2)), np.zeros(1)
    assert kernellab_engine.linear(x, weight, bias) == 2
    weight *= 3
    assert kernellab_engine.linear(x, weight, bias) == 6


def test_padding_never_wins_a_max_pool():
    out = golden.max_pool2d(-np.arange(1.0, 5).reshape(1, 1, 2, 2), 2, 2, padding=1)
    assert out.tolist() == [[[[-1, -2], [-3, -4]]]]
