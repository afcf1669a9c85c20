"""What a network makes of MNIST's test digits."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from kernellab import datasets, nn
from kernellab.display.picture import Picture, captioned
from kernellab.display.planes import show
from kernellab.display.style import INK, RED
from kernellab.errors import KernellabError, ShapeError
from kernellab.exercises.common.layouts import as_nhwc
from kernellab.graph.arrays import TO_NCHW
from kernellab.plots.arrays import MOST_COLUMNS
from kernellab.plots.kernel_runs import SimulatedBuilder, note_on_fault, run
from kernellab.questions.runner_builder import RunnerBuilder, checked
from kernellab.training.descent import kernels_of

MOST_DIGITS, FEW_DIGITS = 64, 8


@note_on_fault
def predictions(network: nn.Expr, count: int = 16, **kernels: Any) -> Picture:
    """A picture of the first `count` digits, up to 64, each under the network's answer."""
    return _grid(*_classify(network, count, MOST_DIGITS, kernels))


@note_on_fault
def predictions_cuda(network: nn.Expr, count: int = 3, **kernels: Any) -> Picture:
    """As `predictions`, for up to 8 digits, on the simulator. Name CUDA kernels by layer, as in `relu=cuda_relu`."""
    if not 1 <= count <= FEW_DIGITS:
        raise KernellabError(f"the simulator is slow, so this picture takes 1 to {FEW_DIGITS} digits, not {count}")
    images, labels, answers, credit = _classify(network, count, FEW_DIGITS, kernels, SimulatedBuilder)
    title = f"{_score(labels, answers)}, on the simulator"
    return _grid(images, labels, answers, credit.replace("@njit", "a launch"), title)


@note_on_fault
def predictions_nhwc(network: nn.Expr, conv2d_nhwc: Callable[..., Any]) -> Picture:
    """As `predictions`, for 8 digits. Each convolution gets NHWC images and HWIO weights."""
    kernels_of(network, ["conv2d"])
    images, labels = (array[:FEW_DIGITS] for array in datasets.mnist_test())
    with checked({"conv2d_nhwc": conv2d_nhwc}) as kernels, np.errstate(all="ignore"):

        def conv2d(*args: Any) -> np.ndarray:
            laid_out = (arg.copy() if isinstance(arg, np.ndarray) else arg for arg in as_nhwc(args))
            return kernels["conv2d_nhwc"](*laid_out).transpose(TO_NCHW)

        logits, _ = nn.differentiate(network, {"conv2d": conv2d}, images=images)
    credit = "Computed by your conv2d_nhwc. Golden filled in the other layers."
    return _grid(images, labels, datasets.answers(logits), credit)


@note_on_fault
def mistakes(network: nn.Expr, count: int = 1000, **kernels: Any) -> Picture:
    """A picture of the first 16 digits that the network gets wrong, among the first `count`."""
    images, labels, answers, credit = _classify(network, count, 10_000, kernels)
    wrong = np.flatnonzero(answers != labels)
    shown = wrong[: 2 * MOST_COLUMNS]
    title = f"{len(wrong):,} of {count:,} digits read wrongly"
    if len(shown) < len(wrong):
        title += f": the first {len(shown)}"
    return _grid(images[shown], labels[shown], answers[shown], credit, title)


@note_on_fault
def confusion(network: nn.Expr, count: int = 1000, **kernels: Any) -> Picture:
    """A picture of how often the network gives each answer for each true digit, among the first `count`."""
    _, labels, answers, credit = _classify(network, count, 10_000, kernels)
    answered = answers != datasets.NO_ANSWER
    counts = np.zeros((10, 10), int)
    np.add.at(counts, (labels[answered], answers[answered]), 1)
    title = f"{counts.trace():,} of {count:,} digits read correctly ({counts.trace() / count:.1%})"
    if not answered.all():
        credit += f" {(~answered).sum():,} digits got no answer, because their logits were NaN or infinite."

    figure = captioned(5.6, 5.2, credit)
    axes = figure.subplots()
    # The root lets a rare mistake show beside the diagonal's hundreds.
    axes.imshow(np.sqrt(counts), cmap="Blues", vmin=0)
    axes.set(xticks=range(10), yticks=range(10), xlabel="the network's answer", ylabel="the true digit")
    axes.set_title(title, weight="bold", size=12)
    for (truth, answer), times in np.ndenumerate(counts):
        if times:
            colour = "white" if 3 * times > counts.max() else INK
            axes.text(answer, truth, times, ha="center", va="center", color=colour)

    errors = counts - np.diag(counts.diagonal())
    truth, answer = np.unravel_index(errors.argmax(), errors.shape)
    worst = f" The commonest mistake is a {truth} read as {answer}: {errors.max()} of them." if errors.any() else ""
    return Picture.of(figure, f"Confusion matrix: {title}.{worst} {credit}")


def _classify(
    network: nn.Expr, count: int, most: int, kernels: Mapping[str, Any], kind: type[RunnerBuilder] = RunnerBuilder
) -> tuple[np.ndarray, np.ndarray, np.ndarray, str]:
    if not 1 <= count <= most:
        raise KernellabError(f"this picture takes 1 to {most:,} digits, not {count}")
    images, labels = (array[:count] for array in datasets.mnist_test())
    graph = network.model().graph([images])
    if graph.outputs[0].shape != (count, 10):
        raise ShapeError(f"the network must give 10 logits for each digit, but gives shape {graph.outputs[0].shape}")
    (logits,), credit = run(graph, images, kernels, kind)
    return images, labels, datasets.answers(logits), credit


def _score(labels: np.ndarray, answers: np.ndarray) -> str:
    return f"{(answers == labels).sum()} of {len(labels)} digits read correctly"


def _grid(images: np.ndarray, labels: np.ndarray, answers: np.ndarray, credit: str, title: str = "") -> Picture:
    title = title or _score(labels, answers)
    rows = max(1, -(-len(images) // MOST_COLUMNS))
    figure = captioned(9, 0.5 + 1.35 * rows, credit, title)
    readings = []
    for index, (image, label, answer) in enumerate(zip(images, labels, answers, strict=True)):
        axes = figure.add_subplot(rows, min(len(images), MOST_COLUMNS), index + 1)
        show(axes, image[:, :, 0])
        said = "?" if answer == datasets.NO_ANSWER else str(answer)
        readings.append(f"{label} as {said}")
        if answer == label:
            axes.set_title(f"{said} ✓", size=11)
        else:
            axes.set_title(f"{said} ✗ (is {label})", size=11, color=RED, weight="bold")
            axes.spines[:].set(color=RED, linewidth=2)
    return Picture.of(
        figure, f"Handwritten digits. {title}. The network reads {', '.join(readings) or 'all rightly'}. {credit}"
    )
