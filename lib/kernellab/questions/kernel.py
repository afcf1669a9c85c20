"""The question that asks for one kernel."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from kernellab.checker import check
from kernellab.questions.scoring import Verdict


@dataclass(frozen=True)
class Kernel:
    """Is `kernel` a right answer to `exercise`? Each group of cases that passes earns its share."""

    kernel: Callable[..., Any]
    exercise: str
    _: KW_ONLY
    loops: bool = False
    vectors: bool = False

    def ask(self, seed: int) -> Verdict:
        return check(self.kernel, self.exercise, loops=self.loops, vectors=self.vectors, seed=seed)
