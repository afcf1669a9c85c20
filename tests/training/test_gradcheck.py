import numpy as np
import pytest
from numba import njit

import kernellab as kl
from kernellab import golden
from kernellab.training.gradcheck import PAIRINGS
from tests.lessons.kernels import answers


@pytest.mark.parametrize("name", [f"{operator}_backward" for operator in PAIRINGS])
def test_golden_agrees(name):
    report = kl.gradcheck(getattr(golden, name), name, seed=3)
    assert report and not any(slopes.kinks.any() for slopes in report.outputs), report


def test_an_error_of_one_part_in_ten_thousand_shows():
    assert kl.gradcheck(lambda grad, x: grad * (x > 0), "relu_backward")
    assert not kl.gradcheck(lambda grad, x: grad * (x > 0) * 1.0001, "relu_backward")


def test_it_shows_where_they_differ():
    edit = ("    return dx, dweight", "    dx[:, 1, :, 5] = 0\n    return dx, dweight")
    skips_a_column = answers("06_training", conv2d_backward=edit)["conv2d_backward"]
    report = kl.gradcheck(skips_a_column, "conv2d_backward")
    for page in (report.to_text(), report.to_html()):
        assert "dx: 10 of 120 elements differ: every image; channel 1; every row; column 5." in page
        assert "dweight: all 36 elements agree." in page and "your dx[0, 1, 0:5, 0:6]" in page
    assert report.to_html().count("underline") == report.to_text().count("*") - 2 == 10


def test_a_kink_is_left_out_and_kinks_alone_prove_nothing():
    report = kl.gradcheck(golden.relu_backward, "relu_backward", np.ones(3), np.array([1.0, 0, -1]))
    assert report.passed and "1 at a kink" in report.to_text()
    assert not kl.gradcheck(golden.relu_backward, "relu_backward", np.ones(3), np.zeros(3))


def test_a_layer_of_your_own_needs_no_golden():
    args = np.arange(1.0, 5), np.linspace(-2, 1, 4)
    assert kl.gradcheck(lambda grad, x: grad / np.cosh(x) ** 2, lambda x: np.tanh(x), *args)
    assert not kl.gradcheck(lambda grad, x: grad / np.cosh(x), lambda x: np.tanh(x), *args)
    assert not kl.gradcheck(lambda grad, x: grad * np.nan, lambda x: np.tanh(x), *args)


def test_your_forward_kernel_is_the_one_nudged():
    assert not kl.gradcheck(golden.relu_backward, "relu_backward", forward=lambda x: 2 * np.maximum(x, 0))


@njit
def off_the_end(grad, x):
    return grad * x[1000000000, 0]


def unwritten(grad, x):
    raise NotImplementedError()


def shouts(grad, x):
    raise ValueError("<b>no</b>")


@pytest.mark.parametrize(
    ("kernel", "slug"),
    [
        (off_the_end, "out-of-bounds"),
        (unwritten, "not-implemented"),
        (shouts, "exception"),
        (lambda grad, x: None, "wrong-shape"),
        (lambda grad, x: grad.T, "wrong-shape"),
    ],
)
def test_a_bad_kernel_gets_a_report(kernel, slug):
    report = kl.gradcheck(kernel, "relu_backward")
    assert not report and report.fault.slug == slug and "<b>" not in report.to_html()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["tanh_backward"], "knows no 'tanh_backward'"),
        (["relu_backward", np.ones(2)], r"takes \(grad, x\)"),
        (["relu_backward", np.ones(5001), np.ones(5001)], "5,000"),
        (["relu_backward", np.ones(2), np.array([1, np.nan])], "finite"),
        ([np.tanh], "with a forward function"),
    ],
)
def test_a_bad_call_is_refused(args, cause):
    with pytest.raises(kl.KernellabError, match=cause):
        kl.gradcheck(golden.relu_backward, *args)
