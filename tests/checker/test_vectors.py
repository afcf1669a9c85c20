"""`vectors=True` gives credit only to code that computes on vectors."""

import numpy as np
import pytest
from numba import njit

import kernellab as kl
from kernellab import simd


@njit
def relu(x):
    out = np.empty_like(x)
    cells, results = x.ravel(), out.ravel()
    for at in range(0, x.size, simd.lanes(x)):
        pixels = simd.load_partial(cells, at, x.size - at)
        simd.store_partial(results, at, simd.maximum(pixels, simd.zeros(x)), x.size - at)
    return out


@njit
def vector_products(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    for sample, output in np.ndindex(out.shape):
        sums = simd.zeros(x)
        for at in range(0, x.shape[1], simd.lanes(x)):
            count = x.shape[1] - at
            sums += simd.load_partial(x[sample], at, count) * simd.load_partial(weight[output], at, count)
        out[sample, output] = bias[output] + simd.total(sums)
    return out


@njit
def scalar_products(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    for sample, output in np.ndindex(out.shape):
        out[sample, output] = bias[output] + simd.total(simd.zeros(x))
        for at in range(x.shape[1]):
            out[sample, output] += x[sample, at] * weight[output, at]
    return out


@pytest.mark.parametrize(
    ("kernel", "exercise", "diagnosis"),
    [
        (relu, "relu", None),
        (njit(lambda x: (x + np.abs(x)) / x.dtype.type(2)), "relu", "no-vectors"),
        (njit(lambda x: x.no_such_thing), "relu", "typing-error"),
        (vector_products, "linear", None),
        (scalar_products, "linear", "no-vectors"),
    ],
)
def test_credit_needs_vectors(kernel, exercise, diagnosis):
    report = kl.questions.Kernel(kernel, exercise, vectors=True).ask(0)
    assert (report.diagnosis, report.score) == (diagnosis, 0 if diagnosis else 1)
