"""MNIST, and the two trained networks of the course."""

from functools import cache
from pathlib import Path

import numpy as np

from kernellab import nn

# A wheel carries the data inside the package, and a checkout beside it.
_PACKAGED = Path(__file__).with_name("data")
FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "datasets"
NO_ANSWER = -1


def load(name: str) -> dict[str, np.ndarray]:
    """The arrays of a file in FOLDER. They are copies, so a caller may change them."""
    return {key: array.copy(order="K") for key, array in _unpacked(name).items()}


@cache
def _unpacked(name: str) -> dict[str, np.ndarray]:
    with np.load(FOLDER / f"{name}.npz") as file:
        return dict(file)


def mnist_test() -> tuple[np.ndarray, np.ndarray]:
    """The test images, (10000, 28, 28, 1) with pixels from 0 to 255, and their labels, (10000,)."""
    data = load("mnist_test")
    return data["images"], data["labels"]


def mnist_train() -> tuple[np.ndarray, np.ndarray]:
    """The first training images, (10000, 28, 28, 1) with pixels from 0 to 255, and their labels, (10000,)."""
    data = load("mnist_train")
    return data["images"], data["labels"]


def answers(logits: np.ndarray) -> np.ndarray:
    """The digit that each row of logits stands for, or NO_ANSWER where they aren't all numbers."""
    return np.where(np.isfinite(logits).all(axis=1), logits.argmax(axis=1), NO_ANSWER)


def cnn_params() -> dict[str, np.ndarray]:
    """The parameters of `course_cnn` by name: "c1.weight" (8, 1, 3, 3), "c1.bias" (8,), and so on to c4 and f."""
    return load("mnist_params")


def mlp_params() -> dict[str, np.ndarray]:
    """The parameters of `course_mlp` by name: "f1.weight" (64, 784), "f2.weight" (10, 64), and their biases."""
    return load("mlp_params")


def course_cnn() -> nn.Expr:
    """The trained CNN, from raw `images` (batch, 28, 28, 1) to logits (batch, 10)."""
    x = nn.Input2d("images", 28, 28, 1)
    x = nn.ReLU()(nn.Conv2d("c1", 1, 8, 3)(x))
    x = nn.ReLU()(nn.Conv2d("c2", 8, 8, 3)(x))
    x = nn.MaxPool2d(2, 2)(x)
    x = nn.ReLU()(nn.Conv2d("c3", 8, 16, 3)(x))
    x = nn.ReLU()(nn.Conv2d("c4", 16, 16, 3)(x))
    x = nn.MaxPool2d(2, 2)(x)
    return nn.Linear("f", 256, 10)(nn.Flatten()(x)).resolve(cnn_params())


def course_mlp() -> nn.Expr:
    """The trained two-layer network, from raw `images` (batch, 28, 28, 1) to logits (batch, 10)."""
    x = nn.Flatten()(nn.Input2d("images", 28, 28, 1))
    x = nn.ReLU()(nn.Linear("f1", 784, 64)(x))
    return nn.Linear("f2", 64, 10)(x).resolve(mlp_params())
