"""From the last value of a test cell that raised nothing, to points."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import cast

import numpy as np

from kernellab.questions.scoring import Score, Verdict


def award(value: object, maximum: float) -> float:
    """A verdict earns its share, a number is the points, and a truth value is all or nothing.

    Any other value earns everything, as in nbgrader: that is a cell whose asserts held.
    """
    if (verdict := verdict_in(value)) is not None:
        return Score(verdict, maximum).earned
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bool | np.bool_ | np.ndarray) and np.asarray(value).dtype == bool:
        return maximum if np.all(value) else 0.0
    if isinstance(value, int | float | np.integer | np.floating | Fraction | Decimal):
        number = float(value)
        return min(number, maximum) if 0 < number < math.inf else 0.0
    return maximum


def verdict_in(value: object) -> Verdict | None:
    if isinstance(value, Score):
        return value.verdict
    is_verdict = all(hasattr(value, name) for name in ("score", "diagnosis", "exercise", "to_text", "to_html"))
    return cast(Verdict, value) if is_verdict else None


def explained(value: object, maximum: float) -> tuple[float, str]:
    """The points, and the verdict as text if there is one."""
    verdict = verdict_in(value)
    return award(value, maximum), "" if verdict is None else verdict.to_text()
