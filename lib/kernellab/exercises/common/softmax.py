"""The cases and the mistakes that softmax with cross-entropy and its gradient share."""

from collections.abc import Callable, Iterator

import numpy as np

from kernellab.exercises.common.cases import Case, Draw
from kernellab.exercises.common.exercise import Array, Exercise, Kernel
from kernellab.faults import Diagnosis

SHAPES = {
    "one sample": [(1, 3), (1, 2), (1, 10)],
    "batch": [(2, 3), (4, 4), (5, 10), (7, 2)],
    "large": [(67, 10), (3, 131), (131, 67)],
}
HUGE = 1000  # exp overflows at this, and is 0 at its negative, in both dtypes.


def cases(draw: Draw) -> Iterator[Case]:
    def case(group: str, logits: Array) -> Case:
        batch, classes = logits.shape
        labels = (logits.argmax(axis=1) + 1 + draw.rng.integers(classes - 1, size=batch)) % classes
        labels[2::3] = logits.argmax(axis=1)[2::3]  # Most samples are misread, so the loss is never near 0.
        return Case(group, logits, labels.astype(np.int64))

    yield case("one sample", draw.whole(0, 3, 1, 4))
    for group, shapes in SHAPES.items():
        for shape in shapes:
            yield case(group, draw.uniform(-3, 3, *shape))
    for offsets in ([HUGE], [HUGE, HUGE], [-HUGE, -HUGE], [HUGE, 0, -HUGE]):
        yield case("huge logits", draw.uniform(-3, 3, len(offsets), 4) + np.array(offsets)[:, None])
    yield case("huge logits", draw.whole(-3, 0, 1, 4) * HUGE + draw.uniform(-1, 1, 1, 4))
    yield case("batch", draw.inked(4, 6))  # Equal logits, as an untrained network gives.


def add_softmax_bugs(exercise: Exercise, finishes: list[Callable[[Array, Array], Array]]) -> None:
    """Each of `finishes` gives the result from the shifted logits and the labels, with no care for overflow."""
    shifts: dict[str, Kernel] = {
        "You take exp of the logits as they are, so it overflows.": lambda logits: 0,
        "You subtract the largest logit of the whole batch, so exp is 0 for a whole row.": np.max,
        "Your largest logit starts at 0, so exp is 0 for a whole row.": lambda z: z.max(1, keepdims=True, initial=0),
    }

    def unstable(right: Kernel, logits: Array, labels: Array, shift: Kernel, finish: Kernel) -> Array:
        return finish(logits - shift(logits), labels)

    for says, shift in shifts.items():
        exercise.bug(Diagnosis.UNSTABLE_SOFTMAX, says, shift=[shift], finish=finishes)(unstable)

    @exercise.bug(
        Diagnosis.WRONG_DIVISOR, "You never divide by the size of the batch.", "The loss is a mean over the samples."
    )
    def summed(right: Kernel, logits: Array, labels: Array) -> Array:
        return right(logits, labels) * len(logits)

    @exercise.bug(Diagnosis.WRONG_DIVISOR, "You divide by the number of classes.", batch_too=[False, True])
    def by_classes(right: Kernel, logits: Array, labels: Array, batch_too: bool) -> Array:
        return right(logits, labels) * (1 if batch_too else len(logits)) / logits.shape[1]

    @exercise.bug(Diagnosis.OTHER, "Your result has the opposite sign.", "A better guess must have a smaller loss.")
    def negated(right: Kernel, logits: Array, labels: Array) -> Array:
        return -right(logits, labels)

    @exercise.bug(Diagnosis.FIRST_IMAGE_ONLY, "You use the first label for every sample.")
    def first_label(right: Kernel, logits: Array, labels: Array) -> Array:
        return right(logits, np.full_like(labels, labels[0]))


def plain_softmax(logits: Array) -> Array:
    """Probabilities (batch, classes) from logits of that shape, with no care for overflow."""
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
