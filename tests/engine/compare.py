from contextlib import contextmanager

import numpy as np
import pytest

import kernellab_engine
from kernellab import golden
from kernellab_engine.executable import Executable
from tests.engine.networks import BLOCKS, LAYERS, random_network


def assert_matches_golden(graph, *inputs, dtype=np.float32, threads=1):
    inputs = [x.astype(dtype) for x in inputs]
    expected = golden.Builder().build(graph, np.dtype(np.float64))(*inputs)
    run = kernellab_engine.Builder(threads=threads).build(graph, dtype)
    assert isinstance(run, Executable)
    for memory in run.program.scratch:
        memory[:] = 0xFF  # NaN, so that a read of anything never written shows
    for got, want in zip(run(*inputs), expected, strict=True):
        assert got.dtype == dtype
        assert got.shape == want.shape
        bound = 200 * np.finfo(dtype).eps * np.abs(want).max(initial=1)
        np.testing.assert_allclose(got, want, rtol=0, atol=bound, err_msg=str(graph.layers))
    return run


def assert_random_networks_match(seeds, dtype=np.float32, threads=1, **settings):
    runs = []
    for seed in seeds:
        try:
            runs.append(assert_matches_golden(*random_network(seed, **settings), dtype=dtype, threads=threads))
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    return runs


@contextmanager
def as_if_large():
    """With a tiny cache and tiny jobs, small networks get the plans of large ones."""
    shrunk = {
        "program.WORTH_WAKING": 0,
        "planning.plan.SMALLEST_JOB": 1,
        "planning.products.CACHED_BYTES": 5000,
        "planning.slices.LARGE_BYTES": 0,
        "planning.slices.SLICE_BYTES": 4000,
        "planning.slices.FEWEST_ROWS": 2,
        "planning.streaming.CACHED_BYTES": 0,
        "planning.winograd_patches.CACHED_BYTES": 20_000,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in shrunk.items():
            patch.setattr(f"kernellab_engine.{name}", value)
        yield


def assert_match_as_if_large(seeds, dtype=np.float32):
    with as_if_large():
        return assert_random_networks_match(seeds, dtype, 2, layers=LAYERS + 3 * BLOCKS, batches=(1, 1, 1, 2, 16))
