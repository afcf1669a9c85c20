"""A two-dimensional array as an image."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage


def show(axes: Axes, plane: np.ndarray, scale: float | None = None, *, signed: bool | None = None) -> AxesImage:
    """Zero is white. Ink is black, or red and blue where values have both signs. NaN and infinity are yellow."""
    signed = bool((plane < 0).any()) if signed is None else signed
    scale = scale or largest(plane) or 1.0
    colours = colormaps["RdBu_r" if signed else "gray_r"].with_extremes(bad="yellow")
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_color("#bbbbbb")
    limited = np.where(np.isfinite(plane), np.clip(plane * 1.0, -scale, scale), np.nan)
    return axes.imshow(limited, cmap=colours, vmin=-scale if signed else 0, vmax=scale, interpolation="nearest")


def colour_bar(image: AxesImage, beside: Axes | np.ndarray, **options: Any) -> None:
    """Only its ends and zero are labelled. Automatic ticks change after the layout, and outgrow their room."""
    assert image.figure
    ticks = sorted({0, *image.get_clim()})
    image.figure.colorbar(image, ax=beside, ticks=ticks, format="{x:.3g}", **options).ax.tick_params(labelsize=8)


def show_rows(figure: Figure, rows: Mapping[str, np.ndarray], signed: bool | None = None) -> np.ndarray:
    """Stacks of planes, each as a row beside its name. Returns the grid of axes."""
    grid = figure.subplots(len(rows), max(map(len, rows.values())), squeeze=False)
    for line, (name, planes) in zip(grid, rows.items(), strict=True):
        line[0].set_ylabel(name)
        for axes, plane in zip(line, planes, strict=True):
            show(axes, plane, signed=signed)
    return grid


def largest(values: np.ndarray) -> float:
    return float(np.abs(values[np.isfinite(values)] * 1.0).max(initial=0))
