"""Questions on how a convolution does its work. They count its accesses to memory, so load can't sway them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from kernellab.checker import VISIBLE_SEED, Report, check
from kernellab.errors import KernellabError
from kernellab.exercises.conv2d_relu import PROBE_MULTIPLY_ADDS, probe
from kernellab.faults import Diagnosis
from kernellab.questions.finding import Finding
from kernellab.questions.scoring import Verdict
from kernellab.questions.steps import exercise_for
from kernellab.runner.outcome import Accesses


def _walks_rows(accesses: Accesses) -> tuple[bool, str]:
    if accesses.writes_in_a_row >= PROBE_MULTIPLY_ADDS / 2:
        return True, "its innermost loop walks along an output row."
    return False, "its innermost loop doesn't walk along an output row. Each step should add to the next element."


def _shares_the_work(accesses: Accesses) -> tuple[bool, str]:
    if accesses.trips_in_threads >= accesses.trips / 4:
        return True, "it deals its work out to threads."
    return False, "one thread does nearly all the work on a batch of one image. It needs parallel=True and a prange."


def _makes_few_trips(accesses: Accesses, most: float, usual: float) -> tuple[bool, str]:
    """`most` leaves room above `usual` for a kernel that first copies its inputs, or clears its output."""
    from kernellab.simd import lanes

    trips = accesses.trips * lanes(probe()[0]) / PROBE_MULTIPLY_ADDS
    counted = f"it goes to memory {trips:.2f} times for each multiply-add of whole vectors."
    if trips <= most:
        return True, counted
    return False, (
        f"{counted} This step should take {usual:g}, and may take {most:g}. Every load, broadcast and store counts, "
        "and so does every single element. Read a value once into a variable, and keep the sums in variables too."
    )


def _is_fused(accesses: Accesses) -> tuple[bool, str]:
    if not accesses.marked_reads:
        return True, "ReLU meets the sums while they are in registers."
    return False, "it isn't fused: finished sums go to memory, and are read back for ReLU."


# By step or exercise: whether the accesses show its technique, and the words for that.
TECHNIQUES: dict[str, Callable[[Accesses], tuple[bool, str]]] = {
    "convolve_rows": _walks_rows,
    "convolve_parallel": _shares_the_work,
    "convolve_vectors": partial(_makes_few_trips, usual=2, most=2.5),
    "convolve_pairs": partial(_makes_few_trips, usual=1.5, most=1.8),
    "convolve_filters": partial(_makes_few_trips, usual=1.25, most=1.45),
    "convolve_tiles": partial(_makes_few_trips, usual=0.75, most=0.95),
    "conv2d_relu": _is_fused,
}


@dataclass(frozen=True)
class Technique:
    """Is `kernel` right, and does it work in the way that this step of lesson 7 or 8 teaches? If not, it earns nothing.

    A kernel that has the technique and a bug earns a share for each group of cases that passes.
    """

    kernel: Callable[..., Any]
    step: str

    def __post_init__(self) -> None:
        if self.step not in TECHNIQUES:
            raise KernellabError(f"no technique is called {self.step!r}. These are: {', '.join(TECHNIQUES)}")

    def ask(self, seed: int) -> Verdict:
        report = check(self.kernel, exercise_for(self.step), loops=True, vectors=self.step == "conv2d_relu", seed=seed)
        if not report.probed:  # It has no share to lose.
            return report
        if not (fault := report.probed.fault):
            return by_technique(self.step, report, *TECHNIQUES[self.step](report.probed.accesses))
        if report.passed:
            return Finding(self.step, 0, fault.slug, "it fails on a larger input.", str(fault))
        return replace(report, score=0.0)


def by_technique(title: str, report: Report, has_it: bool, says: str, *advice: str) -> Verdict:
    """The report's share if the kernel has the technique, and else nothing. Only a right kernel gets the `advice`."""
    if not report.passed:
        warnings = (*report.warnings, f"It earns no share yet, because {says}")
        return report if has_it else replace(report, score=0.0, warnings=warnings)
    summary = " ".join([f"all {report.cases} cases pass, {'and' if has_it else 'but'} {says}", *advice])
    diagnosis = None if has_it else Diagnosis.NO_TECHNIQUE
    return Finding(title, float(has_it), diagnosis, summary, "\n".join(report.warnings))


def technique(kernel: Callable[..., Any], step: str) -> Verdict:
    """Ask `Technique` on the visible inputs, as a step's check."""
    return Technique(kernel, step).ask(VISIBLE_SEED)
