"""Every simd function against NumPy. Run as a module, it does so for the processor that the environment names."""

import numpy as np
from numba import njit

from kernellab import simd


@njit
def everything(x, y, out):
    """out = max(x * y[0] + y, min(x - y, x / y)), and returns the sum of x."""
    lanes, total = simd.lanes(x), simd.zeros(x)
    for start in range(0, len(x), lanes):
        left = len(x) - start
        a = simd.load(x, start) if left >= lanes else simd.load_partial(x, start, left)
        b = simd.load_partial(y, start, left)
        result = simd.maximum(simd.fma(a, simd.broadcast(y, 0), b), simd.minimum(a - b, a / b))
        if left >= lanes:
            simd.store(out, start, result)
        else:
            simd.store_partial(out, start, result, left)
        total += a
    return simd.total(total)


def assert_right(dtype, length):
    rng = np.random.default_rng(length)
    # Whole numbers keep every sum exact, and the cells beyond each array's end show a read or a write too many.
    x, y, out = (
        rng.integers(1, 9, length + 16).astype(dtype) * rng.choice([-1, 1], length + 16).astype(dtype) for _ in "xyo"
    )
    beyond = out[length:].copy()
    x, y = x[:length], y[:length]
    assert everything(x, y, out[:length]) == x.sum()
    np.testing.assert_array_equal(out[:length], np.maximum(x * y[0] + y, np.minimum(x - y, x / y)))
    np.testing.assert_array_equal(out[length:], beyond)


if __name__ == "__main__":
    for dtype in (np.float32, np.float64):
        for length in range(1, 40):
            assert_right(dtype, length)
    print(simd.VECTOR_BITS)
