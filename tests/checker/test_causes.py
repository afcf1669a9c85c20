"""Mistakes whose cause is in the code, and can't be read off the numbers."""

import runpy

import pytest

import kernellab as kl
from kernellab import runner

HEADER = """import numpy as np
from numba import njit

@njit
def copied(x):
    out = np.empty(x.shape, x.dtype)
    for element in np.ndindex(x.shape):
        out[element] = x[element]
    return out
"""
LINEAR = """
@njit
def kernel(x, weight, bias):
    out = np.{allocate}((len(x), len(weight)), x.dtype)
    for n in range(len(x)):
        for o in range(len(weight)):
            out[n, o] = bias[o]
            for i in range(x.shape[1]):
                out[n, o] += x[n, i] * weight[o, i]
            {leave}
    return out
"""


@pytest.fixture
def load(tmp_path):
    def loaded(source):
        (tmp_path / "kernel.py").write_text(HEADER + source, encoding="utf-8")
        return runpy.run_path(str(tmp_path / "kernel.py"))["kernel"]

    return loaded


@pytest.mark.parametrize(
    ("allocate", "leave", "diagnosis", "when"),
    [
        ("zeros", "return out", "first-image-only", "after one element"),
        ("empty", "return out", "uninitialized-output", "after one element"),
        ("zeros", "if o == len(weight) - 1: return out", "first-image-only", "too soon"),
    ],
)
def test_a_return_inside_a_loop_is_named_with_its_line(load, allocate, leave, diagnosis, when):
    report = kl.check(load(LINEAR.format(allocate=allocate, leave=leave)), "linear")
    assert (report.diagnosis, report.fault.source) == (diagnosis, leave)
    assert f"returns {when}: its `return` is inside `for o in range(len(weight))`" in report.says


def test_a_mask_of_several_axes_gets_its_line_and_the_reason(load):
    report = kl.check(load("@njit\ndef kernel(x):\n    out = x.copy()\n    out[out < 0] = 0\n    return out"), "relu")
    assert (report.diagnosis, report.fault.source) == ("typing-error", "out[out < 0] = 0")
    assert "a mask on one axis only" in report.to_text()


def test_a_wrapper_is_told_that_its_helper_is_missing(load):
    report = kl.check(load("def kernel(x):\n    return fill(x)"), "relu")
    assert (report.says, report.fault.source) == ("The name fill isn't defined.", "return fill(x)")


@pytest.mark.parametrize(
    ("decorator", "body", "refused"),
    [
        ("@njit", "return x.transpose(0, 2, 3, 1).copy()", True),
        ("@njit", "out = np.zeros_like(x.T); out[:] = x.T; return out", True),
        ("@njit", "return x[:, np.arange(2)]", True),
        ("", "return copied(x.transpose(0, 2, 3, 1).copy())", True),
        ("", "return copied(np.ascontiguousarray(np.moveaxis(x, 1, 3)))", True),
        ("", "return copied(x.repeat(2, axis=2))", True),
        ("", "return copied(x[:, [1, 0]])", True),
        ("", "return copied(x.transpose(0, 2, 3, 1))", False),
        ("@njit", "return copied(x.copy().transpose(0, 2, 3, 1))", False),
    ],
)
def test_where_the_work_is_to_move_cells_numpy_may_not_rearrange_them(load, decorator, body, refused):
    with runner.Session(load(f"{decorator}\ndef kernel(x):\n    {body}"), loops=True, moves=True) as session:
        fault = session.call((kl.exercises.Draw(0, "f4").signed(2, 3, 4, 5),)).fault
    assert (fault and (fault.slug, fault.source)) == (("borrowed", body) if refused else None)


def test_the_shared_misjudged_kernels_get_their_verdicts(shared):
    wanted = {
        "max_pool2d_backward__feeds_every_tie": "passes on more than it got",
        "relu__mask_assignment": "line 7: out[out < 0] = 0",
        "linear__returns_inside_loop": "returns after one element",
        "avg_pool2d__helper_not_defined": "fill_means isn't defined",
        "to_nhwc__transpose_and_copy": "asks for your own loops",
    }
    for file, words in wanted.items():
        name = file.partition("__")[0]
        kernel = runpy.run_path(str(shared / "misjudged-kernels" / f"{file}.py"))[name]
        assert words in kl.check(kernel, name, loops=name == "to_nhwc").to_text()
