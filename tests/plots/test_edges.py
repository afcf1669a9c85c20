"""What a picture says at its edges, and of arguments that it can't draw."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

import kernellab as kl


@pytest.mark.parametrize("layer", ["c2", "maxpool1"])
def test_no_label_of_a_colour_bar_is_cut_off(layer):
    picture = kl.plots.feature_maps(kl.datasets.course_cnn(), layer)
    assert (np.array(Image.open(BytesIO(picture.png)).convert("L"))[:, -2:] == 255).all()


@pytest.mark.parametrize(
    ("args", "says"),
    [
        ((np.ones((5, 5)), np.ones(3)), r"weight to be an array of rank 2, but it has shape \(3,\)"),
        ((np.ones((5, 5)), [[1, 0]]), "weight to be an array of rank 2, but it is a list"),
        ((np.ones((5, 5, 1)), np.ones((3, 3))), r"image to be an array of rank 2, but it has shape \(5, 5, 1\)"),
        ((np.ones((5, 5)),), "slide takes image, weight"),
    ],
)
def test_a_step_blames_the_argument_that_is_wrong(args, says):
    with pytest.raises(kl.KernellabError, match=says):
        kl.plots.result(print, "slide", *args)
