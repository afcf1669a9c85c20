"""softmax_cross_entropy(logits, labels) -> the mean loss, one number. labels are int64."""

import numpy as np

from kernellab import golden
from kernellab.exercises import Exercise, Working, rounding
from kernellab.exercises.common.exercise import Array, Kernel
from kernellab.exercises.common.softmax import add_softmax_bugs, cases, plain_softmax
from kernellab.exercises.common.working import joined, number
from kernellab.faults import Diagnosis
from kernellab.golden.tolerance import largest


def tolerance(logits: Array, labels: Array) -> Array:
    return rounding(logits.dtype, sum(logits.shape), largest(logits) + np.log(logits.shape[1]) + 1)


def losses(right: Kernel, logits: Array, labels: Array) -> Array:
    return np.array([right(row[None], label[None]) for row, label in zip(logits, labels, strict=True)])


def explain(output: str, index: tuple[int, ...], logits: Array, labels: Array) -> Working:
    each = joined([number(loss) for loss in losses(golden.softmax_cross_entropy, logits, labels)])
    return Working({"logits": logits, "labels": labels[:, None]}, f"the samples' losses: ({each}) / {len(logits)}")


def log_of_probability(logits: Array, labels: Array) -> Array:
    return -np.log(plain_softmax(logits)[np.arange(len(logits)), labels]).mean()


def log_of_sum(logits: Array, labels: Array) -> Array:
    return (np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(logits)), labels]).mean()


exercise = Exercise(golden.softmax_cross_entropy, cases, tolerance=tolerance, outputs={"loss": ()}, explain=explain)
add_softmax_bugs(exercise, [log_of_probability, log_of_sum])


@exercise.bug(
    Diagnosis.UNSTABLE_SOFTMAX,
    "You take the log of a probability that has rounded to 0.",
    "log(a / b) is log(a) − log(b). What is the log of an exp?",
)
def log_of_zero(right: Kernel, logits: Array, labels: Array) -> Array:
    return log_of_probability(logits - logits.max(axis=1, keepdims=True), labels)


@exercise.bug(Diagnosis.OVERWRITES_SUM, "Only the last sample's loss counts.", divided=[True, False])
def last_sample(right: Kernel, logits: Array, labels: Array, divided: bool) -> Array:
    return right(logits[-1:], labels[-1:]) / (len(logits) if divided else 1)


@exercise.bug(Diagnosis.FIRST_IMAGE_ONLY, "Only the first sample's loss counts.", divided=[True, False])
def first_sample(right: Kernel, logits: Array, labels: Array, divided: bool) -> Array:
    return right(logits[:1], labels[:1]) / (len(logits) if divided else 1)


@exercise.bug(Diagnosis.WRONG_SHAPE, "You return each sample's loss.", "The loss is one number: their mean.")
def not_averaged(right: Kernel, logits: Array, labels: Array) -> Array:
    return losses(right, logits, labels)


@exercise.bug(Diagnosis.OTHER, "Your logarithm has the base {base}.", "Use the natural one.", base=[2, 10])
def other_base(right: Kernel, logits: Array, labels: Array, base: int) -> Array:
    return right(logits, labels) / np.log(base)
