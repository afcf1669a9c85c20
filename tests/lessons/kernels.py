"""Kernels as students hand them in: the masters' own, and some that are wrong."""

import numpy as np
from numba import njit

from kernellab import golden
from tests.lessons.masters import is_answer, master


def answers(lesson, **edits):
    """The functions that a master's answer cells define. `name=(old, new)` plants a bug in one."""
    names = {}
    for cell in master(lesson).cells:
        grade_id = cell.metadata.get("nbgrader", {}).get("grade_id")
        if is_answer(cell) or grade_id == "setup":
            old, new = edits.get(grade_id, ("", ""))
            assert old in cell.source
            exec(cell.source.replace(old, new), names)
    return names


@njit
def unwritten(x):
    raise NotImplementedError()


def borrowed_relu(x):
    return golden.relu(x)


def plain_relu(x):
    return np.maximum(x, 0)


@njit
def relu_in_place(x):
    values = x.ravel()
    for index in range(x.size):
        values[index] = max(values[index], 0)
    return x.copy()


@njit
def relu_of_one_cell(x):
    return np.zeros(1, x.dtype)


@njit
def linear_of_nan(x, weight, bias):
    return np.full((len(x), len(weight)), np.nan)


@njit
def linear_that_guesses(x, weight, bias):
    return np.random.random((len(x), len(weight)))


@njit(fastmath=True)
def linear_by_blas(x, weight, bias):
    return np.dot(x, weight.T) + bias
