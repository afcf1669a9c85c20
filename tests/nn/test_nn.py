import numpy as np
import pytest

import kernellab as kl
import kernellab_engine
from kernellab import datasets, golden, nn
from kernellab.runner import wire

builders = pytest.mark.parametrize("builder", [golden.Builder, kl.Builder, kernellab_engine.Builder])


@pytest.mark.parametrize(("network", "least"), [(datasets.course_cnn, 0.988), (datasets.course_mlp, 0.97)])
def test_the_trained_networks_read_the_test_set(network, least):
    images, labels = datasets.mnist_test()
    assert (images.shape, images.dtype, labels[:5].tolist()) == ((10000, 28, 28, 1), np.uint8, [7, 2, 1, 0, 4])
    logits = network().compile(kernellab_engine.Builder())(images=images)
    assert (logits.argmax(axis=1) == labels).mean() >= least
    assert np.allclose(logits[-500:], network().compile(golden.Builder())(images[-500:]))


@builders
def test_layers_mean_what_golden_does(builder):
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (3, 9, 12, 2), np.uint8)
    shapes = {"c.weight": (4, 2, 3, 3), "c.bias": (4,), "f.weight": (5, 24), "f.bias": (5,)}
    p = {key: rng.normal(size=shape) for key, shape in shapes.items()}
    x = nn.MaxPool2d(2, 2)(nn.ReLU()(nn.Conv2d("c", 2, 4, 3, stride=2, padding=1)(nn.Input2d("images", 9, 12, 2))))
    x = nn.Linear("f", 24, 5)(nn.Flatten()(x))
    x.resolve(p)
    maps = golden.max_pool2d(
        golden.relu(golden.conv2d(images.transpose(0, 3, 1, 2), p["c.weight"], p["c.bias"], 2, 1)), 2, 2
    )
    run = x.compile(builder())
    assert np.allclose(run(images=images), maps.reshape(3, 24) @ p["f.weight"].T + p["f.bias"])
    assert run(images).dtype == np.float64
    assert run(images.astype(np.float32)).dtype == (np.float64 if builder is golden.Builder else np.float32)


@builders
def test_arithmetic(builder):
    a, b = nn.Input("a"), nn.Input("b")
    left, right = np.arange(6.0).reshape(2, 3), np.arange(12.0).reshape(3, 4)
    run = (-(a * b) + nn.Const(2) * (a * b) - 1).compile(builder())
    assert np.allclose(run(a=left, b=right), left @ right - 1)
    assert np.allclose(run(a=3, b=right), 3 * right - 1)
    assert run(a=3, b=4) == 11
    assert np.allclose((left * nn.Const(right)).compile(builder())(), left @ right)
    with pytest.raises(kl.KernellabError, match=r"multiply1.*\(3, 4\) and \(2, 3\)"):
        run(a=right, b=left)


@builders
def test_scales_are_constants_or_an_input(builder):
    images = np.random.default_rng(0).normal(size=(2, 4, 6, 3))
    x = nn.Input2d("images", 4, 6, 3)
    run = nn.ResizeNearest()(x, nn.Input("scales")).compile(builder())
    for scales in [(2, 0.5), (0.75, 1.3)]:
        expected = golden.resize_nearest(images.transpose(0, 3, 1, 2), *scales)
        assert np.array_equal(run(images=images, scales=scales), expected)
        assert np.array_equal(nn.ResizeNearest(*scales)(x).compile(builder())(images), expected)


@builders
def test_squeeze_and_expand_dims(builder):
    x = nn.ExpandDims([1, 1])(nn.Squeeze([0, 2])(nn.Input("x")))
    assert x.compile(builder())(np.ones((1, 2, 1, 3))).shape == (2, 1, 3)
    with pytest.raises(kl.KernellabError, match="layer squeeze1: can't squeeze dimension 0"):
        x.compile(builder())(np.ones((5, 2, 1, 3)))


def test_errors_name_the_layer_and_both_shapes():
    images = nn.Input2d("images", 8, 6, 3)
    with pytest.raises(kl.KernellabError, match=r"layer c1: .*\(4, 2, 3, 3\).*\(N, 3, 8, 6\)"):
        nn.Conv2d("c1", 2, 4, 3)(images)
    with pytest.raises(kl.KernellabError, match=r"layer f: .*\(10, 100\).*\(N, 144\)"):
        nn.Linear("f", 100, 10)(nn.Flatten()(images))
    x = nn.Conv2d("c1", 3, 4, 3)(images)
    with pytest.raises(kl.KernellabError, match=r"layer c1: .*c1.weight.*\(4, 3, 3, 3\).*resolve"):
        x.compile(golden.Builder())
    with pytest.raises(kl.KernellabError, match=r"layer c1: .*c1.bias.*\(4,\).*missing"):
        x.resolve({"c1.weight": np.ones((4, 3, 3, 3))})
    with pytest.raises(kl.KernellabError, match=r"layer c1: .*\(4, 3, 3, 3\).*\(3, 3, 3, 4\)"):
        x.resolve({"c1.weight": np.ones((3, 3, 3, 4)), "c1.bias": np.ones(4)})
    run = images.compile(golden.Builder())
    with pytest.raises(kl.KernellabError, match=r"input images: .*\(N, 8, 6, 3\).*\(2, 3, 8, 6\)"):
        run(np.ones((2, 3, 8, 6)))
    with pytest.raises(kl.KernellabError, match="the inputs are: images, but got: pictures"):
        run(pictures=np.ones((2, 8, 6, 3)))


def test_a_compiled_network_keeps_its_parameters():
    params = {"f.weight": np.ones((1, 2)), "f.bias": np.zeros(1)}
    x = nn.Linear("f", 2, 1)(nn.Input("x")).resolve(params)
    first = x.compile(golden.Builder())
    params["f.weight"] *= 2
    second = x.resolve(params).compile(golden.Builder())
    assert (first([[1, 1]]), second([[1, 1]])) == (2, 4)


def test_a_network_crosses_the_wire():
    images, network = datasets.mnist_test()[0][:3], datasets.course_cnn()
    copy = nn.Expr.from_plain(wire.decode(wire.encode(network.to_plain())))
    assert np.array_equal(copy.compile(golden.Builder())(images), network.compile(golden.Builder())(images))
    with pytest.raises(kl.KernellabError, match="isn't a network"):
        nn.Expr.from_plain([{"kind": "eval"}])


def test_depth_is_no_limit():
    x = nn.Input("x")
    for _ in range(3000):
        x = x + 1
    assert x.compile(golden.Builder())(0) == 3000
