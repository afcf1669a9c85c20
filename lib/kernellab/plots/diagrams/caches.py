"""Diagrams of a matrix product and the caches: levels, lines, blocks, tiles and panels."""

import numpy as np

from kernellab.display.picture import Picture
from kernellab.display.style import BLUE, GREEN, GREY, ORANGE
from kernellab.plots.diagrams.paper import Box, Paper, blank, digits, number, products


def _matrices(paper: Paper, a: np.ndarray, b: np.ndarray, out: np.ndarray) -> tuple[Box, Box, Box]:
    left = paper.grid(a, 0.6, 1.2, "a")
    right = paper.grid(b, left.right + 1.4, 1.2, "b")
    result = paper.grid(out, right.right + 1.4, 1.2, "out")
    paper.text(left.right + 0.7, 2.2, "×")
    paper.text(right.right + 0.7, 2.2, "=")
    return left, right, result


def matrix_product() -> Picture:
    """One element of a matrix product, from a row of a and a column of b."""
    a, b = digits(2, 3, low=1, high=5), digits(3, 4, low=1, high=5)
    paper = Paper(15, 5.8)
    left, right, out = _matrices(paper, a, b, a @ b)
    paper.mark_product(left.part(1, 0, 1, 3), right.part(0, 2, 3, 1), out.part(1, 2))
    working = f"out[1, 2] = {products(a[1], b[:, 2])} = {number(a[1] @ b[:, 2])}"
    paper.text(7.5, 5.1, working)
    return paper.picture(f"A 2 by 3 matrix times a 3 by 4 matrix. Row 1 of a and column 2 of b give {working}.")


def cache_lines() -> Picture:
    """The lines that four reads fetch, down a column and along a row."""
    paper = Paper(20, 7)
    walks = [("down a column: 4 reads, 4 misses", 4, 1), ("along a row: 4 reads, 1 miss", 1, 4)]
    for left, (title, rows, cols) in zip((1, 11), walks, strict=True):
        b = paper.grid(blank(4, 8), left, 1.4, title)
        for row in range(rows):
            paper.mark(b.part(row, 0, 1, 4), GREY, line=1.5)
        for step, (row, col) in enumerate(np.ndindex(rows, cols), 1):
            paper.mark(b.part(row, col), ORANGE, str(step))
    paper.text(10, 6.2, "Grey: fetched, and not used yet. A line is drawn with 4 elements; a real one has 16.", size=10)
    return paper.picture("Four reads down a column of b fetch four cache lines. Four reads along a row fetch one.")


def cache_blocks() -> Picture:
    """One block of b, which serves every row of a before the next block is fetched."""
    paper = Paper(24, 9.2)
    a, b, out = _matrices(paper, blank(5, 6), blank(6, 7), blank(5, 7))
    for block, (row, col) in enumerate(np.ndindex(3, 3), 1):
        paper.mark(b.part(2 * row, 3 * col, 2, min(3, 7 - 3 * col)), GREY, line=2)
        paper.text(b.x + 3 * col + 0.5, b.y + 2 * row + 0.5, str(block))
    paper.mark_product(a.part(0, 2, 5, 2), b.part(2, 3, 2, 3), out.part(0, 3, 5, 3))
    note = "Block 5 stays in the cache while every row of a meets it. Blocks 2 and 8 add to the same sums."
    paper.text(12, 8.3, note, size=10)
    return paper.picture(
        "b is cut into nine blocks, of which those at the right edge are narrower. The middle block meets two columns "
        "of a, in every row, and adds to three columns of the output."
    )


def product_tile() -> Picture:
    """One step of a tile of 4 rows by 2 vectors."""
    paper = Paper(25, 8)
    a, b, out = _matrices(paper, blank(4, 5), blank(5, 8), blank(4, 8))
    for row in range(4):
        paper.mark(a.part(row, 2), BLUE)
    for col, name in ((0, "left"), (4, "right")):
        paper.mark(b.part(2, col, 1, 4), ORANGE, name)
        for row in range(4):
            paper.mark(out.part(row, col, 1, 4), GREEN, f"{name}{row}")
    for box, words in ((a, "4 broadcasts"), (b, "2 loads, of 4 lanes here"), (out, "8 vectors of sums, in registers")):
        paper.text(box.centre, 7, words, size=10)
    return paper.picture("Four elements of a column of a and two vectors of a row of b feed eight vectors of sums.")


def panels() -> Picture:
    """A matrix cut into panels, each of which is contiguous."""
    b = np.arange(1, 25).reshape(3, 8)
    paper = Paper(22.4, 5.8)
    source = paper.grid(b, 0.6, 1.2, "b")
    paper.arrow((8.9, 2.7), (10.3, 2.7))
    parts = np.hsplit(np.pad(b, [(0, 0), (0, 1)]), 3)
    for panel, colour in enumerate((BLUE, ORANGE, GREEN)):
        real = min(3, 8 - 3 * panel)
        paper.mark(source.part(0, 3 * panel, 3, real), colour)
        paper.mark(paper.grid(parts[panel], 10.6 + 4 * panel, 1.2, f"panels[{panel}]").part(0, 0, 3, real), colour)
    note = "With a width of 3. In memory the panels read 1, 2, 3, 9, 10, 11, 17, 18, 19, 4, 5, 6, …"
    paper.text(11.2, 5.1, note, size=10)
    return paper.picture("A 3 by 8 matrix is cut into three panels of 3 columns. The last ends in a column of zeros.")


def memory_levels() -> Picture:
    """Registers, three caches and main memory, with typical sizes and waits."""
    levels = [
        ("registers", "1 KB", "no wait"),
        ("cache L1", "32 KB", "4 ticks"),
        ("cache L2", "1 MB", "15 ticks"),
        ("cache L3", "32 MB", "50 ticks"),
        ("main memory", "16 GB", "300 ticks"),
    ]
    paper = Paper(21, 8.2, "Typical sizes, and the wait for one read")
    for level, (name, size, wait) in enumerate(levels):
        box = Box(8.5 - 1.5 * level, 1.5 + 1.25 * level, 1, 4 + 3 * level)
        paper.mark(box, GREEN if level == 0 else ORANGE if level == 4 else BLUE, name, line=1)
        paper.text(box.x - 0.3, box.middle, size, ha="right", size=10)
        paper.text(box.right + 0.3, box.middle, wait, ha="left", size=10)
    return paper.picture(f"Five levels, each larger and slower. {'; '.join(map(', '.join, levels))}.")
