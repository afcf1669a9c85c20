import numpy as np
import pytest

import kernellab as kl
import kernellab_engine
from kernellab import golden, nn
from kernellab.graph import in_order


def resolved(network, seed=0):
    rng = np.random.default_rng(seed)
    shapes = {key: shape for expr in in_order([network]) for key, shape in expr.layer.parameters().items()}
    params = {key: rng.normal(size=shape) for key, shape in shapes.items()}
    return network.resolve(params), params


def every_layer():
    x = nn.ReLU()(nn.Conv2d("c", 2, 3, (3, 2), 2, 1)(nn.Input2d("images", 7, 6, 2)))
    x = nn.MaxPool2d(3, 2)(nn.Conv2d("d", 3, 2, 2)(nn.ResizeNearest(2.5, 1.5)(x)))
    x = nn.ToNCHW()(nn.Conv2dNHWC("e", 2, 3, (1, 2), 1, 1)(nn.ToNHWC()(x)))
    x = nn.Flatten()(nn.Squeeze(1)(nn.ExpandDims(1)(nn.AvgPool2d(2, 2)(x))))
    x = nn.Linear("f", x.shape[1], 4)(x * 0.05)
    twice = nn.Linear("g", 4, 4)
    return nn.Softmax()(0.1 * (twice(twice(x)) - x) + -x * np.arange(16).reshape(4, 4) * 0.01 + np.arange(4) / 4)


def test_every_layer_has_the_slope_that_finite_differences_show():
    rng = np.random.default_rng(1)
    network, params = resolved(every_layer())
    values = params | {"images": rng.normal(size=(2, 7, 6, 2))}
    out, backward = nn.differentiate(network, images=values["images"])
    np.testing.assert_allclose(out, network.compile(golden.Builder())(images=values["images"]))
    grad = rng.normal(size=out.shape)
    grads = backward(grad)
    assert grads.keys() == values.keys()

    def loss(changed):
        return (network.resolve(changed).compile(golden.Builder())(images=changed["images"]) * grad).sum()

    for key, value in values.items():
        nudge = 1e-6 * rng.normal(size=value.shape)
        change = (loss(values | {key: value + nudge}) - loss(values | {key: value - nudge})) / 2
        assert change != 0 and (grads[key] * nudge).sum() == pytest.approx(change, rel=1e-5, abs=0), key


def test_the_course_cnn_has_pytorchs_gradients():
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    images, labels = np.random.default_rng(0).uniform(0, 255, (3, 28, 28, 1)), np.array([1, 7, 4])
    params = {
        key: torch.tensor(value, dtype=torch.float64, requires_grad=True)
        for key, value in kl.datasets.cnn_params().items()
    }
    x = torch.tensor(images).permute(0, 3, 1, 2)
    for name in ("c1", "c2", "c3", "c4"):
        x = functional.conv2d(x, params[f"{name}.weight"], params[f"{name}.bias"]).relu()
        x = functional.max_pool2d(x, 2) if name in ("c2", "c4") else x
    logits = functional.linear(x.flatten(1), params["f.weight"], params["f.bias"])
    functional.cross_entropy(logits, torch.tensor(labels)).backward()

    out, backward = nn.differentiate(kl.datasets.course_cnn(), images=images)
    grads = backward(golden.softmax_cross_entropy_backward(out, labels))
    for key, value in params.items():
        np.testing.assert_allclose(grads[key], value.grad.numpy(), rtol=1e-9, atol=1e-10)


@pytest.mark.slow
def test_the_engine_gives_goldens_outputs_and_gradients():
    network, _ = resolved(every_layer())
    images = np.random.default_rng(2).normal(size=(2, 7, 6, 2))
    (out, backward), (same, engines) = (nn.differentiate(network, k, images=images) for k in (golden, kernellab_engine))
    np.testing.assert_allclose(same, out)
    np.testing.assert_allclose(network.compile(kernellab_engine.Builder())(images=images), out)
    for key, value in engines(out).items():
        np.testing.assert_allclose(value, backward(out)[key], atol=1e-12)


def test_an_nhwc_convolution_takes_hwio_weights():
    network, params = resolved(nn.Conv2dNHWC("c", 3, 4, (2, 5), 2, 1)(nn.Input("x")))
    x = np.random.default_rng(0).normal(size=(2, 6, 9, 3))
    assert params["c.weight"].shape == (2, 5, 3, 4)
    expected = golden.conv2d(x, params["c.weight"], params["c.bias"], 2, 1, layout="NHWC")
    np.testing.assert_allclose(nn.Expr.from_plain(network.to_plain()).compile(golden.Builder())(x=x), expected)


def test_float32_stays_float32():
    network, _ = resolved(every_layer())
    out, backward = nn.differentiate(network, images=np.ones((1, 7, 6, 2), np.float32))
    assert {array.dtype for array in (out, *backward(out).values())} == {np.dtype(np.float32)}


@pytest.mark.parametrize(
    ("kernels", "cause"),
    [
        ({"relu": lambda x: x[:, :1]}, r"relu gave shape \(1, 1\) for relu1"),
        ({"relu_backward": lambda grad, x: None}, "relu_backward gave shape"),
        ({"linear_backward": lambda grad, x, weight: x}, "linear_backward must return 3 arrays"),
    ],
)
def test_a_misshapen_result_never_reaches_the_next_kernel(kernels, cause):
    with pytest.raises(kl.KernellabError, match=cause):
        out, backward = nn.differentiate(kl.datasets.course_mlp(), kernels, images=np.ones((1, 28, 28, 1)))
        backward(out)
