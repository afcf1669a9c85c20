"""ResNet-18, trained on ImageNet: its parameters, its input, its classes, and golden's run of it."""

from collections.abc import Mapping

import numpy as np
from PIL import Image

from kernellab import datasets, golden
from kernellab.debugger.inputs import Photo, upright
from kernellab.golden import operators
from kernellab.pretrained.hub import Source, Unavailable, weights

MODEL = "timm/resnet18.a1_in1k"
# As in the model's config.json.
SIDE, _CROPPED = 224, 0.95
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_WIDTHS = (64, 128, 256, 512)
_STATISTICS = {"scale": "weight", "shift": "bias", "mean": "running_mean", "variance": "running_var"}


def class_names() -> list[str]:
    """ImageNet's 1,000 classes, in the order of the logits."""
    return datasets.load("imagenet")["names"].tolist()


def pixels(photo: Photo | None = None) -> np.ndarray:
    """The middle of a photo's file, or else of a cat's photo, as (224, 224, 3) from 0 to 255."""
    image = Image.fromarray(datasets.load("imagenet")["cat"]) if photo is None else upright(photo).convert("RGB")
    # Only the middle is kept, so a long thin strip needn't be enlarged whole.
    image = _middle(image, np.minimum(image.size, 8 * min(image.size)))
    width, height = (int(SIDE / _CROPPED) * side // min(image.size) for side in image.size)
    return np.asarray(_middle(image.resize((width, height), Image.Resampling.BICUBIC), np.array([SIDE, SIDE])))


def normalized(image: np.ndarray) -> np.ndarray:
    """From `pixels` to the network's input, (1, 224, 224, 3)."""
    return ((image / 255 - _MEAN) / _DEVIATION)[None]


def parameters(source: Source = MODEL) -> dict[str, np.ndarray]:
    """The parameters by `nn`'s names, such as "layer1.0.bn1.variance". Each convolution gets a bias of zeros."""
    stored, params = weights(source), {}

    def take(key: str, *shape: int) -> np.ndarray:
        if key not in stored or stored[key].shape != shape:
            raise Unavailable(f"{source}: this isn't ResNet-18, which has {key} of shape {shape}")
        return stored.pop(key)

    def pair(conv: str, norm: str, filters: int, channels: int, size: int) -> None:
        their_conv, their_norm = conv.replace("shortcut", "downsample.0"), norm.replace("shortcut_bn", "downsample.1")
        params[f"{conv}.weight"] = take(f"{their_conv}.weight", filters, channels, size, size)
        params[f"{conv}.bias"] = np.zeros(filters, np.float32)
        params.update({f"{norm}.{ours}": take(f"{their_norm}.{key}", filters) for ours, key in _STATISTICS.items()})

    pair("conv1", "bn1", channels := 64, 3, 7)
    for name, filters in _blocks():
        pair(f"{name}.conv1", f"{name}.bn1", filters, channels, 3)
        pair(f"{name}.conv2", f"{name}.bn2", filters, filters, 3)
        if channels != filters:
            pair(f"{name}.shortcut", f"{name}.shortcut_bn", filters, channels, 1)
        channels = filters
    params |= {"fc.weight": take("fc.weight", 1000, channels), "fc.bias": take("fc.bias", 1000)}
    for key in [key for key in stored if not key.endswith("num_batches_tracked")]:
        raise Unavailable(f"{source}: this isn't ResNet-18, which has no {key}")
    return params


def forward(params: Mapping[str, np.ndarray], images: np.ndarray) -> list[np.ndarray]:
    """images: (batch, 224, 224, 3). Golden's feature maps after the first ReLU and each stage, and then its logits."""

    def layer(x: np.ndarray, conv: str, norm: str, stride: int) -> np.ndarray:
        weight = params[f"{conv}.weight"]
        x = golden.conv2d(x, weight, params[f"{conv}.bias"], stride, weight.shape[2] // 2)
        scale, shift, mean, variance = (params[f"{norm}.{key}"][:, None, None].astype(x.dtype) for key in _STATISTICS)
        return operators.batch_norm.golden(x, scale, shift, mean, variance, 1e-5)

    stops = [golden.relu(layer(images.transpose(0, 3, 1, 2), "conv1", "bn1", 2))]
    x = golden.max_pool2d(stops[0], 3, 2, padding=1)
    for name, filters in _blocks():
        stride = filters // x.shape[1]
        inner = golden.relu(layer(x, f"{name}.conv1", f"{name}.bn1", stride))
        if stride > 1:
            x = layer(x, f"{name}.shortcut", f"{name}.shortcut_bn", stride)
        x = golden.relu(x + layer(inner, f"{name}.conv2", f"{name}.bn2", 1))
        stops += [x] if name.endswith(".1") else []
    return [*stops, golden.linear(x.mean(axis=(2, 3)), params["fc.weight"], params["fc.bias"])]


def _blocks() -> list[tuple[str, int]]:
    return [(f"layer{stage}.{block}", width) for stage, width in enumerate(_WIDTHS, 1) for block in range(2)]


def _middle(image: Image.Image, size: np.ndarray) -> Image.Image:
    left, top = np.round((image.size - size) / 2)
    return image.crop((left, top, left + size[0], top + size[1]))
