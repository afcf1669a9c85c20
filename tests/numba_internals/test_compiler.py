import subprocess
import sys


def test_a_numba_that_goes_round_the_checks_is_noticed():
    """Without `install`, nothing reaches the checked pipeline, as if Numba had moved the functions that it replaces."""
    code = "from kernellab.numba_internals.checked.compiler import *; warm_up(False); print(record.failure)"
    assert "went round them" in subprocess.check_output([sys.executable, "-c", code], text=True)
