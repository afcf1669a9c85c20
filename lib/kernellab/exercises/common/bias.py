"""Mistakes with the bias, for kernels that take (x, weight, bias, ...) and have one bias for each index of axis 1."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kernellab.exercises.common.exercise import Exercise, Kernel
from kernellab.exercises.common.loops import loop_orders, never_reset
from kernellab.faults import Diagnosis

BIAS_INDEX = "Which loop's variable should pick the bias?"


def along_outputs(bias: np.ndarray, rank: int) -> np.ndarray:
    """bias (outputs,) as (outputs, 1, ...), to add to an array of this rank whose axis 1 is the outputs."""
    return bias.reshape(-1, *[1] * (rank - 2))


def add_bias_bugs(exercise: Exercise, rank: int, repeats: list[Callable[[np.ndarray], int]]) -> None:
    """`repeats` gives, from the weight, how often a misplaced line would add the bias."""

    @exercise.bug(Diagnosis.MISSING_BIAS, "The bias is never added.")
    def missing(right: Kernel, x: np.ndarray, weight: np.ndarray, bias: np.ndarray, *rest: int) -> np.ndarray:
        return right(x, weight, 0 * bias, *rest)

    @exercise.bug(Diagnosis.REPEATED_BIAS, "The bias is added more than once.", times=[*repeats, lambda weight: 2])
    def repeated(right: Kernel, x: np.ndarray, weight: np.ndarray, bias: np.ndarray, *rest: int, times: Any) -> Any:
        return right(x, weight, times(weight) * bias, *rest)

    @exercise.bug(Diagnosis.OTHER, "Every output gets the same bias.", BIAS_INDEX, which=[0, -1])
    def shared(right: Kernel, x: np.ndarray, weight: np.ndarray, bias: np.ndarray, *rest: int, which: int) -> Any:
        return right(x, weight, np.full_like(bias, bias[which]), *rest)

    @exercise.bug(Diagnosis.OTHER, "The bias is picked by the place in the batch.", BIAS_INDEX)
    def by_item(right: Kernel, x: np.ndarray, weight: np.ndarray, bias: np.ndarray, *rest: int) -> np.ndarray:
        return right(x, weight, 0 * bias, *rest) + along_outputs(bias[np.arange(len(x))], rank + 1)

    @exercise.bug(Diagnosis.OTHER, "The bias is subtracted.", "Look at the sign.")
    def subtracted(right: Kernel, x: np.ndarray, weight: np.ndarray, bias: np.ndarray, *rest: int) -> np.ndarray:
        return right(x, weight, -bias, *rest)

    @exercise.bug(Diagnosis.OVERWRITES_SUM, "The bias replaces the sum instead of joining it.")
    def replaces(right: Kernel, x: np.ndarray, weight: np.ndarray, bias: np.ndarray, *rest: int) -> np.ndarray:
        return right(x, 0 * weight, bias, *rest)

    @exercise.bug(
        Diagnosis.ACCUMULATOR_NOT_RESET,
        "Each sum starts from the one before.",
        nest=loop_orders(rank),
        inside=[False, True],
    )
    def not_reset(
        right: Kernel, x: np.ndarray, weight: np.ndarray, bias: np.ndarray, *rest: int, nest: Any, inside: bool
    ) -> np.ndarray:
        if inside:
            return never_reset(right(x, weight, bias, *rest), nest)
        return never_reset(right(x, weight, 0 * bias, *rest), nest) + along_outputs(bias, rank)

    def fitted(got: np.ndarray, right: Kernel, *args: Any, most: float) -> np.ndarray:
        """The output if each element had the bias a whole number of times, from 0 to `most`."""
        x, weight, bias, *rest = args
        bare, each = right(x, weight, 0 * bias, *rest), along_outputs(bias, rank)
        return bare + each * np.clip(np.nan_to_num(np.rint((got - bare) / each)), 0, most)

    exercise.fit(Diagnosis.MISSING_BIAS, "Some elements never get their bias.")(partial(fitted, most=1))
    exercise.fit(Diagnosis.REPEATED_BIAS, "The bias is added more than once.")(partial(fitted, most=np.inf))
