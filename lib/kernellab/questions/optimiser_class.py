"""The question about a student's optimiser class, which keeps an update kernel's state from step to step."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kernellab import exercises
from kernellab.checker import VISIBLE_SEED
from kernellab.exercises import Draw, Exercise
from kernellab.faults import Fault
from kernellab.questions.classes import Drive, Shortfall, close, driving, report, shown
from kernellab.questions.finding import Finding

COUNT = "count"
# The group, the number of steps, and the parameters' shapes.
CASES: list[tuple[str, int, list[tuple[int, ...]]]] = [
    ("one step", 1, [(3,)]),
    ("one step", 1, [(2, 3)]),
    ("several steps", 2, [(3,)]),
    ("several steps", 7, [(3, 4)]),
    ("several parameters", 1, [(3,), (3,)]),
    ("several parameters", 4, [(4, 3), (3,), (4, 3)]),
]
BUGS = {
    "parameters-not-moved": ("Your step leaves the parameters as they were.", "Where does the kernel's result go?"),
    "gradients-never-cleared": (
        "The gradients are never cleared, so each step also uses all the earlier ones.",
        "A backward pass adds to grad. What must grad hold before the next one?",
    ),
    "state-not-kept": (
        "Each step starts from zeros again, and forgets the earlier ones.",
        "The kernel returns more than the parameter. Where does the rest wait for the next step?",
    ),
    "count-stuck": ("The count of steps stays at 1.", "Which line changes it, and does the change outlive the call?"),
    "count-per-parameter": (
        "The count of steps goes up for each parameter.",
        "How often does that line run in a step?",
    ),
}
Steps = list[list[np.ndarray]]  # each step's gradient of each parameter


@dataclass(frozen=True)
class Optimiser:
    """Does `kind(params, *settings).step()` apply `exercise` to each parameter, and then clear its gradient?

    The exercise takes a parameter, its gradient and arrays of state, which start as zeros, and returns the new
    parameter and state. Its other arguments are the settings, but for `count`, which numbers the steps from 1.
    The parameters are objects of the class `tensor`.
    """

    kind: Any
    exercise: str
    tensor: Any

    def ask(self, seed: int) -> Finding:
        exercise, draw, tests = exercises.get(self.exercise), Draw(seed, float), []
        with driving(self.kind, self.tensor) as drive:
            for group, count, shapes in CASES:
                starts, *grads = ([draw.signed(*shape).round(2) for shape in shapes] for _ in range(1 + count))
                settings = _settings(exercise, seed)
                listed = ", ".join(f"{name} {value:g}" for name, value in settings.items())
                text = f"{count} step{'s' * (count > 1)} on parameters of shape {', '.join(map(str, shapes))}\n{listed}"
                tests.append((group, text, partial(_try, drive, exercise, starts, grads, settings)))
            return report(f"Optimiser ({exercise.name})", tests)


def optimiser(kind: Any, exercise: str, tensor: Any) -> Finding:
    """Check an optimiser class on the visible cases, and return the report. See `Optimiser`."""
    return Optimiser(kind, exercise, tensor).ask(VISIBLE_SEED)


def _settings(exercise: Exercise, seed: int) -> dict[str, Any]:
    """Those of the exercise's last case."""
    named = zip(exercise.parameters, exercise.cases(seed)[-1].args, strict=True)
    return {name: value for name, value in named if name != COUNT and not isinstance(value, np.ndarray)}


def _try(
    drive: Drive, exercise: Exercise, starts: list[np.ndarray], grads: Steps, settings: dict[str, Any]
) -> Shortfall | None:
    def descend(bug: str = "", update: Callable[..., Any] = exercise.golden) -> list[np.ndarray]:
        """Where each parameter ends, for an optimiser with one of `BUGS` or none."""
        ends = []
        for at, param in enumerate(starts):
            state = zeros = [0 * param] * (len(exercise.outputs) - 1)
            given = [step[at] for step in grads]
            for step, grad in enumerate(np.cumsum(given, 0) if bug == "gradients-never-cleared" else given):
                count = {"count-stuck": 1, "count-per-parameter": step * len(starts) + at + 1}.get(bug, step + 1)
                scalars = [(settings | {COUNT: count})[name] for name in exercise.parameters[2 + len(state) :]]
                param, *state = update(param, grad, *(zeros if bug == "state-not-kept" else state), *scalars)
            ends.append(param)
        return starts if bug == "parameters-not-moved" else ends

    got, expected = drive("descend", starts, grads, list(settings.values())), descend()
    if (wrong := next((at for at, end in enumerate(expected) if not close(got[at], end)), None)) is None:
        return None
    lines = [f"parameter {wrong} starts as {shown(starts[wrong])}"]
    lines += [f"the backward pass adds {shown(step[wrong])} to its grad, and step() is called" for step in grads[:2]]
    evidence = "\n".join([*lines, f"it ends as {shown(got[wrong])}", f"expected {shown(expected[wrong])}"])
    if got[wrong].shape != expected[wrong].shape:
        return Shortfall(Fault("wrong-shape", "A parameter loses its shape.", "The kernel returns a row."), evidence)
    with np.errstate(all="ignore"):
        suspects = [(Fault(slug, *BUGS[slug]), descend(slug)) for slug in BUGS]
        suspects += [(bug.fault, descend("", bug.mutate(exercise.golden))) for bug in exercise.bugs]
    unknown = Fault("other", "A parameter ends in the wrong place.", f"Does {exercise.name} pass its own check?")
    return Shortfall(next((fault for fault, ends in suspects if all(map(close, got, ends))), unknown), evidence)
