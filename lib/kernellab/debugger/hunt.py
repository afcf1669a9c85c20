"""The bug hunt: three copies of the course CNN, each broken in one channel of one layer.

The hunt's name decides where the bugs go, so a new name is a new hunt. No answer is written down here or kept in
memory: a bug holds only digests of its place, which can confirm a guess and can't be read.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np

from kernellab import datasets, runner
from kernellab.errors import KernellabError
from kernellab.faults import Diagnosis
from kernellab.graph import Graph, Node
from kernellab.graph.interpreter import Builder
from kernellab.questions.finding import Finding

# The first digits show bugs A and B, and are chosen to hide C. All of them show C.
FIRST_DIGITS, ALL_DIGITS = 200, 1000

T = TypeVar("T")
# From a layer's right maps (batch, channels, height, width) and a channel, that channel's wrong maps, or None.
Breaker = Callable[[np.ndarray, int], Callable[[np.ndarray], np.ndarray] | None]


def _shifted(maps: np.ndarray, channel: int) -> Callable[[np.ndarray], np.ndarray] | None:
    return (lambda right: np.roll(right, 1, axis=2)) if maps[0, channel].max() > 0.1 * maps[0].max() else None


def _last_row_skipped(maps: np.ndarray, channel: int) -> Callable[[np.ndarray], np.ndarray] | None:
    def wrong(right: np.ndarray) -> np.ndarray:
        return np.concatenate([right[:, :-1], np.zeros_like(right[:, -1:])], axis=1)

    return wrong if np.abs(maps[:20, channel, -1]).max() > 0.1 * np.abs(maps[:20, channel]).max() > 0 else None


def _capped(maps: np.ndarray, channel: int) -> Callable[[np.ndarray], np.ndarray] | None:
    cap = 1.01 * maps[:FIRST_DIGITS, channel].max()
    return (lambda right: np.minimum(right, cap)) if maps[:, channel].max() > 1.04 * cap > 0 else None


# Each bug, and how many digits it needs to see to find its place.
BUGS: dict[str, tuple[Breaker, int]] = {"A": (_shifted, 1), "B": (_last_row_skipped, 20), "C": (_capped, ALL_DIGITS)}


def _digest(*facts: object) -> bytes:
    return sha256(repr(facts).encode()).digest()


@dataclass(frozen=True)
class _Bug:
    hunt: str
    layer_digest: bytes
    channel_digest: bytes
    wrong: Callable[[np.ndarray], np.ndarray]

    def is_in_layer(self, layer: str) -> bool:
        return _digest(self.hunt, layer) == self.layer_digest

    def is_in_channel(self, layer: str, channel: object) -> bool:
        return _digest(self.hunt, layer, str(channel)) == self.channel_digest


@cache
def _planted(hunt: str, network: str) -> _Bug:
    """The first layer and channel, in an order that the names decide, where the bug would show as it should."""
    breaker, digits = BUGS[network]
    images = datasets.mnist_test()[0][:digits]
    graph = datasets.course_cnn().model().graph([images])
    layers = {node.name: node for node in graph.layers if node.op.name in ("conv2d", "relu", "max_pool2d")}
    taken = {name for name in layers for other in BUGS if other < network and _planted(hunt, other).is_in_layer(name)}

    def shuffled(items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda item: _digest(hunt, network, item))

    for name in shuffled(layers.keys() - taken):
        (maps,) = Builder().build(Graph(graph.inputs, (layers[name],)), np.dtype(np.float64))(images)
        for channel in shuffled(range(maps.shape[1])):
            if wrong := breaker(maps, channel):
                return _Bug(hunt, _digest(hunt, name), _digest(hunt, name, str(channel)), wrong)
    raise KernellabError(f"the hunt {hunt!r} has no place for bug {network}. Give it another name")


class BrokenBuilder(Builder):
    def __init__(self, hunt: str, network: str) -> None:
        self._hunt, self._network = hunt, network

    def __repr__(self) -> str:
        return f"<the broken kernels of network {self._network}>"

    def source(self, node: Node) -> str:
        return f"network {self._network}"

    def kernel(self, node: Node) -> Callable[..., np.ndarray]:
        right = super().kernel(node)

        def run(*inputs: np.ndarray) -> np.ndarray:
            bug = _planted(self._hunt, self._network)
            out = np.array(right(*inputs))
            for channel in range(out.shape[1]) if bug.is_in_layer(node.name) else ():
                if bug.is_in_channel(node.name, channel):
                    out[:, channel] = bug.wrong(out[:, channel])
            return out

        return run


@dataclass(frozen=True)
class BugHunt:
    """`hunt["A"]`, `hunt["B"]` and `hunt["C"]` are builders for the course CNN, each with one bug."""

    name: str

    def __getitem__(self, network: str) -> Builder:
        if network not in BUGS:
            raise KernellabError(f"the broken networks are {', '.join(map(repr, BUGS))}, not {network!r}")
        return BrokenBuilder(self.name, network)

    def question(self, culprits: Callable[[], Any]) -> "Culprits":
        return Culprits(self, culprits)


@dataclass(frozen=True)
class Culprits:
    """`answer()` gives each network's (layer, channel). The layer earns half, and its channel the other half."""

    hunt: BugHunt
    answer: Callable[[], Any]

    def ask(self, seed: int) -> Finding:
        # The grader runs the answer where golden is out of reach, so what wouldn't work there is refused here.
        if {"diff", "explore"} & set(getattr(getattr(self.answer, "__code__", None), "co_names", ())):
            return _failed(
                Diagnosis.BORROWED, "Type in the layers and channels that you found. Don't call the debugger here."
            )
        kernel = runner.pack(self.answer)
        try:
            given = kernel()
        except runner.KernelError as error:
            return _failed(error.fault.slug, str(error))
        finally:
            kernel.close()
        if not isinstance(given, Mapping):
            return _failed(
                Diagnosis.OTHER, 'Return a dict, such as {"A": ("c1", 0), "B": ("relu1", 0), "C": ("maxpool1", 0)}.'
            )
        shares, remarks = zip(*(self._marked(network, given.get(network)) for network in BUGS), strict=True)
        located = shares.count(1)
        evidence = "\n".join(f"{network}: {remark}" for network, remark in zip(BUGS, remarks, strict=True))
        diagnosis = None if located == len(BUGS) else Diagnosis.NOT_LOCATED
        return Finding("bug hunt", sum(shares) / len(BUGS), diagnosis, f"{located} of {len(BUGS)} located.", evidence)

    def _marked(self, network: str, guess: Any) -> tuple[float, str]:
        if not isinstance(guess, tuple | list) or len(guess) != 2 or not isinstance(guess[0], str):
            return 0, 'give the name of a layer and the number of a channel, as in ("c1", 0).'
        bug = _planted(self.hunt.name, network)
        named = guess[0].strip().lower()
        if named not in _layer_names():
            return 0, f"the network has no layer {guess[0]!r}. Use the names that the debugger shows."
        if not bug.is_in_layer(named):
            return 0, "that layer is right when it runs alone. Which one isn't?"
        if not bug.is_in_channel(named, str(guess[1]).strip()):
            return 0.5, "the right layer, but another channel."
        return 1, "located."


def _layer_names() -> set[str]:
    return {node.name for node in datasets.course_cnn().model().graph([np.zeros((1, 28, 28, 1))]).layers}


def _failed(slug: str, summary: str) -> Finding:
    return Finding("bug hunt", 0, slug, summary)
