"""Right kernels, written as oddly as people write them."""

import functools
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from numba import float32, float64, guvectorize, njit, prange, stencil, vectorize
from numba.experimental import jitclass
from numba.extending import overload, register_jitable
from numba.typed import List
from numpy import empty
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from kernellab import simd
from tests.runner.bank import helpers
from tests.runner.bank.entries import Bank
from tests.runner.bank.helpers import dot

bank = Bank()
LAST = -1


@njit
def into(out, x, weight, bias):
    for n in range(x.shape[0]):
        for o in range(weight.shape[0]):
            out[n, o] = bias[o]
            for i in range(x.shape[1]):
                out[n, o] += x[n, i] * weight[o, i]


@bank.add(loops=True, quick=True)
@njit
def counts_from_the_end(x, weight, bias):
    out = np.empty((x.shape[-2], weight.shape[-2]), x.dtype)
    size = x.shape[-1]
    for n in range(-len(x), 0):
        for o in range(len(weight)):
            total = bias[-1 - o] + x[n, -1] * weight[~o, LAST]
            for i in range(1, size):
                total += x[n, -i - 1] * weight[-(o + 1), :-1][-i]
            out[n][-o - 1] = total
    return out


@bank.add(loops=True, quick=True)
@njit(parallel=True, fastmath=True)
def scalar_reduction(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    for n in range(len(x)):
        for o in range(len(weight)):
            total = 0.0
            for i in prange(x.shape[1]):
                total += x[n, i] * weight[o, i]
            out[n, o] = total + bias[o]
    return out


@bank.add()
@njit(parallel=True)
def array_reduction(x, weight, bias):
    out = np.zeros((len(x), len(weight)), x.dtype)
    for i in prange(x.shape[1]):
        out += np.outer(x[:, i], weight[:, i])
    return out + bias


@bank.add(loops=True, quick=True)
@njit(parallel=True)
def private_scratch_and_inner_prange(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    for n in prange(len(x)):
        scratch = np.empty(len(weight), x.dtype)
        scratch[:] = bias
        for i in prange(x.shape[1]):
            for o in range(len(weight)):
                scratch[o] += x[n, i] * weight[o, i]
        row = out[n]
        row[:] = 0
        row += scratch
    return out


@bank.add(loops=True)
@njit(parallel=True)
def scratch_by_thread(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    scratch = np.empty((numba.get_num_threads(), len(weight)), x.dtype)
    for n in prange(len(x)):
        mine = scratch[numba.get_thread_id()]
        for o in range(len(weight)):
            mine[o] = dot(x[n], weight[o]) + bias[o]
        out[n] = mine
    return out


@bank.add(loops=True)
@njit(parallel=True)
def two_pranges_over_one_array(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    total = 0.0
    for o in prange(len(weight)):
        out[:, o] = bias[o]
    for cell in prange(out.size):
        n, o = cell // len(weight), cell % len(weight)
        total = 0.0
        for i in range(x.shape[1]):
            total += x[n, i] * weight[o, i]
        out.ravel()[cell] += total
    return out


@bank.add(loops=True)
@njit(parallel=True)
def maximum_as_a_reduction_and_in_private(x, weight, bias):
    largest = -np.inf
    for n in prange(len(x)):
        largest = max(largest, x[n, 0])
    out = np.empty((len(x), len(weight)), x.dtype)
    best = 0.0
    for n in prange(len(x)):
        best = -np.inf
        for i in range(x.shape[1]):
            if x[n, i] > best:
                best, winner = x[n, i], i
        if winner >= 0 and largest > -np.inf:
            into(out[n : n + 1], x[n : n + 1], weight, bias)
    return out


@bank.add(loops=True)
@njit
def prange_without_parallel(x, weight, bias):
    out = np.zeros((len(x), len(weight)), x.dtype)
    for i in prange(x.shape[1]):
        for n, o in np.ndindex(out.shape):
            out[n, o] += x[n, i] * weight[o, i]
    out += bias
    return out


@bank.add()
@njit(parallel=True)
def parallel_ndindex(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    for n, o in numba.pndindex(out.shape):
        out[n, o] = np.sum(x[n] * weight[o]) + bias[o]
    return out


@bank.add(quick=True)
@njit
def tile_with_an_unset_tail(x, weight, bias):
    tile = np.empty((8, x.shape[1]), x.dtype)
    tile[: len(x)] = x[:8]
    product = np.zeros((8, len(weight)), x.dtype)
    into(product, tile, weight, bias)
    return product[: len(x)].copy()


@bank.add()
@njit
def blas(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    np.dot(x, weight.T, out)
    np.add(out, bias, out)
    return out


@bank.add()
@njit
def flat_fancy_and_new_axes(x, weight, bias):
    order = np.arange(x.shape[1])[::-1]
    out = np.empty((len(x), len(weight)), x.dtype)
    n, o = np.array(out.shape)
    for cell in range(n * o):
        row = x[cell // o][order][None, ...]
        out.flat[cell] = (row[0, ::-1] * weight[cell % o, ...]).sum() + bias[np.uint64(cell % o)]
    out.ravel()[out.ravel() > 1e9] = 0
    return out


@bank.add()
@njit
def strided_view(x, weight, bias):
    repeated = as_strided(x, (len(x), len(weight), x.shape[1]), (x.strides[0], 0, x.strides[1]))
    return (repeated * weight).sum(axis=2) + bias


@bank.add(loops=True, quick=True)
def wrapper_pads_and_reshapes(x, weight, bias):
    assert x.ndim == 2 and np.isfinite(x).all()
    padded = np.pad(np.asarray(x), ((0, 1), (0, 0)))
    window = sliding_window_view(weight, weight.shape[1], axis=1)[:, 0]
    out = empty((int(np.prod(padded.shape[:1])), len(weight)), dtype=x.dtype)
    copied = -np.inf * np.ones(len(bias), x.dtype)
    for o in range(len(bias)):
        copied[o] = bias[o]
    into(out, np.ascontiguousarray(padded), window.copy(), copied)
    return out[:-1].reshape(len(x), -1).astype(x.dtype)


@njit
def cell(a, b, start):
    return dot(a, b) + start


@bank.add(loops=True)
def wrapper_loops_over_cells(x, weight, bias):
    return np.array([[cell(row, w, float(b)) for w, b in zip(weight, bias, strict=True)] for row in x], x.dtype)


@bank.add(loops=True)
def wrapper_uses_threads(x, weight, bias):
    out = np.zeros_like(x, shape=(len(x), len(weight)))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda n: into(out[n : n + 1], x[n : n + 1], weight, bias), range(len(x))))
    return out


@bank.add(loops=True)
def compiles_while_it_runs(x, weight, bias):
    import numpy
    from numba import njit as compiled

    @compiled
    def inner(x, weight, bias):
        out = numpy.empty((len(x), len(weight)), x.dtype)
        into(out, x, weight, bias)
        return out

    return inner(x, weight, bias)


@functools.cache
def specialised(size):
    @njit
    def kernel(x, weight, bias):
        def product(n, o):
            total = bias[o]
            for i in range(size):
                total += x[n, i] * weight[o, i]
            return total

        cells = [product(cell // len(weight), cell % len(weight)) for cell in range(len(x) * len(weight))]
        return np.array(cells).reshape(len(x), -1)

    return kernel


@bank.add(loops=True)
def cached_factory(x, weight, bias):
    return specialised(x.shape[1])(x, weight, bias)


bank.add(loops=True, name="closure")(specialised(5))


@bank.add(loops=True, quick=True)
@njit([kind[:, ::1](kind[:, ::1], kind[:, ::1], kind[::1]) for kind in (float32, float64)], cache=True)
def signatures_and_an_imported_module(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    for n, o in np.ndindex(out.shape):
        out[n, o] = helpers.dot(x[n], weight[o]) + bias[o]
    return out


@bank.add(loops=True)
def imports_its_helper_late(x, weight, bias):
    from tests.runner.bank.helpers import dot

    out = np.empty((len(x), len(weight)), x.dtype)
    for n, o in np.ndindex(out.shape):
        out[n, o] = dot(np.append(x[n], x.dtype.type(1)), np.append(weight[o], bias[o]))
    return out


@register_jitable
def jitable_product(a, b, i):
    return a[i] * b[i]


def overloaded_start(bias, o):
    raise AssertionError("only compiled code calls this")


@overload(overloaded_start, inline="always")
def _(bias, o):
    return lambda bias, o: bias[o]


@njit(inline="always")
def inlined_dot(a, b, i):
    return jitable_product(a, b, i)


@njit
def recursive_dot(a, b, i):
    if i == len(a):
        return 0.0
    return inlined_dot(a, b, i) + recursive_dot(a, b, i + 1)


@njit
def cells(rows, cols):
    for n in range(rows):
        for o in range(cols):
            yield n, o


@bank.add(loops=True, quick=True)
@njit(error_model="numpy", boundscheck=True, locals={"n": numba.int32})
def every_kind_of_helper(x, weight, bias, unused=None):
    out = np.empty((len(x), len(weight)), x.dtype)
    for n, o in cells(len(x), len(weight)):
        out[n, o] = recursive_dot(x[n], weight[o], 0) + overloaded_start(bias, o)
    return out


@vectorize
def lazy_product(a, b):
    return a * b


@vectorize(["float32(float32, float32)", "float64(float64, float64)"], cache=True)
def typed_sum(a, b):
    return a + b


@bank.add(quick=True)
def vectorized(x, weight, bias):
    out = np.tile(bias, (len(x), 1))
    for i in range(x.shape[1]):
        out = typed_sum(out, lazy_product(x[:, i, None], weight[:, i]))
    return out


@bank.add()
@njit
def vectorized_inside(x, weight, bias):
    return typed_sum(x @ weight.T, bias)


@vectorize(["float32(float32, float32)", "float64(float64, float64)"], target="parallel")
def parallel_sum(a, b):
    return a + b


@bank.add()
def vectorized_in_parallel(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    into(out, x, weight, np.zeros_like(bias))
    return parallel_sum(out, bias)


ROWS = [(kind[:], kind[:, :], kind[:], kind[:]) for kind in (float32, float64)]


@bank.add(loops=True, quick=True)
@guvectorize(ROWS, "(i),(o,i),(o)->(o)")
def guvectorized(x, weight, bias, out):
    for o in range(len(out)):
        out[o] = dot(x, weight[o]) + bias[o]


@bank.add(loops=True)
@guvectorize(ROWS, "(i),(o,i),(o)->(o)", target="parallel")
def guvectorized_in_parallel(x, weight, bias, out):
    for o in range(len(out)):
        out[o] = dot(x, weight[o]) + bias[o]


@guvectorize("(i),(o,i),(o)->(o)")
def lazy_rows(x, weight, bias, out):
    for o in range(len(out)):
        out[o] = dot(x, weight[o]) + bias[o]


@bank.add(loops=True)
def guvectorized_lazily(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    lazy_rows(x, weight, bias, out)
    return out


@stencil(neighborhood=((0, 0), (-2, 2)), standard_indexing=("w",))
def correlate(x, w, start):
    total = start
    for i in range(-2, 3):
        total += x[0, i] * w[i + 2]
    return total


@bank.add(loops=True)
def stencil_from_python(x, weight, bias):
    return np.stack([correlate(x, weight[o], bias[o])[:, 2] for o in range(len(bias))], axis=1)


@bank.add(loops=True)
@njit
def stencil_inside(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    for o in range(len(bias)):
        out[:, o] = correlate(x, weight[o], bias[o])[:, 2]
    return out


Sizes = namedtuple("Sizes", "batch outputs")


@jitclass([("total", float64)])
class Sum:
    def __init__(self, start):
        self.total = start

    def add(self, a, b):
        self.total += dot(a, b)

    @property
    def value(self):
        return self.total


@bank.add(loops=True)
@njit
def classes_and_containers(x, weight, bias):
    sizes = Sizes(len(x), len(weight))
    rows = List([x[n] for n in range(sizes.batch)])
    out = np.empty((sizes.batch, sizes.outputs), x.dtype)
    for n, o in np.ndindex(out.shape):
        running = Sum(bias[o])
        try:
            running.add(rows[n], weight[o])
        except Exception:
            return out
        out[n, o] = running.value
    return out


@bank.add(loops=True, quick=True)
@njit(parallel=True)
def vectors(x, weight, bias):
    out = np.empty((len(x), len(weight)), x.dtype)
    columns = weight.T.copy()
    for n in prange(len(x)):
        for o in range(0, len(bias), simd.lanes(x)):
            total = simd.load_partial(bias, o, len(bias) - o)
            for i in range(x.shape[1]):
                total = simd.fma(simd.broadcast(x[n], i), simd.load_partial(columns[i], o, len(bias) - o), total)
            simd.store_partial(out[n], o, total, len(bias) - o)
    return out


def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


bank.add(loops=True, name="decorated")(logged(counts_from_the_end))
bank.add(loops=True, name="partial")(functools.partial(every_kind_of_helper, unused=1))


class Layer:
    def __call__(self, x, weight, bias):
        return counts_from_the_end(x, weight, bias)


bank.add(loops=True, name="callable_object")(Layer())
