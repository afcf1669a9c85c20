"""Questions that run a network on the kernels that they name, and compare it with golden."""

from typing import Any

import numpy as np

from kernellab import datasets, exercises, nn
from kernellab.errors import KernellabError
from kernellab.faults import Diagnosis
from kernellab.golden.operators.movement import Movement
from kernellab.golden.rounding import NO_ERROR, Rounding
from kernellab.graph import Graph, Node, in_order
from kernellab.nn.custom import CustomLayer
from kernellab.nn.dispatch import Dispatch
from kernellab.questions.finding import Finding
from kernellab.questions.runner_builder import RunnerBuilder, Stopped, require_named


class _NetworkQuestion:
    """Scores nothing unless every kernel named is the student's own, and runs safely on these inputs."""

    def __init__(self, network: nn.Expr, count: int, /, **kernels: Any) -> None:
        require_named(kernels)
        if count < 1:
            raise KernellabError(f"a question needs at least one image, not {count}")
        self.network, self.count, self.kernels = network, count, kernels

    @property
    def title(self) -> str:
        raise NotImplementedError

    def ask(self, seed: int) -> Finding:
        network, images = self._draw(np.random.default_rng(seed))
        graph = network.model().graph([images])
        Dispatch(self.kernels).require_used(graph)
        try:
            with RunnerBuilder(self.kernels) as builder:
                (got,) = builder.run(graph, images)
        except Stopped as stop:
            return stop.finding(self.title, _advice([stop.kernel]))
        return self._compare(got, graph, images)

    def _draw(self, rng: np.random.Generator) -> tuple[nn.Expr, np.ndarray]:
        images, _ = datasets.mnist_test()
        return self.network, images[rng.choice(len(images), self.count, replace=False)]

    def _compare(self, got: np.ndarray, graph: Graph, images: np.ndarray) -> Finding:
        """Each image whose every output is right, to within rounding, earns its share."""
        expected, allowed = golden_with_tolerance(graph, images)
        wrong = ~(np.abs(got - expected) <= allowed)
        right = int((~wrong.reshape(len(wrong), -1).any(axis=1)).sum())
        summary = f"{right} of {self.count} images match golden."
        if right == self.count:
            return Finding(self.title, 1.0, None, summary)
        element = tuple(map(int, np.argwhere(wrong)[0]))
        evidence = (
            f"out{list(element)} is {got[element]:.12g}, expected {expected[element]:.12g} "
            f"(rounding could explain {allowed[element]:.1g}).\n{_advice(list(self.kernels))}"
        )
        return Finding(self.title, right / self.count, Diagnosis.OTHER, summary, evidence)


class Outputs(_NetworkQuestion):
    """Does the network give golden's outputs, for `count` random images and random parameters?"""

    @property
    def title(self) -> str:
        shapes = [str(expr.shape[1:]) for expr in in_order([self.network])[1:] if expr.shape]
        return f"{' + '.join(self.kernels)} from {shapes[0]} to {shapes[-1]}"

    def _draw(self, rng: np.random.Generator) -> tuple[nn.Expr, np.ndarray]:
        # A copy takes the parameters, so that the hidden ones never stay in the caller's network.
        network = nn.Expr.from_plain(self.network.to_plain())
        exprs = in_order([network])
        if exprs[0].shape is None:
            raise KernellabError("the network must start with nn.Input2d, so that its input's shape is known")
        params = {}
        for expr in exprs:
            for key, shape in expr.layer.parameters().items():
                if isinstance(expr.layer, CustomLayer):  # Nothing falls below zero that wasn't, such as a variance.
                    params[key] = expr.params[key] * rng.uniform(0.5, 2, shape) + rng.uniform(0, 1, shape)
                else:
                    params[key] = rng.normal(size=shape)
        network.resolve(params)
        # Most values are negative, so that every image has windows with nothing above zero.
        return network, rng.normal(-1, 1, (self.count, *exprs[0].shape[1:]))


class Logits(_NetworkQuestion):
    """Does the trained network give golden's logits, for `count` digits of MNIST's test set?"""

    title = "logits"


class Labels(_NetworkQuestion):
    """Does the trained network give golden's labels, for `count` digits of MNIST's test set?

    Guessing agrees with a tenth of them, so credit starts above a half.
    """

    title = "labels"

    def _compare(self, got: np.ndarray, graph: Graph, images: np.ndarray) -> Finding:
        (expected,) = RunnerBuilder({}).run(graph, images)
        agree = int((datasets.answers(got) == expected.argmax(axis=1)).sum())
        summary = f"{agree:,} of {self.count:,} are the same as golden's."
        if agree == self.count:
            return Finding(self.title, 1.0, None, summary)
        share = max(2 * agree / self.count - 1, 0.0)
        return Finding(self.title, share, Diagnosis.OTHER, summary, _advice(list(self.kernels)))


def golden_with_tolerance(graph: Graph, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Golden's output, and how far from it each element of a right answer can be.

    A layer adds its exercise's tolerance to the error that it inherits. The most that it can inherit is its own
    output for that error, with every weight positive and no bias. For other layers than the course's, it is measured.
    """
    values = {node: x.astype(np.float64) for node, x in (graph.constants | {graph.inputs[0]: images}).items()}
    errors = {node: np.zeros(x.shape) for node, x in values.items()}
    for node in graph.layers:
        arrays = [values[source] for source in node.inputs]
        values[node] = node.golden(*arrays)
        if isinstance(node.op, Movement) and len(arrays) == 1:
            errors[node] = node.golden(errors[node.inputs[0]])
        elif node.op.name in exercises.built_in() and (args := node.arguments(*arrays)):
            worst = (np.abs(arrays[1]), np.zeros_like(arrays[2])) if len(arrays) == 3 else ()
            own = exercises.get(node.op.name).tolerance(args, [values[node]])[0]
            errors[node] = node.golden(errors[node.inputs[0]], *worst) + own
        else:
            own = Rounding(node, arrays, [NO_ERROR] * len(arrays), values[node], np.dtype(np.float64)).limit()
            errors[node] = _inherited(node, arrays, [errors[source] for source in node.inputs], values[node]) + own
    return values[graph.outputs[0]], errors[graph.outputs[0]]


def _inherited(node: Node, inputs: list[np.ndarray], errors: list[np.ndarray], output: np.ndarray) -> np.ndarray:
    """Four times the most that any element moves when the inputs move by their errors, all one way or at random."""
    rng, most = np.random.default_rng(0), 0.0
    for signs in ([1], [-1], [1, -1], [1, -1]):
        moved = (x + error * rng.choice(signs, x.shape) for x, error in zip(inputs, errors, strict=True))
        with np.errstate(all="ignore"):
            distance = np.abs(node.golden(*moved) - output)
        most = distance.max(initial=most, where=np.isfinite(distance))
    return np.full(output.shape, 4 * most)


def _advice(kernels: list[str]) -> str:
    if len(kernels) > 1:
        return "To find the cause, run kl.check on each kernel."
    return f'To see more, run kl.check({kernels[0]}, "{kernels[0]}").'
