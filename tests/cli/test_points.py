import nbformat
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from kernellab.cli import main

NO_BIAS = """
import numpy as np
from numba import njit
import kernellab as kl

@njit
def linear(x, weight, bias):
    out = np.zeros((len(x), len(weight)), x.dtype)
    for n in range(len(x)):
        for o in range(len(weight)):
            for i in range(x.shape[1]):
                out[n, o] += x[n, i] * weight[o, i]
    return out
"""


def graded(name, source, points, make=new_code_cell, solution=False):
    return make(
        source, metadata={"nbgrader": {"grade": True, "grade_id": name, "points": points, "solution": solution}}
    )


def write(path, *cells):
    path.parent.mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=list(cells)), path)
    return path


def points(*args):
    return CliRunner().invoke(main, ["points", *map(str, args)])


def test_a_notebook_shows_each_tests_points_and_why_some_are_lost(tmp_path):
    path = write(
        tmp_path / "lesson.ipynb",
        new_code_cell(NO_BIAS),
        new_code_cell("import os\nos._exit(3)\nLATER = 2"),
        new_code_cell("shown = never_loaded[0]\nwhile True: pass", metadata={"tags": ["demo"]}),
        graded("written", "Because.", 2, new_markdown_cell, solution=True),
        graded("test_linear", 'question = kl.questions.Kernel(linear, "linear")\nkl.score(question, points=10)', 10),
        graded("test_later", "assert LATER == 2", 1),
        graded("test_missing", "kl.check(relu, 'relu')", 3),
        graded("test_hidden", "# Hidden.", 4),
    )
    before = path.read_bytes()
    output = " ".join(points(path).output.split())
    assert "test_linear 4 of 10 linear: " in output and "The bias is never added." in output
    assert "test_later 1 of 1" in output and "cell 2 ended Python (exit code 3)" in output
    assert "test_missing 0 of 3 The test failed at line 1: NameError: name 'relu' is not defined" in output
    assert output.endswith("lesson: 5 of 14 automatic points, and 6 more to be marked after you hand in")
    assert "never_loaded" not in output
    assert path.read_bytes() == before


def test_a_folder_shows_each_lesson_even_if_one_is_broken(tmp_path):
    write(tmp_path / "01" / "01.ipynb", graded("test", "1.5", 2))
    write(tmp_path / ".ipynb_checkpoints" / "01.ipynb", graded("test", "1.5", 2))
    write(tmp_path / "scratch.ipynb", new_code_cell("open('ran', 'w')"))
    (tmp_path / "00.ipynb").write_text("{", encoding="utf-8")
    lines = [" ".join(line.split()) for line in points(tmp_path).output.splitlines()]
    assert lines[0].startswith("00.ipynb no points: it can't be read as a notebook")
    assert lines[1].endswith("01.ipynb 1.5 of 2 automatic points")
    assert lines[3] == "In all: 1.5 of 2 automatic points"
    assert not (tmp_path / "ran").exists()


def test_what_is_no_lesson_is_refused(tmp_path):
    assert "there is no lesson" in points(tmp_path).output
    result = points(write(tmp_path / "scratch.ipynb", new_code_cell("1")))
    assert (result.exit_code, "none of its cells carries points" in result.output) == (2, True)
