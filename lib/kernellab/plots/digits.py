"""What a network makes of MNIST's test digits. Name your kernels, as in `conv2d=conv2d`; golden runs the rest."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kernellab import datasets, nn
from kernellab.display.picture import Picture, captioned
from kernellab.display.planes import show
from kernellab.display.style import INK, RED
from kernellab.errors import KernellabError, ShapeError
from kernellab.plots.arrays import MOST_COLUMNS
from kernellab.plots.kernel_runs import note_on_fault, run

MOST_DIGITS = 64


@note_on_fault
def predictions(network: nn.Expr, count: int = 16, **kernels: Any) -> Picture:
    """The first `count` digits, each under the network's answer."""
    images, labels, answers, credit = _classify(network, count, MOST_DIGITS, kernels)
    return digit_grid(images, labels, answers, f"{(answers == labels).sum()} of {count} digits read correctly", credit)


@note_on_fault
def mistakes(network: nn.Expr, count: int = 1000, **kernels: Any) -> Picture:
    """The first few digits that the network gets wrong, among the first `count`."""
    images, labels, answers, credit = _classify(network, count, 10_000, kernels)
    wrong = np.flatnonzero(answers != labels)
    shown = wrong[: 2 * MOST_COLUMNS]
    title = f"{len(wrong):,} of {count:,} digits read wrongly" + (
        f": the first {len(shown)}" * (len(shown) < len(wrong))
    )
    return digit_grid(images[shown], labels[shown], answers[shown], title, credit)


@note_on_fault
def confusion(network: nn.Expr, count: int = 1000, **kernels: Any) -> Picture:
    """For each true digit among the first `count`, how often the network gives each answer."""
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
            axes.text(
                answer, truth, times, ha="center", va="center", color="white" if 3 * times > counts.max() else INK
            )

    errors = counts - np.diag(counts.diagonal())
    truth, answer = np.unravel_index(errors.argmax(), errors.shape)
    worst = f" The commonest mistake is a {truth} read as {answer}: {errors.max()} of them." if errors.any() else ""
    return Picture.of(figure, f"Confusion matrix: {title}.{worst} {credit}")


def _classify(
    network: nn.Expr, count: int, most: int, kernels: Mapping[str, Any]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, str]:
    if not 1 <= count <= most:
        raise KernellabError(f"this picture takes 1 to {most:,} digits, not {count}")
    images, labels = (array[:count] for array in datasets.mnist_test())
    graph = network.model().graph([images])
    if graph.outputs[0].shape != (count, 10):
        raise ShapeError(f"the network must give 10 logits for each digit, but gives shape {graph.outputs[0].shape}")
    (logits,), credit = run(graph, images, kernels)
    return images, labels, datasets.answers(logits), credit


def digit_grid(images: np.ndarray, labels: np.ndarray, answers: np.ndarray, title: str, credit: str) -> Picture:
    rows = max(1, -(-len(images) // MOST_COLUMNS))
    figure = captioned(9, 0.5 + 1.35 * rows, credit)
    figure.suptitle(title, weight="bold", size=12)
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
