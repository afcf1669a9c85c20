"""What the course CNN loses and saves in int8."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from kernellab import datasets, exercises, runner
from kernellab.display.picture import Picture, captioned
from kernellab.display.style import BLUE, GREY, ORANGE
from kernellab.errors import KernellabError
from kernellab.exercises import Case
from kernellab.exercises.common.exercise import as_tuple
from kernellab.faults import Diagnosis, Fault
from kernellab.plots.int8_network import KERNELS, Int8Network, Kernels, float_values
from kernellab.plots.kernel_runs import note_on_fault
from kernellab.questions.runner_builder import Stopped

_CHUNK = 100  # images in one call


@note_on_fault
def int8_cnn(count: int = 1000, *, calibration: int = 200, **kernels: Any) -> Picture:
    """A picture of the course CNN's bytes, and its accuracy on the first `count` test digits, in float32 and in int8.

    calibration: how many training images choose the scales, up to 1,000.
    kernels: any of lesson 13's six, by name. Golden stands in for those that are left out or not yet written.
    """
    if not (1 <= count <= 10_000 and 1 <= calibration <= 1000):
        raise KernellabError(f"count is 1 to 10,000 and calibration 1 to 1,000, not {count} and {calibration}")
    if unknown := sorted(set(kernels) - set(KERNELS)):
        raise KernellabError(f"the int8 network runs no {', '.join(unknown)}. Its kernels are {', '.join(KERNELS)}")
    packed = {name: runner.pack(kernel) for name, kernel in kernels.items()}
    yours = {name: kernel for name, kernel in packed.items() if not kernel.unwritten}
    for name, kernel in packed.items():
        if not yours and kernel.unwritten:
            raise Stopped(name, kernel.unwritten)

    images, labels = (array[:count] for array in datasets.mnist_test())
    chunks = np.split(images, range(_CHUNK, count, _CHUNK))
    with _running(yours) as functions, np.errstate(all="ignore"):
        network = Int8Network.convert(datasets.mnist_train()[0][:calibration], functions)
        logits = np.concatenate([network.logits(chunk, functions) for chunk in chunks])
    floats = np.concatenate([list(float_values(chunk))[-1] for chunk in chunks])

    credit = f"Computed by your {', '.join(yours)}." if yours else "Computed by golden alone."
    if yours and (filled := [name for name in KERNELS if name not in yours]):
        credit += f" Golden filled in {', '.join(filled)}."
    return _draw(network, labels, floats, logits, f"Training images for calibration: {calibration:,}. {credit}")


@contextmanager
def _running(yours: Mapping[str, runner.Kernel]) -> Iterator[Kernels]:
    """The six kernels as functions. Only shapes are compared: on real data, right kernels differ beside a tie."""
    forms: dict[str, tuple[np.ndarray, ...]] = {}
    goldens = {name: exercises.get(name) for name in KERNELS}

    def call(name: str, *args: Any) -> Any:
        if (key := repr(Case(name, *args))) not in forms or name not in yours:
            forms[key] = goldens[name].expected(args)
        outputs = forms[key]
        if name in yours:
            session.switch(yours[name])
            outcome = session.call(args, checked=False)
            if outcome.fault:
                raise Stopped(name, outcome.fault)
            try:
                got = zip(as_tuple(outcome.value), outputs, strict=True)
                outputs = tuple(np.broadcast_to(it, like.shape).astype(like.dtype, order="C") for it, like in got)
            except (TypeError, ValueError, OverflowError) as error:
                raise Stopped(name, Fault(Diagnosis.WRONG_SHAPE, "Its result has the wrong shape.")) from error
        return outputs if len(outputs) > 1 else outputs[0]

    with runner.Session(None, fresh=False) as session:
        yield {name: partial(call, name) for name in KERNELS}


def _draw(network: Int8Network, labels: np.ndarray, floats: np.ndarray, logits: np.ndarray, credit: str) -> Picture:
    sizes = [sum(array.nbytes for array in datasets.cnn_params().values()), network.nbytes]
    answers = np.array([datasets.answers(floats), datasets.answers(logits)])
    accuracy = 100 * (answers == labels).mean(axis=1)
    title = f"{sizes[1] / sizes[0]:.1%} of the bytes, and {accuracy[1]:.2f}% right where float32 has {accuracy[0]:.2f}%"
    changed = f"The answer changed for {(answers[0] != answers[1]).sum():,} of {len(labels):,} test digits."

    figure = captioned(9, 3.4, f"{changed} {credit}", title)
    size, right, scatter = figure.subplots(1, 3)
    for axes, heights, name, form in [(size, sizes, "bytes", "{:,.0f}"), (right, accuracy, "% read right", "{:.2f}")]:
        axes.bar_label(axes.bar(["float32", "int8"], heights, color=[BLUE, ORANGE]), fmt=form)
        axes.set(title=name, yticks=[], ymargin=0.15)
    scatter.axline((0, 0), slope=1, color=GREY, lw=0.8)
    scatter.plot(floats[:_CHUNK].ravel(), logits[:_CHUNK].ravel(), ".", color=ORANGE, ms=3)
    scatter.set(title=f"logits of {len(floats[:_CHUNK])} digits", xlabel="float32", ylabel="int8")
    alt = f"The course CNN takes {sizes[0]:,} bytes in float32 and {sizes[1]:,} in int8: {title}. {changed} {credit}"
    return Picture.of(figure, alt)
