"""The vector registers of the processor that Numba compiles for."""

import os
import platform

from numba.core import codegen, config

from kernellab.errors import KernellabError


def _vector_bits() -> int:
    # LLVM splits a vector that is too wide for the processor, so any machine can try any width.
    if forced := os.environ.get("KERNELLAB_VECTOR_BITS"):
        if forced not in ("128", "256", "512"):
            raise KernellabError(f"KERNELLAB_VECTOR_BITS must be 128, 256 or 512, not {forced!r}")
        return int(forced)
    features = (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
    return 512 if "+avx512f" in features else 256 if "+avx" in features or "+avx2" in features else 128


VECTOR_BITS = _vector_bits()
REGISTERS = 32 if VECTOR_BITS == 512 or platform.machine().lower() in ("arm64", "aarch64") else 16
