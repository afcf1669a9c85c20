"""Find the line by trying small edits: one that makes the cases right shows where the bug is.

The runner makes the edits and runs them, uncompiled. Its results are compared here, where the right ones are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kernellab import runner
from kernellab.checker.compare import Trial, wrong_elements
from kernellab.checker.tracing.trace import Place

# Work is counted in steps, each about one round of a loop, so that a busy machine finds the same lines.
BUDGET = 600_000
RIVAL_BUDGET = 40_000  # After one edit has mended the kernel, for another at another line.
CASE_STEPS = 12_000
MOST_ELEMENTS = 3_000  # in a case's arguments
CASES_OF_A_KIND = 4
BATCH = 24
MOST_PARTIAL = 6


@dataclass(frozen=True)
class TriedCase:
    """A case, and how the kernel does on it unedited: its flaws, and where it raises."""

    trial: Trial
    flaws: np.ndarray | None
    raises: Place | None

    @property
    def fails(self) -> bool:
        return self.flaws is None or bool(self.flaws.any())


class Mend(NamedTuple):
    """An edit that breaks no case. The best sorts first."""

    left: float  # the share of the failures that remains
    cost: float
    places: list[Place]
    number: int


class Search:
    def __init__(self, session: runner.Session, trials: Sequence[Trial], shown: Trial) -> None:
        self.session = session
        self.budget = BUDGET
        self.trials = _chosen(trials, shown)
        self.probes = self._probes()

    @property
    def raises(self) -> Place | None:
        """Where the uncompiled kernel raises, if it does."""
        return next((probe.raises for probe in self.probes if probe.raises), None)

    def places(self, suspects: Sequence[Place]) -> tuple[list[Place], bool]:
        """The lines whose edits do best, and whether those mend every case. `suspects` are tried early."""
        mends = self._mends(suspects, self.budget * 2 // 3)
        if not mends or mends[0].left == 0:
            return [place for mend in mends if mend.left == 0 for place in mend.places], bool(mends)
        # There may be a second bug.
        self.session.trace("keep_edit", number=mends[0].number)
        self.probes = self._probes()
        more = [mend for mend in self._mends(suspects, self.budget) if mend.left == 0]
        if more:
            return [*mends[0].places, *more[0].places], True
        return [place for mend in mends if mend.left == mends[0].left for place in mend.places], False

    def _probes(self) -> list[TriedCase]:
        probes: list[TriedCase] = []
        for trial in self.trials:
            result, steps, place = self.session.trace("run", args=trial.case.args, steps=CASE_STEPS)
            self.budget -= steps
            if steps < CASE_STEPS or not probes:  # An endless loop is a failure, and a long case is left out.
                raises = Place.from_plain(place) if place else None
                probes.append(TriedCase(trial, _flaws(result, trial), raises))
        return probes

    def _mends(self, suspects: Sequence[Place], budget: int) -> list[Mend]:
        failing = [probe for probe in self.probes if probe.fails]
        if not failing:
            return []
        floor = self.budget - budget
        count = self.session.trace("list_edits", args=failing[0].trial.case.args, steps=CASE_STEPS, suspects=suspects)
        # Where two bugs spoil the same elements, no edit helps. Another case may wake only one of them.
        return next(filter(None, (self._mends_from(first, count, floor) for first in failing)), [])

    def _mends_from(self, first: TriedCase, count: int, floor: int) -> list[Mend]:
        """The edits that mend every case or, failing that, those that help with `first`."""
        gains: dict[int, float] = {}  # of the edits that help, and have broken nothing so far
        whole: list[int] = []
        for start in range(0, count, BATCH):
            if self.budget <= floor:
                break
            numbers = list(range(start, min(start + BATCH, count)))
            for probe in [first, *(probe for probe in self.probes if probe is not first)]:
                results = {number: _gain(probe.flaws, flaws) for number, flaws in self._tried(numbers, probe)}
                for number, gain in results.items():
                    if probe.fails and gain:
                        gains[number] = gains.get(number, 0) + gain
                    elif not probe.fails and gain < 1:
                        del gains[number]
                numbers = [number for number, gain in results.items() if gain == 1]
            if numbers:
                whole += numbers
                floor = max(floor, self.budget - RIVAL_BUDGET)
        if whole:
            return sorted(self._mend(number, 0) for number in whole)
        return sorted(self._partial(sorted(gains, key=gains.__getitem__, reverse=True)[:MOST_PARTIAL]))

    def _partial(self, numbers: Sequence[int]) -> Iterator[Mend]:
        """Those of these edits that break no case."""
        gains = dict.fromkeys(numbers, 0.0)
        for probe in self.probes:
            results = ((number, _gain(probe.flaws, flaws)) for number, flaws in self._tried(list(gains), probe))
            gains = {n: gains[n] + gain * probe.fails for n, gain in results if probe.fails or gain == 1}
        failing = sum(probe.fails for probe in self.probes)
        return (self._mend(number, 1 - gain / failing) for number, gain in gains.items())

    def _mend(self, number: int, left: float) -> Mend:
        cost, places = self.session.trace("describe_edit", number=number)
        return Mend(left, float(cost), list(map(Place.from_plain, places)), number)

    def _tried(self, numbers: Sequence[int], probe: TriedCase) -> list[tuple[int, np.ndarray | None]]:
        if not numbers:
            return []
        results, steps = self.session.trace(
            "try_edits", numbers=list(numbers), args=probe.trial.case.args, steps=CASE_STEPS, budget=self.budget
        )
        self.budget -= max(int(steps), 1)
        return [(number, _flaws(result, probe.trial)) for number, result in zip(numbers, results, strict=False)]


def _chosen(trials: Sequence[Trial], shown: Trial) -> list[Trial]:
    """Small cases that differ, failing and passing, and of each kind the one in which most sizes are over 1."""

    def variety(trial: Trial) -> int:
        sizes = (np.shape(arg) if np.ndim(arg) else [arg] for arg in trial.case.args)
        return sum(size not in (0, 1) for each in sizes for size in each)

    chosen = [shown] if shown.size <= MOST_ELEMENTS and not shown.has_choice else []
    for failing in (True, False):
        kind = [trial for trial in trials if bool(trial.flaw) == failing and trial.size <= MOST_ELEMENTS]
        kind = [trial for trial in kind if not trial.has_choice] or kind
        # float32 adds nothing, unless only it fails.
        kind = sorted([trial for trial in kind if trial.dtype == kind[0].dtype], key=lambda trial: trial.size)
        firsts = list({trial.case.group: trial for trial in reversed(kind)}.values())
        small = [trial for trial in kind if trial.size <= 10 * kind[0].size + 200]
        chosen += sorted(firsts, key=lambda trial: trial.size)[:CASES_OF_A_KIND]
        chosen += sorted(small, key=variety, reverse=True)[:2]
    return sorted(dict.fromkeys(chosen), key=lambda trial: trial.size)


def _flaws(result: Any, trial: Trial) -> np.ndarray | None:
    """A flag for each element, size and dtype of the outputs. None if there is no result to compare."""
    if result is None or len(result) != len(trial.expected):
        return None
    flags = []
    for got, expected, tolerance in zip(result, trial.expected, trial.tolerance, strict=True):
        sizes = np.not_equal(got.shape, expected.shape) if got.ndim == expected.ndim else np.ones(expected.ndim, bool)
        fits = got.shape == expected.shape
        elements = wrong_elements(got, expected, tolerance) if fits else np.ones(expected.shape, bool)
        flags += [elements.ravel(), sizes, np.array([got.dtype != expected.dtype and got.ndim > 0])]
    return np.concatenate(flags)


def _gain(before: np.ndarray | None, after: np.ndarray | None) -> float:
    """1 for a case that is now right, and at most a half for one that is better in places and worse in none."""
    if after is None or not after.any():
        return float(after is not None)
    if before is None or (after & ~before).any():
        return 0.0
    return float(1 - after.sum() / before.sum()) / 2
