"""Batch norm, depthwise convolution, folding and the residual block."""

import numpy as np

from kernellab import golden
from kernellab.display.picture import Picture
from kernellab.display.style import BLUE, GREEN, GREY, ORANGE
from kernellab.plots.diagrams.paper import Box, Paper, digits, listed, number, products, term

# (batch, channels, height, width), chosen so that every step gives a short number.
_X = np.array([[[[2, 4], [4, 4]], [[0, 2], [2, 0]]], [[[5, 5], [7, 9]], [[2, 2], [0, 0]]]])
_SCALE, _SHIFT = 6, 1


def statistics() -> Picture:
    """The mean and the variance of one channel, over a batch of two images."""
    paper = Paper(23, 8.6, f"x has shape {_X.shape}: batch, channels, height, width")
    for image, channel in np.ndindex(_X.shape[:2]):
        title, label = f"channel {channel}" * (image == 0), f"image {image}" * (channel == 0)
        plane = paper.grid(_X[image, channel], 3 + 3.2 * channel, 2.6 + 3 * image, title, label=label)
        if channel == 0:
            paper.mark(plane, BLUE)
    values = _X[:, 0].reshape(1, -1)
    distances = values - values.mean()
    paper.mark(paper.grid(values, 12, 2.6, label="channel 0"), BLUE)
    paper.grid(distances, 12, 4.6, label="− mean")
    paper.grid(distances**2, 12, 6.6, label="squared")
    results = {"mean": (3.1, values.mean()), "variance": (7.1, values.var())}
    for name, (y, value) in results.items():
        paper.text(21.5, y, f"{name}\n{number(value)}", weight="bold")
    return paper.picture(
        f"Channel 0 of two images holds {listed(values)}. Their average, the mean, is "
        f"{number(values.mean())}. Their squared distances from it average {number(values.var())}, the variance."
    )


def batch_norm() -> Picture:
    """One channel's elements after each of batch norm's four operations."""
    values = _X[:, 0].reshape(1, -1)
    mean, variance = values.mean(), values.var()
    rows = {"one channel of x": values, f"subtract the mean, {number(mean)}": values - mean}
    rows[f"divide by the root of the variance, √{number(variance)}"] = normal = (values - mean) / np.sqrt(variance)
    rows[f"multiply by the scale, {_SCALE}"] = normal * _SCALE
    rows[f"add the shift, {_SHIFT}"] = out = normal * _SCALE + _SHIFT
    paper = Paper(22.5, 9.4, "Batch norm")
    for index, (label, row) in enumerate(rows.items()):
        box = paper.grid(row, 8.9, 1.6 + 1.5 * index, label=label)
        if index % 2 == 0:
            paper.mark(box, (BLUE, ORANGE, GREEN)[index // 2])
            spread = f"mean {number(row.mean())}, variance {number(row.var())}"
            paper.text(box.right + 0.4, box.middle, spread, ha="left", color=GREY)
    return paper.picture(f"Batch norm takes {'; '.join(rows)}. It gives {listed(out)}.")


def depthwise() -> Picture:
    """Three channels, each with its own filter, bias and output."""
    x, weight, bias = digits(3, 3, 4, high=4), digits(3, 2, 2, low=-1, high=3, seed=1), np.array([5, 1, 2])
    out = golden.conv2d(x[None] * 1.0, weight[:, None] * 1.0, bias * 1.0, groups=3)[0]
    paper, workings = Paper(23.5, 14.6, "Depthwise convolution: the channels never meet"), []
    for channel in range(3):
        y = 2.4 + 4.3 * channel
        plane = paper.grid(x[channel], 0.8, y, f"input channel {channel}")
        taps = paper.grid(weight[channel], 6.6, y, f"filter {channel}")
        target = paper.grid(out[channel], 19, y, f"output channel {channel}")
        paper.mark_product(plane.part(0, 0, 2, 2), taps, target.part(0, 0))
        paper.text(5.7, y + 1, "×", size=15)
        workings.append(f"{products(x[channel, :2, :2], weight[channel])} + bias {bias[channel]}")
        paper.text(13.7, y + 0.4, workings[-1], size=10)
        paper.arrow((9.2, y + 1), (18.4, y + 1))
    return paper.picture(
        "Each of three channels meets its own 2 by 2 filter, and makes its own output channel. "
        f"The first element is {workings[0]} = {number(out[0, 0, 0])}."
    )


def folding() -> Picture:
    """One window through a convolution and a batch norm, and through the one convolution that replaces them."""
    window, weight, bias = np.array([[1, 2], [0, 3]]), np.array([[2, -1], [1, 1]]), 6
    mean, variance = _X[:, 0].mean(), _X[:, 0].var()
    gain, total = _SCALE / np.sqrt(variance), (window * weight).sum() + bias
    out = (total - mean) * gain + _SHIFT
    new_bias = out - (window * weight * gain).sum()
    paper = Paper(23, 9, "Two layers, or one")
    for y, name, taps, added in [(2.4, "weight", weight, bias), (6.2, "new weight", weight * gain, new_bias)]:
        values, factors = paper.grid(window, 0.8, y, "window"), paper.grid(taps, 4.4, y, name)
        paper.mark_product(values, factors, paper.grid(np.array([[out]]), 21, y + 0.5))
        paper.text(3.6, y + 1, "×", size=15)
        paper.text(6.8, y + 1, f"+ {name.replace('weight', 'bias')} {term(added)}", ha="left")
    paper.arrow((9.2, 3.4), (10.4, 3.4))
    paper.grid(np.array([[total]]), 10.6, 2.9)
    paper.arrow((11.8, 3.4), (12.8, 3.4))
    norm = f"batch norm\nmean {number(mean)}, variance {number(variance)}\nscale {_SCALE}, shift {_SHIFT}"
    paper.mark(Box(13, 2.3, 2.2, 6.4), GREY, norm, line=1)
    paper.arrow((19.6, 3.4), (20.8, 3.4))
    paper.arrow((11.2, 7.2), (20.8, 7.2))
    return paper.picture(
        f"A convolution gives {total}, which batch norm turns into {number(out)}. "
        f"With weights {number(gain)} times as large and a bias of {number(new_bias)}, it gives {number(out)} at once."
    )


def residual(*, reshaping: bool = False) -> Picture:
    """A residual block. If it is `reshaping`, its shortcut has layers too."""
    title = "A block that changes the shape" if reshaping else "A residual block"
    paper = Paper(24, 6.4, title)
    paper.text(0.7, 2.5, "x", weight="bold")
    main = {"conv1": ORANGE, "bn1": BLUE, "ReLU": GREEN, "conv2": ORANGE, "bn2": BLUE, "add, then\nReLU": GREEN}
    for index, (label, colour) in enumerate(main.items()):
        paper.mark(box := Box(2.2 + 3.5 * index, 1.8, 1.4, 2.5), colour, label, line=1)
        paper.arrow((box.x - 1, box.middle), (box.x, box.middle))
    paper.arrow((box.right, 2.5), (23.6, 2.5))
    paper.arrow((0.7, 3), (0.7, 5.1))
    start = 0.7
    for x, label, colour in [(6.6, "shortcut", ORANGE), (11.6, "shortcut_bn", BLUE)] if reshaping else []:
        paper.mark(Box(x, 4.4, 1.4, 3.6), colour, label, line=1)
        paper.arrow((start, 5.1), (x, 5.1))
        start = x + 3.6
    paper.arrow((start, 5.1), (box.centre, 5.1))
    paper.arrow((box.centre, 5.1), (box.centre, box.bottom))
    paper.text(10.8, 4.6, "" if reshaping else "the shortcut: x itself", color=GREY)
    shortcut = "x through the layers shortcut and shortcut_bn" if reshaping else "x itself"
    return paper.picture(
        f"{title}. The main path takes x through conv1, bn1, ReLU, conv2 and bn2. The shortcut is {shortcut}. "
        "The two are added, and a ReLU follows."
    )
