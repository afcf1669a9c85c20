"""The vector registers of the processor that Numba compiles for."""

import os
import platform

from numba.core import codegen, config

from kernellab.errors import KernellabError


def _register_bits() -> int:
    features = (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
    return 512 if "+avx512f" in features else 256 if "+avx" in features or "+avx2" in features else 128


def _vector_bits() -> int:
    # LLVM splits a vector that is too wide for the processor, so any machine can try any width.
    bits = os.environ.get("KERNELLAB_VECTOR_BITS") or str(REGISTER_BITS)
    if bits not in ("128", "256", "512"):
        raise KernellabError(f"KERNELLAB_VECTOR_BITS must be 128, 256 or 512, not {bits!r}")
    return int(bits)


ON_X86 = platform.machine().lower() in ("x86_64", "amd64")
REGISTER_BITS = _register_bits()
VECTOR_BITS = _vector_bits()
REGISTERS = 16 if ON_X86 and VECTOR_BITS < 512 else 32
