"""Squared paper for diagrams. One unit is one element, and y grows downwards, as row numbers do."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle
from matplotlib.transforms import Bbox, BboxTransformFrom

from kernellab.display.picture import Picture
from kernellab.display.style import BLUE, GREEN, GREY, INK, ORANGE

_INCHES_PER_ELEMENT = 0.38


def number(value: float) -> str:
    return f"{value + 0:.4g}".replace("-", "−")


def term(value: float) -> str:
    """A number inside a sum or a product, where a bare minus sign would be misread."""
    return f"({number(value)})" if value < 0 else number(value)


def products(values: np.ndarray, weights: np.ndarray) -> str:
    return " + ".join(f"{term(value)}·{term(weight)}" for value, weight in zip(values.flat, weights.flat, strict=True))


def listed(array: np.ndarray) -> str:
    """A table's numbers, row by row, for alt text."""
    return " / ".join(", ".join(map(number, row)) for row in array)


def blank(rows: int, cols: int) -> np.ndarray:
    return np.full((rows, cols), "")


def digits(*shape: int, low: int = 0, high: int = 9, seed: int = 0) -> np.ndarray:
    """Small whole numbers to fill a diagram with, the same every time."""
    return np.random.default_rng([seed, *shape]).integers(low, high, shape, endpoint=True)


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    rows: float
    cols: float

    def part(self, row: int, col: int, rows: int = 1, cols: int = 1) -> "Box":
        return Box(self.x + col, self.y + row, rows, cols)

    @property
    def right(self) -> float:
        return self.x + self.cols

    @property
    def bottom(self) -> float:
        return self.y + self.rows

    @property
    def centre(self) -> float:
        return self.x + self.cols / 2

    @property
    def middle(self) -> float:
        return self.y + self.rows / 2


class Paper:
    def __init__(self, width: float, height: float, title: str = "") -> None:
        self._figure = Figure(figsize=(width * _INCHES_PER_ELEMENT, height * _INCHES_PER_ELEMENT))
        # All goes straight on the figure: axes are slow to make, and measure each shape that they are given.
        self._scale = BboxTransformFrom(Bbox([[0, height], [width, 0]])) + self._figure.transFigure
        self.text(width / 2, 0.7, title, weight="bold")

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        if text:
            style = {"ha": "center", "va": "center", "size": 11, "color": INK, **style}
            self._figure.text(x, y, text, transform=self._scale, **style)

    def _rectangle(self, box: Box, **style: Any) -> None:
        self._figure.add_artist(Rectangle((box.x, box.y), box.cols, box.rows, transform=self._scale, **style))

    def grid(self, values: np.ndarray, x: float, y: float, title: str = "", *, label: str = "", border: int = 0) -> Box:
        """Draw a table of numbers, with `label` on its left. The outermost `border` rings are drawn as padding."""
        rows, cols = values.shape
        for (row, col), value in np.ndenumerate(values):
            real = border <= row < rows - border and border <= col < cols - border
            face, line = ("white", "-") if real else ("#eeeeee", ":")
            self._rectangle(Box(x + col, y + row, 1, 1), fc=face, ec="#999999", lw=0.8, ls=line)
            text = value if isinstance(value, str) else number(value)
            size = 11 if len(text) <= 2 else 8.5 if len(text) <= 4 else 7
            self.text(x + col + 0.5, y + row + 0.53, text, size=size, color=INK if real else GREY)
        self.text(x + cols / 2, y - 0.5, title)
        self.text(x - 0.4, y + rows / 2, label, ha="right")
        return Box(x, y, rows, cols)

    def indices(self, box: Box, title: str = "", *, first: int = 0, rows: bool = True, cols: bool = True) -> None:
        """Number the rows and columns of a grid, and put its title above the numbers."""
        for row in range(int(box.rows) if rows else 0):
            self.text(box.x - 0.15, box.y + row + 0.5, number(first + row), size=8.5, color=GREY, ha="right")
        for col in range(int(box.cols) if cols else 0):
            self.text(box.x + col + 0.5, box.y - 0.3, number(first + col), size=8.5, color=GREY)
        self.text(box.centre, box.y - 1, title)

    def mark(self, box: Box, colour: str, text: str = "", line: float = 2.4) -> None:
        """Pick out some elements, by a heavy outline as well as by colour."""
        self._rectangle(box, fc=to_rgba(colour, 0.2), ec=colour, lw=line)
        self.text(box.centre, box.middle, text)

    def mark_product(self, values: Box, factors: Box, result: Box) -> None:
        """Pick out the three parts of a product, in the colours that they have in every diagram."""
        for box, colour in [(values, BLUE), (factors, ORANGE), (result, GREEN)]:
            self.mark(box, colour)

    def card(self, box: Box, colour: str) -> None:
        """A grid whose numbers don't matter. It hides what lies behind it."""
        self._rectangle(box, fc="white")
        for row, col in np.ndindex(int(box.rows), int(box.cols)):
            self._rectangle(box.part(row, col), fc="none", ec="#bbbbbb", lw=0.6)
        self.mark(box, colour)

    def arrow(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        arrow = FancyArrowPatch(
            start, end, arrowstyle="-|>", mutation_scale=13, color=GREY, lw=1.2, transform=self._scale
        )
        self._figure.add_artist(arrow)

    def picture(self, alt: str) -> Picture:
        return Picture.of(self._figure, alt)
