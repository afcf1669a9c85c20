"""Choose between a real GPU and Numba's simulator. Numba settles that when `numba.cuda` is first imported."""

import ctypes
import os
import sys
from importlib.util import find_spec

from kernellab.errors import KernellabError

__all__ = ["setup"]

SWITCH = "NUMBA_ENABLE_CUDASIM"
INSTALL = 'pip install "numba-cuda[cu12]>=0.30" "numpy<2.5"'  # what the extra `cuda` installs
OLDEST_GPU = (7, 5)  # the compute capability of a T4, which is what Colab lends


def setup() -> str:
    """Call this before `from numba import cuda`. It picks the simulator unless a GPU can be used, and says which."""
    if not simulating() and (reason := obstacle()):
        if "numba.cuda" in sys.modules:
            raise KernellabError(
                f"{reason}, and numba.cuda was imported too early to use the simulator. "
                "Restart the notebook's kernel, and call kl.gpu.setup() before you import it"
            )
        simulate(True)
    load()
    if simulating():
        return f"Your kernels will run on Numba's simulator, because {obstacle() or f'{SWITCH} is set'}."
    return "Your kernels will run on your GPU. Checks and grading use Numba's simulator."


def load() -> None:
    """Import `numba.cuda` and try its compiler, which pip will install beside a Numba or NumPy too new for it."""
    try:
        from numba import cuda

        if not simulating():
            cuda.compile_ptx(lambda: None, (), cc=OLDEST_GPU)
    except Exception as error:
        cause = str(error).partition("\n")[0][:90]
        raise KernellabError(f"numba-cuda doesn't work here ({cause}). Run {INSTALL}, and restart Python") from error


def simulating() -> bool:
    if "numba.cuda" in sys.modules:
        return "numba.cuda.simulator_init" in sys.modules
    return os.environ.get(SWITCH, "0") not in ("", "0")


def simulate(on: bool) -> None:
    from kernellab.numba_internals.devices import reread_environment  # Numba is slow to import

    os.environ[SWITCH] = str(int(on))
    reread_environment()


def has_compiler() -> bool:
    return find_spec("numba_cuda") is not None


def obstacle() -> str | None:
    """Why no GPU can be used. This asks the driver itself, so that the simulator is still to be had afterwards."""
    count = ctypes.c_int(0)
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "this machine has no NVIDIA driver"
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        return "NVIDIA's driver finds no GPU"
    return None if has_compiler() else f"numba-cuda isn't installed ({INSTALL})"
