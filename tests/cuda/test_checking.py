import pytest
from numba import njit

import kernellab as kl
from kernellab import exercises, gpu
from tests.checker import simulate
from tests.cuda.lesson import ANSWERS, answer, check_all, python

SHARED, GUARD = "cuda_conv2d_shared", "if element < out.size:"
LOADED, FREE = "cuda.syncthreads()  # The tile is loaded.", "cuda.syncthreads()  # The tile is free again."
RELU, RETURN = "max(x[element], 0)", "return out.copy_to_host().reshape(x.shape)"
SUM = "total += x[sample, term] * weight[output, term]"
WINDOW, PIXEL = "tile[row + down, col + across]", "x[image, channel, top + row + down, left + col + across]"
CORNER = "largest = x[image, channel, row * stride, col * stride]"
ON_HOST = "return np.maximum(out.copy_to_host(), 0).reshape(x.shape)"
BIAS = "total = bias[out_channel]"
PLAIN = "def fetch(x, element):\n    return x[element]\ndef cuda_copy"
JITABLE = "from numba import extending\n@extending.register_jitable\ndef first(x):\n    return x[0]\ndef cuda_copy"

# label: (diagnosis, exercise, old text, new text, ...)
VARIANTS = {
    "no guard": ("missing-guard", "cuda_copy", GUARD, "if True:"),
    "guard off by one": ("missing-guard", "cuda_copy", GUARD, "if element <= out.size:"),
    "guard on one axis": ("missing-guard", "cuda_linear", " and output < out.shape[1]", ""),
    "no first barrier": ("missing-syncthreads", SHARED, LOADED, "pass"),
    "no second barrier": ("missing-syncthreads", SHARED, FREE, "pass"),
    "early return": ("divergent-syncthreads", SHARED, BIAS, f"if not has_element:\n        return\n    {BIAS}"),
    "no halo": ("uninitialized-output", SHARED, "BLOCK + filter_width - 1", "BLOCK"),
    "tile never read": ("no-shared-memory", SHARED, WINDOW, PIXEL),
    "tile of any size": ("typing-error", SHARED, "(TILE, TILE)", "(TILE, BLOCK + weight.shape[3])"),
    "too few blocks": ("uninitialized-output", "cuda_copy", "math.ceil(x.size / threads)", "1"),
    "grid on its side": ("uninitialized-output", "cuda_linear", "output, sample =", "sample, output ="),
    "plain helper": ("typing-error", "cuda_copy", "= x[element]", "= fetch(x, element)", "def cuda_copy", PLAIN),
    "one huge block": ("bad-launch", "cuda_copy", "threads = 64", "threads = x.size"),
    "left of the array": ("negative-index", "cuda_copy", "x[element]", "x[element - 1]"),
    "one element for all": ("race", "cuda_copy", "out[element]", "out[0]"),
    "sum in unset memory": ("uninitialized-output", "cuda_copy", "out[element] =", "out[element] +="),
    "no bias": ("missing-bias", "cuda_linear", "bias[output]", "0 * bias[output]"),
    "max from zero": ("max-starts-at-zero", "cuda_max_pool2d", CORNER, "largest = 0"),
    "whole rows": ("typing-error", "cuda_linear", SUM, "total += np.dot(x[sample], weight[output])"),
    "host finishes": ("borrowed", "cuda_relu", RELU, "x[element]", RETURN, ON_HOST),
    "host uses device arrays": ("borrowed", "cuda_relu", RETURN, "return (out * 1).copy_to_host().reshape(x.shape)"),
    "no launch": ("not-jitted", "cuda_copy", "threads = 64", "return x.copy()"),
    "left on the device": ("exception", "cuda_copy", "result.copy_to_host()", "result"),
    "host arrays, atomics and a helper": (
        None,
        "cuda_copy",
        "out[element] = x[element]", "cuda.atomic.add(out, element, fetch(x, element))",
        "def cuda_copy", "@cuda.jit(device=True)\ndef fetch(x, element):\n    return first(x[element:])\ndef cuda_copy",
        "def cuda_copy", JITABLE,
        "cuda.device_array(", "np.zeros(",
        "result.copy_to_host()", "result",
    ),
}  # fmt: skip


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return check_all({label: variant[1:] for label, variant in VARIANTS.items()}, tmp_path_factory.mktemp("answers"))


@pytest.mark.parametrize("label", VARIANTS)
def test_a_mistake_is_named(reports, label):
    report = reports[label]
    assert report["diagnosis"] == VARIANTS[label][0], report["text"]
    assert (report["score"] == 1) == (report["diagnosis"] is None)


def test_a_hazard_is_shown_with_its_threads_and_its_line(reports):
    assert "thread (1, 0) writes tile[0, 1], which thread (0, 0) reads" in reports["no first barrier"]["text"]
    assert "Thread (1,) of block (0,) reads x[1]" in reports["no guard"]["text"]
    assert "out[element] = x[element]" in reports["no guard"]["text"]
    assert "copy_kernel, line" in reports["plain helper"]["text"]


def test_a_pass_says_whether_it_was_compiled(reports):
    assert ("wasn't compiled to PTX" in reports["host arrays, atomics and a helper"]["text"]) != gpu.has_compiler()


def test_a_cpu_kernel_is_no_answer():
    @njit
    def cuda_copy(x):
        return x.copy()

    assert kl.check(cuda_copy, "cuda_copy").diagnosis == "not-jitted"


@pytest.mark.parametrize("name", ANSWERS)
def test_every_known_bug_shows_with_another_seed(name):
    exercise = exercises.get(name)
    cases = exercise.cases(2**70 + 1)
    assert exercise.bugs
    for bug in exercise.bugs:
        assert any(simulate.trial(exercise, bug.mutate(exercise.golden), case).flaw for case in cases), bug.says


def test_the_answers_also_run_on_the_simulator_as_numba_ships_it():
    compare = """
import kernellab as kl
exercise = kl.exercises.get({name!r})
args = exercise.cases(0)[0].args
np.testing.assert_allclose({name}(*args), exercise.golden(*args))
"""
    python("".join(answer(name) + compare.format(name=name) for name in ANSWERS))


@pytest.mark.skipif(not gpu.obstacle(), reason="this machine has a GPU")
def test_setup_picks_the_simulator_or_says_that_it_is_too_late():
    early = "import numba, kernellab as kl; print(kl.gpu.setup()); from numba import cuda; assert cuda.is_available()"
    assert "simulator, because" in python(early, simulator="0")
    late = (
        "from numba import cuda\nimport kernellab as kl\ntry: kl.gpu.setup()\nexcept kl.KernellabError as e: print(e)"
    )
    assert "Restart" in python(late, simulator="0")
