"""The safety checks on a call. They run in the child, and may patch Numba and NumPy there."""
