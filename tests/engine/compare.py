import numpy as np

import kernellab_engine
from kernellab import golden
from kernellab_engine.builder import Executable
from tests.engine.networks import random_network


def assert_matches_golden(graph, *inputs, dtype=np.float32, threads=1):
    inputs = [x.astype(dtype) for x in inputs]
    expected = golden.Builder().build(graph, np.dtype(np.float64))(*inputs)
    run = kernellab_engine.Builder(threads=threads).build(graph, dtype)
    assert isinstance(run, Executable)
    for memory in run.scratch:
        memory[:] = 0xFF  # NaN, so that a read of anything never written shows
    for got, want in zip(run(*inputs), expected, strict=True):
        assert got.dtype == dtype
        assert got.shape == want.shape
        bound = 200 * np.finfo(dtype).eps * np.abs(want).max(initial=1)
        np.testing.assert_allclose(got, want, rtol=0, atol=bound, err_msg=str(graph.layers))


def assert_random_networks_match(seeds, dtype=np.float32):
    for seed in seeds:
        try:
            assert_matches_golden(*random_network(seed), dtype=dtype)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
