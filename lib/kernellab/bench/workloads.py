"""What gets timed: a network and its float32 input."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from kernellab import datasets, exercises, nn, pretrained
from kernellab.bench import networks
from kernellab.debugger.inputs import InputSource
from kernellab.errors import KernellabError
from kernellab.golden import operators
from kernellab.graph import Graph, Node
from kernellab.graph.model import InputSpec, Model
from kernellab.graph.shapes import Shape
from kernellab.importers import load_model


@dataclass(frozen=True, eq=False)
class Workload:
    title: str
    model: Model
    inputs: list[np.ndarray]
    onnx_file: Path | None = None

    @cached_property
    def graph(self) -> Graph:
        return self.model.graph(self.inputs)

    @property
    def flops(self) -> int:
        return flops_of(self.graph.layers)


def flops_of(layers: Iterable[Node]) -> int:
    """Two for each multiply-add of the definition, however many a kernel really does."""
    return round(sum(2 * math.prod(node.shape) * (node.op.multiply_adds(node) or 0) for node in layers))


def course_cnn(count: int) -> Workload:
    images = datasets.mnist_test()[0][:count].astype(np.float32)
    return Workload(f"course CNN, {count:,} image{'s' * (count > 1)}", datasets.course_cnn().model(), [images])


def convolution(
    shape: Shape, filters: int, size: int, stride: int = 1, padding: int = 0, relu: bool = False
) -> Workload:
    rng = np.random.default_rng(0)
    x, weight, bias = (rng.standard_normal(s, np.float32) for s in (shape, (filters, shape[1], size, size), filters))

    def lower(inputs: dict[str, Node]) -> list[Node]:
        out = operators.conv2d(inputs["x"], weight, bias, stride=stride, padding=padding)
        return [operators.relu(out) if relu else out]

    model = Model((InputSpec("x", (None, *shape[1:])),), ("out",), lower)
    settings = f", stride {stride}" * (stride > 1) + f", padding {padding}" * (padding > 0)
    return Workload(f"{shape}, {filters} filters of {size}×{size}{settings}", model, [x])


def classifier(title: str, network: Callable[[Node], Node]) -> Workload:
    image = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    model = Model((InputSpec("x", (None, *image.shape[1:])),), ("logits",), lambda inputs: [network(inputs["x"])])
    return Workload(f"{title}, one image", model, [image])


def minilm(length: int = 128) -> Workload:
    path = pretrained.file("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    model = load_model(path)
    tokens = np.random.default_rng(0).integers(model.inputs[0].vocabulary, size=(1, length))
    mask, segments = np.ones((1, length), np.float32), np.zeros_like(tokens)
    return Workload(f"all-MiniLM-L6-v2, {length} tokens", model, [tokens, mask, segments], path)


def of_exercise(name: str) -> Workload:
    """Its own workload, as a network of one layer."""
    exercise = exercises.get(name)
    (x, *rest), _ = exercise.timed(seed=0)
    layer = nn.Custom(name, name, **dict(zip(exercise.parameters[1:], rest, strict=False)))
    return Workload(name, layer(nn.Input("x")).model(), [x])


BUILT_IN: dict[str, Callable[[], Workload]] = {
    "cnn": partial(course_cnn, 1000),
    "cnn-one": partial(course_cnn, 1),
    "narrow": partial(convolution, (2, 3, 228, 228), 4, 5),
    "wide": partial(convolution, (8, 128, 28, 28), 128, 3, padding=1),
    "stem": partial(convolution, (1, 3, 224, 224), 64, 7, stride=2, padding=3),
}

# These are slow on the plain contenders, so they run only when they are named.
LARGE: dict[str, Callable[[], Workload]] = {
    "resnet18": partial(classifier, "ResNet-18", networks.resnet18),
    "resnet50": partial(classifier, "ResNet-50", networks.resnet50),
    "mobilenet": partial(classifier, "MobileNetV2", networks.mobilenet_v2),
    "minilm": minilm,
}
TRAINING = "training"  # which has a race of its own


def find(name: str) -> Workload:
    if name in (named := BUILT_IN | LARGE):
        return named[name]()
    if name in exercises.names():
        return of_exercise(name)
    if not (path := Path(name)).exists():
        raise KernellabError(
            f"{name}: no such file. Name an ONNX or Keras file, an exercise, or one of {', '.join([*named, TRAINING])}"
        )
    model, onnx_file = load_model(path), path if path.suffix == ".onnx" else None
    return Workload(path.name, model, InputSource(model, 0, 1, count=1).uniform(), onnx_file)
