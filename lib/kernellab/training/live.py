"""`kl.train`: train on your own kernels, and watch the loss fall."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kernellab import datasets, nn
from kernellab.checker.builder import Builder
from kernellab.display.picture import Note, Picture
from kernellab.errors import KernellabError, ShapeError
from kernellab.faults import NOT_THEIR_OWN
from kernellab.runner import KernelError
from kernellab.training.descent import RATE, Descent, kernels_of, shuffled
from kernellab.training.loss_curve import loss_curve
from kernellab.training.stop_button import StopButton

REDRAW_SECONDS = 2.0
MOST_STEPS, LARGEST_BATCH = 1_000_000, 1000
_NONE_WRITTEN = "No picture yet: none of these kernels is written. It will appear here once your own code runs."


@dataclass(frozen=True, repr=False)
class Training(Picture):
    """A finished run, which shows as its loss curve. `network` is the trained copy, and takes pixels from 0 to 1."""

    losses: tuple[float, ...]
    accuracy: float
    network: nn.Expr


def train(
    network: nn.Expr,
    steps: int = 1000,
    *,
    batch: int = 16,
    rate: float = RATE,
    seed: int = 0,
    test_digits: int = 1000,
    **kernels: Callable[..., Any],
) -> Training | Note:
    """Train a copy of `network` on MNIST from random parameters, then score it on the first `test_digits` test digits.

    network: from `images` (batch, 28, 28, 1) to logits (batch, 10).
    Name your kernels, as in `conv2d=conv2d`. Golden stands in for the others, and for any that isn't written yet.
    One that fails its check stays in the runner, where it can spoil the training but not the notebook.
    An interrupt ends the run early, with the curve so far. A second one skips the test digits: `accuracy` is NaN.
    Returns a `Training`: the loss curve, with `losses`, `accuracy` and the trained `network`. Or a `Note` on why not.
    """
    counts = {"steps": (steps, MOST_STEPS), "batch": (batch, LARGEST_BATCH), "test_digits": (test_digits, 10_000)}
    for name, (value, most) in counts.items():
        if not isinstance(value, int | np.integer) or not 1 <= value <= most:
            raise KernellabError(f"{name} is a whole number from 1 to {most:,}, not {value!r}")
    if not 0 <= rate < math.inf:
        raise KernellabError(f"rate is a number from 0 up, not {rate!r}")
    needed, builder = kernels_of(network, kernels), Builder(**kernels)
    screen, losses, accuracy = _Screen(), list[float](), math.nan
    images, labels = (array[:test_digits] for array in datasets.mnist_test())
    with StopButton() as stop, np.errstate(all="ignore"), closing(screen):
        try:
            with suppress(KeyboardInterrupt):
                reports = {}
                for number, name in enumerate(kernels, 1):
                    screen.say(f"Checking your {name} ({number} of {len(kernels)})…")
                    reports[name] = stop.before(builder.report)(name)
                yours = [name for name, report in reports.items() if report.diagnosis not in NOT_THEIR_OWN]
                if kernels and not yours:
                    return Note(_NONE_WRITTEN)
                descent = Descent(network, {name: stop.before(builder.function(name)) for name in yours}, seed)
                credit = _credit(needed, yours, [name for name in yours if not reports[name].passed])
                screen.say("Compiling…")
                for loss in descent.steps(shuffled(*datasets.mnist_train(), batch, seed), steps, rate):
                    losses.append(loss)
                    if not math.isfinite(loss):
                        credit = f"The loss became {loss}. Is the rate too large? {credit}"
                        break
                    screen.show(partial(loss_curve, losses, steps, f"Step {len(losses)} of {steps}", credit))
                    stop.heed()
            if not losses:
                return Note("Training stopped at step 0, so there is no curve yet.")
            with suppress(KeyboardInterrupt):  # A second press does without the exam.
                accuracy = float(np.mean(descent.answers(images) == labels))
        except (KernelError, ShapeError) as error:
            return Note(f"No picture: a kernel didn't get through. {error} Its check says more.")
        title = f"After {steps:,} steps" if len(losses) == steps else f"Training stopped at step {len(losses):,}"
        title += "" if math.isnan(accuracy) else f": {accuracy:.1%} of {test_digits:,} test digits read correctly"
        picture = loss_curve(losses, len(losses), title, credit)
    return Training(picture.png, picture.alt, picture.width, tuple(losses), accuracy, descent.network)


def _credit(needed: Sequence[str], yours: Sequence[str], failing: Sequence[str]) -> str:
    if not yours:
        return "Trained by golden alone."
    filled = [name for name in needed if name not in yours]
    credit = f"Golden filled in {', '.join(filled)}." if filled else "Trained by your kernels alone."
    return f"{credit} These fail their checks: {', '.join(failing)}." if failing else credit


class _Screen:
    """One output of a notebook's cell, redrawn now and then. Outside a notebook, it draws nothing."""

    def __init__(self) -> None:
        ipython = sys.modules.get("IPython")
        in_notebook = ipython and hasattr(ipython.get_ipython(), "kernel")
        self._handle = ipython.display.display(Note("Starting…"), display_id=True) if ipython and in_notebook else None
        self._due = 0.0

    def say(self, text: str) -> None:
        if self._handle:
            self._handle.update(Note(text))

    def show(self, draw: Callable[[], Picture]) -> None:
        if self._handle and time.monotonic() >= self._due:
            self._handle.update(draw())
            self._due = time.monotonic() + REDRAW_SECONDS

    def close(self) -> None:
        if self._handle:
            self._handle.update({"text/plain": ""}, raw=True)
