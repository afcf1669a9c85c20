"""Kernels as they are really defined: in cells, in modules that get edited, and by exec."""

import importlib
import sys

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell

from kernellab.runner import Session, pack

HELPER = "@njit\ndef pick(x):\n    return x[{}]\n"
KERNEL = "@njit\ndef kernel(x):\n    return SCALE * pick(x)\n"
X = np.array([10.0, 20.0])


@pytest.fixture
def notebook(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell()
    for cell in ("from numba import njit, vectorize\nSCALE = 1", HELPER.format(0), KERNEL):
        shell.run_cell(cell, store_history=True).raise_error()
    return shell


def call(function):
    with Session(function) as session:
        return session.call([X])


def test_a_fault_names_the_line_of_its_cell(notebook):
    notebook.run_cell(HELPER.format(2))
    fault = call(notebook.user_ns["kernel"]).fault
    assert (fault.slug, fault.line, fault.source, fault.function) == ("out-of-bounds", 3, "return x[2]", "pick")


def test_an_edited_helper_is_used_and_the_stale_kernel_is_pointed_out(notebook):
    kernel = notebook.user_ns["kernel"]
    assert kernel(X) == 10
    notebook.run_cell(HELPER.format(0))
    assert pack(kernel).warnings == ()

    notebook.run_cell(HELPER.format(1) + "SCALE = 2")
    assert kernel(X) == 10
    assert call(kernel).value == 40
    assert sorted(warning.split(".")[0] for warning in pack(kernel).warnings) == [
        "kernel was compiled with an older SCALE",
        "kernel was compiled with an older pick",
    ]
    notebook.run_cell(KERNEL)
    assert pack(notebook.user_ns["kernel"]).warnings == ()


@pytest.mark.slow
def test_a_parallel_ufunc_from_a_cell(notebook):
    notebook.run_cell("@vectorize(['f8(f8)'], target='parallel')\ndef twice(x):\n    return 2 * x")
    assert call(notebook.user_ns["twice"]).value.tolist() == [20, 40]


def test_a_module_travels_with_the_kernel(notebook, tmp_path, monkeypatch):
    path = tmp_path / "my_helpers.py"
    path.write_text("import threading\nfrom numba import njit\nLOCK = threading.Lock()\n" + HELPER.format(1), "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    notebook.user_ns["my_helpers"] = importlib.import_module("my_helpers")
    notebook.run_cell("@njit\ndef kernel(x):\n    return my_helpers.pick(x)")
    kernel = pack(notebook.user_ns["kernel"])
    path.unlink()
    del sys.modules["my_helpers"]
    assert call(kernel).value == 20


@pytest.mark.parametrize("namespace", [{}, {"__name__": "numpy"}], ids=["unnamed", "named like a library"])
def test_code_without_a_file_is_checked_too(namespace):
    exec("from numba import njit\nSCALE = 1\n" + HELPER.format("len(x) - 3") + KERNEL, namespace)
    fault = call(namespace["kernel"]).fault
    assert (fault.slug, fault.line, fault.source, fault.index) == ("negative-index", 5, None, (-1,))


@pytest.mark.parametrize("body", ["out[0] += x[i]", "count += 1; out[count - 1] = x[i]"])
def test_a_race_is_found_in_a_loop_too_long_for_a_one_byte_jump(body):
    namespace = {}
    filler = "        spare = i + 1\n" * 80
    head = "import numba\n@numba.njit(parallel=True)\ndef kernel(x):\n    out, count = x.copy(), 0\n"
    exec(f"{head}    for i in numba.prange(len(x)):\n{filler}        {body}\n    return out", namespace)
    assert call(namespace["kernel"]).fault.slug == "race"
