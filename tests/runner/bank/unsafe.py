"""Unsafe kernels. Many of them give the right numbers, at least on a lucky day."""

import numba
import numpy as np
from numba import float32, guvectorize, njit, prange, stencil
from numba.extending import register_jitable
from numpy.lib.stride_tricks import as_strided

from kernellab import simd
from tests.runner.bank import helpers
from tests.runner.bank.entries import Bank
from tests.runner.bank.helpers import dot
from tests.runner.bank.right import into

bank = Bank()


@njit
def result(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    into(out, x, weight, bias)
    return out


@bank.add("out-of-bounds", "reads x[0, 5], but x has shape (3, 5)", (0, 5), quick=True)
@njit(parallel=True)
def reads_and_discards(x, weight, bias):
    out = np.zeros((len(x), len(weight)), x.dtype)
    for n in prange(len(x)):
        for i in range(x.shape[1] + 1):
            value = x[n, i]  # here
            if i < x.shape[1]:
                out[n, 0] += value
    return out


@bank.add("out-of-bounds", "writes out[3, :]")
@njit
def writes_a_row_too_many(x, weight, bias):
    out = np.zeros((len(x), len(weight)), x.dtype)
    for n in range(len(x) + 1):
        out[n] = bias  # here
    return out


@bank.add("out-of-bounds", "a[5]", (5,), quick=True)
@njit
def in_an_imported_helper(x, weight, bias):
    return helpers.dot_one_too_far(x[0], weight[0])


@njit(inline="always")
def inlined_read(row, i):
    return row[i]  # here


@bank.add("out-of-bounds", "row[5]", (5,))
@njit
def in_an_inlined_helper(x, weight, bias):
    return inlined_read(x[0], 5)


@register_jitable
def jitable_read(row, i):
    return row[i]  # here


@bank.add("out-of-bounds", "row[-6]", (-6,))
@njit
def in_a_jitable_helper(x, weight, bias):
    return jitable_read(x[0], -6)


@bank.add("out-of-bounds", "window[2]", (2,))
@njit
def beyond_a_clipped_slice(x, weight, bias):
    window = x[0, 3:6]
    return window[2]  # here


@bank.add("out-of-bounds", "x.flat[15]", (15,))
@njit
def through_flat(x, weight, bias):
    return x.flat[x.size]  # here


@bank.add("out-of-bounds", "bias[4]", (4,))
@njit
def through_an_index_array(x, weight, bias):
    return bias[np.arange(5)]  # here


@bank.add("out-of-bounds", "strides")
@njit
def through_strides(x, weight, bias):
    return as_strided(x, (4, 5), x.strides).sum()  # here


@bank.add("out-of-bounds", "tuple index")
@njit
def beyond_a_shape(x, weight, bias):
    return x.shape[len(bias)]  # here


@bank.add("out-of-bounds", "x[0, 5]")
@njit
def hidden_by_try(x, weight, bias):
    try:
        return x[0, len(bias) + 1]  # here
    except Exception:
        return 0.0


@bank.add("out-of-bounds", "x[5]")
@guvectorize([(float32[:], float32[:, :], float32[:], float32[:])], "(i),(o,i),(o)->(o)")
def in_a_gufunc(x, weight, bias, out):
    out[:] = x[len(x)]  # here


@stencil(neighborhood=((0, 0), (0, 0)))
def too_wide(a):
    return a[0, 1]


@bank.add("out-of-bounds", "5")
def in_a_stencil(x, weight, bias):
    return too_wide(x)


@bank.add("out-of-bounds", "reads one[0:", (0,), hint="partial calls", quick=True)
@njit
def vector_without_a_tail(x, weight, bias):
    one = bias[:1]
    return simd.total(simd.load(one, 0))  # here


@bank.add("negative-index", "-1 on axis 1 wraps round to 4", (0, -1), quick=True)
@njit
def wraps_but_is_right(x, weight, bias):
    out = np.zeros((len(x), len(weight)), x.dtype)
    for n, o, i in np.ndindex(len(x), len(weight), x.shape[1]):
        out[n, o] += x[n, i - 1] * weight[o, i - 1]  # here
    return out + bias


@bank.add("negative-index", index=(0, -2))
@njit
def minus_padding_first(x, weight, bias):
    padding, total = len(x) - 1, 0.0
    for i in range(3):
        total += x[0, -padding + i]  # here
    return total


@bank.add("negative-index", index=(-1,))
@njit
def winner_never_found(x, weight, bias):
    out, best = np.zeros_like(bias), -1
    for o in range(len(bias)):
        if bias[o] > 100:
            best = o
    out[best] = 1  # here
    return out


@bank.add("negative-index", index=(-1, 0))
@njit
def centred_window(x, weight, bias):
    total = 0.0
    for offset in range(-1, 2):
        index = (offset, 0)
        total += x[index]  # here
    return total


@bank.add("negative-index", "slice of x has the bound -1")
@njit
def slice_wraps_to_nothing(x, weight, bias):
    start = len(x) - 4
    return x[0, start : start + 2].max()  # here


@bank.add("race", "share out[0, 0]: iteration 0 writes it, and iteration 1 reads it", (0, 0), quick=True)
@njit(parallel=True)
def prange_over_the_sum(x, weight, bias):
    out = np.zeros((len(x), len(weight)), x.dtype)
    for i in prange(x.shape[1]):
        for n, o in np.ndindex(out.shape):
            out[n, o] += x[n, i] * weight[o, i]  # here
    return out


@njit
def copy_row(source, target):
    for i in range(len(source)):
        target[i] = source[i]  # here


@bank.add("race", "target[0]", (0,), quick=True)
@njit(parallel=True)
def shared_scratch_in_a_helper(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    scratch = np.empty((1, x.shape[1]), x.dtype)
    for n in prange(len(x)):
        copy_row(x[n], scratch[0])
        into(out[n : n + 1], scratch, weight, bias)
    return out


@bank.add("race", index=(1,))
@njit(parallel=True)
def overlapping_slices(x, weight, bias):
    out = np.zeros(len(x) + 1, x.dtype)
    for n in prange(len(x)):
        out[n : n + 2] = x[n, :2]  # here
    return out


@bank.add("race")
@njit(parallel=True)
def adds_to_a_slice(x, weight, bias):
    out = np.zeros((1, x.shape[1]), x.dtype)
    for n in prange(len(x)):
        row = out[0]
        row += x[n]  # here
    return out


@bank.add("race")
@njit(parallel=True)
def shared_out_argument(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    scratch = np.empty(len(weight), x.dtype)
    for n in prange(len(x)):
        np.dot(weight, x[n], scratch)  # here
        out[n] = scratch + bias
    return out


@bank.add("race")
@njit(parallel=True)
def every_iteration_clears(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    for _ in prange(len(x)):
        out.fill(0)  # here
    return out


@bank.add("race", "iteration 0 reads it")
@njit(parallel=True)
def reads_its_neighbour(x, weight, bias):
    out = bias.copy()
    for o in prange(len(bias) - 1):
        out[o] = out[o + 1]  # here
    return out


@bank.add("race")
@njit(parallel=True)
def scatters_through_an_index_array(x, weight, bias):
    out = np.zeros_like(bias)
    for n in prange(len(x)):
        out[np.arange(n, n + 2)] = x[n, :2]  # here
    return out


@bank.add("race", "running value", quick=True)
@njit(parallel=True)
def running_position(x, weight, bias):
    out = np.empty(len(x) * len(weight), x.dtype)
    position = 0
    for n in prange(len(x)):
        for o in range(len(weight)):
            out[position] = dot(x[n], weight[o]) + bias[o]  # here
            position += 1
    return out.reshape(len(x), -1)


@bank.add("race", "running value")
@njit(parallel=True)
def running_maximum(x, weight, bias):
    best = -np.inf
    for o in prange(len(bias)):
        if bias[o] > best:  # here
            best = bias[o]
    return np.full(1, best)


@njit(parallel=True)
def racy_helper(x, out):
    for n in prange(len(x)):
        out[0] += x[n, 0]  # here


@bank.add("race")
def parallel_helper_of_a_wrapper(x, weight, bias):
    out = np.zeros(1, x.dtype)
    racy_helper(x, out)
    return out


@bank.add("race")
@njit(parallel=True)
def chunks_by_thread_overlap(x, weight, bias):
    out = np.zeros_like(bias)
    for chunk in prange(numba.get_num_threads()):
        out[0] += chunk  # here
    return out


@bank.add("race", quick=True)
@njit(parallel=True)
def vector_stores_overlap(x, weight, bias):
    out = np.zeros(100, x.dtype)
    for n in prange(len(x)):
        simd.store(out, n, simd.zeros(x))  # here
    return out


@bank.add("uninitialized-output", "Element [0, 3] of your result is never given a value", (0, 3), quick=True)
@njit
def last_column_unwritten(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)  # here
    into(out, x, weight[:-1], bias)
    return out


@bank.add("uninitialized-output", "reads out[0, 0] before", (0, 0), quick=True)
@njit(fastmath=True)
def adds_to_empty(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    for n, o in np.ndindex(out.shape):
        out[n, o] += dot(x[n], weight[o]) + bias[o]  # here
    return out


@bank.add("uninitialized-output", "best[0]", (0,), quick=True)
@njit
def maximum_hides_unset_scratch(x, weight, bias):
    best = np.empty(1, x.dtype)
    largest = x[0, 0]
    if best[0] > largest:  # here
        largest = best[0]
    return np.full(2, largest)


@bank.add("uninitialized-output", "padded")
@njit
def padding_left_unset(x, weight, bias):
    padded = np.empty(7, x.dtype)
    padded[1:-1] = x[0]
    return np.full(1, np.sum(padded[:3]))  # here


@bank.add("uninitialized-output", "where[1]", (1,))
@njit
def unset_index(x, weight, bias):
    where = np.empty(2, np.int64)
    where[0] = 0
    return np.full(1, bias[where[1]])  # here


@bank.add("uninitialized-output")
@njit
def unset_flags(x, weight, bias):
    seen = np.empty(len(bias), np.bool_)  # here
    return bias * seen


@bank.add("uninitialized-output", index=(1,))
@njit
def unset_integers(x, weight, bias):
    out = np.empty(2, np.int32)  # here
    out[0] = 2**31 - 1
    return out


@bank.add("uninitialized-output", "result 1", (0,))
@njit
def second_result_unwritten(x, weight, bias):
    return x.copy(), np.empty_like(bias)  # here


@bank.add("uninitialized-output", index=(2, 0), quick=True)
def wrapper_allocates_too_much(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)  # here
    into(out, x[:-1], weight, bias)
    return out


@bank.add("uninitialized-output", index=(0, 0))
@guvectorize([(float32[:], float32[:, :], float32[:], float32[:])], "(i),(o,i),(o)->(o)")
def gufunc_skips_a_cell(x, weight, bias, out):
    for o in range(1, len(out)):  # Numba takes seconds to compile a store to a slice, and this compiles on import
        out[o] = bias[o]


@bank.add("uninitialized-output", index=(2,))
@njit
def vector_store_too_short(x, weight, bias):
    out = np.empty(3, x.dtype)  # here
    simd.store_partial(out, 0, simd.zeros(x), 2)
    return out


@bank.add("modifies-input", "total[0]", (0,), quick=True)
@njit
def accumulates_in_the_bias(x, weight, bias):
    total = bias
    total += weight[:, 0]  # here
    return total.copy()


@bank.add("modifies-input", "flat[0]")
@njit
def changes_and_restores(x, weight, bias):
    flat = x.ravel()
    kept = flat[0]
    flat[0] = 0  # here
    flat[0] = kept
    return result(x, weight, bias)


@bank.add("modifies-input", "its input weight at [1, 2]", (1, 2))
def wrapper_changes_an_input(x, weight, bias):
    out = result(x, weight, bias)
    weight[1, 2] = 0
    return out


@bank.add("modifies-input", "shares its memory", quick=True)
@njit
def returns_a_view(x, weight, bias):
    return x[:, :4]
