"""Diagrams of what makes a kernel fast: loop order, im2col, vectors, register tiles and fusion."""

import numpy as np

from kernellab import exercises
from kernellab.display.picture import Picture
from kernellab.display.style import BLUE, GREEN, GREY, ORANGE
from kernellab.plots.diagrams.sheet import Box, Sheet, digits


def loop_order() -> Picture:
    """A convolution's innermost loop, over one window and along one row."""
    sheet = Sheet(21, 12.4)
    stories = [
        ("The innermost loop walks the window: one sum, and each step waits for the last", (0, 0, 3, 3), (3, 3), 1),
        ("The innermost loop walks a row: one weight, and six sums that wait for nothing", (0, 1, 1, 6), (1, 1), 6),
    ]
    for top, (title, read, taps, written) in zip((0.6, 6.8), stories, strict=True):
        sheet.text(10.5, top, title, weight="bold", size=10)
        image = sheet.grid(np.full((4, 8), ""), 0.5, top + 1.4, "image")
        weight = sheet.grid(np.full((3, 3), ""), 9.8, top + 1.4, "filter")
        out = sheet.grid(np.full((2, 6), ""), 14.5, top + 1.4, "output")
        sheet.mark_product(image.part(*read), weight.part(*read[:2], *taps), out.part(0, 0, 1, written))
        sheet.text(9.15, top + 2.4, "×")
        sheet.arrow((13, top + 1.9), (14.3, top + 1.9))
    return sheet.picture(
        "Above, a 3 by 3 window times the whole filter gives one output cell. "
        "Below, six neighbouring cells of an image row times one weight are added to a whole output row."
    )


def im2col() -> Picture:
    """The windows of an image become the columns of a matrix, and convolution a matrix product."""
    image = np.arange(12).reshape(1, 3, 4)
    windows = exercises.get("im2col").golden(image, 2, 2)
    sheet = Sheet(20, 12)
    source = sheet.grid(image[0], 1, 1.6, "image")
    columns = sheet.grid(windows, 8, 1.6, "columns: one for each window")
    sheet.arrow((5.3, 3.1), (7.7, 3.1))
    sheet.text(6.5, 2.5, "im2col", family="monospace")
    sheet.mark(source.part(0, 1, 2, 2), BLUE)
    filters = np.array([[1, 0, 0, 1], [0, 1, -1, 0]])
    flat = sheet.grid(filters, 1, 8, "two flattened filters")
    out = sheet.grid(filters @ windows, 8, 8, "np.dot(filters, columns)")
    sheet.arrow((5.3, 9), (7.7, 9))
    sheet.mark_product(columns.part(0, 1, 4, 1), flat.part(0, 0, 1, 4), out.part(0, 1))
    sheet.text(14.4, 3.6, "one row for\neach weight", ha="left", color=GREY)
    sheet.text(14.4, 9, "each row is a\nflat feature map", ha="left", color=GREY)
    sheet.text(10, 11.1, "1·1 + 0·2 + 0·5 + 1·6 = 7")
    return sheet.picture(
        "The six 2 by 2 windows of a 3 by 4 image become the six columns of a matrix. The window 1, 2, 5, 6 is the "
        "second column. The flattened filter 1, 0, 0, 1 times that column gives the output cell 7."
    )


def vectors() -> Picture:
    """Eleven cells, read as two whole vectors and a partial one."""
    values = digits(1, 11, low=-9)
    sheet = Sheet(19, 7.2)
    row = sheet.grid(values, 3, 1.9)
    sheet.indices(row, "an array of 11 cells, and vectors of 4 lanes", rows=False)
    padded = np.pad(values, [(0, 0), (0, 1)])
    calls = ["load(x, 0)", "load(x, 4)", "load_partial(x, 8, 3)"]
    for start, left, call, colour in zip((0, 4, 8), (0.8, 6.6, 12.4), calls, (BLUE, BLUE, ORANGE), strict=True):
        cells, vector = row.part(0, start, 1, min(4, 11 - start)), sheet.grid(padded[:, start : start + 4], left, 4.8)
        sheet.mark(cells, colour)
        sheet.mark(vector.part(0, 0, 1, int(cells.cols)), colour)
        sheet.arrow((cells.centre, cells.bottom + 0.1), (vector.centre, vector.y - 0.1))
        sheet.text(vector.centre, 6.4, call, family="monospace", size=10)
    return sheet.picture(
        "An array of 11 cells is read as two whole vectors of 4 lanes, and a partial one whose last lane is 0."
    )


def register_tile() -> Picture:
    """Eight sums that stay in registers, and the six reads that feed them."""
    sheet = Sheet(19, 9.4)
    for part, left in enumerate((5, 9.6)):
        sheet.mark(sheet.grid(np.full((1, 4), ""), left, 1.3, ("left pixels", "right pixels")[part]), BLUE)
    for row in range(4):
        top = 3.2 + 1.3 * row
        sheet.mark(sheet.grid(np.array([[f"w{row}"]]), 3, top, label=f"filter {row}"), ORANGE)
        for left in (5, 9.6):
            sheet.card(Box(left, top, 1, 4), GREEN)
    sheet.text(14.2, 1.8, "2 loads", ha="left", color=BLUE)
    sheet.text(14.2, 5.6, "8 multiply-adds,\ninto 8 sums that\nstay in registers", ha="left", color=GREEN)
    sheet.text(3.5, 8.7, "4 broadcasts", color=GREY)
    return sheet.picture(
        "A register tile of 4 filters by 2 vectors of pixels. Two loads and four broadcasts feed eight multiply-adds."
    )


def fusion() -> Picture:
    """The trips to memory of a convolution and a ReLU, apart and fused."""
    sheet = Sheet(21, 6.4)
    routes = {"two kernels": ["sums", "memory", "ReLU", "memory"], "fused": ["sums", "ReLU", "memory"]}
    for top, (title, stops) in zip((1, 4), routes.items(), strict=True):
        sheet.text(3.4, top + 0.7, title, ha="right", weight="bold")
        for position, stop in enumerate(stops):
            box = Box(4 + 4.3 * position, top, 1.4, 3)
            sheet.mark(box, ORANGE if stop == "memory" else GREEN, stop)
            if position:
                sheet.arrow((box.x - 1.2, box.middle), (box.x - 0.1, box.middle))
    return sheet.picture(
        "With two kernels the sums go to memory, come back for ReLU and go to memory again. Fused, they go there once."
    )
