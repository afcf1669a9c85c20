from numba import njit

FIRST = 0


@njit(cache=True)
def dot(a, b):
    total = 0.0
    for i in range(FIRST, len(a)):
        total += a[i] * b[i]
    return total


@njit
def dot_one_too_far(a, b):
    total = 0.0
    for i in range(len(a) + 1):
        total += a[i] * b[i]  # here
    return total
