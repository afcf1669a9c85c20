"""The question on a kernel's traffic with memory. It is counted on a simulated processor, so no machine can sway it."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from kernellab import exercises, runner
from kernellab.checker import VISIBLE_SEED, check
from kernellab.checker.compare import Trial
from kernellab.errors import KernellabError
from kernellab.exercises import Case, Exercise
from kernellab.faults import Diagnosis, Fault
from kernellab.questions.finding import Finding
from kernellab.questions.scoring import Verdict
from kernellab.questions.techniques import by_technique
from kernellab.runner.outcome import CACHE_VARIABLE, KernelError

# Tiles and panels grow with the vectors, so a student's processor and the grader's would give different counts.
_PROCESSOR = {CACHE_VARIABLE: "1", "KERNELLAB_VECTOR_BITS": "256"}
_WRONG = Fault(
    Diagnosis.OTHER,
    "Its output is wrong.",
    "Does it rely on the shapes, or on a number of lanes that didn't come from simd.lanes?",
)
_ADVICE = {
    "misses": "A line is fetched again once 32 KB of others have been used since. "
    "Which elements do you come back to, and how many bytes do you touch in between?",
    "trips": "Every load, broadcast and store counts, and so does every single element. "
    "Read a value once into a variable, and keep the sums in variables too.",
}


class Rates(NamedTuple):
    """For each 1,000 multiply-adds."""

    misses: float
    trips: float


@lru_cache(maxsize=16)
def rates(kernel: runner.Kernel, exercise: Exercise, seed: int) -> Rates:
    """Count one call on the exercise's workload. Raises KernelError if that call fails or is wrong."""
    args, operations = exercise.timed(seed)
    with runner.Session(kernel, loops=True, env=_PROCESSOR) as session:
        outcome = session.call(args)
    if outcome.fault or Trial(exercise, Case("workload", *args), outcome).flaw:
        raise KernelError(outcome.fault or _WRONG)
    return Rates(2000 * outcome.accesses.misses / operations, 2000 * outcome.accesses.trips / operations)


@dataclass(frozen=True)
class Traffic:
    """Is `kernel` right, with loops of its own, and sparing with memory on the exercise's workload?

    misses: the most lines that it may fetch for 1,000 multiply-adds, into a simulated cache of 512 lines of 64 bytes.
    trips: the most reads and writes for 1,000 multiply-adds, each of one element or one vector of 256 bits.

    A kernel over a limit earns nothing. One that is wrong on a case but right on the workload, and within the limits,
    earns a share for each group of cases that passes.
    """

    kernel: Callable[..., Any]
    exercise: str
    _: KW_ONLY
    misses: float | None = None
    trips: float | None = None

    def __post_init__(self) -> None:
        if not self.limits or not all(most > 0 for most in self.limits.values()):
            raise KernellabError("give Traffic a limit above 0, as misses= or trips= or both")

    @property
    def limits(self) -> dict[str, float]:
        return {name: most for name in Rates._fields if (most := getattr(self, name)) is not None}

    def ask(self, seed: int) -> Verdict:
        exercise = exercises.get(self.exercise)
        report = check(self.kernel, exercise, loops=True, seed=seed)
        if not report.score:
            return report
        try:
            counted = rates(runner.pack(self.kernel), exercise, seed)._asdict()
        except KernelError as error:
            says = "it fails on a larger input, with vectors of 256 bits."
            if report.passed:
                return Finding(self.exercise, 0, error.fault.slug, says, str(error.fault))
            return by_technique(self.exercise, report, False, says)
        over = [name for name, most in self.limits.items() if counted[name] > most]
        counts = " and ".join(f"{counted[name]:.1f} {name} (at most {most:g})" for name, most in self.limits.items())
        says = f"1,000 multiply-adds take {counts}."
        return by_technique(self.exercise, report, not over, says, *(_ADVICE[name] for name in over))


def traffic(
    kernel: Callable[..., Any], exercise: str, *, misses: float | None = None, trips: float | None = None
) -> Verdict:
    """Ask `Traffic` on the visible inputs, as a step's check."""
    return Traffic(kernel, exercise, misses=misses, trips=trips).ask(VISIBLE_SEED)
