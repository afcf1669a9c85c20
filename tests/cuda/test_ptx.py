"""These need numba-cuda, and no GPU."""

import pytest

from kernellab import gpu
from tests.cuda.lesson import ANSWERS, check_all, python

pytestmark = pytest.mark.skipif(not gpu.has_compiler(), reason="needs the cuda extra")

HELPER = "@cuda.jit(device=True)\ndef fetch(x, element):\n    return x[element]\ndef cuda_copy"
RIGHT = {name: (name,) for name in ANSWERS}
RIGHT["helper"] = ("cuda_copy", "= x[element]", "= fetch(x, element)", "def cuda_copy", HELPER)
REFUSED = {
    "allocates": ("cuda_copy", "= x[element]", "= x[element] + np.zeros(1, np.int32)[0]"),
    "plain helper": (*RIGHT["helper"], "@cuda.jit(device=True)\n", ""),
}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """The kernels are made by the real cuda.jit here, as in the notebook of a student who has a GPU."""
    return check_all(RIGHT | REFUSED, tmp_path_factory.mktemp("answers"), simulator="0")


@pytest.mark.parametrize("label", RIGHT)
def test_a_right_answer_compiles(reports, label):
    assert reports[label]["diagnosis"] is None and "PTX" not in reports[label]["text"], reports[label]["text"]


@pytest.mark.parametrize("label", REFUSED)
def test_what_only_the_simulator_runs_is_refused(reports, label):
    assert reports[label]["diagnosis"] == "typing-error" and "a GPU would refuse" in reports[label]["text"], reports[
        label
    ]["text"]


def test_a_refusal_has_its_cause_and_its_line(reports):
    assert "can't allocate" in reports["allocates"]["text"]
    assert "out[element] = fetch(x, element)" in reports["plain helper"]["text"]


def test_a_numpy_that_is_too_new_is_one_clear_error():
    code = """
import numpy as np, pytest
import kernellab as kl
del np.row_stack
kl.gpu.obstacle = lambda: None
with pytest.raises(kl.KernellabError, match="row_stack.*numpy<2.5"):
    kl.gpu.setup()
"""
    python(code, simulator="0")


def test_the_engines_kernels_compile():
    code = """
import numpy as np
from kernellab.runner.cuda import ptx
ptx._pretend()
from kernellab.graph import interpreter
from kernellab_engine.cuda.running import CudaBuilder
from tests.cuda.on_simulator import every_kernel
graph = every_kernel()
for dtype in (np.float32, np.float64):
    CudaBuilder(interpreter.Builder()).build(graph, dtype)(np.zeros(graph.inputs[0].shape))
"""
    python(code, simulator="0")
