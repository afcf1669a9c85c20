"""Check a residual block that a student has wired with `nn`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, update_wrapper
from typing import Any, TypeGuard

from kernellab import nn
from kernellab.faults import Diagnosis
from kernellab.graph import in_order
from kernellab.nn.custom import CustomLayer
from kernellab.nn.expr import Arithmetic, Feed
from kernellab.questions.architecture import built, no_network, settings
from kernellab.questions.finding import Finding

# (in_channels, out_channels, stride), and what the case is worth
_CASES = {(4, 4, 1): 3, (4, 8, 2): 1, (4, 6, 1): 1, (4, 4, 2): 1}
_NAME, _EPSILON = "block", {"epsilon": 1e-5}
_LONGEST = 300  # characters in a formula


def blocks(block: Callable[..., nn.Expr]) -> list[Any]:
    """What `block(x, name, in_channels, out_channels, stride)` builds in each of `Residual`'s cases, as plain data."""
    calls = (partial(block, nn.Input2d("x", 8, 10, case[0]), _NAME, *case) for case in _CASES)
    # With the block's own code, an error is shown under the student's line.
    made = (built(update_wrapper(call, block, assigned=["__code__"])) for call in calls)
    return [each.to_plain() if isinstance(each, nn.Expr) else each for each in made]


@dataclass(frozen=True)
class Residual:
    """Are `blocks`, which the function of that name gave, ResNet-18's? One that keeps its input's shape earns half."""

    blocks: list[Any]

    def ask(self, seed: int = 0) -> Finding:
        if not isinstance(self.blocks, list) or len(self.blocks) != len(_CASES):
            return no_network("residual_block", None)
        made = zip(_CASES, self.blocks, strict=True)
        failed = {case: found for case, each in made if (found := _failure(each, *case))}
        if not failed:
            return Finding("residual_block", 1.0, None, f"all {len(_CASES)} blocks are right.")
        case, first = next(iter(failed.items()))
        share = 1 - sum(_CASES[case] for case in failed) / sum(_CASES.values())
        where = "Smallest failing case: in_channels {}, out_channels {}, stride {}".format(*case)
        evidence = "" if first.diagnosis == Diagnosis.NOT_IMPLEMENTED else f"{where}\n{first.evidence}"
        return Finding("residual_block", share, first.diagnosis, first.summary, evidence)


def _failure(plain: Any, channels: int, filters: int, stride: int) -> Finding | None:
    if not isinstance(plain, list):
        return no_network("", _with_join_hint(plain))
    try:
        block = nn.Expr.from_plain(plain)
        layers, formula = [expr.layer for expr in in_order([block])], _formula(block)
    except (ValueError, TypeError):
        return no_network("", None)

    def wrong(summary: str, hint: str) -> Finding:
        return Finding("", 0.0, Diagnosis.OTHER, summary, f"Your block computes: {formula}\nHint: {hint}")

    convolutions = {"conv1": (channels, filters, 3, stride, 1), "conv2": (filters, filters, 3, 1, 1)}
    norms, skipped = ["bn1", "bn2"], "x"
    if (channels, stride) != (filters, 1):
        convolutions["shortcut"] = (channels, filters, 1, stride, 0)
        norms, skipped = [*norms, "shortcut_bn"], "shortcut_bn(shortcut(x))"
    names = [f"{_NAME}.{name}" for name in [*convolutions, *norms]]
    named = list(filter(_is_named, layers))
    found = [layer.name for layer in named]
    if stray := [name for name in found if name not in names]:
        summary = f"a layer named {stray[0]!r:.50} doesn't belong in this block."
        return wrong(summary, "Check its name, and who needs it.")
    if lost := [name for name in names if name not in found]:
        return wrong(f"its output doesn't depend on a layer named {lost[0]!r}.", "Does each result go on to the next?")
    for layer in named:
        name = layer.name.removeprefix(f"{_NAME}.")
        if isinstance(layer, nn.Conv2d) != (name in convolutions):
            return wrong(f"{name} is the wrong kind of layer.", "Compare it with the table.")
        if isinstance(layer, nn.Conv2d) and settings(layer) != settings(nn.Conv2d(layer.name, *convolutions[name])):
            return wrong(f"one of the numbers of {name} is wrong.", f"Compare it with the table: {layer}")
        if isinstance(layer, CustomLayer) and (layer.settings, layer.shapes.get("mean")) != (_EPSILON, (filters,)):
            return wrong(f"{name} has the wrong settings.", "Make it with norm, for the channels that it gets.")
    if formula != _joined("bn2(conv2(relu(bn1(conv1(x)))))", skipped):
        return wrong("it has the right layers, but isn't wired as in the picture.", "Where are the ReLUs, and the sum?")
    return None


def _with_join_hint(words: object) -> object:
    """Where the paths don't fit each other, the usual hint, on a layer's number of inputs, would mislead."""
    if not isinstance(words, str) or "add_relu can't take" not in words:
        return words
    error = words.partition(": operands")[0].partition("\nHint: ")[0]
    return f"{error}\nHint: The two paths must end with the same shape. What changes it on one, but not on the other?"


def _formula(block: nn.Expr) -> str:
    """The same text for each way to write the same block."""
    texts: dict[nn.Expr, str] = {}
    for expr in in_order([block]):
        layer, inputs = expr.layer, [texts[source] for source in expr.inputs]
        if isinstance(layer, Feed):
            text = "input"
        elif isinstance(layer, nn.ToNCHW) and inputs == ["input"]:
            text = "x"
        elif _is(layer, "add_relu"):
            text = _joined(*inputs)
        elif layer == Arithmetic("add"):
            text = " + ".join(sorted(inputs))
        elif isinstance(layer, nn.ReLU):
            text = inputs[0] if _rectified(expr.inputs[0].layer) else f"relu({inputs[0]})"
        else:
            name = str(layer.name).removeprefix(f"{_NAME}.") if _is_named(layer) else type(layer).__name__
            text = f"{name}({', '.join(inputs)})"
        texts[expr] = text[:_LONGEST]
    return texts[block]


def _joined(*paths: str) -> str:
    return f"relu({' + '.join(sorted(paths))})"


def _rectified(layer: nn.Layer) -> bool:
    return isinstance(layer, nn.ReLU) or _is(layer, "add_relu")


def _is(layer: nn.Layer, exercise: str) -> bool:
    return isinstance(layer, CustomLayer) and layer.exercise == exercise


def _is_named(layer: nn.Layer) -> TypeGuard[nn.Conv2d | CustomLayer]:
    return isinstance(layer, nn.Conv2d) or _is(layer, "batch_norm2d")
