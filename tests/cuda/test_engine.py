import pytest

import kernellab as kl
import kernellab_engine
from kernellab import gpu
from tests.cuda.lesson import python


def test_on_the_simulator():
    python("""
from tests.cuda import on_simulator
on_simulator.every_kernel_matches_golden()
on_simulator.any_window_matches_golden()
on_simulator.data_stays_on_the_device()
on_simulator.diff_shows_what_fell_back()
""")


@pytest.mark.skipif(not gpu.obstacle() or gpu.simulating(), reason="there is a GPU, or the simulator")
def test_no_gpu_is_one_clear_error():
    with pytest.raises(kl.KernellabError, match=r"needs a GPU, but .*NUMBA_ENABLE_CUDASIM=1"):
        kernellab_engine.Builder(device="cuda")


def test_an_unknown_device_is_refused():
    with pytest.raises(kl.KernellabError, match='"cpu" or "cuda"'):
        kernellab_engine.Builder(device="gpu")
