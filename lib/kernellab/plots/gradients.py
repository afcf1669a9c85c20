"""A picture of the gradient that reaches an image."""

from typing import Any

import numpy as np

from kernellab import datasets, golden, nn
from kernellab.display.picture import Picture, captioned
from kernellab.display.planes import show_rows
from kernellab.errors import KernellabError
from kernellab.plots.arrays import side_by_side
from kernellab.plots.kernel_runs import note_on_fault
from kernellab.questions.runner_builder import checked
from kernellab.training.descent import kernels_of

DIGITS = 4


@note_on_fault
def saliency(network: nn.Expr, **kernels: Any) -> Picture:
    """A picture of the right logit's gradient at each pixel, for four test digits. Name your backward kernels."""
    if "softmax_cross_entropy" in " ".join(kernels):
        raise KernellabError("this picture starts from a logit, so it calls no kernel of the loss")
    kernels_of(network, kernels)
    images, labels = (array[:DIGITS] for array in datasets.mnist_test())
    # A little noise leaves no ties in pooling, which right kernels may settle differently.
    noisy = images + np.random.default_rng(0).normal(0, 1, images.shape)

    def gradient(functions: Any) -> np.ndarray:
        return nn.differentiate(network, functions, images=noisy)[1](np.eye(10)[labels])["images"][..., 0]

    title, key = "Where would more ink help?", "More ink raises the right logit where red, and lowers it where blue."
    if kernels:
        with checked(kernels) as functions, np.errstate(all="ignore"):
            yours = gradient(functions)
        credit = f"{key} Computed by your {', '.join(kernels)}. Golden filled in the rest."
        return side_by_side(yours, gradient(golden), [f"a {label}" for label in labels], title, credit)
    figure = captioned(8, 4.2, f"{key} Computed by golden alone.", title)
    show_rows(figure, {"digit": images[..., 0], "gradient": gradient(golden)})
    return Picture.of(figure, f"{DIGITS} digits, each above the gradient of its right logit. {key}")
