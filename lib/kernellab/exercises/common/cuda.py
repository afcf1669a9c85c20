"""A CUDA exercise is a CPU exercise cut down to the sizes that the simulator can run."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from kernellab.exercises.common.cases import Case, Draw
from kernellab.exercises.common.exercise import Bug, Exercise, predicted

MOST_ELEMENTS = 200  # in a case's arguments together, and in its result


def on_gpu(exercise: Exercise, many_blocks: Callable[[Draw], Iterable[Case]]) -> Exercise:
    """The exercise's small cases, then some that need many blocks, in sizes that no block divides."""

    def cases(draw: Draw) -> Iterator[Case]:
        yield from (case for case in exercise._cases(draw) if _is_small(exercise, case))
        yield from many_blocks(draw)

    smaller = Exercise(
        exercise.golden,
        cases,
        name=f"cuda_{exercise.name}",
        tolerance=exercise._tolerance,
        outputs=exercise.outputs,
        explain=exercise.explain,
        dtypes=exercise.dtypes,
        views=exercise.views,
        device="cuda",
    )
    smaller.bugs, smaller.fits, smaller.limits = bugs_shown(smaller, exercise.bugs), exercise.fits, exercise.limits
    return smaller


def bugs_shown(exercise: Exercise, bugs: Sequence[Bug]) -> list[Bug]:
    """Those of the bugs that the exercise's cases are large enough to show."""
    calls = [(case.args, exercise.expected(case.args)[0]) for case in exercise.cases(0) if case.args[0].itemsize == 8]

    def shows(bug: Bug, args: Sequence[np.ndarray], expected: np.ndarray) -> bool:
        got = predicted(bug.mutate(exercise.golden), args)
        return got is not None and (got.shape != expected.shape or not np.allclose(got, expected, rtol=1e-9, atol=0))

    return [bug for bug in bugs if any(shows(bug, *call) for call in calls)]


def _is_small(exercise: Exercise, case: Case) -> bool:
    elements = sum(arg.size for arg in case.args if isinstance(arg, np.ndarray))
    return case.group != "large" and elements <= MOST_ELEMENTS and exercise.golden(*case.args).size <= MOST_ELEMENTS
