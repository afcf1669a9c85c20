"""Diagrams of arrays as rows of numbers: ReLU, the linear layer, and how images are laid out."""

import numpy as np

from kernellab import golden
from kernellab.display.picture import Picture
from kernellab.display.style import BLUE, GREEN, GREY, ORANGE, RED
from kernellab.errors import KernellabError
from kernellab.plots.diagrams.paper import Paper, digits, listed, number, products, term

_X = np.array([[2, 0, 1, 3], [1, 4, 0, 2]])
_WEIGHT = np.array([[1, -1, 2, 0], [0, 3, -2, 1], [-1, 1, 1, 2]])
_BIAS = np.array([5, -1, 2])


def relu() -> Picture:
    """A row of numbers, before and after ReLU."""
    values = np.array([[3, -1, 0, 2, -4, 5, -2]])
    out = golden.relu(values * 1.0)
    paper = Paper(13, 6, "ReLU: what is negative becomes zero")
    source, target = paper.grid(values, 3.6, 1.6, label="input"), paper.grid(out, 3.6, 4.4, label="output")
    for col, value in enumerate(values[0]):
        paper.arrow((source.x + col + 0.5, source.bottom + 0.1), (source.x + col + 0.5, target.y - 0.1))
        if value < 0:
            paper.mark(source.part(0, col), BLUE)
            paper.mark(target.part(0, col), GREEN)
    return paper.picture(f"ReLU turns {listed(values)} into {listed(out)}.")


def flatten() -> Picture:
    """A 2×3 array beside the row of six that `ravel` makes of it."""
    values = digits(2, 3, low=-5)
    paper = Paper(19, 4.6)
    source = paper.grid(values, 1.6, 2)
    paper.indices(source, "shape (2, 3)")
    paper.arrow((5.4, 2.6), (10.4, 2.6))
    paper.text(7.9, 2, ".ravel()", family="monospace")
    paper.arrow((10.4, 3.4), (5.4, 3.4))
    paper.text(7.9, 4, ".reshape((2, 3))", family="monospace", size=10)
    target = paper.grid(values.reshape(1, -1), 11.6, 2.5)
    paper.indices(target, "shape (6,)", rows=False)
    for row, colour in enumerate((BLUE, ORANGE)):
        paper.mark(source.part(row, 0, 1, 3), colour)
        paper.mark(target.part(0, 3 * row, 1, 3), colour)
    return paper.picture(
        "ravel lays the two rows of a 2 by 3 array end to end, as six numbers. reshape folds them back."
    )


def neuron() -> Picture:
    """One row of inputs meets one row of weights."""
    paper = Paper(19, 6, "One neuron: multiply, add up, add the bias")
    paper.mark(paper.grid(_X[:1], 2.8, 1.8, label="inputs"), BLUE)
    paper.mark(paper.grid(_WEIGHT[:1], 2.8, 4.2, label="weights"), ORANGE)
    for col in range(4):
        paper.text(3.3 + col, 3.5, "×", size=14)
    working = f"{products(_X[0], _WEIGHT[0])} + bias {_BIAS[0]} = {_X[0] @ _WEIGHT[0] + _BIAS[0]}"
    paper.text(7.8, 3.5, working, ha="left")
    return paper.picture(f"A neuron multiplies four inputs by four weights, and adds a bias: {working}.")


def linear(at: tuple[int, int] = (0, 0), *, samples: int = 2) -> Picture:
    """Show where the output element `at` = (sample, neuron) comes from, in a batch of one or two samples."""
    x = _X[:samples]
    out = golden.linear(x * 1.0, _WEIGHT * 1.0, _BIAS * 1.0)
    sample, unit = at
    if not (0 <= sample < len(out) and 0 <= unit < len(_BIAS)):
        raise KernellabError(f"the output has {len(out)} rows and {len(_BIAS)} columns: no element {at}")
    # One sample is drawn as a plain row, with no batch axis.
    batched = samples > 1
    paper = Paper(23.5, 8.2)
    inputs, weight = paper.grid(x, 1.4, 2), paper.grid(_WEIGHT, 8, 2)
    bias, target = paper.grid(_BIAS[:, None], 14.4, 2), paper.grid(out, 19, 2)
    paper.indices(inputs, f"x: {x.shape if batched else x[0].shape}", rows=batched)
    paper.indices(weight, f"weight: {_WEIGHT.shape}")
    paper.indices(bias, f"bias: {_BIAS.shape}", cols=False)
    paper.indices(target, f"output: {out.shape if batched else out[0].shape}", rows=batched)
    paper.arrow((16.2, 2.5), (18.1, 2.5))
    paper.mark_product(inputs.part(sample, 0, 1, 4), weight.part(unit, 0, 1, 4), target.part(sample, unit))
    paper.mark(bias.part(unit, 0), ORANGE)
    paper.text(inputs.centre, 5.6, "a row per sample" if batched else "one sample", color=GREY)
    paper.text(11.6, 5.6, "a row, and a bias, per neuron", color=GREY)
    paper.text(target.centre, 5.6, "a column per neuron", color=GREY)
    element = f"{sample}, {unit}" if batched else f"{unit}"
    working = f"output[{element}] = {products(x[sample], _WEIGHT[unit])} + {term(_BIAS[unit])} = {number(out[at])}"
    paper.text(11.75, 7.2, working, weight="bold")
    return paper.picture(
        f"A linear layer of three neurons. Sample {sample} meets row {unit} of the weights: {working}."
    )


def nchw(at: tuple[int, int, int, int] = (1, 2, 0, 3)) -> Picture:
    """A batch of two images with three channels each, and the element `at` = (image, channel, row, col)."""
    x = digits(2, 3, 3, 4)
    if len(at) != 4 or not all(0 <= index < size for index, size in zip(at, x.shape, strict=True)):
        raise KernellabError(f"an array of shape {x.shape} has no element {at}")
    paper = Paper(21.5, 12.4, f"x has shape {x.shape}: batch, channels, height, width")
    for image, channel in np.ndindex(2, 3):
        plane = paper.grid(x[image, channel], 3.8 + 6 * channel, 2.9 + 4.4 * image)
        paper.indices(plane, f"channel {channel}" if image == 0 else "")
        if channel == 0:
            paper.text(1.6, plane.middle, f"image {image}")
        if (image, channel) == at[:2]:
            paper.mark(plane.part(*at[2:]), BLUE)
    reading = "x[{0}, {1}, {2}, {3}] is {4}: image {0}, channel {1}, row {2}, column {3}".format(*at, x[at])
    paper.text(10.75, 11.4, reading)
    return paper.picture(f"Two images of three channels, each channel a grid of 3 rows and 4 columns. {reading}.")


def layouts() -> Picture:
    """The same four colour pixels in memory, as NHWC and as NCHW."""
    colours = {"R": RED, "G": GREEN, "B": BLUE}
    orders = {
        "NHWC: pixel by pixel": [(name, pixel) for pixel in range(4) for name in colours],
        "NCHW: channel by channel": [(name, pixel) for name in colours for pixel in range(4)],
    }
    paper = Paper(21, 5.6, "Four pixels with red, green and blue channels, as they lie in memory")
    for line, (title, elements) in enumerate(orders.items()):
        row = paper.grid(np.array([[f"{name}{pixel}" for name, pixel in elements]]), 8, 1.8 + 2 * line, label=title)
        for col, (name, _) in enumerate(elements):
            paper.mark(row.part(0, col), colours[name])
    return paper.picture(
        "NHWC stores red, green and blue of pixel 0, then of pixel 1, and so on. "
        "NCHW stores all the reds, then all the greens, then all the blues."
    )
