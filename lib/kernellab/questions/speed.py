"""The question that asks for a fast kernel."""

import math
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol

from kernellab.checker import check
from kernellab.errors import KernellabError
from kernellab.questions import stopwatch
from kernellab.questions.finding import Finding
from kernellab.questions.steps import exercise_for
from kernellab.questions.tiers import Scale, share

REFERENCES = {"plain": "a loop with one sum", "vector": "a loop with one vector"}
FORECAST = "This is a forecast, from this computer. The grader times your kernel beside your teacher's own answers."
GRADED = (
    "It was timed beside your teacher's own answers, which set the scale, so your computer may show another figure."
)

# The default `master_speeds` of lessons 7 and 8, by answer and reference. See docs/performance.md.
LESSON_SPEEDS: dict[tuple[str, str], dict[str, float]] = {
    ("conv2d", "plain"): {"convolve_rows": 8, "conv2d": 16},
    ("conv2d_relu", "vector"): {"convolve_vectors": 0.8, "conv2d_relu": 2.7},
}


class MasterTimer(Protocol):
    """What the judge lends to a speed question. A student's notebook has no master."""

    def answers(self) -> Mapping[str, Any]:
        """The functions that the master's answer cells define, by name."""

    def name_of(self, kernel: Any) -> str | None:
        """The name under which the student's notebook gave this kernel."""

    def clear_machine(self) -> None:
        """End whatever the student's code has left running, which could do its work off the clock."""


MASTER: ContextVar[MasterTimer | None] = ContextVar("master", default=None)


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
    against: the reference kernel, "plain" or "vector", which does as many operations in one running sum.
    master_speeds: what the master's answers count as on every processor, by name, such as {"conv2d": 16}. The judge
        times them beside the kernel, and takes its speed from theirs. A notebook has only the reference kernel.
    """

    kernel: Callable[..., Any]
    exercise: str
    _: KW_ONLY
    tiers: Mapping[float, float]
    against: str = "plain"
    loops: bool = False
    vectors: bool = False
    master_speeds: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        if self.against not in REFERENCES:
            raise KernellabError(f"against is {' or '.join(map(repr, REFERENCES))}, not {self.against!r}")
        if not self.tiers or not all(speed > 0 and 0 < share <= 1 for speed, share in self.tiers.items()):
            raise KernellabError(f"tiers maps speeds to shares of the points, as {{3: 0.5, 10: 1}}, not {self.tiers!r}")
        if self.master_speeds and not all(0 < speed < math.inf for speed in self.master_speeds.values()):
            raise KernellabError(f"master_speeds maps names to speeds, as {{'conv2d': 16}}, not {self.master_speeds!r}")

    def ask(self, seed: int) -> Timed:
        title, exercise = f"{self.exercise} speed", exercise_for(self.exercise)
        exercise.timed(seed)  # One that can't be timed is refused, whatever the kernel.
        report = check(self.kernel, exercise, loops=self.loops, vectors=self.vectors, seed=seed)
        if not report.passed:
            return Timed(title, 0, report.diagnosis, f"Only a kernel that passes the check is timed. {report.says}")
        master = MASTER.get()
        try:
            speed, summary = self._graded(master, seed) if master else self._forecast(seed)
        except stopwatch.WrongWhenTimed as wrong:
            return Timed(title, 0, wrong.fault.slug, f"Your kernel failed while it was timed. {wrong.fault.message}")
        ladder = "\n".join(
            f"{'✓' if speed >= least else '✗'} {least:g}× earns {earned:.0%} of the points"
            for least, earned in sorted(self.tiers.items())
        )
        earned = share(self.tiers, speed)
        return Timed(title, earned, None if earned == 1 else "slow", summary, ladder, speed)

    def scale(self, master: MasterTimer) -> tuple[Scale, dict[str, Any]]:
        """The scale that this master's answers mark out, and those answers by name."""
        name, answers = master.name_of(self.kernel) or exercise_for(self.exercise).function, master.answers()
        usual = LESSON_SPEEDS.get((name, self.against), {})
        speeds = self.master_speeds or (usual if usual.keys() <= answers.keys() else {})
        if missing := sorted({name, *speeds} - answers.keys()):
            raise stopwatch.TimingError(f"no answer cell above this test defines the function {missing[0]}")
        return Scale(self.tiers, name, speeds), {each: answers[each] for each in (name, *speeds)}

    def _graded(self, master: MasterTimer, seed: int) -> tuple[float, str]:
        scale, answers = self.scale(master)
        master.clear_machine()
        with stopwatch.readings(self.kernel, exercise_for(self.exercise), seed, self.against, answers) as readings:
            speed = scale.steady_speed(readings)
        return speed, f"It counts as {multiple(speed)} the speed of {REFERENCES[self.against]}. {GRADED}"

    def _forecast(self, seed: int) -> tuple[float, str]:
        reading = stopwatch.best(self.kernel, exercise_for(self.exercise), seed, self.against)
        speed = reading.rate / reading.reference_rate
        measured = f"{multiple(speed)} the speed of {REFERENCES[self.against]}, at {reading.rate / 1e9:.1f} GFLOP/s."
        return speed, f"{measured} {FORECAST}"
