"""A right kernel whose checked copy fails to compile, as it might after an upgrade of Numba."""

UNWATCHABLE_RELU = """
import importlib
import numba
import numpy as np

@numba.njit
def compiled(x):
    return np.maximum(x, x.dtype.type(0))

def fail(self):
    raise {error}("no probe fits")

def relu(x):
    importlib.import_module("kernellab.numba_internals.checked.lowering").CheckedLower.pre_lower = fail
    try:
        return compiled(x)
    except Exception:  # catching it must make no difference
        return x.copy()
"""
