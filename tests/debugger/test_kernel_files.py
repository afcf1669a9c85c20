"""`--kernels`, with real child processes and real Numba."""

import json

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import kernellab as kl
from kernellab.debugger import kernel_files
from tests.cli.test_diff import run

RELU = """
@njit(cache=True)
def relu(x):
    return np.maximum(x, x.dtype.type(FLOOR))
"""
IMPORTS = "import numpy as np\nfrom numba import njit\n"
LINEAR_WITHOUT_BIAS = """
@njit
def linear(x, weight, bias):
    out = np.zeros((x.shape[0], weight.shape[0]), x.dtype)
    for row in range(x.shape[0]):
        for col in range(weight.shape[0]):
            for at in range(x.shape[1]):
                out[row, col] += x[row, at] * weight[col, at]
    return out
"""


def notebook(path, *cells):
    nbformat.write(new_notebook(cells=[new_code_cell(c) if isinstance(c, str) else c for c in cells]), path)
    return str(path)


def test_a_notebook_as_students_leave_it_gives_its_kernels(tmp_path):
    (tmp_path / "settings.py").write_text("FLOOR = 0", encoding="utf-8")
    path = notebook(
        tmp_path / "my lesson.ipynb",
        new_markdown_cell("# 线性层"),
        f"%matplotlib inline\n!touch shell_ran\nnp?\n{IMPORTS}print('hello')\nfrom settings import FLOOR",
        "def relu(x):\n    return 'an early attempt'",
        new_code_cell("open('demo_ran', 'w')", metadata={"tags": ["demo"]}),
        f"%%time\nundefined_name\n{RELU}",
        "import os\nos.abort()",
        "input('Go on?')\nexit()",
        "def conv2d(x, weight:\n    pass",
    )
    builder, findings = kernel_files.builder_for(path)
    assert list(builder.kernels) == ["relu"]
    assert builder.kernels["relu"](np.array([-1.0, 2.0])).tolist() == [0, 2]
    said = {finding.message.removeprefix(f"{path}: "): finding.slug for finding in findings}
    assert said["cell 6, line 2 crashed Python, and was left out."] == "crash"
    assert said["cell 5, line 2 raised NameError: name 'undefined_name' is not defined"] is None
    assert said["conv2d didn't load, so golden ran in its place."] == "exception"
    assert not list(tmp_path.glob("*_ran"))


@pytest.mark.parametrize("forever", ["while True: pass", pytest.param("time.sleep(999)", marks=pytest.mark.slow)])
def test_a_statement_that_hangs_is_a_finding(tmp_path, monkeypatch, forever):
    monkeypatch.setattr(kernel_files, "STATEMENT_SECONDS", 2)
    path = tmp_path / "kernels.py"
    path.write_text(f"\ufeffimport time\n{forever}\ndef relu(x): return x\n", encoding="utf-8")
    builder, (finding,) = kernel_files.builder_for(str(path))
    assert list(builder.kernels) == ["relu"] and finding.slug == "hang" and "line 2" in finding.message


def test_a_module_that_is_not_there_is_a_mistake():
    with pytest.raises(kl.KernellabError, match="No module named 'absent_kernels'"):
        kernel_files.builder_for("absent_kernels")


def test_a_module_s_bug_is_located_and_diagnosed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_kernels.py").write_text(IMPORTS + LINEAR_WITHOUT_BIAS, encoding="utf-8")
    result = run("mlp", "--kernels", "my_kernels", "--json")
    plain = json.loads(result.stdout)
    assert (result.exit_code, plain["first_divergence"], plain["diagnosis"]) == (1, "f1", "missing-bias"), plain
    sources = {layer["name"]: layer["source"] for layer in plain["layers"]}
    assert (sources["f1"], sources["relu1"]) == ("given", "golden")


@pytest.mark.slow
def test_a_kernel_that_crashes_is_a_finding(tmp_path):
    wild = "@njit\ndef relu(x):\n    out = x.copy()\n    out.ravel()[1 << 44] = 1\n    return out\n"
    script = "if __name__ == '__main__':\n    raise SystemExit\n"
    (tmp_path / "kernels.py").write_text(IMPORTS + wild + script, encoding="utf-8")
    result = run("mlp", "--kernels", tmp_path / "kernels.py", "--json", "--html", tmp_path / "page.html")
    plain = json.loads(result.stdout)
    assert (result.exit_code, plain["first_divergence"], plain["diagnosis"]) == (1, "relu1", "crash")
    assert plain["findings"] == [] and plain["layers"][-1]["passed"]


@pytest.mark.slow
def test_a_kernel_that_is_right_here_but_fails_its_check_gets_a_note(tmp_path):
    in_place = "@njit\ndef relu(x):\n    x[:] = np.maximum(x, 0)\n    return x\n"
    result = run("mlp", "--kernels", notebook(tmp_path / "lesson.ipynb", IMPORTS, in_place))
    assert result.exit_code == 0 and "Your relu is right here, but fails its check (modifies-input)" in result.output


@pytest.mark.slow
def test_the_solved_lesson_passes_and_a_blank_one_says_what_is_missing(request, tmp_path):
    root = request.config.rootpath
    solved = run("cnn", "--mnist", "--count", 4, "--kernels", root / "solutions/04_mnist/04_mnist.py")
    assert solved.exit_code == 0 and solved.output.count(" given ") == 11, solved.output
    stub = "@njit\ndef conv2d(x, weight, bias, stride, padding):\n    raise NotImplementedError()"
    blank = run("cnn", "--json", "--kernels", notebook(tmp_path / "blank.ipynb", IMPORTS, stub))
    assert blank.exit_code == 1 and json.loads(blank.stdout)["diagnosis"] == "not-implemented"
