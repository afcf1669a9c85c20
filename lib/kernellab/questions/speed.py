"""The question that asks for a fast kernel."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from kernellab.checker import check
from kernellab.errors import KernellabError
from kernellab.questions import stopwatch
from kernellab.questions.finding import Finding
from kernellab.questions.steps import exercise_for

REFERENCES = {"plain": "a loop with one sum", "vector": "a loop with one vector"}
BUSY = "The computer was busy with other work, which can make a kernel seem several times slower than it is."


def multiple(speed: float) -> str:
    """Rounded down, so that a speed just short of a tier never seems to reach it."""
    decimals = 2 if speed < 2 else 1
    return f"{math.floor(speed * 10**decimals) / 10**decimals:.{decimals}f}×"


@dataclass(frozen=True, repr=False)
class Timed(Finding):
    """`speed` is a multiple of the reference kernel's. A class's leaderboard ranks by it."""

    speed: float | None = None


@dataclass(frozen=True)
class Speed:
    """How fast is `kernel`, on one thread, if it passes the check?

    tiers: the share of the points for each speed reached, such as {3: 0.5, 10: 1}.
    against: the reference kernel, "plain" or "vector", which does as many multiply-adds in one running sum.
    """

    kernel: Callable[..., Any]
    exercise: str
    _: KW_ONLY
    tiers: Mapping[float, float]
    against: str = "plain"
    loops: bool = False

    def __post_init__(self) -> None:
        if self.against not in REFERENCES:
            raise KernellabError(f"against is {' or '.join(map(repr, REFERENCES))}, not {self.against!r}")
        if not self.tiers or not all(speed > 0 and 0 < share <= 1 for speed, share in self.tiers.items()):
            raise KernellabError(f"tiers maps speeds to shares of the points, as {{3: 0.5, 10: 1}}, not {self.tiers!r}")

    def ask(self, seed: int) -> Timed:
        title, exercise = f"{self.exercise} speed", exercise_for(self.exercise)
        report = check(self.kernel, exercise, loops=self.loops, seed=seed)
        if not report.passed:
            return Timed(title, 0, report.diagnosis, f"Only a kernel that passes the check is timed. {report.says}")
        try:
            reading = stopwatch.measure(self.kernel, exercise, seed, self.against)
        except stopwatch.WrongWhenTimed as wrong:
            return Timed(title, 0, wrong.fault.slug, f"Your kernel failed while it was timed. {wrong.fault.message}")
        speed = reading.rate / reading.reference_rate
        share = max((share for least, share in self.tiers.items() if speed >= least), default=0)
        summary = f"{multiple(speed)} the speed of {REFERENCES[self.against]}, at {2 * reading.rate / 1e9:.1f} GFLOP/s."
        if reading.busy and share < 1:
            summary += f" {BUSY}"
        ladder = "\n".join(
            f"{'✓' if speed >= least else '✗'} {least:g}× earns {earned:.0%} of the points"
            for least, earned in sorted(self.tiers.items())
        )
        return Timed(title, share, None if share == 1 else "slow", summary, ladder, speed)
