"""A window beside the element that it produces: pooling and convolution."""

from collections.abc import Callable, Sequence
from textwrap import fill

import numpy as np

from kernellab import golden
from kernellab.display.picture import Picture
from kernellab.display.style import BLUE, GREEN, GREY, ORANGE
from kernellab.errors import KernellabError
from kernellab.plots.diagrams.paper import Box, Paper, digits, number, products, term

Elements = Sequence[tuple[int, int]]
_LONGEST_SIDE = 12
_MOST_FRAMES = 6


def pooling(
    reduce: str = "max", *, shape: tuple[int, int] = (4, 6), size: int = 2, stride: int = 2, at: Elements = ((0, 0),)
) -> Picture:
    """Where output elements `at`, each (row, col), come from. shape: (height, width), reduce: "max" or "average"."""
    if reduce not in ("max", "average"):
        raise KernellabError(f'reduce is "max" or "average", not {reduce!r}')
    _require_legible(shape)
    # Even numbers keep the averages short enough to fit their elements.
    image = digits(*shape, low=-9, high=5) if reduce == "max" else 2 * digits(*shape, low=-1, high=4)
    pool = golden.max_pool2d if reduce == "max" else golden.avg_pool2d
    out = pool(image[None, None].astype(float), size, stride)[0, 0]

    def working(window: np.ndarray) -> str:
        if reduce == "max":
            return f"the largest of {', '.join(map(number, window.flat))}"
        return f"({' + '.join(map(term, window.flat))}) / {window.size}"

    title = f"{reduce.capitalize()} pooling: size {size}, stride {stride}"
    return _film(title, image, None, out, (size, size), stride, 0, at, working)


def convolution(
    *, shape: tuple[int, int] = (4, 6), stride: int = 1, padding: int = 0, at: Elements = ((0, 0),)
) -> Picture:
    """Where the output elements `at`, each (row, col), come from, for a 3×3 filter. shape: (height, width)."""
    _require_legible((shape[0] + 2 * padding, shape[1] + 2 * padding))
    image = digits(*shape, low=1, high=5)
    weight = np.array([[1, 0, -1], [2, 1, 0], [0, -2, 3]])
    out = golden.conv2d(image[None, None] * 1.0, weight[None, None] * 1.0, np.zeros(1), stride, padding)[0, 0]
    title = "Convolution" + f", stride {stride}" * (stride != 1) + f", padding {padding}" * (padding != 0)
    return _film(title, image, weight, out, (3, 3), stride, padding, at, lambda window: products(window, weight))


def channels() -> Picture:
    """One filter over three channels: three windows and a bias make one element."""
    x, weight, bias = digits(3, 3, 4, high=4), digits(3, 2, 2, low=-1, high=2, seed=3), 5
    out = golden.conv2d(x[None] * 1.0, weight[None] * 1.0, np.array([bias * 1.0]), 1, 0)[0, 0]
    sums = (x[:, :2, :2] * weight).sum(axis=(1, 2))
    paper = Paper(23, 14.6, "One filter, three input channels, one output channel")
    for channel in range(3):
        y = 2.4 + 4.3 * channel
        plane = paper.grid(x[channel], 0.8, y, f"input channel {channel}")
        paper.mark(plane.part(0, 0, 2, 2), BLUE)
        paper.text(5.7, y + 1, "×", size=15)
        paper.mark(paper.grid(weight[channel], 6.6, y, "its weights"), ORANGE)
        paper.text(9.1, y + 1, f"add up to {number(sums[channel])}", ha="left")
        paper.arrow((12.6, y + 1), (16.6, 7.2 + 0.3 * (channel - 1)))
    paper.mark(paper.grid(out, 17, 6.7, "output").part(0, 0), GREEN)
    working = f"{' + '.join(map(term, sums))} + bias {bias} = {number(out[0, 0])}"
    paper.text(18.5, 9.6, working)
    return paper.picture(
        "Each of three input channels has a 2 by 2 window, multiplied by that channel's own weights. "
        f"The three sums and one bias make a single output element: {working}."
    )


def filter_bank() -> Picture:
    """Two filters over one image of three channels, with the shapes of all four arrays."""
    paper = Paper(24, 11.6)

    def stack(x: float, y: float, count: int, rows: int, cols: int, colour: str) -> None:
        for depth in reversed(range(count)):
            paper.card(Box(x + 0.35 * depth, y - 0.35 * depth, rows, cols), colour)

    stack(0.8, 3.4, 3, 4, 5, BLUE)
    paper.text(3.6, 1.9, "one image: 3 channels")
    for index, y in enumerate((2.4, 6.8)):
        paper.arrow((6.9, 4.5 + index), (9.4, y + 0.8))
        stack(9.8, y, 3, 2, 2, ORANGE)
        paper.text(11.2, y - 1.3, f"filter {index}: 3 grids")
        paper.arrow((13, y + 0.8), (18.2, y + 0.8))
        paper.text(15.5, y + 0.2, f"+ bias[{index}]")
        stack(18.6, y - 0.6, 1, 3, 4, GREEN)
        paper.text(20.6, y - 1.3, f"output channel {index}")
    for x, shape, axes in [
        (3.6, "x: (1, 3, 4, 5)", "batch, in_channels,\nheight, width"),
        (11.6, "weight: (2, 3, 2, 2)", "out_channels, in_channels,\nfilter_height, filter_width"),
        (20.2, "output: (1, 2, 3, 4)", "batch, out_channels,\nout_height, out_width"),
    ]:
        paper.text(x, 9.9, shape, weight="bold")
        paper.text(x, 10.85, axes, size=9.5, color=GREY)
    return paper.picture(
        "An image of shape (1, 3, 4, 5) meets two filters, each with three grids of weights: shape (2, 3, 2, 2). "
        "Each filter and its bias make one output channel, so the output has shape (1, 2, 3, 4)."
    )


def _require_legible(shape: tuple[int, int]) -> None:
    if not all(1 <= side <= _LONGEST_SIDE for side in shape):
        raise KernellabError(f"a diagram has room for 1 to {_LONGEST_SIDE} elements a side, not {shape[0]}×{shape[1]}")


def _film(
    title: str,
    image: np.ndarray,
    weight: np.ndarray | None,
    out: np.ndarray,
    window_shape: tuple[int, int],
    stride: int,
    padding: int,
    at: Elements,
    working: Callable[[np.ndarray], str],
) -> Picture:
    """One frame for each element in `at`: the window, the filter if there is one, the element, and its arithmetic."""
    if not 1 <= len(at) <= _MOST_FRAMES or any(np.shape(element) != (2,) for element in at):
        raise KernellabError(f"at is a list of 1 to {_MOST_FRAMES} output elements, such as [(0, 1)]")
    padded = np.pad(image, padding)
    out_x = padded.shape[1] + (4.2 if weight is None else 9)
    text_x = out_x + out.shape[1] + 0.9
    frame_height = max(padded.shape[0], 3) + 2.2
    paper = Paper(text_x + 8, 1.3 + frame_height * len(at), title)
    alt = [f"{title}. A {image.shape[0]} by {image.shape[1]} image gives a {out.shape[0]} by {out.shape[1]} output."]
    for frame, (row, col) in enumerate(at):
        if not (0 <= row < out.shape[0] and 0 <= col < out.shape[1]):
            raise KernellabError(
                f"the output has {out.shape[0]} rows and {out.shape[1]} columns: no element {row, col}"
            )
        y = 2.9 + frame * frame_height
        top, left = row * stride, col * stride
        source = paper.grid(padded, 1.2, y, border=padding)
        paper.indices(source, "input", first=-padding)
        paper.mark(source.part(top, left, *window_shape), BLUE)
        if weight is not None:
            paper.text(source.right + 0.9, source.middle, "×", size=15)
            paper.mark(paper.grid(weight, source.right + 1.8, source.middle - 1.5, "filter"), ORANGE)
        paper.arrow((out_x - 2.6, source.middle), (out_x - 0.9, source.middle))
        target = paper.grid(out, out_x, source.middle - out.shape[0] / 2)
        paper.indices(target, "output")
        paper.mark(target.part(row, col), GREEN)
        sums = working(padded[top : top + window_shape[0], left : left + window_shape[1]])
        result = f"output[{row}, {col}] = {number(out[row, col])}"
        paper.text(text_x, source.middle - 1.1, result, ha="left", weight="bold")
        paper.text(text_x, source.middle - 0.5, _wrap(sums, window_shape[1]), ha="left", va="top", linespacing=1.4)
        alt.append(f"The window that starts at row {top - padding}, column {left - padding} gives {result}: {sums}.")
    return paper.picture(" ".join(alt))


def _wrap(working: str, terms_per_line: int) -> str:
    """Break a long sum where the window's rows end."""
    terms = working.split(" + ")
    if len(terms) <= 4:
        return fill(working, 30)
    rows = (terms[start : start + terms_per_line] for start in range(0, len(terms), terms_per_line))
    return "\n+ ".join(map(" + ".join, rows))
