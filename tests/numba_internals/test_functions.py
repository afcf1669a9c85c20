import gc

import numpy as np

from kernellab.numba_internals.functions import serial_twin
from tests.runner.bank import right


def test_a_parallel_ufuncs_text_is_found_in_a_module_that_the_collector_has_frozen():
    gc.freeze()
    twin = serial_twin(right.parallel_sum)
    assert twin is not None and twin(np.ones(2), np.arange(2.0)).tolist() == [1, 2]
