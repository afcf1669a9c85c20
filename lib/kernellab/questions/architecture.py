"""Check a network that a student has assembled with `nn`."""

import traceback
from collections.abc import Callable
from dataclasses import KW_ONLY, astuple, dataclass, replace
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from kernellab import nn
from kernellab.errors import ShapeError
from kernellab.faults import Diagnosis
from kernellab.graph import in_order, shapes
from kernellab.questions.finding import Finding

_UNWRITTEN, _RAISED = "not written yet.", "it stopped with an error."
_TWO_CALLS = "A layer needs two pairs of brackets: its settings, then what comes before it, as in nn.ReLU()(x)."


def built(build: Callable[[], nn.Expr]) -> nn.Expr | str:
    """`build()`, or else words on why it gave no network. Either can pass from a student's notebook to the judge."""
    try:
        network = build()
    except NotImplementedError:
        return _UNWRITTEN
    except Exception as error:
        return f"{_RAISED}\n{_explained(error, build)}"
    if isinstance(network, nn.Expr):
        return network
    hint = "Call each layer on the one before, as in nn.ReLU()(x), and return the last result."
    return f"it returned {network!r:.200}, which isn't a network.\n{hint}"


@dataclass(frozen=True)
class Assembly:
    """Has `network`, which `built` gave, the layers of `like`? Each that it has, in their order, earns a share.

    It tells where the two part, but not what belongs there.
    """

    network: nn.Expr | str
    _: KW_ONLY
    like: nn.Expr

    def ask(self, seed: int) -> Finding:
        if isinstance(self.network, nn.Expr) and any(expr.params for expr in in_order([self.network])):
            summary = "it has parameters already. Build it from layers, and call resolve on another copy."
            return Finding("your network", 0.0, Diagnosis.BORROWED, summary)
        return _compared("your network", self.network, self.like)


def assembly(build: Callable[[], nn.Expr], *, like: nn.Expr) -> Finding:
    """`Assembly` for a practice cell. It calls `build` in the notebook's own process."""
    return _compared(getattr(build, "__name__", "your network"), built(build), like)


def no_network(name: str, words: object) -> Finding:
    """The verdict on what `built` gave in place of a network."""
    summary, _, evidence = (words[:2000] if isinstance(words, str) else "it isn't a network.").partition("\n")
    slug = {_UNWRITTEN: Diagnosis.NOT_IMPLEMENTED, _RAISED: Diagnosis.EXCEPTION}.get(summary, Diagnosis.OTHER)
    return Finding(name, 0.0, slug, summary, evidence)


def _compared(name: str, network: object, like: nn.Expr) -> Finding:
    if not isinstance(network, nn.Expr):
        return no_network(name, network)

    matched: list[str] = []
    for yours, expected in zip_longest(in_order([network]), in_order([like])):
        if yours is None:
            problem = "it ends too soon."
        elif expected is None or type(yours.layer) is not type(expected.layer):
            problem = f"{_label(yours)} doesn't belong at this point."
        elif settings(yours.layer) != settings(expected.layer):
            problem = f"{_label(yours)} is the right kind of layer, but its name or one of its numbers is wrong."
        else:
            matched.append(f"  {_label(yours)} → {yours.shape}")
            continue
        evidence = "\n".join(["Right so far:", *matched]) if matched else ""
        return Finding(name, _share(network, like), Diagnosis.OTHER, problem, evidence)
    return Finding(name, 1.0, None, "every layer is right.")


def _share(network: nn.Expr, like: nn.Expr) -> float:
    """One slip costs one layer, and not all that follow it."""
    yours, expected = ([repr((type(e.layer), settings(e.layer))) for e in in_order([n])] for n in (network, like))
    blocks = SequenceMatcher(None, yours, expected, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) / max(len(yours), len(expected))


def _explained(error: Exception, build: Callable[[], nn.Expr]) -> str:
    """The error, under the student's line that raised it."""
    file = getattr(getattr(build, "__code__", None), "co_filename", None)
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    lines = [f"line {frame.lineno}: {frame.line}" for frame in own[-1:] if frame.line]
    lines.append(f"{type(error).__name__}: {error}")
    if isinstance(error, ShapeError):
        lines.append("Hint: A layer's number of inputs must match what the layer before it gives.")
    elif "nn expression" in str(error) or "__init__() takes" in str(error):
        lines.append(f"Hint: {_TWO_CALLS} Check this line, and the one before.")
    return "\n".join(lines)


def _label(expr: nn.Expr) -> str:
    return {"Feed": "Input2d", "ToNCHW": "to NCHW"}.get(type(expr.layer).__name__, repr(expr.layer))


def settings(layer: Any) -> tuple[Any, ...]:
    """A layer's fields, for comparing. A size of 3 and a size of (3, 3) are the same setting."""
    forms = {"kernel_size": shapes.pair, "stride": shapes.pair, "padding": shapes.sides}
    sizes = {name: form(getattr(layer, name)) for name, form in forms.items() if hasattr(layer, name)}
    return astuple(replace(layer, **sizes))
