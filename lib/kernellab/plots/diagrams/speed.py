"""Diagrams of what makes a kernel fast: loop order, im2col, vectors, register tiles and fusion."""

import numpy as np

from kernellab import exercises
from kernellab.display.picture import Picture
from kernellab.display.style import BLUE, GREEN, GREY, ORANGE
from kernellab.errors import KernellabError
from kernellab.plots.diagrams.paper import Box, Paper, blank, digits


def loop_order() -> Picture:
    """A convolution's innermost loop, over one window and along one row."""
    paper = Paper(21, 12.4)
    stories = [
        ("The innermost loop walks the window: one sum, and each step waits for the last", (0, 0, 3, 3), (3, 3), 1),
        ("The innermost loop walks a row: one weight, and six sums that wait for nothing", (0, 1, 1, 6), (1, 1), 6),
    ]
    for top, (title, read, taps, written) in zip((0.6, 6.8), stories, strict=True):
        paper.text(10.5, top, title, weight="bold", size=10)
        image = paper.grid(blank(4, 8), 0.5, top + 1.4, "image")
        weight = paper.grid(blank(3, 3), 9.8, top + 1.4, "filter")
        out = paper.grid(blank(2, 6), 14.5, top + 1.4, "output")
        paper.mark_product(image.part(*read), weight.part(*read[:2], *taps), out.part(0, 0, 1, written))
        paper.text(9.15, top + 2.4, "×")
        paper.arrow((13, top + 1.9), (14.3, top + 1.9))
    return paper.picture(
        "Above, a 3 by 3 window times the whole filter gives one output element. "
        "Below, six neighbouring elements of an image row times one weight are added to a whole output row."
    )


def im2col() -> Picture:
    """The windows of an image become the columns of a matrix, and convolution a matrix product."""
    image = np.arange(12).reshape(1, 3, 4)
    windows = exercises.get("im2col").golden(image, 2, 2)
    paper = Paper(20, 12)
    source = paper.grid(image[0], 1, 1.6, "image")
    columns = paper.grid(windows, 8, 1.6, "columns: one for each window")
    paper.arrow((5.3, 3.1), (7.7, 3.1))
    paper.text(6.5, 2.5, "im2col", family="monospace")
    paper.mark(source.part(0, 1, 2, 2), BLUE)
    filters = np.array([[1, 0, 0, 1], [0, 1, -1, 0]])
    flat = paper.grid(filters, 1, 8, "two flattened filters")
    out = paper.grid(filters @ windows, 8, 8, "np.dot(filters, columns)")
    paper.arrow((5.3, 9), (7.7, 9))
    paper.mark_product(columns.part(0, 1, 4, 1), flat.part(0, 0, 1, 4), out.part(0, 1))
    paper.text(14.4, 3.6, "one row for\neach weight", ha="left", color=GREY)
    paper.text(14.4, 9, "each row is a\nflat feature map", ha="left", color=GREY)
    paper.text(10, 11.1, "1·1 + 0·2 + 0·5 + 1·6 = 7")
    return paper.picture(
        "The six 2 by 2 windows of a 3 by 4 image become the six columns of a matrix. The window 1, 2, 5, 6 is the "
        "second column. The flattened filter 1, 0, 0, 1 times that column gives the output element 7."
    )


def vectors() -> Picture:
    """Eleven elements, read as two whole vectors and a partial one."""
    values = digits(1, 11, low=-9)
    paper = Paper(19, 7.2)
    row = paper.grid(values, 3, 1.9)
    paper.indices(row, "an array of 11 elements, and vectors of 4 lanes", rows=False)
    padded = np.pad(values, [(0, 0), (0, 1)])
    calls = ["load(x, 0)", "load(x, 4)", "load_partial(x, 8, 3)"]
    for start, left, call, colour in zip((0, 4, 8), (0.8, 6.6, 12.4), calls, (BLUE, BLUE, ORANGE), strict=True):
        elements = row.part(0, start, 1, min(4, 11 - start))
        vector = paper.grid(padded[:, start : start + 4], left, 4.8)
        paper.mark(elements, colour)
        paper.mark(vector.part(0, 0, 1, int(elements.cols)), colour)
        paper.arrow((elements.centre, elements.bottom + 0.1), (vector.centre, vector.y - 0.1))
        paper.text(vector.centre, 6.4, call, family="monospace", size=10)
    return paper.picture(
        "An array of 11 elements is read as two whole vectors of 4 lanes, and a partial one whose last lane is 0."
    )


def register_tile(filters: int = 4, vectors: int = 2) -> Picture:
    """Sums that stay in registers, for up to 8 filters by 1 or 2 vectors, and the reads that feed them."""
    if filters not in range(1, 9) or vectors not in (1, 2):
        raise KernellabError(f"a tile is drawn with 1 to 8 filters and 1 or 2 vectors, not {filters} and {vectors}")
    paper = Paper(19, 4.2 + 1.3 * filters)
    lefts, right = (5, 9.6)[:vectors], 5 + 4.6 * vectors
    loads, broadcasts = f"{vectors} load{'s' * (vectors > 1)}", f"{filters} broadcast{'s' * (filters > 1)}"
    sums = f"{filters * vectors} multiply-add{'s' * (filters * vectors > 1)}"
    for left, title in zip(lefts, ("left pixels", "right pixels") if vectors > 1 else ("pixels",), strict=True):
        paper.mark(paper.grid(blank(1, 4), left, 1.3, title), BLUE)
    for row in range(filters):
        top = 3.2 + 1.3 * row
        paper.mark(paper.grid(np.array([[f"w{row}"]]), 3, top, label=f"filter {row}"), ORANGE)
        for left in lefts:
            paper.card(Box(left, top, 1, 4), GREEN)
    paper.text(right, 1.8, loads, ha="left", color=BLUE)
    paper.text(right, 3.05 + 0.65 * filters, f"{sums},\ninto sums that\nstay in registers", ha="left", color=GREEN)
    paper.text(3.5, 3.5 + 1.3 * filters, broadcasts, color=GREY)
    return paper.picture(
        f"A register tile of {filters} by {vectors} vectors of sums, one row for each filter. {loads} and {broadcasts} "
        f"feed {sums}."
    )


def fusion() -> Picture:
    """The trips to memory of a convolution and a ReLU, apart and fused."""
    paper = Paper(21, 6.4)
    routes = {"two kernels": ["sums", "memory", "ReLU", "memory"], "fused": ["sums", "ReLU", "memory"]}
    for top, (title, stops) in zip((1, 4), routes.items(), strict=True):
        paper.text(3.4, top + 0.7, title, ha="right", weight="bold")
        for position, stop in enumerate(stops):
            box = Box(4 + 4.3 * position, top, 1.4, 3)
            paper.mark(box, ORANGE if stop == "memory" else GREEN, stop)
            if position:
                paper.arrow((box.x - 1.2, box.middle), (box.x - 0.1, box.middle))
    return paper.picture(
        "With two kernels the sums go to memory, come back for ReLU and go to memory again. Fused, they go there once."
    )
