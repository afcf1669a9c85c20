"""The course CNN in int8, and its picture."""

import numpy as np
import pytest
from numba import njit

import kernellab as kl
from kernellab.plots.int8_network import KERNELS, Int8Network, float_values


def unwritten(x):
    raise NotImplementedError()


def test_the_int8_network_follows_the_course_cnn_in_about_a_quarter_of_the_bytes():
    goldens = {name: kl.exercises.get(name).golden for name in KERNELS}
    network = Int8Network.convert(kl.datasets.mnist_train()[0][:50], goldens)
    images = kl.datasets.mnist_test()[0][:50]
    expected = kl.datasets.course_cnn().compile(kl.golden.Builder())(images=images)
    np.testing.assert_allclose(list(float_values(images))[-1], expected, atol=1e-3)
    assert np.abs(network.logits(images, goldens) - expected).max() < 0.03 * np.abs(expected).max()
    weights, channels = 6664, 58
    assert network.nbytes == weights + 8 * channels + 5 + 4


def test_the_picture_runs_a_students_kernel_and_says_what_golden_filled_in():
    @njit
    def blind(x, scale, zero_point):
        return np.full(len(x), zero_point, np.int8)

    alt = kl.plots.int8_cnn(10, calibration=5, quantize=blind, calibrate=unwritten).alt
    assert "100.00% right where" not in alt and "float32 has 100.00%" in alt
    assert "Computed by your quantize. Golden filled in calibrate," in alt


def test_a_missing_or_misshapen_kernel_gives_a_note():
    assert kl.plots.int8_cnn(1, calibrate=unwritten).text.startswith("No picture yet: your calibrate isn't written")
    assert "wrong shape" in kl.plots.int8_cnn(1, calibration=1, calibrate=njit(lambda x: 1.0)).text


@pytest.mark.parametrize("wrong", [{"count": 0}, {"calibration": 1001}, {"conv2d": unwritten}])
def test_a_wrong_argument_is_refused(wrong):
    with pytest.raises(kl.KernellabError, match=next(iter(wrong))):
        kl.plots.int8_cnn(**wrong)
