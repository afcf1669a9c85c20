"""Writes LLVM instructions, for `kernellab.simd` and for the engine's kernels."""
