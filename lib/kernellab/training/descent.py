"""Stochastic gradient descent with momentum, on MNIST."""

import math
from collections.abc import Collection, Iterable, Iterator
from types import ModuleType

import numpy as np
from numpy.typing import DTypeLike

from kernellab import datasets, exercises, nn
from kernellab.errors import KernellabError, ShapeError
from kernellab.graph import in_order
from kernellab.graph.nodes import Kernels
from kernellab.nn.custom import CustomLayer
from kernellab.nn.dispatch import Dispatch
from kernellab.nn.gradients import backward_name, with_golden

Array = np.ndarray

RATE, MOMENTUM = 0.02, 0.9
BRIGHTEST = 255  # Pixels are divided by this.
LOSS_KERNELS = ("softmax_cross_entropy", "softmax_cross_entropy_backward")


class Descent:
    """A copy of a network with random parameters, which `steps` improves. It takes `images` from 0 to 1."""

    def __init__(
        self, network: nn.Expr, kernels: ModuleType | Kernels, seed: int, dtype: DTypeLike = np.float32
    ) -> None:
        self.network, self.params = _afresh(network, seed, dtype)
        self.kernels, self.dtype = kernels, np.dtype(dtype)

    def steps(self, batches: Iterable[tuple[Array, Array]], count: int, rate: float = RATE) -> Iterator[float]:
        """Take a step on each of `count` batches, and yield its loss. The rate falls evenly to 0."""
        velocity = {key: np.zeros_like(value) for key, value in self.params.items()}
        functions = with_golden(self.kernels)
        for step, (images, labels) in zip(range(count), batches, strict=False):
            logits, backward = nn.differentiate(self.network, self.kernels, images=self._scaled(images))
            labels = labels.astype(np.int64)
            loss, grad = (functions[name](logits, labels) for name in LOSS_KERNELS)
            if np.ndim(loss) or np.asarray(loss).dtype.kind not in "iuf":
                raise ShapeError("softmax_cross_entropy must return one number")
            grads = backward(grad)
            for key in self.params:
                velocity[key] = MOMENTUM * velocity[key] + grads[key]
                self.params[key] = self.params[key] - rate * (1 - step / count) * velocity[key]
            self.network.resolve(self.params)
            yield float(loss)

    def answers(self, images: Array) -> Array:
        chunks = np.array_split(self._scaled(images), math.ceil(len(images) / 250))
        logits = np.concatenate([nn.differentiate(self.network, self.kernels, images=chunk)[0] for chunk in chunks])
        return datasets.answers(logits)

    def _scaled(self, images: Array) -> Array:
        return (images / BRIGHTEST).astype(self.dtype)


def shuffled(images: Array, labels: Array, batch: int, seed: int) -> Iterator[tuple[Array, Array]]:
    """Batches without end. Each pass over the images has a new order."""
    rng = np.random.default_rng([seed, 1])
    while True:
        for chosen in rng.permutation(len(images))[: len(images) // batch * batch].reshape(-1, batch):
            yield images[chosen], labels[chosen]


def kernels_of(network: nn.Expr, named: Collection[str] = ()) -> list[str]:
    """The kernels that a step of training calls. An unused one that is `named` would get credit for golden's work."""
    graph = _afresh(network, 0, np.float32)[0].model().graph([np.zeros((1, 28, 28, 1))])
    if graph.outputs[0].shape != (1, 10):
        raise ShapeError(f"the network must give 10 logits for each digit, but gives shape {graph.outputs[0].shape}")
    known = exercises.names()
    backward = [name for name in map(backward_name, graph.layers) if name in known]
    forward = Dispatch(name for name in named if name in known).names(graph)
    used = list(dict.fromkeys([*forward, *LOSS_KERNELS, *backward]))
    if unused := sorted(set(named) - set(used)):
        raise KernellabError(f"training this network calls no {', '.join(unused)}. Its kernels are: {', '.join(used)}")
    return used


def _afresh(network: nn.Expr, seed: int, dtype: DTypeLike) -> tuple[nn.Expr, dict[str, Array]]:
    """A copy, and its parameters. Biases are 0, and weights have He's variance, which suits ReLU."""
    rng, params = np.random.default_rng(seed), dict[str, Array]()
    for expr in in_order([network]):
        if isinstance(expr.layer, CustomLayer):  # Only its author knows where it should start.
            params |= {key: value.astype(dtype) for key, value in expr.params.items()}
        elif shapes := expr.layer.parameters():
            (weight, shape), (bias, (outputs,)) = shapes.items()
            params[weight] = rng.normal(0, math.sqrt(2 * outputs / math.prod(shape)), shape).astype(dtype)
            params[bias] = np.zeros(outputs, dtype)
    return nn.Expr.from_plain(network.to_plain()).resolve(params), params
