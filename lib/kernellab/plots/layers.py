"""What comes out of one kernel, or of a network's layers."""

from typing import Any

import numpy as np

from kernellab import datasets, nn
from kernellab.debugger.inputs import given, model_of
from kernellab.debugger.maps import channels_last
from kernellab.display.picture import Picture, captioned
from kernellab.display.planes import largest, show
from kernellab.display.style import BLUE, ORANGE
from kernellab.errors import KernellabError, ShapeError
from kernellab.graph import Graph
from kernellab.graph.arrays import TO_NCHW
from kernellab.graph.model import Model
from kernellab.nn.dispatch import Dispatch
from kernellab.plots.arrays import MOST_COLUMNS, side_by_side
from kernellab.plots.kernel_runs import note_on_fault, run
from kernellab.questions.runner_builder import RunnerBuilder
from kernellab.questions.steps import exercise_for


@note_on_fault
def result(kernel: Any, exercise: str, *args: Any) -> Picture:
    """A picture of `kernel(*args)` beside golden's result, which is (height, width) or (batch, channels, rows, cols).

    Of a batch, the first image's channels are shown.
    """
    args = tuple(np.ascontiguousarray(arg, np.float64) if isinstance(arg, np.ndarray) else arg for arg in args)
    expected = exercise_for(exercise).expected(args)[0]
    if expected.ndim not in (2, 4):
        raise ShapeError(f"only a plane or a batch of images can be drawn, but {exercise} gives shape {expected.shape}")
    with RunnerBuilder({exercise: kernel}, lenient=True) as builder:
        yours = builder.call(exercise, args, expected.shape)
    if expected.ndim == 2:
        yours, expected = yours[None, None], expected[None, None]
    return _channels(yours[0], expected[0], f"The result of {exercise}", "")


@note_on_fault
def feature_maps(network: nn.Expr | Model, layer: str, index: int = 0, *, image: Any = None, **kernels: Any) -> Picture:
    """A picture of the channels that leave `layer` for test digit `index`: yours, golden's, and the difference.

    image: a photo's file, or an array as the network takes it, in place of the digit. Its first sample is shown.
    """
    (image,) = given(network, [_digit(index) if image is None else image], {})
    graph = model_of(network).graph([image := image[:1]])
    with_maps = {node.name: node for node in graph.layers if len(node.shape) == 4 and node.op.name != "transpose"}
    if layer not in with_maps:
        raise KernellabError(f"no layer {layer!r} makes feature maps. These do: {', '.join(with_maps) or 'none'}")
    part = Graph(graph.inputs, (with_maps[layer],))
    later = set(Dispatch(kernels).unused(part)) - set(Dispatch(kernels).unused(graph))
    (yours,), credit = run(part, image, {name: kernel for name, kernel in kernels.items() if name not in later})
    (expected,), _ = run(part, image, {})
    if with_maps[layer] in channels_last(graph):
        yours, expected = yours.transpose(TO_NCHW), expected.transpose(TO_NCHW)
    return _channels(yours[0], expected[0], f"Feature maps after {layer}", credit)


@note_on_fault
def journey(network: nn.Expr, index: int = 0, **kernels: Any) -> Picture:
    """A picture of test digit `index` on its way: feature maps after each ReLU and pooling, then the logits."""
    image = _digit(index)
    graph = network.model().graph([image])
    stops = [node for node in graph.layers[1:] if len(node.shape) == 4 and node.op.name != "conv2d"]
    (*maps, logits), credit = run(Graph(graph.inputs, (*stops, *graph.outputs)), image, kernels)
    names = [
        f"{node.inputs[0].name}, ReLU" if node.op.name == "relu" else "pooling" if "pool" in node.op.name else node.name
        for node in stops
    ]

    figure = captioned(8, 0.85 * len(stops) + 2.6, credit)
    grid = figure.add_gridspec(len(stops) + 2, MOST_COLUMNS, height_ratios=[1] * (len(stops) + 1) + [1.3])
    for row, (name, planes) in enumerate([("input", image.transpose(0, 3, 1, 2)), *zip(names, maps, strict=True)]):
        for col, plane in enumerate(planes[0, :MOST_COLUMNS]):
            axes = figure.add_subplot(grid[row, col])
            show(axes, plane, largest(planes))
            if col == 0:
                axes.set_ylabel(f"{name}\n{planes.shape[1:]}", rotation=0, ha="right", va="center")
    bars, answer = figure.add_subplot(grid[-1, :]), int(logits.argmax())
    heights = np.nan_to_num(logits.ravel(), posinf=0, neginf=0)
    bars.bar(range(logits.size), heights, color=[ORANGE if digit == answer else BLUE for digit in range(logits.size)])
    bars.set_xticks(range(logits.size))
    bars.set_ylabel(f"logits\nlargest: {answer}", rotation=0, ha="right", va="center")
    bars.spines[["top", "right"]].set_visible(False)
    stages = "; ".join(f"{name}, shape {planes.shape[1:]}" for name, planes in zip(names, maps, strict=True))
    return Picture.of(figure, f"A digit's feature maps after {stages}. The largest logit is {answer}'s. {credit}")


def _digit(index: int) -> np.ndarray:
    images, _ = datasets.mnist_test()
    if not 0 <= index < len(images):
        raise KernellabError(f"the test digits are numbered 0 to {len(images) - 1}, not {index}")
    return images[index : index + 1]


def _channels(yours: np.ndarray, expected: np.ndarray, title: str, credit: str) -> Picture:
    """When there are too many channels to show, those that differ are never the ones left out."""
    agree = np.isclose(yours, expected, rtol=0, atol=largest(expected) * 1e-9).all(axis=(1, 2))
    shown = np.sort(np.argsort(agree, kind="stable")[:MOST_COLUMNS])
    if len(shown) < len(expected):
        title += f" ({len(shown)} of {len(expected)} channels)"
    return side_by_side(yours[shown], expected[shown], [f"channel {channel}" for channel in shown], title, credit)
