"""What a network makes of a few digits, with a student's CUDA kernels on the simulator."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kernellab import datasets, nn, runner
from kernellab.display.picture import Picture
from kernellab.errors import KernellabError
from kernellab.plots.digits import digit_grid
from kernellab.plots.kernel_runs import note_on_fault, run
from kernellab.questions.runner_builder import RunnerBuilder

MOST_DIGITS = 8


class _Simulated(RunnerBuilder):
    """A layer has too many accesses to trace. Nothing is compiled either, so no child is worth keeping."""

    def __init__(self, kernels: Mapping[str, Any], *, lenient: bool = False) -> None:
        super().__init__({}, lenient=lenient)
        self._sessions = {name: runner.Session(kernel, device="cuda") for name, kernel in kernels.items()}

    def call(self, name: str, args: Sequence[Any], shape: tuple[int, ...], *, checked: bool = True) -> np.ndarray:
        with self._sessions[name]:
            return super().call(name, args, shape, checked=False)


@note_on_fault
def predictions_cuda(network: nn.Expr, count: int = 3, **kernels: Any) -> Picture:
    """The first `count` digits, each under the network's answer. Name kernels by layer, as in `relu=cuda_relu`."""
    if not 1 <= count <= MOST_DIGITS:
        raise KernellabError(f"the simulator is slow, so this picture takes 1 to {MOST_DIGITS} digits, not {count}")
    images, labels = (array[:count] for array in datasets.mnist_test())
    (logits,), credit = run(network.model().graph([images]), images, kernels, _Simulated)
    answers = datasets.answers(logits)
    title = f"{(answers == labels).sum()} of {count} digits read correctly, on the simulator"
    return digit_grid(images, labels, answers, title, credit.replace("@njit", "a launch"))
