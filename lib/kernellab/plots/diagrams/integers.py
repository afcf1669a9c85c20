"""Real numbers as int8: steps, scales and zero points. The numbers come from the goldens of lesson 13's exercises."""

from collections.abc import Mapping, Sequence

import numpy as np

from kernellab import exercises
from kernellab.display.picture import Picture
from kernellab.display.style import BLUE, GREEN, GREY, ORANGE, RED
from kernellab.errors import KernellabError
from kernellab.plots.diagrams.paper import Box, Paper, number, products

_MOST_VALUES, _COLUMN = 8, 2.1


def int8_ranges(*ranges: tuple[float, float]) -> Picture:
    """For each (smallest, largest) value of some data, the real numbers that int8 stands for once it is calibrated."""
    in_order = all(np.shape(each) == (2,) and -np.inf < each[0] < each[1] < np.inf for each in ranges)
    if not (1 <= len(ranges) <= 4 and in_order):
        raise KernellabError("give 1 to 4 ranges, each a pair such as (-1, 4.1) with the smaller number first")
    paper, alt = Paper(24, 0.3 + 4 * len(ranges)), []
    for at, (low, high) in enumerate(ranges):
        scale, zero_point = exercises.get("calibrate").golden(np.array([low, high], float))
        y, start, end = 2.4 + 4 * at, low / scale + zero_point, high / scale + zero_point
        alt.append(f"data from {number(low)} to {number(high)}: scale {number(scale)}, zero point {number(zero_point)}")
        paper.text(13, y - 1.6, alt[-1], weight="bold")
        paper.text(2.6, y - 0.5, "real", ha="right", color=GREY)
        paper.text(2.6, y + 1, "int8", ha="right", color=GREY)
        paper.mark(Box(_along(-128), y, 0.4, _along(127) - _along(-128)), GREY, line=0.8)
        paper.mark(Box(_along(start), y, 0.4, _along(end) - _along(start)), BLUE, line=1)
        for integer in {zero_point, *(end for end in (-128, 127) if abs(end - zero_point) > 20)}:
            paper.mark(Box(_along(integer), y - 0.1, 0.6, 0), ORANGE if integer == zero_point else GREY)
            paper.text(_along(integer), y - 0.5, number(scale * (integer - zero_point)))
            paper.text(_along(integer), y + 1, number(integer))
    return paper.picture(f"Rulers with real numbers above and the integers −128 to 127 below. For {'; '.join(alt)}.")


def quantizing(values: Sequence[float], scale: float, zero_point: int) -> Picture:
    """Up to 8 values on their way to int8 and back."""
    if not (1 <= len(values) <= _MOST_VALUES and scale > 0):
        raise KernellabError(f"give 1 to {_MOST_VALUES} values, and a scale above 0")
    x = np.array(values, float)
    rows = _stages(x / scale, zero_point)
    back = scale * (rows["saturated: the int8"].astype(int) - zero_point)
    title = f"Quantizing with scale {number(scale)} and zero point {number(zero_point)}"
    return _table(title, {"real value": x, **rows, "it stands for": back})


def requantizing() -> Picture:
    """The sums of two channels on their way to int8."""
    sums, multipliers = np.array([3020, -900, 9999, 3020, -900, 9999]), np.repeat([0.01, 0.04], 3)
    rows = {"channel": np.repeat([0, 1], 3), "int32 sum": sums, "multiplier": multipliers}
    return _table("Requantizing to the zero point −128", rows | _stages(sums * multipliers, -128))


def channel_scales() -> Picture:
    """Three channels of weights as int8, with one scale for all and with a scale for each."""
    weight = np.array([[2.54, -1.2, 0.5, 1.86], [0.03, -0.127, 0.004, 0.088], [0.004, 0.002, -0.009, -0.005]])
    quantize = exercises.get("quantize_weights").golden
    each, scales = quantize(weight)
    shared, (scale,) = quantize(weight.reshape(1, -1))
    paper = Paper(24, 10)
    for row, col in np.ndindex(weight.shape):
        paper.mark(Box(7.8 + _COLUMN * col, 1.2 + row, 1, _COLUMN), GREY, number(weight.item(row, col)), line=0.6)
    paper.text(12, 0.6, "weights: one row for each channel", weight="bold")
    left = paper.grid(shared.reshape(weight.shape), 3.5, 6.4, f"one scale for all: {number(scale)}")
    right = paper.grid(each, 14.5, 6.4, "a scale for each")
    paper.mark(left.part(2, 0, 1, 4), RED)
    paper.mark(right.part(2, 0, 1, 4), GREEN)
    paper.arrow((9.5, 4.4), (7.5, 5.4))
    paper.arrow((14.5, 4.4), (15.8, 5.4))
    for row, own in enumerate(scales):
        paper.text(right.right + 0.3, right.y + row + 0.5, f"scale {own:.2g}", ha="left")
    return paper.picture(
        f"Three channels of weights, of very different sizes. With one scale the last becomes {shared[0, -4:].tolist()}"
        f". With a scale of its own it becomes {each[-1].tolist()}."
    )


def int8_neuron() -> Picture:
    """One output of a linear layer, worked out in integers."""
    x, weight, zero_point, bias = np.array([-100, 20, 127, -90]), np.array([55, -3, 127, 40]), -100, 500
    ((total,),) = exercises.get("int8_linear").golden(x[None], weight[None], np.array([bias]), zero_point)
    rows = {"x, in int8": x, "steps from 0": x - zero_point, "one row of weight": weight}
    working = f"{products(x - zero_point, weight)} + bias {bias} = {total}"
    return _table(f"One output, for the zero point {number(zero_point)}", rows, working)


def int8_padding() -> Picture:
    """An image with a border of real zeros, and the same in int8."""
    image, scale, zero_point = np.pad([[1.5, 0, 3], [-1, 2, 0.5]], 1), 0.5, -9
    integers = exercises.get("quantize").golden(image, scale, zero_point)
    paper = Paper(22, 7.6, f"A padding of 1, with scale {scale} and zero point {number(zero_point)}")
    for x, values, title in [(1, image, "real values"), (8.5, integers, "int8"), (16, image / scale, "steps from 0")]:
        paper.mark(paper.grid(values, x, 2.8, title, border=1).part(0, 0, 3, 3), BLUE)
    for x in (6.4, 13.9):
        paper.arrow((x, 4.8), (x + 1.7, 4.8))
    return paper.picture(
        f"An image with a border of zeros. In int8 the border holds the zero point, {number(zero_point)}, which is 0 "
        "steps from 0. The first window covers five elements of the border."
    )


def _along(integer: float) -> float:
    return 4 + 18 * (integer + 128) / 255


def _stages(steps: np.ndarray, zero_point: int) -> dict[str, np.ndarray]:
    return {
        "in steps": steps,
        "rounded": np.rint(steps),
        "plus the zero point": np.rint(steps) + zero_point,
        "saturated: the int8": exercises.get("quantize").golden(steps, 1.0, zero_point),
    }


def _table(title: str, rows: Mapping[str, np.ndarray], working: str = "") -> Picture:
    """Rows of numbers, each with its label. A row of int8 is green."""
    width = _COLUMN * max(map(len, rows.values()))
    paper = Paper(max(width + 6.6, 18), len(rows) + 2 + bool(working), title)
    for row, (label, values) in enumerate(rows.items()):
        paper.text(5.6, 2 + row, label, ha="right")
        for col, value in enumerate(values):
            colour = GREEN if values.dtype == np.int8 else GREY
            paper.mark(Box(6 + _COLUMN * col, 1.5 + row, 1, _COLUMN), colour, number(float(value)), line=0.6)
    paper.text(9, len(rows) + 2.3, working)
    lines = (f"{label}: {', '.join(number(float(value)) for value in values)}" for label, values in rows.items())
    return paper.picture(f"{title}. {'. '.join(lines)}. {working}".strip())
