"""The bug hunt: three copies of the course CNN, each broken in one channel of one layer.

The hunt's name and the student's decide where the bugs go, so a new name is a new hunt. No answer is written down here
or kept in memory: a bug holds only digests of its place, which can confirm a guess and can't be read.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np

from kernellab import datasets, runner
from kernellab.errors import KernellabError
from kernellab.faults import Diagnosis, Fault
from kernellab.graph import Graph, Node
from kernellab.graph.interpreter import Builder
from kernellab.questions.finding import Finding

# The first digits show bugs A and B, and are chosen to hide C. All of them show C.
FIRST_DIGITS, ALL_DIGITS = 200, 1000
LONGEST_NAME = 200

T = TypeVar("T")
# From one channel's right maps, (batch, height, width), its wrong ones.
Damage = Callable[[np.ndarray], np.ndarray]
# From a layer's right maps (batch, channels, height, width) and a channel, its damage, or None if that wouldn't show.
Breaker = Callable[[np.ndarray, int], Damage | None]


def _shifted(maps: np.ndarray, channel: int) -> Damage | None:
    return (lambda right: np.roll(right, 1, axis=2)) if maps[0, channel].max() > 0.1 * maps[0].max() else None


def _last_row_skipped(maps: np.ndarray, channel: int) -> Damage | None:
    def wrong(right: np.ndarray) -> np.ndarray:
        return np.concatenate([right[:, :-1], np.zeros_like(right[:, -1:])], axis=1)

    return wrong if np.abs(maps[:20, channel, -1]).max() > 0.1 * np.abs(maps[:20, channel]).max() > 0 else None


def _capped(maps: np.ndarray, channel: int) -> Damage | None:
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
    wrong: Damage

    def is_in_layer(self, layer: str) -> bool:
        return _digest(self.hunt, layer) == self.layer_digest

    def is_in_channel(self, layer: str, channel: object) -> bool:
        return _digest(self.hunt, layer, str(channel)) == self.channel_digest


@cache
def _planted(hunt: str, network: str) -> _Bug:
    """The first layer and channel, in an order that the names decide, where the bug would show as it should."""
    layers = {node.name for node in _graph(1).layers if node.op.name in ("conv2d", "relu", "max_pool2d")}
    taken = {name for name in layers for other in BUGS if other < network and _planted(hunt, other).is_in_layer(name)}

    def shuffled(items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda item: _digest(hunt, network, item))

    # Each bug has places in more layers than the others can take.
    name = next(name for name in shuffled(layers - taken) if _places(network, name))
    channel = shuffled(_places(network, name))[0]
    return _Bug(hunt, _digest(hunt, name), _digest(hunt, name, str(channel)), _places(network, name)[channel])


@cache
def _places(network: str, layer: str) -> dict[int, Damage]:
    """The channels of a layer in which this network's bug would show, each with the bug."""
    breaker, digits = BUGS[network]
    graph = _graph(digits)
    part = Graph(graph.inputs, tuple(node for node in graph.layers if node.name == layer))
    (maps,) = Builder().build(part, np.dtype(np.float64))(datasets.mnist_test()[0][:digits])
    return {channel: wrong for channel in range(maps.shape[1]) if (wrong := breaker(maps, channel))}


@cache
def _graph(digits: int) -> Graph:
    return datasets.course_cnn().model().graph([datasets.mnist_test()[0][:digits]])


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

    def of(self, my_name: Callable[[], str]) -> "BugHunt":
        """The hunt of the student whose name `my_name()` returns. Until it returns one, this hunt, for practice."""
        try:
            return self._named(_owner(my_name))
        except runner.KernelError as error:
            print(f"This is only a practice hunt, which earns no points. {error}")
            return self

    def question(self, culprits: Callable[[], Any], my_name: Callable[[], str] | None = None) -> "Culprits":
        """The question on `hunt.of(my_name)`, or with no `my_name`, on the hunt that everyone shares."""
        return Culprits(self, culprits, my_name)

    def _named(self, owner: str) -> "BugHunt":
        return BugHunt(f"{self.name} of {owner}") if owner else self


@dataclass(frozen=True, repr=False)
class Located(Finding):
    """`owner` is the name whose hunt it was. The grader compares it with who handed the notebook in."""

    owner: str = ""


@dataclass(frozen=True)
class Culprits:
    """`answer()` gives each network's (layer, channel). The layer earns half, and its channel the other half."""

    hunt: BugHunt
    answer: Callable[[], Any]
    my_name: Callable[[], str] | None = None

    def ask(self, seed: int) -> Finding:
        # The grader runs the answer where golden is out of reach, so what wouldn't work there is refused here.
        if {"diff", "explore"} & _names_in(self.answer):
            advice = "Type in the layers and channels that you found. Don't call the debugger here."
            return _failed(Diagnosis.BORROWED, advice)
        try:
            owner = _owner(self.my_name) if self.my_name else ""
            given = _returned(self.answer)
        except runner.KernelError as error:
            return _failed(error.fault.slug, str(error))
        if not isinstance(given, Mapping):
            advice = 'Return a dict, such as {"A": ("c1", 0), "B": ("relu1", 0), "C": ("maxpool1", 0)}.'
            return _failed(Diagnosis.OTHER, advice)
        hunt = self.hunt._named(owner).name
        shares, remarks = zip(*(_marked(hunt, network, given.get(network)) for network in BUGS), strict=True)
        located = shares.count(1)
        summary = f"{located} of {len(BUGS)} located" + (f", in the hunt of {owner!r}." if owner else ".")
        evidence = "\n".join(f"{network}: {remark}" for network, remark in zip(BUGS, remarks, strict=True))
        diagnosis = None if located == len(BUGS) else Diagnosis.NOT_LOCATED
        return Located("bug hunt", sum(shares) / len(BUGS), diagnosis, summary, evidence, owner)


def _marked(hunt: str, network: str, guess: Any) -> tuple[float, str]:
    if not isinstance(guess, tuple | list) or len(guess) != 2 or not isinstance(guess[0], str):
        return 0, 'give the name of a layer and the number of a channel, as in ("c1", 0).'
    bug = _planted(hunt, network)
    named = guess[0].strip().lower()
    if named not in {node.name for node in _graph(1).layers}:
        return 0, f"the network has no layer {guess[0]!r}. Use the names that the debugger shows."
    if not bug.is_in_layer(named):
        return 0, "that layer is right when it runs alone. Which one isn't?"
    if not bug.is_in_channel(named, str(guess[1]).strip()):
        return 0.5, "the right layer, but another channel."
    return 1, "located."


def _owner(my_name: Callable[[], str]) -> str:
    """The name's words, less case and accents, so that a student who retypes it keeps their hunt."""
    kernel = runner.pack(my_name)
    if kernel.unwritten:
        raise runner.KernelError(Fault(Diagnosis.NOT_IMPLEMENTED, "Write my_name, and run its cell."))
    name = _returned(kernel)
    text = unicodedata.normalize("NFKD", name).casefold() if isinstance(name, str) and len(name) <= LONGEST_NAME else ""
    words = re.findall(r"[^\W_]+", "".join(char for char in text if unicodedata.category(char)[0] != "M"))
    # A name that is looked up, as by getpass.getuser(), would be another on the grader's machine.
    if not words or _names_in(my_name):
        raise runner.KernelError(Fault(Diagnosis.OTHER, "my_name must return your name, typed between quotes."))
    return " ".join(words)


def _names_in(function: Callable[[], Any]) -> set[str]:
    return set(getattr(getattr(function, "__code__", None), "co_names", ()))


def _returned(function: Callable[[], Any]) -> Any:
    with closing(runner.pack(function)) as kernel:
        return kernel()


def _failed(slug: str, summary: str) -> Finding:
    return Finding("bug hunt", 0, slug, summary)
