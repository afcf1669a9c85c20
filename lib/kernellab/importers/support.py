"""Finds all that a file uses and kernellab lacks, before anything is lowered.

A layer is supported if a table has a function for it, and the layer's arguments fit that function's signature.
A parameter annotated with `Literal` takes only the values listed there.
"""

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

from kernellab.errors import KernellabError

LAYERS_NAMED = 3
LFS_POINTER = b"version https://git-lfs"


@functools.cache
def parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def brief(value: object) -> str:
    """Text from a file, fit for one line of a message."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value)[:200])
    return text if len(text) < 200 else f"{text}…"


class Refusals:
    def __init__(self) -> None:
        self._layers: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def __bool__(self) -> bool:
        return bool(self._layers)

    def add(self, what: str, layer: str) -> None:
        self._layers[brief(what)][brief(layer)] = None

    def check_call(
        self, what: str, layer: str, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> None:
        known = parameters(function)
        if unknown := [name for name in kwargs if name not in known]:
            return self.add(f"{what} with {', '.join(unknown)}", layer)
        try:
            bound = inspect.Signature(list(known.values())).bind(*args, **kwargs)
        except TypeError as error:
            return self.add(f"{what} in this form ({error})", layer)
        for name, value in bound.arguments.items():
            annotation = known[name].annotation
            if get_origin(annotation) is Literal and value not in get_args(annotation):
                self.add(f"{what} with {name}={value}", layer)
        return None

    def raise_any(self) -> None:
        entries = []
        for what, layers in self._layers.items():
            more = f" and {len(layers) - LAYERS_NAMED} more" if len(layers) > LAYERS_NAMED else ""
            entries.append(f"{what} (in {', '.join(list(layers)[:LAYERS_NAMED])}{more})")
        if entries:
            raise KernellabError(f"not supported: {'; '.join(entries)}")
