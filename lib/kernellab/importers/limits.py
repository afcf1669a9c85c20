"""How much a model file may ask for. A few bytes can describe a huge array, so sizes are checked before use."""

import math
from collections.abc import Iterable

from kernellab.errors import KernellabError

MAX_BYTES = 2 << 30
MAX_CONFIG_BYTES = 32 << 20
MAX_ELEMENTS = 1 << 28
MAX_LENGTH = 1 << 20
MAX_LAYERS = 20_000
MAX_NESTING = 16


def check_bytes(size: int, what: str, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise KernellabError(f"{what} takes {size / 2**20:,.0f} MiB, and the limit is {limit >> 20:,} MiB")


def check_elements(shape: Iterable[int]) -> None:
    shape = tuple(map(int, shape))
    if math.prod(shape) > MAX_ELEMENTS:
        raise KernellabError(f"an array of shape {shape} is over the limit of {MAX_ELEMENTS:,} elements")


def positions(length: int) -> range:
    """The positions along a dimension that a layer resizes, pads or repeats."""
    if length > MAX_LENGTH:
        raise KernellabError(f"a dimension of {length:,} is over the limit of {MAX_LENGTH:,}")
    return range(length)


def check_layers(count: int) -> None:
    if count > MAX_LAYERS:
        raise KernellabError(f"the model has more than {MAX_LAYERS:,} layers, which is the limit")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise KernellabError(f"models are nested more than {MAX_NESTING} deep, which is the limit")
