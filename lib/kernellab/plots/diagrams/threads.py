"""What each thread of a CUDA launch reads and writes."""

import numpy as np

from kernellab import golden
from kernellab.display.picture import Picture
from kernellab.display.style import BLUE, GREEN, GREY, ORANGE, RED
from kernellab.plots.diagrams.paper import Box, Paper, blank, digits


def thread_line() -> Picture:
    """Three blocks of four threads copy ten elements."""
    elements, threads, blocks = 10, 4, 3
    paper, values = Paper(18, 9.4), digits(1, elements, low=1)
    paper.grid(values, 4, 0.6, label="x")
    local = paper.grid(np.tile(np.arange(threads), (1, blocks)), 4, 3.5, label="threadIdx.x")
    paper.grid(np.arange(blocks * threads)[None], 4, 4.5, label="cuda.grid(1)")
    paper.grid(values, 4, 7.4, label="out")
    for block, colour in enumerate((BLUE, ORANGE, GREEN)):
        paper.mark(local.part(0, block * threads, 2, threads), colour)
        paper.text(4 + (block + 0.5) * threads, 3.1, f"block {block}")
    for element in range(blocks * threads):
        if element < elements:
            paper.arrow((4.5 + element, 1.65), (4.5 + element, 2.8))
            paper.arrow((4.5 + element, 5.6), (4.5 + element, 7.35))
        else:
            paper.text(4.5 + element, 6.2, "✗", color=RED)
    paper.text(14.2, 7.3, "spare threads:\nno element to copy", ha="left", color=RED, size=10)
    return paper.picture(
        "Three blocks of four threads, numbered 0 to 11 in the grid. Threads 0 to 9 each read one element of x and "
        "write the same element of out. Threads 10 and 11 are spare: there is no such element."
    )


def thread_windows() -> Picture:
    """Each thread of a max pool reads one window."""
    paper, values = Paper(21, 7.4), digits(4, 6)
    x = paper.grid(values, 1, 1.4, "x")
    out = paper.grid(golden.max_pool2d(values[None, None], 2, 2)[0, 0], 16, 2.4, "out")
    threads = paper.grid(np.arange(6).reshape(2, 3), 10, 2.4, "threads")
    for (row, col), colour in [((0, 0), BLUE), ((1, 2), ORANGE)]:
        for box in (x.part(2 * row, 2 * col, 2, 2), threads.part(row, col), out.part(row, col)):
            paper.mark(box, colour)
    _reads_and_writes(paper, x, threads, out)
    paper.text(10.5, 6.5, "In an output 3 wide, thread 5 has row 5 // 3 = 1 and column 5 % 3 = 2.")
    return paper.picture(
        "Six threads pool a 4 by 6 image. Thread 0 reads the top left 2 by 2 window and writes output element (0, 0). "
        "Thread 5 reads the bottom right window and writes element (1, 2)."
    )


def thread_rows() -> Picture:
    """Each thread of a linear layer reads a row of x and a row of the weight."""
    paper, rows, weights = Paper(21, 9.4), digits(2, 4, high=4), digits(3, 4, high=4)
    x, weight = paper.grid(rows, 2, 1.2, "x"), paper.grid(weights, 2, 4.7, "weight")
    places = np.array([[f"{col},{row}" for col in range(3)] for row in range(2)])
    threads = paper.grid(places, 9, 3, "threads (col, row)")
    out = paper.grid(golden.linear(rows, weights, np.zeros(3)), 15, 3, "out")
    for box in (x.part(1, 0, 1, 4), weight.part(2, 0, 1, 4), threads.part(1, 2), out.part(1, 2)):
        paper.mark(box, ORANGE)
    _reads_and_writes(paper, x, threads, out)
    paper.text(10.5, 8.6, "Thread (2, 1) computes out[1, 2]: CUDA names the column first. The bias is 0 here.")
    return paper.picture(
        "A grid of threads 3 wide and 2 high. Thread (2, 1) reads row 1 of x and row 2 of the weight, and writes "
        "out[1, 2]."
    )


def thread_overlap() -> Picture:
    """How many threads of a convolution read each pixel."""
    paper = Paper(21, 9.2)
    across = np.convolve(np.ones(4), np.ones(3))
    x = paper.grid(np.outer(across, across), 1, 1.4, "x: threads that read each pixel")
    threads = paper.grid(np.arange(16).reshape(4, 4), 9.7, 2.4, "threads")
    out = paper.grid(blank(4, 4), 16.3, 2.4, "out")
    for col, colour in [(1, BLUE), (2, ORANGE)]:
        for box in (x.part(1, col, 3, 3), threads.part(1, col), out.part(1, col)):
            paper.mark(box, colour)
    _reads_and_writes(paper, x, threads, out)
    paper.text(10.5, 8.4, "With a 3×3 filter, 16 threads make 144 reads of 36 pixels.")
    return paper.picture(
        "Sixteen threads convolve a 6 by 6 image with a 3 by 3 filter. The windows of threads 5 and 6 have six pixels "
        "in common. A corner pixel is read once, and a middle one nine times: 144 reads in all."
    )


def thread_tile() -> Picture:
    """A block loads a tile together, waits, and then reads its windows from the tile."""
    paper = Paper(24, 10.4)
    loaders = np.arange(16).reshape(4, 4)[np.ix_(np.arange(6) % 4, np.arange(6) % 4)]
    tile = paper.grid(loaders, 1.5, 2, "1. Load the tile\n")
    paper.mark(tile.part(0, 0, 4, 4), GREEN)
    paper.text(tile.centre, 9.1, "Which thread loads each element.\nThe halo takes a second turn.", size=10)
    paper.text(12, 1.25, "2. Wait")
    paper.mark(Box(11.9, 2, 6, 0.2), GREY)
    paper.text(12, 9.1, "cuda.syncthreads()", size=10, family="monospace")
    again = paper.grid(loaders, 16.5, 2, "3. Read windows from it\n")
    paper.mark(again.part(1, 1, 3, 3), BLUE)
    paper.text(again.centre, 9.1, "Thread 5's window holds elements\nthat eight other threads loaded.", size=10)
    paper.arrow((8, 5), (11.4, 5))
    paper.arrow((12.6, 5), (16, 5))
    return paper.picture(
        "A block of 4 by 4 threads loads a 6 by 6 tile: one element each, then the two extra rows and columns. After "
        "syncthreads, thread 5 reads a 3 by 3 window of the tile, of which eight elements were loaded by other threads."
    )


def _reads_and_writes(paper: Paper, source: Box, threads: Box, out: Box) -> None:
    for left, right, verb in [(source, threads, "read"), (threads, out, "write")]:
        paper.arrow((left.right + 0.3, threads.middle), (right.x - 0.3, threads.middle))
        paper.text((left.right + right.x) / 2, threads.middle - 0.5, verb, size=10, color=GREY)
