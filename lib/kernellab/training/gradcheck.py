"""`kl.gradcheck`: compare a backward kernel with the slopes that nudging its forward function shows."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernellab import exercises, golden, runner
from kernellab.errors import KernellabError
from kernellab.exercises import Draw
from kernellab.exercises.common.exercise import as_tuple, widened
from kernellab.faults import Diagnosis, Fault
from kernellab.training.gradient_report import GradientReport, OutputGradient

Array = np.ndarray
Function = Callable[..., Any]

STEP = 1e-6  # Times the element's size, if that is above 1.
TOLERANCE = 1e-6  # Of the largest slope.
MOST_ELEMENTS = 5000  # Each costs two calls of the forward function.


@dataclass(frozen=True)
class Pairing:
    """`example` draws a backward kernel's arguments, and `forward_args` turns those into its forward function's."""

    example: Callable[[Draw], Sequence[Any]]
    forward_args: Callable[..., Sequence[Any]] = lambda grad, *rest: rest
    takes_grad: bool = True


def _with_bias(grad: Array, x: Array, weight: Array, *settings: int) -> Sequence[Any]:
    return x, weight, np.zeros(len(weight)), *settings


PAIRINGS = {
    "relu": Pairing(lambda draw: (draw.signed(3, 4), draw.signed(3, 4))),
    "linear": Pairing(lambda draw: (draw.signed(2, 3), draw.signed(2, 4), draw.signed(3, 4)), _with_bias),
    "max_pool2d": Pairing(lambda draw: (draw.signed(2, 2, 3, 4), draw.distinct(-8, 2, 2, 2, 8, 9), 3, 2)),
    "conv2d": Pairing(
        lambda draw: (draw.signed(2, 3, 3, 4), draw.signed(2, 2, 5, 6), draw.signed(3, 2, 3, 2), 2, 1), _with_bias
    ),
    "resize_nearest": Pairing(
        lambda draw: (draw.signed(2, 2, 7, 3), 3, 5, 2.5, 0.75),
        lambda grad, in_h, in_w, *scales: (np.zeros((*grad.shape[:2], in_h, in_w)), *scales),
    ),
    "softmax_cross_entropy": Pairing(
        lambda draw: (draw.uniform(-3, 3, 3, 4), draw.rng.integers(4, size=3)), lambda *args: args, takes_grad=False
    ),
}


def gradcheck(
    backward: Function, of: str | Function, *args: Any, forward: Function | None = None, seed: int = 0
) -> GradientReport:
    """Does `backward` give the slopes of its forward function? Your functions run in another process, in float64.

    of: an exercise, such as "conv2d_backward". Or any function `f(x, ...)`, if `backward(grad, x, ...)` returns a
        gradient for each of its float arrays.
    args: the arguments for `backward`, where `grad` is shaped as the forward function's result.
        An exercise has a small example, drawn from `seed`.
    forward: your own forward kernel for an exercise, in place of golden's.
    Returns a `GradientReport`: `passed`, and each of the `outputs` beside its finite differences.
    """
    if callable(of):
        if len(args) < 2 or forward is not None:
            raise KernellabError("with a forward function, call gradcheck(backward, forward, grad, x, ...)")
        name, pairing, forward = getattr(backward, "__name__", "backward"), Pairing(lambda draw: args), of
        outputs: dict[str, Sequence[str]] = {}
    else:
        operator = str(of).removesuffix("_backward")
        if operator not in PAIRINGS:
            raise KernellabError(f"gradcheck knows no {of!r}. It knows: {', '.join(f'{o}_backward' for o in PAIRINGS)}")
        exercise, pairing = exercises.get(f"{operator}_backward"), PAIRINGS[operator]
        name, outputs = exercise.name, exercise.outputs
        if args and len(args) != len(exercise.parameters):
            raise KernellabError(f"{name} takes ({', '.join(exercise.parameters)}), but got {len(args)} arguments")

    given = widened(args or pairing.example(Draw(seed, np.float64)))
    inputs = widened(pairing.forward_args(*given))
    varied = [x for x in inputs if isinstance(x, np.ndarray) and x.dtype.kind == "f"]
    if not 0 < sum(x.size for x in varied) <= MOST_ELEMENTS or not all(np.isfinite(x).all() for x in varied):
        raise KernellabError(
            f"gradcheck nudges each element in turn, so it takes floats: 1 to {MOST_ELEMENTS:,} finite ones"
        )
    grad = np.asarray(given[0] if pairing.takes_grad else 1.0)
    labels = list(outputs.items()) or [(f"gradient {number}", ()) for number in range(len(varied))]

    with ExitStack() as sessions:

        def in_runner(function: Function, role: str) -> Function:
            if _is_ours(function):
                return function
            session = sessions.enter_context(runner.Session(function, rules=False))
            return lambda *args: _value(session.call(args), role)

        run = getattr(golden, operator) if forward is None else in_runner(forward, "forward")
        try:
            yours = as_tuple(in_runner(backward, "backward")(*given))
            if [_shape(part) for part in yours] != [x.shape for x in varied]:
                shapes = ", ".join(f"{label} {x.shape}" for (label, _), x in zip(labels, varied, strict=True))
                raise _misshapen(f"It should return {shapes}, but returns {', '.join(str(_shape(p)) for p in yours)}.")
            measured = [_finite_differences(lambda: _weighted(run(*inputs), grad), x) for x in varied]
        except runner.KernelError as error:
            return GradientReport(name, fault=error.fault)
    parts = zip(labels, yours, measured, strict=True)
    return GradientReport(name, tuple(OutputGradient(label, axes, got, *found) for (label, axes), got, found in parts))


def _is_ours(function: Function) -> bool:
    """Golden's functions and the engine's need no runner, which would refuse them as borrowed."""
    name, modules = getattr(function, "__name__", ""), (golden, sys.modules.get("kernellab_engine"))
    return callable(function) and any(function is getattr(module, name, None) for module in modules)


def _finite_differences(terms: Callable[[], Array], x: Array) -> tuple[Array, Array, float]:
    """The slope of the sum of `terms()` at each element of x, the elements at a kink, and the error allowed."""
    middle = terms()
    rising, falling = np.empty(x.shape), np.empty(x.shape)
    for index in np.ndindex(x.shape):
        value = float(x[index])
        step = STEP * max(1.0, abs(value))
        for side, nudge in ((rising, step), (falling, -step)):
            x[index] = value + nudge
            side[index] = (terms() - middle).sum() / nudge  # Subtracting first, the terms that stay put cancel exactly.
        x[index] = value
    estimates = (rising + falling) / 2
    noise = 8 * np.finfo(np.float64).eps * np.abs(middle).max(initial=0) / STEP
    allowed = float(TOLERANCE * np.abs(estimates[np.isfinite(estimates)]).max(initial=0) + noise)
    # A smooth curve's two sides differ by about STEP, and a corner's by about the slope itself.
    return estimates, np.abs(rising - falling) > 1000 * allowed, allowed


def _weighted(out: Any, grad: Array) -> Array:
    if _shape(out) != grad.shape:
        raise _misshapen(f"The forward function returns {_shape(out)}, but grad has shape {grad.shape}.")
    return out * grad


def _shape(value: Any) -> tuple[int, ...] | str:
    is_numbers = isinstance(value, np.ndarray | np.generic | int | float) and np.asarray(value).dtype.kind in "biuf"
    return np.shape(value) if is_numbers else "no array"


def _misshapen(message: str) -> runner.KernelError:
    return runner.KernelError(Fault(Diagnosis.WRONG_SHAPE, message))


def _value(outcome: runner.Outcome, role: str) -> Any:
    if outcome.fault:
        raise runner.KernelError(replace(outcome.fault, message=f"In the {role} function: {outcome.fault.message}"))
    return outcome.value
