"""Digits read by a network whose convolutions run with the channels last."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kernellab import datasets, nn
from kernellab.display.picture import Picture
from kernellab.exercises.common.layouts import as_nhwc
from kernellab.graph.arrays import TO_NCHW
from kernellab.plots.digits import digit_grid
from kernellab.plots.kernel_runs import note_on_fault
from kernellab.questions.runner_builder import checked
from kernellab.training.descent import kernels_of

DIGITS = 8


@note_on_fault
def predictions_nhwc(network: nn.Expr, conv2d_nhwc: Callable[..., Any]) -> Picture:
    """The first test digits under the network's answers. Each convolution gets NHWC images and HWIO weights."""
    kernels_of(network, ["conv2d"])
    images, labels = (array[:DIGITS] for array in datasets.mnist_test())
    with checked({"conv2d_nhwc": conv2d_nhwc}) as kernels, np.errstate(all="ignore"):

        def conv2d(*args: Any) -> np.ndarray:
            laid_out = (arg.copy() if isinstance(arg, np.ndarray) else arg for arg in as_nhwc(args))
            return kernels["conv2d_nhwc"](*laid_out).transpose(TO_NCHW)

        logits, _ = nn.differentiate(network, {"conv2d": conv2d}, images=images)
    answers = datasets.answers(logits)
    title = f"{(answers == labels).sum()} of {DIGITS} digits read correctly"
    return digit_grid(
        images, labels, answers, title, "Computed by your conv2d_nhwc. Golden filled in the other layers."
    )
