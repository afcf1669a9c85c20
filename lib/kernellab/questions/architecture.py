"""Check a network that a student has assembled with `nn`."""

import traceback
from collections.abc import Callable
from dataclasses import astuple, replace
from itertools import zip_longest
from typing import Any

from kernellab import nn
from kernellab.errors import ShapeError
from kernellab.faults import Diagnosis
from kernellab.graph import in_order, shapes
from kernellab.questions.finding import Finding

_TWO_CALLS = "A layer needs two pairs of brackets: its settings, then what comes before it, as in nn.ReLU()(x)."


def assembly(build: Callable[[], nn.Expr], *, like: nn.Expr) -> Finding:
    """Does `build()` have the layers of `like`? It tells where they part, but not what belongs there.

    This calls `build` in the notebook's own process, so it is for practice cells and not for test cells.
    """
    name = getattr(build, "__name__", "your network")
    try:
        network = build()
    except NotImplementedError:
        return Finding(name, 0.0, Diagnosis.NOT_IMPLEMENTED, "not written yet.")
    except Exception as error:
        return Finding(name, 0.0, Diagnosis.EXCEPTION, "it stopped with an error.", _explained(error, build))
    if not isinstance(network, nn.Expr):
        hint = "Call each layer on the one before, as in nn.ReLU()(x), and return the last result."
        return Finding(name, 0.0, Diagnosis.OTHER, f"it returned {network!r}, which isn't a network.", hint)

    matched: list[str] = []
    for yours, expected in zip_longest(in_order([network]), in_order([like])):
        if yours is None:
            problem = "it ends too soon."
        elif expected is None or type(yours.layer) is not type(expected.layer):
            problem = f"{_label(yours)} doesn't belong at this point."
        elif _settings(yours.layer) != _settings(expected.layer):
            problem = f"{_label(yours)} is the right kind of layer, but its name or one of its numbers is wrong."
        else:
            matched.append(f"  {_label(yours)} → {yours.shape}")
            continue
        return Finding(name, 0.0, Diagnosis.OTHER, problem, "\n".join(["Right so far:", *matched]) if matched else "")
    return Finding(name, 1.0, None, "every layer is right.")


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


def _settings(layer: Any) -> tuple[Any, ...]:
    """A size of 3 and a size of (3, 3) are the same setting."""
    sizes = {name: shapes.pair(getattr(layer, name)) for name in ("kernel_size", "stride") if hasattr(layer, name)}
    return astuple(replace(layer, **sizes))
