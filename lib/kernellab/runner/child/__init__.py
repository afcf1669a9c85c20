"""Everything here runs in the child process, and may patch Numba and NumPy there."""
