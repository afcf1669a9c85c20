"""Find the mutant whose outputs are the student's."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from kernellab.checker.compare import SINGLE, WRONG_NUMBERS, Flaw, Trial, error, wrong_elements
from kernellab.exercises import Bug, Exercise
from kernellab.exercises.common.exercise import Kernel, predicted, widened
from kernellab.faults import Diagnosis

NEAR = 1e-5  # Of the largest value. A mutant's sums may be longer than golden's, and so round further.
ENOUGH_CASES = 4  # To name a bug that explains only some failures. Random values don't agree by chance this often.
PROBE_SIZE = 400  # Such a search tries each mutant on each case, so it keeps to the small ones.


class Evidence:
    """What a kernel returned as one of its outputs, over all cases."""

    def __init__(self, exercise: Exercise, trials: Sequence[Trial], output: int) -> None:
        self.exercise = exercise
        self.output = output
        self.trials = trials
        returned = sorted((trial for trial in trials if trial.got and not trial.fault), key=lambda trial: trial.size)
        # A mutant makes golden's choice among right answers, and a kernel with the same bug need not.
        if any(trial.flaws[output] in WRONG_NUMBERS and not trial.has_choice for trial in returned):
            returned = [trial for trial in returned if not trial.has_choice]
        self.wrong = [trial for trial in returned if trial.flaws[output] in WRONG_NUMBERS]
        self.right = [trial for trial in returned if trial.flaws[output] not in WRONG_NUMBERS]
        self.misshapen = [trial for trial in returned if trial.flaws[output] is Flaw.SHAPE]

    def got(self, trial: Trial) -> np.ndarray:
        assert trial.got is not None
        return trial.got[self.output]

    def one_bug(self) -> Bug | None:
        return next((bug for bug in self.exercise.bugs if self._explains(bug.mutate(self.exercise.golden))), None)

    def fitted_bug(self) -> Bug | None:
        if self.misshapen:
            return None
        if sum(self.got(trial).size for trial in self.wrong) < 2 * len(self.wrong) + 2:
            return None  # With so few elements, a free constant fits anything.
        for bug in self.exercise.fits:
            fitted = (partial(bug.function, self.got(trial), self.exercise.golden) for trial in self.wrong)
            if all(map(self._agrees, fitted, self.wrong)):
                return bug
        return None

    def shape_bug(self) -> Bug | None:
        """A bug that gives the student's shapes in every case, whatever is in them."""

        def has_shape(bug: Bug, trial: Trial) -> bool:
            out = predicted(bug.mutate(self.exercise.golden), trial.case.args, self.output)
            return out is not None and out.shape == self.got(trial).shape

        bugs = (bug for bug in self.exercise.bugs if self.misshapen and bug.slug == Diagnosis.WRONG_SHAPE)
        return next((bug for bug in bugs if all(has_shape(bug, trial) for trial in self.wrong + self.right)), None)

    def two_bugs(self) -> Bug | None:
        """One of a pair of bugs that together give the student's outputs."""
        typical = [bug for bug in self.exercise.bugs if bug.typical]
        for outer, inner in itertools.permutations(typical, 2):
            if self._explains(outer.mutate(inner.mutate(self.exercise.golden))):
                # A mutant may not call the kernel that it is given. But then it would have matched alone.
                return inner if outer.slug == Diagnosis.OTHER else outer
        return None

    def partial_bug(self) -> tuple[Bug, list[Trial]] | None:
        """The bug that gives the student's very numbers in the most cases, and fails no case that they pass.

        That is a variation on a known bug, or a known bug beside one that only some cases wake.
        """
        dtype = self.wrong[0].dtype
        probes = self._telling([t for t in self.wrong if t.size <= PROBE_SIZE and t.dtype == dtype])
        best: tuple[Bug, list[Trial]] | None = None
        for bug in self.exercise.bugs:
            mutant = bug.mutate(self.exercise.golden)
            if not any(self._agrees(mutant, trial) for trial in probes[: 2 * ENOUGH_CASES : 2]):
                continue
            explained = [trial for trial in probes if self._agrees(mutant, trial)]
            to_beat = max(ENOUGH_CASES - 1, len(best[1]) if best else 0)
            if len(explained) > to_beat and False not in self._verdicts(mutant, self.right):
                best = bug, explained
        return best

    def branch_bug(self) -> Bug | None:
        """The bug that gives the student's very numbers in every failure, though it would fail other cases too.

        That is a known bug in a branch that only some shapes take, such as a fast path for 3×3 filters.
        """
        if len(self._telling(self.wrong)) < ENOUGH_CASES:
            return None
        mutants = ((bug, bug.mutate(self.exercise.golden)) for bug in self.exercise.bugs)
        return next((bug for bug, mutant in mutants if all(self._verdicts(mutant, self.wrong))), None)

    def _telling(self, trials: Iterable[Trial]) -> list[Trial]:
        """Many a mutant agrees with an output that is all zeros, or that differs from golden's by rounding alone."""
        return [trial for trial in trials if self.got(trial).any() and not self._agrees(self.exercise.golden, trial)]

    def _explains(self, mutant: Kernel) -> bool:
        """Whether the mutant gives the student's output wherever it runs, and runs on most of the failures."""
        agreed = 0
        for number, verdict in enumerate(self._verdicts(mutant, [*self.wrong, *self.right])):
            if verdict is False:
                return False
            if number < len(self.wrong):
                agreed += verdict is True
                if 2 * (number + 1 - agreed) > len(self.wrong):
                    return False
        return agreed > 0

    def _verdicts(self, mutant: Kernel, trials: Iterable[Trial]) -> Iterator[bool | None]:
        return map(partial(self._agrees, mutant), trials)

    def _agrees(self, mutant: Kernel, trial: Trial) -> bool | None:
        return gives(mutant, trial.case.args, self.output, self.got(trial), trial.tolerance[self.output].max(initial=0))


def slight_bug(exercise: Exercise, trials: Sequence[Trial]) -> Bug | None:
    """A fitted mutant so near golden that it looks like float32's rounding, such as an epsilon in a divisor.

    Rounding fits no mutant to float64's precision, and spares the cases with whole numbers.
    """
    doubles = [trial for trial in trials if trial.dtype == np.float64]
    if len(doubles) < ENOUGH_CASES or any(trial.flaws != [Flaw.PRECISION] for trial in doubles):
        return None

    def fits(bug: Bug, trial: Trial) -> bool:
        assert trial.got is not None
        with np.errstate(all="ignore"):
            fitted = bug.function(trial.got[0], exercise.golden, *widened(trial.case.args))
        return not wrong_elements(trial.got[0], fitted, trial.tolerance[0]).any()

    return next((bug for bug in exercise.fits if all(fits(bug, trial) for trial in doubles)), None)


def gives(mutant: Kernel, args: Sequence[object], output: int, got: np.ndarray, tolerance: float = 0) -> bool | None:
    """Whether that output of the mutant is `got`, but for rounding. None where the mutant would leave an array."""
    if (out := predicted(mutant, args, output)) is None:
        return None
    if got.shape != out.shape:
        return False
    scale = np.abs(out[np.isfinite(out)].astype(np.float64)).max(initial=0)
    close = error(got, out) <= tolerance + NEAR * scale
    overflowed = np.isinf(got) & (np.abs(out) > SINGLE.max)
    return bool((close | overflowed).all())
