"""A race of one step of training: forward, the loss, backward, and the update with momentum."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from kernellab import datasets, golden
from kernellab.bench import racing, timing, workloads
from kernellab.errors import import_extra
from kernellab.training.descent import BRIGHTEST, MOMENTUM, RATE, Descent, shuffled

BATCH = 64
TITLE = f"one training step of the course CNN, {BATCH} images"
STEPS = 10**12  # so many that the rate never falls

# It takes a step, and returns the parameters.
Step = Callable[[], list[np.ndarray]]


def batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    return itertools.cycle(itertools.islice(shuffled(*datasets.mnist_train(), BATCH, seed=0), 100))


def start() -> dict[str, np.ndarray]:
    return Descent(datasets.course_cnn(), {}, seed=0).params


def on_kernels(kernels: ModuleType) -> Step:
    descent = Descent(datasets.course_cnn(), kernels, seed=0)
    steps = descent.steps(batches(), STEPS)

    def step() -> list[np.ndarray]:
        next(steps)
        return list(descent.params.values())

    return step


def on_pytorch(threads: int, memory_format: str) -> Step:
    torch = import_extra("torch", "torch")
    torch.set_num_threads(threads)
    functional, fed = torch.nn.functional, batches()

    def laid_out(array: np.ndarray, *order: int) -> Any:
        tensor = torch.from_numpy(array).permute(order or tuple(range(array.ndim)))
        return tensor.clone(memory_format=getattr(torch, memory_format)) if array.ndim == 4 else tensor

    params = {key: laid_out(value).requires_grad_() for key, value in start().items()}
    optimiser, arrays = torch.optim.SGD(params.values(), RATE, MOMENTUM), [p.detach().numpy() for p in params.values()]

    def step() -> list[np.ndarray]:
        images, labels = next(fed)
        x = laid_out((images / BRIGHTEST).astype(np.float32), 0, 3, 1, 2)
        for name in ("c1", "c2", "c3", "c4"):
            x = functional.conv2d(x, params[f"{name}.weight"], params[f"{name}.bias"]).relu_()
            x = functional.max_pool2d(x, 2) if name in ("c2", "c4") else x
        logits = functional.linear(x.flatten(1), params["f.weight"], params["f.bias"])
        optimiser.zero_grad()
        functional.cross_entropy(logits, torch.from_numpy(labels.astype(np.int64))).backward()
        optimiser.step()
        return arrays

    return step


def first_change(step: Step) -> np.ndarray:
    return np.concatenate([(after - before).ravel() for after, before in zip(step(), start().values(), strict=True)])


def race(threads: int, rounds: int) -> racing.Race:
    """A contender races if its first step moves the parameters as golden's does."""
    expected = first_change(on_kernels(golden))

    def ours(kernels: ModuleType) -> racing.Entry:
        return (step := on_kernels(kernels)), "", racing.agrees(first_change(step), expected)

    def pytorch() -> racing.Entry:
        steps = {name: on_pytorch(threads, name) for name in ("contiguous_format", "channels_last")}
        right = all(racing.agrees(first_change(step), expected) for step in steps.values())
        best = timing.fastest(steps)
        return steps[best], best, right

    modules = {"NumPy": golden, "engine": racing.installed_engine()}
    entries = {name: partial(ours, module) for name, module in modules.items() if module}
    # The two gradients of a product each take as many operations as the product.
    flops = 3 * workloads.course_cnn(BATCH).flops
    return racing.Race(TITLE, flops, racing.timed(entries | {"PyTorch": pytorch}, threads, rounds))
