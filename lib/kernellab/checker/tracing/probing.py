"""The formula of one element of golden's result, found by changing its inputs. Any NumPy function will do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernellab.checker.tracing.formulas import Formula, InputElement, Term, product
from kernellab.exercises import Exercise
from kernellab.exercises.common.exercise import as_tuple, is_floats, widened

MOST_CALLS = 500
NUDGE = 1e-3  # Of an element's size. It is small, so that a maximum keeps its winner.
CLOSE = 1e-7
HUGE = 1e300


@dataclass(frozen=True)
class Expected:
    """`formula` is None if the element is no sum of products and no maximum. `elements` are what it depends on."""

    formula: Formula | None
    elements: Sequence[InputElement]


def expected_of(exercise: Exercise, args: Sequence[object], output: int, index: tuple[int, ...]) -> Expected:
    """Raises ValueError if that takes over MOST_CALLS calls of golden, or if golden gives NaN."""
    probe = _Probe(exercise, args, output, index)
    near = probe.nudged()
    local = probe.movers(near, probe.steps)
    if extreme := probe.extreme(local):
        return Expected(extreme, extreme.elements())
    formula = probe.polynomial(local, near)
    return Expected(formula, [probe.elements[at] for at in local])


class _Probe:
    """The element as a function of one vector, which holds every float of the arguments."""

    def __init__(self, exercise: Exercise, args: Sequence[object], output: int, index: tuple[int, ...]) -> None:
        self.golden, self.args, self.output, self.index = exercise.golden, widened(args), output, index
        self.arrays = {at: arg for at, arg in enumerate(self.args) if is_floats(arg)}
        names = exercise.parameters
        self.elements = [
            InputElement(at, element, names[at]) for at, a in self.arrays.items() for element in np.ndindex(a.shape)
        ]
        self.point = np.concatenate([array.ravel() for array in self.arrays.values()])
        self.rng = np.random.default_rng(0)
        self.calls = 0
        # Downwards, so that an element which is exactly 0 stays on ReLU's closed side.
        sizes = np.where(self.point == 0, 1, np.abs(self.point))
        self.steps = -NUDGE * sizes * self.rng.uniform(0.5, 1, len(self.elements))

    def __call__(self, point: np.ndarray) -> float:
        self.calls += 1
        if self.calls > MOST_CALLS:
            raise ValueError("too many elements to probe")
        args, start = widened(self.args), 0
        for at, array in self.arrays.items():
            args[at] = point[start : start + array.size].reshape(array.shape).copy()
            start += array.size
        with np.errstate(all="ignore"):
            return float(np.asarray(as_tuple(self.golden(*args))[self.output])[self.index])

    def nudged(self) -> np.ndarray:
        return np.asarray(self.point + self.steps * self.rng.uniform(0.2, 1, len(self.elements)))

    def movers(self, point: np.ndarray, steps: np.ndarray) -> list[int]:
        """The elements whose step changes the result, found by halving."""
        if np.isnan(base := self(point)):  # as when a variance of 0 is nudged. Every step would seem to change it.
            raise ValueError("golden has no value near these arguments")

        def search(start: int, stop: int) -> list[int]:
            moved = point.copy()
            moved[start:stop] += steps[start:stop]
            if abs(self(moved) - base) <= 1e-13 * abs(base):
                return []
            middle = (start + stop) // 2
            return [start] if stop - start == 1 else search(start, middle) + search(middle, stop)

        return search(0, len(self.elements))

    def extreme(self, local: Sequence[int]) -> Formula | None:
        """The largest or smallest of some elements, and perhaps 0."""
        value = self(self.point)
        if len(local) > 1 or value != (self.point[local[0]] if local else 0):
            return None
        far = min(4 * (np.abs(self.point).max() + 1), HUGE) * self.rng.uniform(1, 2, len(self.elements))
        for name, sign in (("max", 1), ("min", -1)):
            among = self.movers(self.point, sign * far)
            trials = [self.point, -sign * far, *(far * self.rng.uniform(-1, 1, len(far)) for _ in range(3))]
            for floor in ([], [0.0]) if among else ():
                if all(self(each) == sign * max([*sign * each[among], *floor]) for each in trials):
                    return Formula.call(
                        name, [*(Formula.of(self.elements[at]) for at in among), *map(Formula.of, floor)]
                    )
        return None

    def polynomial(self, local: Sequence[int], near: np.ndarray) -> Formula | None:
        """Each element's slope is a constant, or a multiple of one other element. Two points tell which."""
        points = np.stack([near, self.nudged()])
        bases = [self(point) for point in points]
        terms: dict[tuple[int, ...], float] = {}
        for at in local:
            if any(at in term for term in terms):
                continue
            step = np.where(np.arange(len(self.elements)) == at, self.steps, 0)
            slopes = np.array([self(point + step) - base for point, base in zip(points, bases, strict=True)]) / step[at]
            ratios = slopes[:, None] / np.column_stack([np.ones(2), (points + step / 2)[:, local]])
            misfits = np.abs(ratios[0] / ratios[1] - 1)
            best = int(misfits.argmin())
            term = (at,) if best == 0 else (at, local[best - 1])
            terms[term] = float(f"{ratios[0, best] / (2 if term == (at, at) else 1):.7g}")

        def parts(point: np.ndarray) -> list[float]:
            return [coefficient * point[list(term)].prod() for term, coefficient in terms.items()]

        slack = 10 * CLOSE * (np.abs(parts(near)).sum() + abs(bases[0]))
        rest = bases[0] - sum(parts(near))
        # Sizes change and signs don't, which a curve fails and a gate survives.
        checks = [self.point, self.point * 1.5 + self.steps, self.nudged()]
        if not all(abs(self(point) - sum(parts(point)) - rest) <= 3 * slack for point in checks):
            return None
        named: dict[Term, float] = {product(self.elements[at] for at in term): each for term, each in terms.items()}
        return Formula(named) + Formula.of(rest if abs(rest) > slack else 0.0)
