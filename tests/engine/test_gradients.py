"""`nn.differentiate` on the engine, which plans a whole network's way back."""

import numpy as np
import pytest

import kernellab as kl
import kernellab_engine
from kernellab import golden, nn
from kernellab_engine import tape
from tests.nn.test_differentiate import every_layer, resolved


@pytest.fixture
def planned(monkeypatch):
    """The batch of each run that went through a whole plan."""
    batches, call = [], tape.Taped.__call__
    monkeypatch.setattr(tape.Taped, "__call__", lambda self, x: batches.append(self.batch) or call(self, x))
    return batches


def random_network(rng):
    height, width, channels = rng.integers([9, 9, 1], [14, 14, 5]).tolist()
    x = nn.Input2d("images", height, width, channels)
    for layer in range(3):
        size, filters = tuple(rng.integers(1, min(4, *x.shape[2:]) + 1, 2).tolist()), int(rng.choice([3, 8, 10]))
        padding, stride = tuple(rng.integers(0, size * 2).tolist()), tuple(rng.choice([1, 1, 2], 2).tolist())
        if rng.random() < 0.25:
            x = nn.ToNCHW()(nn.Conv2dNHWC(f"c{layer}", x.shape[1], filters, size, stride, padding)(nn.ToNHWC()(x)))
        else:
            x = nn.Conv2d(f"c{layer}", x.shape[1], filters, size, stride, padding)(x)
        x = nn.ReLU()(x) if rng.random() < 0.7 else x
        if rng.random() < 0.3:
            twice = nn.Conv2d(f"r{layer}", filters, filters, 3, 1, 1)
            x = x + twice(nn.ReLU()(twice(x)))
        if rng.random() < 0.5 and min(x.shape[2:]) >= 3:
            x = nn.MaxPool2d(window := tuple(rng.integers(2, 4, 2).tolist()), window)(x)
    flat = nn.Flatten()(x)
    network = nn.Linear("f", flat.shape[1], int(rng.choice([1, 10])))(flat) if rng.random() < 0.8 else x
    return resolved(network)[0], (height, width, channels)


def assert_goldens_gradients(network, images):
    (out, backward), (same, engines) = (nn.differentiate(network, k, images=images) for k in (golden, kernellab_engine))
    grad = np.random.default_rng(0).normal(size=out.shape)
    expected, got = backward(grad) | {"out": out}, engines(grad) | {"out": same}
    assert got.keys() == expected.keys()
    for key, value in expected.items():
        assert (got[key].shape, got[key].dtype) == (value.shape, images.dtype)
        bound = 200 * np.finfo(images.dtype).eps * np.abs(value).max()
        np.testing.assert_allclose(got[key], value, rtol=0, atol=bound, err_msg=key)


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 12))])
def test_random_networks(seed, planned):
    rng = np.random.default_rng(seed)
    (network, shape), batch = random_network(rng), int(rng.choice([8, 13, 35]))
    assert_goldens_gradients(network, rng.normal(size=(batch, *shape)))
    assert planned == [batch]


def test_the_first_of_equal_elements_gets_a_pools_gradient(planned):
    network = nn.MaxPool2d(2, 2)(nn.ReLU()(nn.Input2d("images", 5, 6, 2)))
    assert_goldens_gradients(network, np.random.default_rng(0).integers(-1, 2, (16, 5, 6, 2)).astype(np.float32))
    assert planned == [16]


def test_each_backward_keeps_the_parameters_and_images_of_its_own_run(planned):
    network, rng = kl.datasets.course_mlp(), np.random.default_rng(0)
    runs = []
    for seed in range(3):
        images = rng.normal(size=(20, 28, 28, 1))
        resolved(network, seed)
        (out, backward), (same, engines) = (
            nn.differentiate(network, k, images=images) for k in (golden, kernellab_engine)
        )
        runs.append((out, backward(out), engines))
        images[:], same[:] = np.nan, np.nan
    for out, expected, engines in runs * 2:
        for key, value in engines(out).items():
            np.testing.assert_allclose(value, expected[key], rtol=0, atol=1e-12 * np.abs(expected[key]).max())
    assert planned == [20] * 3 and not np.allclose(runs[0][1]["f2.bias"], runs[1][1]["f2.bias"])


@pytest.mark.slow
def test_other_layers_and_small_batches_go_layer_by_layer(planned):
    rng = np.random.default_rng(0)
    assert_goldens_gradients(resolved(every_layer())[0], rng.normal(size=(16, 7, 6, 2)))
    assert_goldens_gradients(resolved(nn.Conv2d("c", 2, 3, 3)(nn.Input("images")))[0], rng.normal(size=(1, 2, 5, 6)))
    assert planned == []
