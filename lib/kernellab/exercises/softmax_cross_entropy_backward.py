"""softmax_cross_entropy_backward(logits, labels) -> dlogits, the gradient of the mean loss."""

import numpy as np
from scipy import special

from kernellab import golden
from kernellab.exercises import Exercise, Working, rounding
from kernellab.exercises.common.exercise import Array, Kernel
from kernellab.exercises.common.parts import FIRST, only
from kernellab.exercises.common.softmax import add_softmax_bugs, cases, plain_softmax
from kernellab.exercises.common.working import number
from kernellab.faults import Diagnosis
from kernellab.golden.tolerance import largest


def tolerance(logits: Array, labels: Array) -> Array:
    return rounding(logits.dtype, logits.shape[1], (largest(logits) + 1) / len(logits))


def is_label(logits: Array, labels: Array) -> Array:
    return labels[:, None] == np.arange(logits.shape[1])


def explain(output: str, index: tuple[int, ...], logits: Array, labels: Array) -> Working:
    chances, target = special.softmax(logits[index[0]]), int(is_label(logits, labels)[index])
    arithmetic = f"the label is {labels[index[0]]}, so ({number(chances[index[1]])} − {target}) / {len(logits)}"
    return Working({"logits": logits[index[0]], "probabilities": chances}, arithmetic)


exercise = Exercise(
    golden.softmax_cross_entropy_backward,
    cases,
    tolerance=tolerance,
    outputs={"dlogits": ("sample", "class")},
    explain=explain,
)
add_softmax_bugs(exercise, [lambda logits, labels: (plain_softmax(logits) - is_label(logits, labels)) / len(logits)])


@exercise.bug(Diagnosis.OTHER, "You never use the labels.", "Which logit should go up?", divided=[True, False])
def no_labels(right: Kernel, logits: Array, labels: Array, divided: bool) -> Array:
    return (right(logits, labels) + is_label(logits, labels) / len(logits)) * (1 if divided else len(logits))


@exercise.bug(
    Diagnosis.WRONG_DIVISOR, "You divide the probability by the batch's size, but not the 1.", "Mind the brackets."
)
def one_not_divided(right: Kernel, logits: Array, labels: Array) -> Array:
    return right(logits, labels) + is_label(logits, labels) * (1 / len(logits) - 1)


@exercise.bug(
    Diagnosis.OTHER, "Only the right class gets a gradient.", "Does the loss change when a wrong logit grows?"
)
def label_only(right: Kernel, logits: Array, labels: Array) -> Array:
    return right(logits, labels) * is_label(logits, labels)


@exercise.bug(Diagnosis.FIRST_IMAGE_ONLY, "Only the first sample is computed.")
def first_sample(right: Kernel, logits: Array, labels: Array) -> Array:
    return only(right(logits, labels), FIRST, 0)
