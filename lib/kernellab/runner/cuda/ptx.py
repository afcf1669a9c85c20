"""Calls a host function with no GPU, and compiles each kernel that it launches to PTX in place of running it."""

import re
from collections.abc import Callable
from dataclasses import replace
from types import CodeType
from typing import Any

import numba
import numpy as np

from kernellab import gpu
from kernellab.errors import KernellabError
from kernellab.faults import Fault
from kernellab.numba_internals.checked import refusals, sites
from kernellab.numba_internals.devices import pretend_gpu
from kernellab.runner.checks import calls
from kernellab.runner.outcome import KernelError, Outcome


class PtxCaller(calls.Caller):
    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any], checked: bool) -> Outcome:
        """The value is None if every kernel compiled, or else the reason why that couldn't be tried."""
        try:
            gpu.load()  # so that a broken toolkit isn't taken for a broken kernel
            _pretend()
            self.load().function(*args, **kwargs)
        except KernelError as error:
            return Outcome(fault=error.fault)
        except KernellabError as error:
            return Outcome(str(error))
        except Exception as error:
            return Outcome(f"{type(error).__name__}: {error}".partition("\n")[0][:200])
        return Outcome()


class _OnDevice(np.ndarray):
    def copy_to_host(self, ary: np.ndarray | None = None, stream: Any = 0) -> np.ndarray:
        return np.array(self) if ary is None else ary


def _pretend() -> None:
    from numba import cuda

    cuda.to_device = lambda array, *_, **__: np.array(array).view(_OnDevice)
    cuda.device_array = lambda shape, dtype=np.float64, *_, **__: np.zeros(shape, dtype).view(_OnDevice)
    cuda.device_array_like = lambda like, *_, **__: cuda.device_array(like.shape, like.dtype)
    cuda.synchronize = lambda: None
    pretend_gpu(gpu.OLDEST_GPU, _launcher)


def _launcher(kernel: Any, *_: Any, **__: Any) -> Callable[..., None]:
    from numba import cuda

    def launch(*args: Any) -> None:
        try:
            types = tuple(numba.typeof(np.asarray(arg) if isinstance(arg, np.ndarray) else arg) for arg in args)
            cuda.compile_ptx(kernel.py_func, types, cc=gpu.OLDEST_GPU)
        except Exception as error:
            raise KernelError(_refusal(error, kernel.py_func.__code__)) from None

    return launch


def _refusal(error: Exception, kernel: CodeType) -> Fault:
    fault = refusals.typing_fault(error, sites.Site(kernel.co_filename, kernel.co_firstlineno, kernel.co_name))
    said, hint = fault.message, fault.hint.replace("@njit", "@cuda.jit(device=True)")
    if re.search(r"NRT required|numpy_empty_nd|Unknown attribute '(empty|zeros|ones|full)", str(error)):
        said, hint = "A kernel can't allocate an array.", "Use cuda.local.array, or keep the value in a variable."
    message = f"The simulator runs {kernel.co_name}, but a GPU would refuse it. {said}"
    return replace(fault, message=message, hint=hint)
