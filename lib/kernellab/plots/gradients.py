"""Pictures of training: the loss, and the gradient that reaches an image."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernellab import datasets, golden, nn
from kernellab.errors import KernellabError
from kernellab.plots.arrays import show, side_by_side
from kernellab.plots.picture import Picture, captioned
from kernellab.plots.running import kindly
from kernellab.questions.running import checked
from kernellab.style import BLUE, GREY
from kernellab.training.descent import kernels_of

DIGITS = 4
SMOOTHING = 20  # steps
BLOWN_UP = 10  # Beside a higher loss, on an even axis, guessing would look like a loss of 0.


def loss_curve(losses: Sequence[float], steps: int, title: str, caption: str) -> Picture:
    """The loss of each batch so far, on an axis that has room for all `steps`."""
    values = np.where(np.isfinite(losses), losses, np.nan)
    so_far, window = np.arange(1, len(values) + 1), min(SMOOTHING, max(steps // 5, 1))
    smooth = np.convolve(values, np.ones(window))[: len(values)] / np.minimum(so_far, window)
    figure = captioned(7.5, 3.4, caption)
    axes = figure.subplots()
    axes.plot(so_far, values, color=BLUE, alpha=0.35, lw=1, label="each batch")
    axes.plot(so_far, smooth, color=BLUE, lw=2.2, label=f"mean of the last {window}")
    axes.axhline(np.log(10), color=GREY, ls="--", lw=1, label="guessing")
    axes.set(xlim=(0, steps), xlabel="step", ylabel="loss")
    peak = np.fmax.reduce(values)
    if peak > BLOWN_UP:
        axes.set_yscale("symlog", linthresh=1)
        axes.set(ylim=(0, 20 * peak), ylabel="loss, on a log scale")
        axes.yaxis.set_major_formatter("{x:g}")
    else:
        axes.set_ylim(0, 1.25 * axes.get_ylim()[1])
    axes.set_title(title, weight="bold", size=12)
    axes.legend(frameon=False, loc="upper right", ncols=3)
    axes.spines[["top", "right"]].set_visible(False)
    course = f"from {losses[0]:.3g} to {smooth[-1]:.3g}" + (f", with a peak of {peak:.3g}" if peak > BLOWN_UP else "")
    return Picture.of(figure, f"A loss curve that goes {course}. {title}. {caption}")


@kindly
def saliency(network: nn.Expr, **kernels: Any) -> Picture:
    """For a few test digits, the gradient of the right logit with respect to each pixel. Name your backward kernels."""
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
    figure = captioned(8, 4.2, f"{key} Computed by golden alone.")
    figure.suptitle(title, weight="bold", size=12)
    rows = {"digit": images[..., 0], "gradient": gradient(golden)}
    for line, (name, planes) in zip(figure.subplots(2, DIGITS), rows.items(), strict=True):
        line[0].set_ylabel(name)
        for axes, plane in zip(line, planes, strict=True):
            show(axes, plane)
    return Picture.of(figure, f"{DIGITS} digits, each above the gradient of its right logit. {key}")
