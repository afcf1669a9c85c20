"""CUDA code in the child. These modules import numba.cuda, so `gpu.simulate` must have been called first."""
