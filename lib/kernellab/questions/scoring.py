"""Turn a question's verdict into points, in the form that nbgrader reads."""

import math
import os
import sys
from dataclasses import dataclass
from typing import Protocol

from kernellab.checker import VISIBLE_SEED
from kernellab.errors import KernellabError


class Verdict(Protocol):
    """How an answer fared. The checker's Report is one."""

    @property
    def score(self) -> float: ...
    @property
    def diagnosis(self) -> str | None: ...
    @property
    def exercise(self) -> str: ...
    def to_text(self) -> str: ...
    def to_html(self) -> str: ...


class Question(Protocol):
    """A student's answer and the way to test it. The seed chooses the inputs."""

    def ask(self, seed: int) -> Verdict: ...


@dataclass(frozen=True, repr=False)
class Score:
    """A verdict on a question that is worth `points`.

    nbgrader reads the repr of a cell's last value, and gives full marks for anything but a number in range.
    So the repr is always such a number, and people read the HTML.
    """

    verdict: Verdict
    points: float

    def __post_init__(self) -> None:
        if not 0 <= self.points < math.inf:
            raise KernellabError(f"points must be a number, zero or more, not {self.points!r}")

    @property
    def earned(self) -> float:
        share = float(self.verdict.score)
        return float(min(share, 1) * self.points) if share > 0 else 0.0

    def __repr__(self) -> str:
        return repr(self.earned)

    def _repr_html_(self) -> str:
        return f"<p><strong>{round(self.earned, 2):g} of {self.points:g} points</strong></p>{self.verdict.to_html()}"


def score(question: Question, *, points: float) -> Score:
    """Ask `question` on the visible inputs, and return the points earned. End a test cell with this, for Validate."""
    result = Score(question.ask(VISIBLE_SEED), points)
    if os.environ.get("NBGRADER_EXECUTION") == "validate" and result.earned == 0 < points:
        # Validate would call a plain zero "partial credit". It quotes stderr instead, if there is any.
        print(f"0 of {points:g} points. {result.verdict.to_text()}", file=sys.stderr, flush=True)
    return result
