"""Well-known classifiers of (batch, 3, 224, 224) images, as they are deployed: batch norms folded into the weights.

The weights are random, since time doesn't depend on them. Their sizes keep every layer's output near 1.
"""

import zlib

import numpy as np

from kernellab.golden import operators
from kernellab.graph import Node

# MobileNetV2's stages: how many times wider a block is inside, its outputs, the number of blocks, the first stride.
MOBILENET = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]


def resnet18(x: Node) -> Node:
    return _resnet(x, (2, 2, 2, 2), bottlenecks=False)


def resnet50(x: Node) -> Node:
    return _resnet(x, (3, 4, 6, 3), bottlenecks=True)


def mobilenet_v2(x: Node) -> Node:
    x = _relu6(_conv(x, "stem", 32, 3, 2))
    for stage, (expansion, filters, blocks, first_stride) in enumerate(MOBILENET, 1):
        for block in range(blocks):
            name, wide = f"stage{stage}.{block}", expansion * x.shape[1]
            y = _relu6(_conv(x, f"{name}.expand", wide, 1)) if expansion > 1 else x
            y = _relu6(_conv(y, f"{name}.depthwise", wide, 3, 1 if block else first_stride, groups=wide))
            y = _conv(y, f"{name}.project", filters, 1)
            x = operators.binary(x, y, kind="add") if block else y
    return _logits(_relu6(_conv(x, "head", 1280, 1)))


def _resnet(x: Node, stages: tuple[int, ...], bottlenecks: bool) -> Node:
    relu = operators.relu
    x = operators.max_pool2d(relu(_conv(x, "stem", 64, 7, 2)), size=3, stride=2, padding=1, name="pool")
    for stage, blocks in enumerate(stages, 1):
        for block in range(blocks):
            name, width, stride = f"layer{stage}.{block}", 32 << stage, 2 if stage > 1 and not block else 1
            if bottlenecks:
                y = relu(_conv(relu(_conv(x, f"{name}.conv1", width, 1)), f"{name}.conv2", width, 3, stride))
                y = _conv(y, f"{name}.conv3", 4 * width, 1)
            else:
                y = _conv(relu(_conv(x, f"{name}.conv1", width, 3, stride)), f"{name}.conv2", width, 3)
            shortcut = x if x.shape == y.shape else _conv(x, f"{name}.shortcut", y.shape[1], 1, stride)
            x = relu(operators.binary(y, shortcut, kind="add"))
    return _logits(x)


def _parameters(name: str, *shape: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    weight = rng.standard_normal(shape, np.float32)
    return weight / weight[0].size ** 0.5, rng.standard_normal(shape[0], np.float32) / 4


def _conv(x: Node, name: str, filters: int, size: int, stride: int = 1, groups: int = 1) -> Node:
    parameters = _parameters(name, filters, x.shape[1] // groups, size, size)
    return operators.conv2d(x, *parameters, stride=stride, padding=size // 2, groups=groups, name=name)


def _relu6(x: Node) -> Node:
    return operators.unary(x, kind="clip", a=0.0, b=6.0, name="relu6")


def _logits(x: Node) -> Node:
    features = operators.reshaped(operators.reduce(x, kind="mean", axes=(2, 3), name="average"), x.shape[:2])
    return operators.linear(features, *_parameters("logits", 1000, x.shape[1]), name="logits")
