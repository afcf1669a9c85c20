"""Apart from the tests, so that a fresh Python can import it without compiling the bank."""

import ctypes
import os
import time

import numpy as np
from numba import njit


@njit
def spin(count):
    while count > 0:
        count = count % 7 + 1
    return count


def misbehave(how):
    print("about to", how)
    if how == "segfault":
        ctypes.string_at(0)
    elif how == "exit":
        os._exit(3)
    elif how == "sleep":
        time.sleep(600)
    elif how == "compile":
        spin(0)
    elif how == "spin":
        spin(1)
    elif how == "hoard":
        return [np.ones(10**7) for _ in range(200)]
    return os.getpid()
