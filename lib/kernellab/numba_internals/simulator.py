"""The parts of Numba's CUDA simulator. Import this only once the simulator is switched on."""

from typing import Any

import numpy as np
from numba.cuda.simulator.cudadrv.devicearray import FakeCUDAArray
from numba.cuda.simulator.kernel import FakeCUDAKernel
from numba.cuda.simulator.kernel import _get_kernel_context as running_launch
from numba.cuda.simulator.kernel import _push_kernel_context as enter_launch
from numba.cuda.simulator.kernelapi import Dim3, FakeCUDAModule, swapped_cuda_module

__all__ = [
    "Dim3",
    "FakeCUDAArray",
    "FakeCUDAKernel",
    "FakeCUDAModule",
    "enter_launch",
    "host_array",
    "running_launch",
    "swapped_cuda_module",
]


def host_array(array: Any) -> np.ndarray:
    """The NumPy array behind a simulated device array. Any other array is returned as it is."""
    return array._ary if isinstance(array, FakeCUDAArray) else array
