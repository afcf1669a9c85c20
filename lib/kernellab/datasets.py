"""MNIST, and the two trained networks of the course."""

from pathlib import Path

import numpy as np

from kernellab import nn

# A wheel carries the data inside the package, and a checkout beside it.
_PACKAGED = Path(__file__).with_name("data")
FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "datasets"
NO_ANSWER = -1


def _load(name: str) -> dict[str, np.ndarray]:
    with np.load(FOLDER / f"{name}.npz") as file:
        return dict(file)


def mnist_test() -> tuple[np.ndarray, np.ndarray]:
    """The 10,000 test images (count, 28, 28, 1), with pixels 0 to 255, and their labels."""
    data = _load("mnist_test")
    return data["images"], data["labels"]


def mnist_train() -> tuple[np.ndarray, np.ndarray]:
    """The first 10,000 training images, and their labels."""
    data = _load("mnist_train")
    return data["images"], data["labels"]


def answers(logits: np.ndarray) -> np.ndarray:
    """The digit that each row of logits stands for, or NO_ANSWER where they aren't all numbers."""
    return np.where(np.isfinite(logits).all(axis=1), logits.argmax(axis=1), NO_ANSWER)


def cnn_params() -> dict[str, np.ndarray]:
    return _load("mnist_params")


def mlp_params() -> dict[str, np.ndarray]:
    return _load("mlp_params")


def course_cnn() -> nn.Expr:
    """The trained CNN, from raw `images` to logits."""
    x = nn.Input2d("images", 28, 28, 1)
    x = nn.ReLU()(nn.Conv2d("c1", 1, 8, 3)(x))
    x = nn.ReLU()(nn.Conv2d("c2", 8, 8, 3)(x))
    x = nn.MaxPool2d(2, 2)(x)
    x = nn.ReLU()(nn.Conv2d("c3", 8, 16, 3)(x))
    x = nn.ReLU()(nn.Conv2d("c4", 16, 16, 3)(x))
    x = nn.MaxPool2d(2, 2)(x)
    return nn.Linear("f", 256, 10)(nn.Flatten()(x)).resolve(cnn_params())


def course_mlp() -> nn.Expr:
    """The trained two-layer network, from raw `images` to logits."""
    x = nn.Flatten()(nn.Input2d("images", 28, 28, 1))
    x = nn.ReLU()(nn.Linear("f1", 784, 64)(x))
    return nn.Linear("f2", 64, 10)(x).resolve(mlp_params())
