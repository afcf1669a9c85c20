"""add_relu(main, shortcut): where the two paths of a residual block meet."""

import numpy as np

from kernellab.exercises import Case, Exercise, Working


def add_relu(main, shortcut):
    return np.maximum(main + shortcut, 0)


def cases(draw):
    yield Case("one image", draw.whole(-4, 4, 1, 1, 3, 4), draw.whole(-4, 4, 1, 1, 3, 4))
    yield Case("one image", draw.signed(1, 3, 5, 4), draw.signed(1, 3, 5, 4))
    yield Case("a batch", draw.signed(3, 2, 4, 7), draw.sparse(3, 2, 4, 7))
    yield Case("a batch", draw.signed(2, 67, 3, 1) * 1e-9, draw.signed(2, 67, 3, 1) * 1e-9)


def explain(output, index, main, shortcut):
    return Working({}, f"max({main[index]:.4g} + {shortcut[index]:.4g}, 0)")


exercise = Exercise(add_relu, cases, outputs={"out": ("image", "channel", "row", "column")}, explain=explain)


@exercise.bug("relu-first", "You apply ReLU before you add.", "Which comes first in the picture?", both=[False, True])
def relu_first(right, main, shortcut, both):
    return right(main, 0 * main) + (right(shortcut, 0 * main) if both else shortcut)


@exercise.bug("no-relu", "Your negative sums stay negative.", "What does ReLU make of them?")
def no_relu(right, main, shortcut):
    return right(main, shortcut) - right(-main, -shortcut)


@exercise.bug("no-shortcut", "The shortcut is never added.", "Which argument do you never read?")
def no_shortcut(right, main, shortcut):
    return right(main, 0 * shortcut)
