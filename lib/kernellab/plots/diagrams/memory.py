"""Diagrams of shapes and layouts: what lies where in memory."""

import numpy as np

from kernellab import golden
from kernellab.display.picture import Picture
from kernellab.display.style import BLUE, GREEN, GREY, ORANGE, RED
from kernellab.golden.forward import nearest_sources
from kernellab.plots.diagrams.paper import Paper


def views() -> Picture:
    """A view shares an array's memory, and a copy has its own."""
    paper = Paper(23, 7.4, "A view is another shape for the same memory")
    elements = np.arange(6)[None]
    shared, own = paper.grid(elements, 4.2, 5), paper.grid(elements, 15.8, 5)
    paper.mark(shared, BLUE)
    paper.mark(own, ORANGE)
    paper.text(shared.centre, 6.7, "the memory of x")
    paper.text(own.centre, 6.7, "new memory")
    arrays = [("x", (1, 2, 1, 3), 3.2, 6), ("a view", (2, 3), 11, 8.4), ("a copy", (2, 3), own.centre, own.centre)]
    for name, shape, x, target in arrays:
        paper.text(x, 2.4, f"{name}\nshape {shape}")
        paper.arrow((x, 3.3), (target, 4.85))
    return paper.picture(
        "x, of shape (1, 2, 1, 3), and a view of shape (2, 3) share the same six elements. A copy has six of its own."
    )


def strides() -> Picture:
    """One image of 2×2 pixels and three channels in both layouts, and the step along each axis."""
    colours = {"R": RED, "G": GREEN, "B": BLUE}
    labels = np.array([[[f"{name}{2 * row + col}" for col in range(2)] for row in range(2)] for name in colours])
    layouts = {"NCHW": (labels, (4, 1, 2)), "NHWC": (labels.transpose(1, 2, 0), (1, 3, 6))}
    paper = Paper(20, 11, "From R0, how many elements to the next channel, column and row?")
    for line, (title, (elements, steps)) in enumerate(layouts.items()):
        memory = paper.grid(elements.reshape(1, -1), 4, 1.8 + 4.7 * line, label=title)
        for col, label in enumerate(elements.flat):
            paper.mark(memory.part(0, col), colours[label[0]], line=1)
        for down, (axis, step) in enumerate(zip(("channel", "column", "row"), steps, strict=True)):
            y = memory.bottom + 0.6 + 0.85 * down
            paper.arrow((memory.x + 0.4, y), (memory.x + 0.6 + step, y))
            paper.text(memory.x + 0.8 + step, y, f"next {axis}: {step}", ha="left", size=10)
    return paper.picture(
        "Four pixels of three channels in memory. In NCHW the next channel is 4 elements on, the next column 1 and the "
        "next row 2. In NHWC they are 1, 3 and 6 elements on."
    )


def hwio() -> Picture:
    """What one place of the window adds to one output pixel."""
    pixel, taps = np.array([[2, 0, 1]]), np.array([[1, 0, -1, 2], [3, 1, 0, -2], [0, 2, 1, 1]])
    paper = Paper(23, 7.6, "One place of the window: a pixel's channels meet a small matrix")
    paper.mark(paper.grid(pixel, 2, 4, "one pixel of x"), BLUE)
    paper.mark(matrix := paper.grid(taps, 9, 3, "its weights"), ORANGE)
    paper.mark(paper.grid(pixel @ taps, 17, 4, "added to one output pixel"), GREEN)
    paper.text(7, 4.5, "×", size=16)
    paper.arrow((13.6, 4.5), (16.4, 4.5))
    notes = [(3.5, 5.6, "3 channels"), (matrix.centre, 6.6, "3 channels by 4 filters"), (19, 5.6, "4 filters")]
    for x, y, note in notes:
        paper.text(x, y, note, size=10, color=GREY)
    return paper.picture("A pixel's 3 channels times a 3 by 4 matrix of weights give 4 sums, one for each filter.")


def resize(scale: float = 1.5) -> Picture:
    """A row of six elements, resized by `scale`, with an arrow from each source to its copies."""
    row = np.array([[7, 2, 5, 9, 4, 1]])
    out = golden.resize_nearest(row[None, None], 1, scale)[0, 0]
    sources = nearest_sources(row.size, scale)
    width = max(out.size + 6, 18)
    paper = Paper(width, 8, f"Scale {scale:g}: output element i copies element int(i / {scale:g})")
    source = paper.grid(row, (width - row.size) / 2, 2.2, label="input")
    target = paper.grid(out, (width - out.size) / 2, 5.8, label="output")
    paper.indices(source, rows=False)
    for col, origin in enumerate(sources):
        paper.arrow((source.x + origin + 0.5, source.bottom), (target.x + col + 0.5, target.y))
        paper.text(target.x + col + 0.5, target.bottom + 0.35, str(col), size=8.5, color=GREY)
    return paper.picture(
        f"At scale {scale:g}, a row of 6 elements becomes {out.size}, copies of elements {sources.tolist()}."
    )
