"""Inputs for a network: uniform noise, MNIST's digits, or a file's contents."""

import math
import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from kernellab import datasets
from kernellab.errors import KernellabError, ShapeError
from kernellab.graph.model import InputSpec, Model
from kernellab.graph.shapes import Shape
from kernellab.nn import Expr

NOISE_SAMPLES = 4
DIGIT_SAMPLES = 100
MAX_ELEMENTS = 1 << 28
PILLOW_MODES = {1: "L", 3: "RGB", 4: "RGBA"}

Photo = str | os.PathLike | Image.Image


def model_of(network: Model | Expr) -> Model:
    if not isinstance(network, Model | Expr):
        raise KernellabError(f"expected an nn expression or the result of kl.load_model, not {type(network).__name__}")
    return network.model() if isinstance(network, Expr) else network


def photos(network: Model | Expr, *photos: Photo, mean: ArrayLike = 0, std: ArrayLike = 1) -> np.ndarray:
    """Files or Pillow images as one batch for the network: its size, its channels and its layout.

    Black is 0 and white is 1, or 255 for an `nn` network. Each channel is then (x - mean) / std.
    """
    if not photos:
        raise KernellabError("give at least one photo")
    return InputSource(network).fitted([upright(photo) for photo in photos], mean, std)


def given(network: Model | Expr, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[np.ndarray]:
    """One array for each input. A photo, or a list of them, may stand for one."""

    def array(value: Any) -> Any:
        items = value if isinstance(value, list | tuple) else [value]
        return photos(network, *items) if items and all(isinstance(item, Photo) for item in items) else value

    return model_of(network).bind([*map(array, args)], {name: array(value) for name, value in kwargs.items()})


def parse_shapes(texts: Sequence[str]) -> dict[str, Shape]:
    """From "NAME=1,3,32,32". A shape without a name goes under ""."""
    shapes = {}
    for text in texts:
        name, _, numbers = text.rpartition("=")
        sizes = numbers.replace("x", ",").strip("()[] ").split(",")
        if not all(size.strip().isdecimal() and int(size) for size in sizes):
            raise KernellabError(f"--shape {text}: expected sizes such as 1,3,32,32 or NAME=1,3,32,32")
        shapes[name] = tuple(map(int, sizes))
    return shapes


@dataclass(frozen=True)
class InputSource:
    """Each method returns one array for each of the network's inputs."""

    network: Model | Expr
    low: float | None = None
    high: float | None = None
    count: int | None = None
    dtype: str = "float32"
    shapes: Mapping[str, Shape] = field(default_factory=dict)

    @cached_property
    def model(self) -> Model:
        model = model_of(self.network)
        names = [spec.name for spec in model.inputs]
        for name in self.shapes.keys() - {"", *names}:
            raise KernellabError(f"--shape: there is no input {name}. The inputs are: {', '.join(names)}")
        return model

    def uniform(self, seed: int = 0) -> list[np.ndarray]:
        low, high = self._range(-1, 1)
        model, rng = self.model, np.random.default_rng(seed)
        shapes = [self._shape(spec) for spec in model.inputs]
        for spec, shape in zip(model.inputs, shapes, strict=True):
            if spec.static:
                raise KernellabError(f"input {spec.name}: its values decide shapes, so give them in a .npz")
            if shape is None or None in shape[1:]:
                raise KernellabError(
                    f"input {spec.name}: the model leaves its shape open, as {spec.shape}. "
                    f"Give an array, or one such as --shape {spec.name}=1,3,32,32"
                )
        known = [tuple(size or 1 for size in shape or ()) for shape in shapes]
        single = all(shape[:1] == (1,) for shape in known)
        if self.count or (single and not self.shapes):
            batched = [(self.count or NOISE_SAMPLES, *shape[1:]) for shape in known]
            known = batched if self.count or _accepts(model, batched) else known
        _refuse_huge(sum(map(math.prod, known)), "these inputs")
        arrays = (
            rng.integers(spec.vocabulary, size=shape) if spec.vocabulary else rng.uniform(low, high, shape)
            for spec, shape in zip(model.inputs, known, strict=True)
        )
        return [array.astype(self.dtype) for array in arrays]

    def digits(self) -> list[np.ndarray]:
        images, _ = datasets.mnist_test()
        if (self.count or 0) > len(images):
            raise KernellabError(f"MNIST has {len(images):,} test digits, not {self.count:,}")
        batch = self.fitted([Image.fromarray(image[..., 0]) for image in images[: self.count or DIGIT_SAMPLES]])
        return [batch if self.count or _accepts(self.model, [batch.shape]) else batch[:1]]

    def read(self, path: Path) -> list[np.ndarray]:
        with path.open("rb") as file:
            is_arrays = file.read(6).startswith((b"PK", b"\x93NUMPY"))
        if not is_arrays:
            return [self.fitted([upright(path)])]
        if self.low is not None:
            raise KernellabError(f"{path}: arrays are fed as they are, so leave out MIN and MAX")
        found, specs = _arrays(path), self.model.inputs
        names = [spec.name for spec in specs]
        by_position = [f"arr_{position}" for position in range(len(specs))]
        alone = list(found) if len(found) == len(specs) == 1 else names
        keys = next((keys for keys in (names, by_position, alone) if found.keys() >= set(keys)), None)
        if keys is None:
            held = ", ".join(found) or "nothing"
            raise KernellabError(f"{path}: it holds {held}, but the inputs are {', '.join(names)}")
        return [self._fed(spec, found[key], path) for spec, key in zip(specs, keys, strict=True)]

    def _fed(self, spec: InputSpec, array: np.ndarray, path: Path) -> np.ndarray:
        if array.dtype.kind not in "biuf":
            raise KernellabError(f"{path}: {spec.name} should hold real numbers, but has dtype {array.dtype}")
        if spec.static:
            return array
        if spec.shape and array.ndim == len(spec.shape) - 1:
            # It lacks either the batch, or the one channel of grey images.
            lacks_batch = InputSpec("", spec.shape[1:]).accepts(array.shape)
            array = np.expand_dims(array, 0 if lacks_batch else 1 if spec.shape[1:2] == (1,) else -1)
        with np.errstate(over="ignore"):
            return (array[: self.count] if array.ndim else array).astype(self.dtype)

    def fitted(self, images: Sequence[Image.Image], mean: ArrayLike = 0, std: ArrayLike = 1) -> np.ndarray:
        """Resized and recoloured for the network's one input, in its layout."""
        specs = self.model.inputs
        shape = self._shape(specs[0]) if len(specs) == 1 else None
        sizes: tuple[int | None, ...]
        if shape and len(shape) == 2 and shape[1] and math.isqrt(shape[1]) ** 2 == shape[1]:
            sizes, first = (1, math.isqrt(shape[1]), math.isqrt(shape[1])), False
        elif shape and len(shape) == 3:
            sizes, first = (1, *shape[1:]), False
        elif shape and len(shape) == 4 and (shape[1] in PILLOW_MODES or shape[3] in PILLOW_MODES):
            first = shape[3] not in PILLOW_MODES
            sizes = shape[1:] if first else (shape[3], shape[1], shape[2])
        else:
            described = ", ".join(f"{spec.name} {spec.shape}" for spec in specs)
            raise KernellabError(f"images need one input with 1, 3 or 4 channels, but the inputs are: {described}")
        channels, height, width = sizes
        size = width or images[0].width, height or images[0].height
        _refuse_huge(len(images) * size[0] * size[1] * (channels or 1), "these images")
        mode = PILLOW_MODES[channels or 1]
        pixels = np.stack([np.atleast_3d(np.asarray(image.convert(mode).resize(size))) for image in images])
        low, high = self._range(0, 255 if isinstance(self.network, Expr) else 1)
        pixels = np.linspace(low, high, 256).astype(self.dtype)[pixels]
        if {np.size(mean), np.size(std)} - {1, pixels.shape[3]}:
            raise KernellabError(f"mean and std take one number, or one for each of the {pixels.shape[3]} channels")
        pixels -= np.ravel(mean)
        pixels /= np.ravel(std)
        pixels = pixels.transpose(0, 3, 1, 2) if first else pixels
        if len(shape) < 4:
            pixels = pixels[..., 0] if len(shape) == 3 else pixels.reshape(len(images), -1)
        return np.ascontiguousarray(pixels)

    def _range(self, low: float, high: float) -> tuple[float, float]:
        low, high = low if self.low is None else self.low, high if self.high is None else self.high
        if low > high:
            raise KernellabError(f"MIN is {low:g}, which is above MAX, {high:g}")
        if max(-low, high) > float(np.finfo(self.dtype).max) / 2:
            raise KernellabError(f"{low:g}..{high:g} is too wide a range for {self.dtype}")
        return low, high

    def _shape(self, spec: InputSpec) -> tuple[int | None, ...] | None:
        return self.shapes.get(spec.name, self.shapes.get("", spec.shape))


def _accepts(model: Model, shapes: Sequence[Shape]) -> bool:
    try:
        model.graph([np.broadcast_to(np.float32(0), shape) for shape in shapes])
    except ShapeError:
        return False
    return True


def _refuse_huge(elements: int, what: str) -> None:
    if elements > MAX_ELEMENTS:
        raise KernellabError(f"{what} would have {elements:,} elements, and the limit is {MAX_ELEMENTS:,}")


def _arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        if not zipfile.is_zipfile(path):
            array = np.load(path, mmap_mode="r")
            _refuse_huge(array.size, f"{path}: its array")
            return {"arr_0": array}
        with np.load(path) as file:
            if sum(member.file_size for member in file.zip.infolist()) > 8 * MAX_ELEMENTS:
                raise KernellabError(f"{path}: it unpacks to more than {8 * MAX_ELEMENTS >> 30} GiB")
            return {name: np.asarray(file[name]) for name in file}
    except KernellabError:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise KernellabError(f"{path}: it can't be read as NumPy arrays ({error})") from error


def upright(photo: Photo) -> Image.Image:
    """Upright, 8 bits deep, and white where it was transparent, as a viewer shows it."""
    try:
        with photo.copy() if isinstance(photo, Image.Image) else Image.open(Path(photo).expanduser()) as file:
            image = ImageOps.exif_transpose(file)
            image.load()
    except FileNotFoundError:
        raise KernellabError(f"{photo}: there is no such file") from None
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise KernellabError(f"{photo}: it is neither a .npz, a .npy nor a readable image ({error})") from error
    if image.mode.startswith("I"):
        return Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
