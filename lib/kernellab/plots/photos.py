"""ResNet-18 names a photo."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from kernellab import nn
from kernellab.debugger.inputs import Photo
from kernellab.display.picture import Note, Picture, captioned
from kernellab.display.planes import show
from kernellab.display.style import BLUE
from kernellab.errors import KernellabError
from kernellab.graph import Graph, in_order
from kernellab.nn.custom import CustomLayer
from kernellab.nn.dispatch import Dispatch
from kernellab.plots.kernel_runs import NothingToShow, note_on_fault, run
from kernellab.pretrained import resnet
from kernellab.pretrained.hub import Source, Unavailable
from kernellab.questions.runner_builder import checked

_GUESSES, _CHANNELS = 5, 6


@note_on_fault
def named_photo(
    network: nn.Expr | str | None = None,
    photo: Photo | None = None,
    *,
    source: Source = resnet.MODEL,
    fold: Callable[..., Any] | None = None,
    maps: bool = True,
    **kernels: Any,
) -> Picture | Note:
    """A picture of a photo, ResNet-18's five best names for it, and its feature maps at each size.

    network: a ResNet-18 from `questions.built`, or None for golden's. photo: a file, or None for a cat.
    source: the weights' name on the Hugging Face hub, or their folder. If they can't be had, a note says why.
    fold: a kernel of the exercise fold_batch_norm, which then removes each batch norm before the network runs.
    """
    if isinstance(network, str):
        return Note(f"No picture yet. Your network: {network}")
    pixels = resnet.pixels(photo)
    try:
        params = resnet.parameters(source)
    except Unavailable as error:
        return Note(f"ResNet-18 can't be shown: {error}. Carry on: no point depends on it.")
    *stages, logits = resnet.forward(params, images := resnet.normalized(pixels))
    caption = "Computed by golden alone."
    if network is not None:
        try:
            network = nn.Expr.from_plain(network.to_plain()).resolve(params)
        except KernellabError as error:
            return Note(f"No picture: the weights don't fit your network. Its check says more. {error}")
        (*stages, yours), caption = _run(network, images, fold, kernels)
        caption += f" The logits differ from golden's by at most {np.abs(yours - logits).max():.2g}."
        logits = yours
    return _drawn(pixels, logits[0], [stage[0] for stage in stages] if maps else [], caption)


def _run(network: nn.Expr, images: np.ndarray, fold: Any, kernels: dict[str, Any]) -> tuple[Any, str]:
    """The last feature maps of each size and the logits, and a caption."""
    said = ""
    if fold is not None:
        with checked({"fold_batch_norm": fold}) as calls:
            network, count = _folded(network, calls["fold_batch_norm"])
        said = f"Your fold_batch_norm removed {count} batch norms. "
    graph = network.model().graph([images])
    last = {node.shape[2]: node for node in graph.layers if len(node.shape) == 4 and 1 < node.shape[2] < resnet.SIDE}
    # A block may spell add_relu out with nn's own layers.
    used = {name: kernel for name, kernel in kernels.items() if name not in Dispatch(kernels).unused(graph)}
    graph = Graph(graph.inputs, (*last.values(), *graph.outputs))
    try:
        outputs, credit = run(graph, images, used)
    except NothingToShow:
        if fold is None:
            raise
        outputs, credit = run(graph, images, {})
    return outputs, said + credit


def _folded(network: nn.Expr, fold: Callable[..., Any]) -> tuple[nn.Expr, int]:
    """A copy in which each convolution has taken in the batch norm that follows it, and how many did."""
    copies: dict[nn.Expr, nn.Expr] = {}
    count = 0
    for expr in in_order([network]):
        layer, inputs, params = expr.layer, [copies[source] for source in expr.inputs], expr.params
        if isinstance(layer, CustomLayer) and "epsilon" in layer.settings and isinstance(inputs[0].layer, nn.Conv2d):
            conv, count = inputs[0], count + 1
            statistics = (params[f"{layer.name}.{key}"] for key in ("scale", "shift", "mean", "variance"))
            arrays = (array.astype(np.float64) for array in (*conv.params.values(), *statistics))
            params = dict(zip(conv.params, fold(*arrays, layer.settings["epsilon"]), strict=True))
            layer, inputs = conv.layer, list(conv.inputs)
        copies[expr] = layer(*inputs)
        copies[expr].params = params
    return copies[network], count


def _drawn(pixels: np.ndarray, logits: np.ndarray, stages: list[np.ndarray], caption: str) -> Picture:
    figure = captioned(8, 2.7 + 1.25 * len(stages), caption)
    heights = [2.3, 1.25 * len(stages)]
    top, below = figure.subfigures(2, squeeze=False, height_ratios=heights).flat if stages else (figure, None)
    image, bars = top.subplots(1, 2, width_ratios=[1, 1.6])
    image.imshow(pixels)
    image.set_axis_off()
    if np.isfinite(logits).all():
        best, names = np.argsort(-logits)[:_GUESSES], resnet.class_names()
        shares = special.softmax(logits)[best]
        drawn = bars.barh(range(_GUESSES), shares, color=BLUE, tick_label=[names[index] for index in best])
        bars.bar_label(drawn, fmt="{:.1%}", padding=3)
        answer = ", ".join(f"{names[index]} {share:.1%}" for index, share in zip(best, shares, strict=True))
    else:
        answer = "none, because its logits aren't all numbers"
        bars.text(0, 2, "No name: its logits aren't all numbers")
    bars.set(xlim=(0, 1.15), ylim=(_GUESSES - 0.5, -0.5), xticks=[], title="ResNet-18's best names")
    bars.spines[["top", "right", "bottom"]].set_visible(False)
    alt = f"A photo, and ResNet-18's best names for it: {answer}."
    if below:
        below.suptitle("Feature maps that vary most. Darker is larger.", size=11)
        for line, planes in zip(below.subplots(len(stages), _CHANNELS, squeeze=False), stages, strict=True):
            with np.errstate(all="ignore"):
                liveliest = np.argsort(-planes.std(axis=(1, 2)))[:_CHANNELS]
            for axes, channel in zip(line, liveliest, strict=True):
                show(axes, planes[channel])
            line[0].set_ylabel("{} maps\nof {}×{}".format(*planes.shape), rotation=0, ha="right", va="center")
        alt += f" Below are feature maps, from {stages[0].shape[1]} elements a side down to {stages[-1].shape[1]}."
    return Picture.of(figure, f"{alt} {caption}")
