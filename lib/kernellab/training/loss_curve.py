"""The picture of the loss while a network trains."""

from collections.abc import Sequence

import numpy as np

from kernellab.display.picture import Picture, captioned
from kernellab.display.style import BLUE, GREY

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
