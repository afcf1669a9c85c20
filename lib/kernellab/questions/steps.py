"""The practice steps that lead up to an exercise, such as a convolution of one plane with no stride.

A step is its exercise with some axes and settings left out. So its cases, its tolerance and its known bugs are the
exercise's own, and a student meets the same report at every step.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from kernellab import exercises
from kernellab.checker import Report, check
from kernellab.errors import KernellabError, ShapeError
from kernellab.exercises import Case, Draw, Exercise


@dataclass(frozen=True)
class PracticeStep:
    """`parameters` are the student's. The exercise's others are `fixed`, and its `batched` arrays lose `axes` axes."""

    exercise: str
    parameters: tuple[str, ...]
    groups: tuple[str, ...]
    axes: int = 0
    batched: tuple[str, ...] = ("x",)
    fixed: Mapping[str, Any] = field(default_factory=dict)
    is_timed: bool = False  # Only float32 is timed, so only that is checked, which saves compiling.


_ONE_FILTER = partial(PracticeStep, "conv2d", axes=2, batched=("x", "weight"))
_NO_BIAS = {"bias": np.zeros(1)}
_POOLING_GROUPS = ("windows", "leftover rows", "negative values")
_UNPADDED = PracticeStep(
    "conv2d",
    ("x", "weight", "bias"),
    ("window", "bias", "channels", "batch", "all together", "large"),
    fixed={"stride": 1, "padding": 0},
    is_timed=True,
)
STEPS = {
    "relu_row": PracticeStep("relu", ("x",), ("vectors",)),
    "linear_row": PracticeStep("linear", ("x", "weight", "bias"), ("weights", "bias"), axes=1),
    "halve": PracticeStep("max_pool2d", ("image",), _POOLING_GROUPS, axes=2, fixed={"size": 2, "stride": 2}),
    "max_pool_plane": PracticeStep("max_pool2d", ("image", "size", "stride"), (*_POOLING_GROUPS, "stride"), axes=2),
    "slide": _ONE_FILTER(("image", "weight"), ("window",), fixed={**_NO_BIAS, "stride": 1, "padding": 0}),
    "slide_strided": _ONE_FILTER(("image", "weight", "stride"), ("window", "stride"), fixed={**_NO_BIAS, "padding": 0}),
    "slide_padded": _ONE_FILTER(
        ("image", "weight", "stride", "padding"), ("window", "stride", "padding", "all together"), fixed=_NO_BIAS
    ),
    **{f"convolve_{way}": _UNPADDED for way in ("plain", "rows", "parallel", "vectors", "pairs", "filters", "tiles")},
}


def practice(kernel: Callable[..., Any], step: str) -> Report:
    """Check a practice step, as `kl.check` checks an exercise. The loops must be the student's own."""
    if step not in STEPS:
        raise KernellabError(f"there is no practice step {step!r}. The steps are: {', '.join(STEPS)}")
    return check(kernel, exercise_for(step), loops=True)


@cache
def exercise_for(name: str) -> Exercise:
    """The exercise of this name, which may be a practice step."""
    if name not in STEPS:
        return exercises.get(name)
    step, full = STEPS[name], exercises.get(STEPS[name].exercise)
    free = [parameter for parameter in full.parameters if parameter not in step.fixed]
    first = (0,) * step.axes
    example = dict(zip(full.parameters, full.cases(0)[0].args, strict=True))

    def widen(args: tuple[Any, ...]) -> list[Any]:
        """The exercise's arguments. Its golden would blame axes and names that the student has never seen."""
        if len(args) != len(free):
            raise KernellabError(f"{name} takes {', '.join(step.parameters)}, but was given {len(args)} argument(s)")
        given = {**step.fixed, **dict(zip(free, args, strict=True))}
        for key, parameter, arg in zip(free, step.parameters, args, strict=True):
            rank = np.ndim(example[key]) - step.axes
            if step.axes and key in step.batched and getattr(arg, "ndim", None) != rank:
                got = f"has shape {arg.shape}" if isinstance(arg, np.ndarray) else f"is a {type(arg).__name__}"
                raise ShapeError(f"{name} needs {parameter} to be an array of rank {rank}, but it {got}")
        return [given[key][(None,) * step.axes] if key in step.batched else given[key] for key in full.parameters]

    def narrow(args: Sequence[Any]) -> list[Any]:
        """The step's arguments, from the exercise's."""
        given = dict(zip(full.parameters, args, strict=True))
        return [given[key][first] if key in step.batched else given[key] for key in free]

    def adapter(kernel: Callable[..., np.ndarray], *args: Any) -> np.ndarray:
        return kernel(*widen(args))[first]

    def golden(*args: Any) -> np.ndarray:
        return adapter(full.golden, *args)

    def cases(draw: Draw) -> Iterator[Case]:
        for case in full.cases(seed=int(draw.rng.integers(1 << 32))):
            given = dict(zip(full.parameters, case.args, strict=True))
            settings = [given[key] == value for key, value in step.fixed.items() if isinstance(value, int)]
            if case.group in step.groups and given["x"].dtype == draw.dtype and all(settings):
                yield Case(case.group, *narrow(case.args))

    def tolerance(*args: Any) -> np.ndarray:
        wide = widen(args)
        return full.tolerance(wide, full.expected(wide))[0][first]

    def workload(draw: Draw) -> list[Any]:
        args, _ = full.timed(seed=int(draw.rng.integers(1 << 32)))
        return narrow(args)

    golden.__signature__ = Signature([Parameter(key, Parameter.POSITIONAL_ONLY) for key in step.parameters])  # type: ignore[attr-defined]
    explain, operations = full.explain, full.operations
    exercise = Exercise(
        golden,
        cases,
        name=name,
        dtypes=(np.float32,) if step.is_timed else full.dtypes,
        tolerance=tolerance,
        outputs={output: axes[step.axes :] for output, axes in full.outputs.items()},
        explain=explain and (lambda output, element, *args: explain(output, (*first, *element), *widen(args))),
        workload=operations and workload,
        operations=operations and (lambda *args: operations(*widen(args))),
    )
    if step.is_timed:
        exercise.is_step, exercise.probe = True, exercises.get("conv2d_relu").probe
    exercise.bugs = full.bugs_through(adapter)
    return exercise
