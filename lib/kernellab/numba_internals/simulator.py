"""Takes over from the launcher of Numba's CUDA simulator. Import this only once the simulator is switched on."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba.cuda.simulator.cudadrv.devicearray import FakeCUDAArray
from numba.cuda.simulator.kernel import FakeCUDAKernel, _get_kernel_context, _push_kernel_context
from numba.cuda.simulator.kernelapi import Dim3, FakeCUDAModule, swapped_cuda_module


def install(vet: Callable[[Any], None], launch: Callable[..., None], hold: Callable[[Any], np.ndarray]) -> None:
    """From now on, `vet` sees each function that is called, and a device array keeps its elements in `hold(array)`.

    A call from the host goes to `launch(function, grid, block, dynamic_bytes, args)`. Without [ ], `grid` is None.
    """
    create = FakeCUDAArray.__init__

    def call(kernel: Any, *args: Any) -> Any:
        vet(kernel.fn)
        if running := _get_kernel_context():
            with swapped_cuda_module(kernel.fn, running):
                return kernel.fn(*args)
        grid, kernel.grid_dim = kernel.grid_dim, None
        return launch(kernel.fn, grid, kernel.block_dim, kernel.dynshared_size, args)

    def part(array: Any, index: Any) -> Any:
        elements = host_array(array)[index]
        return FakeCUDAArray(elements) if np.ndim(elements) else elements

    FakeCUDAArray.__init__ = lambda self, ary, stream=0: create(self, hold(ary), stream)
    FakeCUDAArray.__getitem__ = part
    FakeCUDAKernel.__call__ = call


def host_array(array: Any) -> Any:
    """The NumPy array behind a simulated device array. Anything else is returned as it is."""
    return array._ary if isinstance(array, FakeCUDAArray) else array


class KernelModule(FakeCUDAModule):
    """What `cuda` stands for inside a kernel."""

    host: Any  # the simulator asks this object which thread is running

    @contextmanager
    def running(self, function: Any, syncthreads: Callable[[], Any]) -> Iterator[None]:
        self.host = threading.current_thread()
        self.host.syncthreads = syncthreads
        with _push_kernel_context(self), swapped_cuda_module(function, self):
            yield

    def become(self, block: Sequence[int], thread: Sequence[int]) -> None:
        self.host.blockIdx, self.host.threadIdx = Dim3(*block), Dim3(*thread)
