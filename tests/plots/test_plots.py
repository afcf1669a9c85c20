from io import BytesIO

import numpy as np
import pytest
from PIL import Image

import kernellab as kl
from kernellab import plots
from kernellab.plots import diagrams
from tests.lessons import kernels
from tests.lessons.kernels import answers

MLP, CNN = kl.datasets.course_mlp(), kl.datasets.course_cnn()


def test_a_picture_says_whose_kernels_made_it():
    picture = plots.predictions(MLP, relu=kernels.borrowed_relu, linear=kernels.linear_by_blas)
    assert "Computed by your linear. Golden filled in relu (your relu borrows its work)." in picture.alt
    assert "reads 7 as 7, 2 as 2, 1 as 1, 0 as 0" in picture.alt


def test_feature_maps_show_the_students_own_error():
    conv2d = answers("03_convolution", conv2d=("total = bias[out_channel]", "total = 0.0"))["conv2d"]
    picture = plots.feature_maps(CNN, "c1", conv2d=conv2d, linear=kernels.unwritten)
    assert f"largest difference is {np.abs(kl.datasets.cnn_params()['c1.bias']).max():.3g}," in picture.alt
    assert picture.alt.endswith("Computed by your conv2d alone.")


def test_the_confusion_matrix_counts_what_the_network_answers():
    images, labels = kl.datasets.mnist_test()
    right = (MLP.compile(kl.golden.Builder())(images[:500]).argmax(axis=1) == labels[:500]).sum()
    assert f"{right} of 500 digits read correctly" in plots.confusion(MLP, 500).alt
    assert f"{500 - right} of 500 digits read wrongly" in plots.mistakes(MLP, 500).alt


def test_nan_is_no_answer():
    assert "0 of 20 digits read correctly" in plots.confusion(MLP, 20, linear=kernels.linear_of_nan).alt


@pytest.mark.parametrize(
    ("relu", "says"), [(kernels.unwritten, "your relu isn't written yet"), (kernels.relu_of_one_cell, "shape (1,)")]
)
def test_a_missing_or_broken_kernel_gets_a_note(relu, says):
    note = plots.predictions(MLP, relu=relu)
    assert isinstance(note, plots.Note) and says in note.text


def test_a_diagram_works_its_cell_out():
    alt = diagrams.convolution(shape=(4, 5), padding=1, at=[(0, 0)]).alt
    result, arithmetic = alt.split("output[0, 0] = ")[1].removesuffix(".").replace("−", "-").split(": ")
    assert "starts at row -1, column -1" in alt
    assert eval(arithmetic.replace("·", "*")) == int(result)


def test_a_picture_is_a_png_whose_alt_text_stays_text(tmp_path):
    picture = plots.gallery({'"><b>$x_$': np.array([[np.nan, -np.inf], [0, 1]])})
    picture.save(tmp_path / "picture.png")
    assert Image.open(BytesIO((tmp_path / "picture.png").read_bytes())).width > 100
    assert "<b>" not in picture._repr_mimebundle_()[0]["text/html"]


@pytest.mark.parametrize(
    ("draw", "says"),
    [
        (lambda: diagrams.convolution(at=[(2, 0)]), "2 rows and 4 columns"),
        (lambda: diagrams.convolution(at=(0, 1)), "a list of"),
        (lambda: diagrams.pooling(shape=(400, 400)), "room for"),
        (lambda: diagrams.pooling("median"), "median"),
        (lambda: diagrams.linear(at=(0, 3)), "no element"),
        (lambda: diagrams.nchw(at=(0, 3, 0, 0)), "no element"),
        (lambda: plots.feature_maps(CNN, "c9"), "These do: c1, relu1"),
        (lambda: plots.predictions(CNN, conv=kernels.unwritten), "no exercise 'conv'"),
        (lambda: plots.predictions(CNN, 10_000), "1 to 64"),
        (lambda: plots.filters(np.zeros((3, 3))), "needs 4 axes"),
    ],
)
def test_a_mistaken_argument_gets_one_clear_line(draw, says):
    with pytest.raises(kl.KernellabError, match=says):
        draw()
