"""Diagrams of gradients on their way back through each layer."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from kernellab import golden
from kernellab.display.picture import Picture
from kernellab.display.style import BLUE, GREEN, GREY, ORANGE
from kernellab.plots.diagrams.paper import Box, Paper, listed, number


def chain() -> Picture:
    """Values go forward and gradients come back, through a network of one weight."""
    paper = Paper(25, 7, "Values go forward. Gradients come back, times each layer's slope")
    stops = [("x = 5", "30 × 3 = 90"), ("15", "30 × 1 = 30"), ("15", "1 × 30 = 30"), ("loss = 225", "1")]
    for index, (value, gradient) in enumerate(stops):
        x = 2.3 + 6.8 * index
        paper.text(x, 2.2, value, color=BLUE, weight="bold")
        paper.arrow((x - 1.3, 3), (x + 1.3, 3))
        paper.arrow((x + 1.3, 4.4), (x - 1.3, 4.4))
        paper.text(x, 5.2, gradient)
    for index, (layer, slope) in enumerate([("times 3", 3), ("ReLU", 1), ("square", 30)]):
        paper.mark(Box(4 + 6.8 * index, 2.5, 2.4, 3.4), ORANGE, f"{layer}\nslope {slope}", line=1)
    paper.text(12.5, 6.4, "The loss changes 90 times as fast as x does.", size=10, color=GREY)
    return paper.picture(
        "x is 5. Times 3 gives 15, ReLU gives 15, and the square a loss of 225. Going back, the gradient starts at "
        "1 and is multiplied by the slopes 30, 1 and 3, so that of x is 90."
    )


def softmax() -> Picture:
    """Four logits, step by step, to their probabilities and the loss."""
    logits, label = np.array([[1.0, 3.0, 0.0, 2.0]]), 3
    shifted = logits - logits.max()
    rows = {
        "logits": logits,
        "less the largest": shifted,
        "exp": np.exp(shifted).round(2),
        "divided by their sum": special.softmax(logits).round(2),
    }
    loss = golden.softmax_cross_entropy(logits, np.array([label]))
    paper = Paper(20, 8.6, f"From logits to a loss, when the label is {label}")
    for line, (name, values) in enumerate(rows.items()):
        box = paper.grid(values, 7.4, 2.2 + 1.6 * line, label=name)
        if not line:
            paper.indices(box, rows=False)
    paper.mark(box.part(0, label), GREEN)
    paper.text(box.right + 0.5, box.middle, f"loss = −log({rows[name][0, label]}) = {loss:.1f}", ha="left")
    steps = "; ".join(f"{name}: {listed(values)}" for name, values in rows.items())
    return paper.picture(f"Softmax in steps. {steps}. The label is {label}, so the loss is {loss:.1f}.")


def relu_backward() -> Picture:
    """The gradient passes where x was positive, and stops elsewhere."""
    x, grad = np.array([[3, -1, 0], [2, -4, 5]]), np.array([[-2, 7, 4], [6, 1, -3]])
    dx = golden.relu_backward(grad, x)
    paper, boxes, alt = _panels("Only where x was positive", {"x": x, "grad": grad, "dx": dx})
    for row, col in np.argwhere(x > 0):
        paper.mark_product(*(box.part(row, col) for box in boxes))
    return paper.picture(alt)


def linear_backward() -> Picture:
    """One weight's gradient, summed over a batch of two samples."""
    x, grad = np.array([[2, 0, 1, 3], [1, 4, 0, 2]]), np.array([[1, 5, -2], [0, -1, 3]])
    dweight = golden.linear_backward(grad, x, np.zeros((3, 4)))[1]
    note = f"dweight[1, 3] = 3·5 + 2·(−1) = {number(dweight[1, 3])}"
    title = "Weight [1, 3] joined input 3 to output 1, in both samples"
    paper, boxes, alt = _panels(title, {"x": x, "grad": grad, "dweight": dweight}, note)
    paper.mark_product(boxes[0].part(0, 3, 2, 1), boxes[1].part(0, 1, 2, 1), boxes[2].part(1, 3))
    return paper.picture(alt)


def pooling_backward() -> Picture:
    """An element that wins four overlapping windows collects the gradients of all four."""
    x, grad = np.array([[1, 2, 0, 3], [4, 9, 5, 6], [8, -1, -2, 7]]), np.array([[2, 5, -3], [1, 4, 6]])
    dx = golden.max_pool2d_backward(grad[None, None], x[None, None], 2, 1)[0, 0]
    note = f"The 9 won four windows: 2 + 5 + 1 + 4 = {number(dx[1, 1])}"
    paper, boxes, alt = _panels("Size 2, stride 1: the winner takes all", {"x": x, "grad": grad, "dx": dx}, note)
    paper.mark_product(boxes[0].part(1, 1), boxes[1].part(0, 0, 2, 2), boxes[2].part(1, 1))
    return paper.picture(alt)


def convolution_backward() -> Picture:
    """What one element of the gradient adds to dx and to dweight."""
    x, weight = np.array([[1, 2, 0, 3], [4, 1, 5, 2], [0, 3, 2, 1]]), np.array([[1, -1], [2, 3]])
    grad = np.array([[0, 2, 0], [0, 0, 0]])
    dx, dweight, _ = golden.conv2d_backward(grad[None, None], x[None, None], weight[None, None])
    arrays = {"x": x, "weight": weight, "grad": grad, "dx": dx[0, 0], "dweight": dweight[0, 0]}
    note = "Its window of dx gets 2 × the filter, and dweight gets 2 × its window of x."
    paper, boxes, alt = _panels("What one element of grad sends back", arrays, note, given=3)
    for box, colour in [(boxes[0].part(0, 1, 2, 2), BLUE), (boxes[4], BLUE), (boxes[2].part(0, 1), ORANGE)]:
        paper.mark(box, colour)
    for box in (boxes[1], boxes[3].part(0, 1, 2, 2)):
        paper.mark(box, GREEN)
    return paper.picture(alt)


def resize_backward() -> Picture:
    """An element collects the gradients of its four copies."""
    grad = np.array([[1, 2, 0, 3, 5, -1], [4, -1, 2, 2, 0, 1], [0, 3, 1, -2, 2, 2], [1, 1, 4, 0, -3, 6]])
    dx = golden.resize_nearest_backward(grad[None, None], 2, 3, 2, 2)[0, 0]
    note = f"0 + 3 + 2 + 2 = {number(dx[0, 1])}"
    title = "Scale 2: an element collects from its four copies"
    paper, boxes, alt = _panels(title, {"grad": grad, "dx": dx}, note, given=1)
    paper.mark(boxes[0].part(0, 2, 2, 2), ORANGE)
    paper.mark(boxes[1].part(0, 1), GREEN)
    return paper.picture(alt)


def _panels(
    title: str, arrays: Mapping[str, np.ndarray], note: str = "", given: int = 2
) -> tuple[Paper, list[Box], str]:
    """Grids in a row, with an arrow after the first `given`. Returns the paper, the grids and the alt text."""
    gap, rows = 2, max(len(array) for array in arrays.values())
    used = sum(array.shape[1] + gap for array in arrays.values()) - gap
    width = max(used + 2, 19)
    paper = Paper(width, rows + (4.6 if note else 3.4), title)
    boxes, x = [], (width - used) / 2
    for name, array in arrays.items():
        boxes.append(box := paper.grid(array, x, 2.8))
        paper.indices(box, name)
        x = box.right + gap
    paper.arrow((boxes[given - 1].right + 0.2, 3.8), (boxes[given].x - 0.5, 3.8))
    paper.text(width / 2, rows + 3.7, note)
    contents = " ".join(f"{name} is {listed(array)}." for name, array in arrays.items())
    return paper, boxes, f"{title}. {contents} {note}".strip()
