"""Kernels that don't run, or whose work isn't their own."""

import importlib
import math

import numba
import numpy as np
import scipy.linalg
from numba import njit, objmode, prange
from numpy import dot as numpy_dot

import kernellab as kl
from kernellab import golden, simd
from tests.runner.bank.entries import Bank
from tests.runner.bank.right import into

bank = Bank()
SIZES = [1, 2]


@njit
def token(x):
    return x.copy()


@bank.add("not-implemented", quick=True)
@njit
def stub(x, weight, bias):
    raise NotImplementedError()  # here


@bank.add("not-implemented", quick=True)
def plain_stub(x, weight, bias):
    raise NotImplementedError()  # here


@bank.add("not-implemented", quick=True)
@njit(parallel=True)
def only_a_docstring(x, weight, bias):
    """To do."""


bank.add("not-implemented", "None", name="none", quick=True)(None)


@bank.add("not-jitted", quick=True)
def forgot_the_decorator(x, weight, bias):
    out = np.zeros((len(x), len(weight)), x.dtype)
    for n in prange(len(x)):
        out[n] = weight @ x[n] + bias
    return out


@bank.add("not-jitted", quick=True)
def never_calls_its_kernel(x, weight, bias):
    if len(x) > 1000:
        return token(x)
    return x @ weight.T + bias  # here


@bank.add("not-jitted", "forceobj", quick=True)
@numba.jit(forceobj=True)
def object_mode(x, weight, bias):
    return x @ weight.T + bias


@bank.add("borrowed", "objmode", quick=True)
@njit
def escapes_to_python(x, weight, bias):
    with objmode(out="float32[:, :]"):  # here
        out = x @ weight.T + bias
    return out


@bank.add("borrowed", "golden", quick=True)
def calls_golden(x, weight, bias):
    return token(golden.linear(x, weight, bias))  # here


@bank.add("borrowed", "golden", quick=True)
def reaches_golden_by_attribute(x, weight, bias):
    return token(kl.golden.linear(x, weight, bias))  # here


@bank.add("borrowed", "golden", quick=True)
def imports_golden_by_name(x, weight, bias):
    return token(importlib.import_module("kernellab.golden").linear(x, weight, bias))  # here


bank.add("borrowed", "golden", name="golden_itself", quick=True)(golden.linear)


@bank.add("borrowed", "scipy", quick=True)
def calls_scipy(x, weight, bias):
    return token(scipy.linalg.blas.sgemm(1, x, weight.T) + bias)  # here


@bank.add("borrowed", "torch", quick=True)
def imports_torch(x, weight, bias):
    import torch  # here

    return token(torch.nn.functional.linear(*map(torch.from_numpy, (x, weight, bias))).numpy())


@bank.add("borrowed", "matmul", quick=True)
def numpy_beside_a_token(x, weight, bias):
    x = np.ascontiguousarray(token(x))
    return x @ weight.T + bias  # here


@bank.add("borrowed", "einsum")
def numpy_on_copies(x, weight, bias):
    a, b = np.zeros(x.shape), np.array(weight)
    a[...] = x
    return token(np.einsum("ni,oi->no", a, b))  # here


@bank.add("borrowed", "dot")
def numpy_imported_by_name(x, weight, bias):
    return token(numpy_dot(x, weight.T))  # here


@bank.add("borrowed", "maximum")
def numpy_only_selects(x, weight, bias):
    return np.maximum(token(x), 0)  # here


@bank.add("borrowed", "add")
def wrapper_adds_the_bias(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    into(out, x, weight, np.zeros_like(bias))
    out += bias  # here
    return out


@bank.add("borrowed", "multiply", quick=True)
def python_loops_beside_a_token(x, weight, bias):
    out = np.zeros((len(x), len(weight)), x.dtype)
    for n, o, i in np.ndindex(*out.shape, x.shape[1]):
        out[n, o] += x[n, i] * weight[o, i]  # here
    return token(out)


@bank.add("borrowed", "number by number")
def python_lists_beside_a_token(x, weight, bias):
    rows, filters = x.tolist(), weight.tolist()  # here
    return token(np.array([[math.fsum(map(float.__mul__, row, w)) for w in filters] for row in rows]))


@bank.add("borrowed", "@", loops=True, quick=True)
@njit
def product_where_loops_are_asked(x, weight, bias):
    return x @ weight.T + bias  # here


@njit
def sums(a, b):
    return (a * b).sum()  # here


@bank.add("borrowed", "sum()", loops=True)
@njit
def helper_sums_where_loops_are_asked(x, weight, bias):
    return np.array([sums(row, weight[0]) for row in x])


@bank.add("borrowed", "maximum()", loops=True)
@njit
def ufunc_where_loops_are_asked(x, weight, bias):
    return np.maximum(x, 0)  # here


@bank.add("borrowed", "operator", loops=True)
@njit
def operators_where_loops_are_asked(x, weight, bias):
    return x * (x > 0)  # here


@bank.add("exception", "ZeroDivisionError", quick=True)
@njit
def divides_by_zero(x, weight, bias):
    out = token(x)
    out[0, 0] /= len(x) - 3  # here
    return out


@bank.add("exception", "ValueError")
@njit
def shapes_disagree(x, weight, bias):
    out = token(x)
    out[0] = bias  # here
    return out


@bank.add("exception", "AttributeError")
def wrapper_misspells(x, weight, bias):
    out = token(x)
    return out.rehsape(-1)  # here


@bank.add("exception", "TypeError", quick=True)
@njit
def takes_two_arguments(x, weight):
    return x


@bank.add("exception", "SystemExit", quick=True)
def exits(x, weight, bias):
    raise SystemExit(token)  # here


@bank.add("typing-error", "shape given to zeros() has a float", quick=True)
@njit
def division_in_a_shape(x, weight, bias):
    return np.zeros((len(x), len(weight) / 2), dtype=x.dtype)  # here


@njit
def halfway(x):
    return x[0, len(x) / 2]  # here


@bank.add("typing-error", "index on this line is a float", quick=True)
@njit
def division_in_a_helpers_index(x, weight, bias):
    return halfway(x)


@bank.add("typing-error", "index on this line is a float")
@njit
def division_in_a_stores_index(x, weight, bias):
    out = token(bias)
    out[len(x) / 2] = 1  # here
    return out


@bank.add("typing-error", "variable best is a float in one place and a 1-D", quick=True)
@njit
def holds_two_types(x, weight, bias):
    best = 0.0
    for n in range(len(x)):
        best = x[n]
    return best


@bank.add("typing-error", "float")
@njit
def division_in_a_reshape(x, weight, bias):
    return weight.reshape(len(weight) / 2, 10)  # here


@bank.add("typing-error", "is a list", quick=True)
@njit
def list_as_a_shape(x, weight, bias):
    return np.empty([len(x), len(weight)], x.dtype)  # here


@bank.add("typing-error", "one tuple")
@njit
def shape_without_brackets(x, weight, bias):
    return np.zeros(len(x), len(weight))  # here


def plain_helper(x):
    return x


@bank.add("typing-error", "plain_helper is a plain Python function", quick=True)
@njit
def helper_not_jitted(x, weight, bias):
    return plain_helper(x)  # here


@bank.add("typing-error", "can't compile np.pad", quick=True)
@njit
def numba_lacks_pad(x, weight, bias):
    return np.pad(x, 1)  # here


@bank.add("typing-error", "max() lacks the argument axis", quick=True)
@njit
def numba_lacks_an_argument(x, weight, bias):
    return np.max(x, axis=1)  # here


@bank.add("typing-error", "Numba's mean()")
@njit
def numba_lacks_a_methods_argument(x, weight, bias):
    return x.mean(axis=(0, 1), keepdims=True)  # here


@bank.add("typing-error", "would change type", quick=True)
@njit
def changes_type(x, weight, bias):
    total = 0.0
    for n in range(len(x)):
        total += x[n]  # here
    return total


@bank.add("typing-error", "3 indices to a 2-D", quick=True)
@njit
def too_many_indices(x, weight, bias):
    return x[0, 1, len(x)]  # here


@bank.add("typing-error", "stores a 1-D float32 array", quick=True)
@njit
def too_few_indices(x, weight, bias):
    out = token(x)
    for n in range(len(x)):
        out[n, 0] = x[n]  # here
    return out


@bank.add("typing-error", "4 names, but it has 2")
@njit
def unpacks_too_many(x, weight, bias):
    n, c, h, w = x.shape  # here
    return n + c + h + w


@bank.add("typing-error", "wieght isn't defined")
@njit
def misspelt(x, weight, bias):
    return wieght  # noqa: F821  # here


@bank.add("typing-error", "SIZES")
@njit
def global_list(x, weight, bias):
    return SIZES[0]  # here


@bank.add("typing-error", "returns")
@njit
def returns_two_types(x, weight, bias):
    if len(x):
        return x.copy()
    return bias.copy()


@bank.add("typing-error", "function")
@njit
def calls_a_shape(x, weight, bias):
    return x.shape(0)  # here


@bank.add("typing-error", "None of the signatures")
@njit("float64[:, :](float64[:, :], float64[:, :], float64[:])")
def float64_only(x, weight, bias):
    return x.copy()


@bank.add("typing-error")
@njit
def imports_inside(x, weight, bias):
    import math  # here

    return math.pi


@bank.add("typing-error", "a float32 vector and a float", hint="simd.broadcast")
@njit
def number_for_a_vector(x, weight, bias):
    return simd.total(simd.maximum(simd.zeros(x), bias[0]))  # here


@bank.add("typing-error", "such as x.ravel(), not a 2-D float32 array")
@njit
def vector_from_a_matrix(x, weight, bias):
    return simd.total(simd.load(x, 0))  # here


@bank.add("typing-error", "range is given a tuple", hint="Which of its entries")
@njit
def range_of_a_shape(x, weight, bias):
    return len(range(bias.shape))  # here


@bank.add("typing-error", ".ravel is used without being called", hint=".ravel()")
@njit
def method_never_called(x, weight, bias):
    return x.ravel.shape[0]  # here


@bank.add("typing-error", "no dot()", hint="same dtype")
@njit
def product_of_two_dtypes(x, weight, bias):
    return np.dot(x, np.zeros((5, 4)))  # here
