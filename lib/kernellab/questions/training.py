"""The question that trains a network for a few steps on the kernels that it names, beside golden."""

from itertools import islice
from typing import Any

import numpy as np

from kernellab import datasets, nn
from kernellab.errors import KernellabError
from kernellab.faults import Diagnosis
from kernellab.questions.finding import Finding
from kernellab.questions.runner_builder import Stopped, checked, require_named
from kernellab.training.descent import Descent, kernels_of, shuffled

BATCH = 2
TOLERANCE = 1e-8  # Of a parameter's largest change. Rounding in float64 stays a million times below it.


class Steps:
    """Do `count` steps of training give golden's losses and parameters? Golden runs the kernels that aren't named."""

    def __init__(self, network: nn.Expr, count: int, /, **kernels: Any) -> None:
        require_named(kernels)
        if count < 1:
            raise KernellabError(f"a question needs at least one step, not {count}")
        kernels_of(network, kernels)
        self.network, self.count, self.kernels = network, count, kernels

    def ask(self, seed: int) -> Finding:
        # Blank paper ties every pooling window, and right kernels may settle a tie differently. Noise leaves none.
        noise = np.random.default_rng(seed)
        drawn = islice(shuffled(*datasets.mnist_train(), BATCH, seed), self.count)
        batches = [(images + noise.normal(0, 8, images.shape), labels) for images, labels in drawn]
        reference = Descent(self.network, {}, seed, np.float64)
        start = dict(reference.params)
        expected = list(reference.steps(batches, self.count))
        try:
            with checked(self.kernels) as kernels, np.errstate(all="ignore"):
                yours = Descent(self.network, kernels, seed, np.float64)
                losses = list(yours.steps(batches, self.count))
        except Stopped as stop:
            return stop.finding("training", "Its check says more.")

        strayed = [
            key
            for key, value in reference.params.items()
            if not np.abs(yours.params[key] - value).max() <= TOLERANCE * np.abs(value - start[key]).max() + 1e-14
        ]
        pairs = enumerate(zip(losses, expected, strict=True), 1)
        lines = [f"step {step}: your loss is {got:.6f}, and golden's is {loss:.6f}" for step, (got, loss) in pairs]
        if not strayed and np.allclose(losses, expected, rtol=TOLERANCE, atol=0):
            summary = f"after {self.count} steps, every parameter matches golden's."
            return Finding("training", 1.0, None, summary, "\n".join(lines))
        lines += [f"These differ: {', '.join(strayed) or 'the losses'}.", "To find the cause, check each kernel."]
        summary = f"after {self.count} steps, it has left golden's."
        return Finding("training", 0.0, Diagnosis.OTHER, summary, "\n".join(lines))
