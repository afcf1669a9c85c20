import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numba.core.errors import TypingError

from kernellab import simd
from tests.simd.programs import assert_right

on_x86 = pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="names x86 processors")


def python(*args, **env):
    return subprocess.run(
        [sys.executable, *args], env=os.environ | env, check=True, capture_output=True, text=True
    ).stdout


@given(st.sampled_from([np.float32, np.float64]), st.integers(1, 70))
def test_every_function_at_every_length(dtype, length):
    assert_right(dtype, length)


@pytest.mark.parametrize(
    ("env", "bits"),
    [
        pytest.param({"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+sse2"}, 128, marks=on_x86),
        ({"KERNELLAB_VECTOR_BITS": "512"}, 512),
    ],
)
def test_other_widths(env, bits):
    assert python("-m", "tests.simd.programs", **env) == f"{bits}\n"


@on_x86
def test_avx512_gets_whole_registers_and_masks():
    code = """
from tests.simd.programs import everything
everything.compile("(f4[::1], f4[::1], f4[::1])")
print(*everything.inspect_asm().values())
"""
    assembly = python("-c", code, NUMBA_CPU_NAME="skylake-avx512", NUMBA_CPU_FEATURES="+avx512f,+avx512vl,+fma")
    assert any("vfmadd" in line and "zmm" in line for line in assembly.splitlines())
    assert "{%k" in assembly


@pytest.mark.parametrize(
    ("array", "message"),
    [(np.ones((4, 4)), "one-dimensional"), (np.ones(64)[::2], "contiguous"), (np.ones(16, int), "float32 or float64")],
)
def test_an_unfit_array_is_named(array, message):
    with pytest.raises(TypingError, match=message):
        njit(lambda x: simd.total(simd.load(x, 0)))(array)


def test_dtypes_dont_mix():
    with pytest.raises(TypingError, match="vectors of one dtype"):
        njit(lambda a, b: simd.store(a, 0, simd.load(b, 0)))(np.ones(16, np.float32), np.ones(16))
