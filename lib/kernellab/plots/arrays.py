"""Pictures of plain arrays: images, filters, and yours beside golden's."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from kernellab import golden
from kernellab.display.picture import Picture, captioned
from kernellab.display.planes import colour_bar, largest, show, show_rows
from kernellab.display.style import ORANGE
from kernellab.errors import ShapeError

MOST_COLUMNS = 8


def pixels(image: np.ndarray, top: int = 6, left: int = 5) -> Picture:
    """image: (height, width). A picture of it, and of the numbers in the 8×8 patch at row `top` and column `left`."""
    _require_rank(image, 2, "an image")
    patch = image[top : top + 8, left : left + 8]
    if min(top, left) < 0 or not patch.size:
        raise ShapeError(f"an image of shape {image.shape} has no row {top}, column {left}")
    figure = Figure(figsize=(7.6, 3.8), layout="constrained")
    whole, close = figure.subplots(1, 2)
    show(whole, image)
    whole.add_patch(Rectangle((left - 0.5, top - 0.5), *patch.shape[::-1], fill=False, ec=ORANGE, lw=2))
    whole.set(title="the image", xlabel="column", ylabel="row")
    whole.set(xticks=range(0, image.shape[1], 5), yticks=range(0, image.shape[0], 5))
    show(close, patch, largest(image))
    close.set_title("the numbers inside the square")
    close.set_xticks(range(patch.shape[1]), map(str, range(left, left + patch.shape[1])))
    close.set_yticks(range(patch.shape[0]), map(str, range(top, top + patch.shape[0])))
    for (row, col), value in np.ndenumerate(patch):
        colour = "white" if abs(value) > largest(image) / 2 else "black"
        close.text(col, row, f"{value:.3g}", ha="center", va="center", size=9, color=colour)
    return Picture.of(
        figure,
        f"An image of {image.shape[0]} by {image.shape[1]} pixels, beside the numbers in a patch that starts at row "
        f"{top}, column {left}. They run from {patch.min():g}, drawn lightest, to {patch.max():g}, drawn darkest.",
    )


def gallery(planes: Mapping[str, np.ndarray]) -> Picture:
    """planes: images (height, width) by their titles. A picture of them side by side, each under title and shape."""
    figure = Figure(figsize=(2.4 * len(planes), 3), layout="constrained")
    for axes, (title, plane) in zip(figure.subplots(1, len(planes), squeeze=False)[0], planes.items(), strict=True):
        _require_rank(plane, 2, title)
        show(axes, plane)
        axes.set_title(f"{title}\n{plane.shape}", size=11, parse_math=False)
    titles = "; ".join(f"{title}, {plane.shape[0]} by {plane.shape[1]}" for title, plane in planes.items())
    return Picture.of(figure, f"Images side by side: {titles}.")


def filters(weight: np.ndarray, image: np.ndarray | None = None, *, label: str = "filter") -> Picture:
    """A picture of the first input channel of up to eight filters, and of the feature map that each makes of `image`.

    weight: (filters, channels, rows, cols), image: (height, width, channels).
    """
    _require_rank(weight, 4, "a bank of filters")
    weight = weight[:MOST_COLUMNS]
    rows = {label: weight[:, 0]}
    alt = f"{len(weight)} {label}s of {weight.shape[2]} by {weight.shape[3]} weights, red if positive and blue if not."
    if image is not None:
        _require_rank(image, 3, "an image with its channels")
        rows["feature map"] = golden.conv2d(image.transpose(2, 0, 1)[None], weight, np.zeros(len(weight)))[0]
        alt += " Under each is the feature map that it makes from one image."
    figure = captioned(9, 1.25 * len(rows) + 0.3, "Red is positive, blue is negative, and white is zero.")
    for index, axes in enumerate(show_rows(figure, rows, signed=True)[0]):
        axes.set_title(str(index), size=10)
    return Picture.of(figure, alt)


def side_by_side(yours: np.ndarray, expected: np.ndarray, names: Sequence[str], title: str, caption: str) -> Picture:
    """Two stacks of planes of one shape, as three rows: yours, golden and the difference."""
    with np.errstate(all="ignore"):
        difference = yours - expected
    scale, error = largest(expected) or 1.0, largest(difference)
    verdict = f"The largest difference is {error:.3g}, among values of up to {scale:.3g}."
    if not np.isfinite(yours).all():
        verdict += " Yellow elements are NaN or infinite."
    # Rounding alone should look blank, so the scale of the difference never gets that fine.
    rows = {"yours": (yours, scale), "golden": (expected, scale), "difference": (difference, max(error, scale * 1e-4))}
    signed = bool((yours < 0).any() or (expected < 0).any())
    single = len(names) == 1
    figure = captioned(9, 3 if single else 3.9, f"{verdict} {caption}".strip(), title)
    grid = figure.subplots(1, 3, squeeze=False).T if single else figure.subplots(3, len(names))
    for line, (label, (planes, limit)) in zip(grid, rows.items(), strict=True):
        for axes, plane in zip(line, planes, strict=True):
            drawn = show(axes, plane, limit, signed=signed or label == "difference")
        colour_bar(drawn, line, aspect=16 if single else 8, pad=0.02)
        line[0].set(**{"title" if single else "ylabel": label})
    if not single:
        for axes, name in zip(grid[0], names, strict=True):
            axes.set_title(name, size=10)
    return Picture.of(figure, f"{title}: yours, golden's, and the difference between them. {verdict} {caption}".strip())


def _require_rank(array: np.ndarray, rank: int, what: str) -> None:
    if np.ndim(array) != rank or not np.size(array):
        raise ShapeError(f"to be drawn, {what} needs {rank} axes and some elements, but has shape {np.shape(array)}")
