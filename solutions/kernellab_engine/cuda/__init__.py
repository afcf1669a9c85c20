"""The engine on a GPU: `kernellab_engine.Builder(device="cuda")`."""

from kernellab import gpu
from kernellab.errors import KernellabError
from kernellab.graph import interpreter


def builder(cpu: interpreter.Builder) -> interpreter.Builder:
    """`cpu` runs the operators that have no GPU kernel."""
    if not gpu.simulating() and (obstacle := gpu.obstacle()):
        raise KernellabError(
            f'device="cuda" needs a GPU, but {obstacle}. Use device="cpu", or start Python with {gpu.SWITCH}=1 '
            "to try small inputs on Numba's simulator"
        )
    gpu.load()  # only now, since that can't be undone
    from kernellab_engine.cuda.running import CudaBuilder

    return CudaBuilder(cpu)
