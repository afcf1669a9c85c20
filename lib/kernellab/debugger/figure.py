"""A comparison as a static picture, for pages that run no script."""

import numpy as np
from matplotlib.figure import Figure, SubFigure

from kernellab.debugger.render import headline
from kernellab.debugger.results import Comparison, LayerErrors, WorstSample
from kernellab.display.picture import Note, Picture
from kernellab.display.planes import colour_bar, largest, show
from kernellab.display.style import BLUE, GREY, RED
from kernellab.faults import Diagnosis

MOST_BARS = 40
LOWEST, HIGHEST = 1e-4, 1e6


def draw(diff: Comparison) -> Picture | Note:
    unwritten = [layer.operator for layer in diff.layers if layer.diagnosis == Diagnosis.NOT_IMPLEMENTED]
    if unwritten:
        return Note(f"No picture yet: it needs your {', '.join(dict.fromkeys(unwritten))}.")
    first = diff.first
    evidence = first.evidence if first else None
    figure = Figure(figsize=(9, 6 if evidence else 3), layout="constrained")
    parts = figure.subfigures(2 if evidence else 1, 1, squeeze=False)[:, 0]
    _bars(parts[0], diff)
    alt = f"Each layer's largest error, as a multiple of what rounding explains. {headline(diff)}"
    if first and evidence:
        _maps(parts[1], first, evidence)
        alt += f" Below are its channel {evidence.channel}: yours, golden's and the difference."
    return Picture.of(figure, alt)


def _bars(part: SubFigure, diff: Comparison) -> None:
    """A deep model shows the layers around the first that diverges."""
    middle = diff.layers.index(diff.first) if diff.first else 0
    start = max(0, min(middle - MOST_BARS // 2, len(diff.layers) - MOST_BARS))
    layers = diff.layers[start : start + MOST_BARS]
    heights = np.nan_to_num([layer.times_limit for layer in layers], nan=0).clip(LOWEST, HIGHEST)
    axes = part.subplots()
    colours = [BLUE if layer.passed else RED for layer in layers]
    bars = axes.bar(range(len(layers)), heights - LOWEST, bottom=LOWEST, color=colours)
    crowded = len(layers) > 14 or any(len(layer.name) > 9 for layer in layers)
    axes.bar_label(bars, list(map(_remark, layers)), size=8, color=GREY, rotation=90 * crowded, padding=2)
    axes.axhline(1, color=GREY, linestyle="dashed", linewidth=1)
    axes.annotate(" limit", (1, 1), xycoords=("axes fraction", "data"), va="center", size=9, color=GREY)
    axes.set(yscale="log", ylim=(LOWEST, HIGHEST), ylabel="error ÷ limit")
    names = [layer.name if len(layer.name) <= 16 else f"…{layer.name[-15:]}" for layer in layers]
    axes.set_xticks(range(len(layers)), names, size=8, rotation=90 * crowded, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    shown = "" if len(layers) == len(diff.layers) else f" ({len(layers)} of {len(diff.layers)})"
    axes.set_title(f"Each layer alone, on golden's input to it{shown}", weight="bold", size=12)


def _remark(layer: LayerErrors) -> str:
    if layer.source == "golden":
        return "golden"
    return (layer.diagnosis or "") if not layer.ran else "" if layer.max_abs_error else "exact"


def _maps(part: SubFigure, layer: LayerErrors, evidence: WorstSample) -> None:
    got, expected = evidence.got[evidence.channel], evidence.expected[evidence.channel]
    with np.errstate(all="ignore"):
        difference = np.where(evidence.wrong[evidence.channel], got - expected, 0)
    signed = bool((got < 0).any() or (expected < 0).any())
    scale = largest(expected) or largest(got)
    planes = {"yours": (got, scale), "golden": (expected, scale), "difference": (difference, largest(difference))}
    for axes, (title, (plane, limit)) in zip(part.subplots(1, 3), planes.items(), strict=True):
        drawn = show(axes, plane, limit, signed=signed or title == "difference")
        colour_bar(drawn, axes, shrink=0.9)
        axes.set_title(title, size=11)
    title = f"{layer.name[-48:]}: sample {layer.sample}, channel {evidence.channel}"
    part.suptitle(title, weight="bold", size=12, parse_math=False)
