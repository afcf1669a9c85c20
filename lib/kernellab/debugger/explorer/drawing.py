"""Turn pen strokes into a digit that is framed as MNIST's are."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

SIDE, BOX, PEN = 28, 20, 2.6
FINENESS = 8


def digit(strokes: Sequence[Sequence[Sequence[float]]]) -> np.ndarray:
    """Strokes are lists of (x, y). The result is (28, 28), 0 to 1, scaled to 20 elements and centred on its mass."""
    lines = [np.asarray(stroke, np.float64).reshape(-1, 2) for stroke in strokes if len(stroke)]
    if not lines:
        return np.zeros((SIDE, SIDE))
    points = np.concatenate(lines)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    scale = (BOX - PEN) / (np.ptp(points, axis=0).max() or 1)
    sheet = Image.new("L", (SIDE * FINENESS,) * 2)
    pen, radius = ImageDraw.Draw(sheet), PEN * FINENESS / 2
    for line in lines:
        placed = ((line - middle) * scale + SIDE / 2) * FINENESS
        pen.line(placed.ravel().tolist(), fill=255, width=round(2 * radius))
        for x, y in placed:
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=255)
    ink = np.asarray(sheet.reduce(FINENESS)) / 255
    return ndimage.shift(ink, np.round(SIDE / 2 - np.array(ndimage.center_of_mass(ink))), order=0)
