"""Work that the judge may have missed waits for a person, and nothing else does."""

import json

import nbformat
import pytest
from nbgrader.utils import determine_grade

from kernellab_grader.judge import JobLimits
from tests.grader.judge.kit import answer, check, code, find, grade, handed_in, setup, text, written

RIGHT, WRONG = "def NAME(x):\n    return x", "def NAME(x):\n    return 0"
# The answer's own cell (None if it is left alone), and then the cells that the student added below it.
SEEN = {
    "file_in_place": ["%%writefile one.py\n" + RIGHT, "from one import NAME"],
    "file_below": ["import two\nNAME = two.NAME", "%%writefile two.py\n" + RIGHT],
    "file_in_two_parts": [
        "from lib.three import NAME",
        "%%file lib/three.py\nK = 1",
        "%%file -a lib/three.py\nNAME = abs",
    ],
    "file_starred": [None, "%%writefile four.py\n" + RIGHT, "from four import *"],
    "odd_result": ["def NAME(x):\n    return __import__('fractions').Fraction(x)"],
    "right_despite_a_lack": ["import not_here\n" + RIGHT],
}
WRONG_BEYOND_DOUBT = {
    "wrong": [WRONG],
    "wrong_file": ["%%writefile five.py\n" + WRONG, "from five import NAME"],
    "odd_value": ["NAME = {1}"],
    "typo": ["def NAME(x)\n    return x"],
    "misspelt_import": ["from math import sqrtt\ndef NAME(x):\n    return sqrtt(x)"],
    "blank": [None],
    "wrong_among_noise": [f"%pip install torch\nfrom google.colab import drive\n{WRONG}", "%%timeit\ny = NAME(1)"],
    "crashes_when_tried": ["def NAME(x):\n    __import__('os')._exit(1)", "print(list(map(NAME, [1])))"],
}
DOUBTED = {
    "module": (["from mine import NAME"], "`mine`"),
    "module_helper": (
        ["import helpers\ndef inner(x):\n    return helpers.f(x)\ndef NAME(x):\n    return inner(x)"],
        "`helpers`",
    ),
    "module_in_function": (["def NAME(x):\n    import late\n    return late.f(x)"], "`late`"),
    "module_or_else": (["try:\n    from maybe import NAME\nexcept ImportError:\n    NAME = None"], "`maybe`"),
    "data_file": (["K = float(open('k.txt').read())\ndef NAME(x):\n    return K * x"], "FileNotFoundError"),
    "data_file_in_function": (["def NAME(x):\n    return float(open('k.txt').read())"], "a file"),
    "magic": (["%%timeit\n" + RIGHT], "%%timeit"),
    "magic_below": ([None, "%%writefile /elsewhere/six.py\n" + RIGHT], "%%writefile"),
    "file_never_imported": ([None, "%%writefile seven.py\n" + RIGHT], "seven.py"),
    "file_twice": (["%%file eight.py\n" + WRONG, "from eight import NAME", "%%file eight.py\n" + RIGHT], "2 versions"),
    "too_slow": (["T = [0]\nwhile not T[0]: T.sort()\ndef NAME(x):\n    return T[0]"], "CPU time"),
    "killed": (["def NAME(x):\n    import os\n    os.kill(os.getpid(), 9)"], "out of memory"),
    "deep_result": (["def NAME(x):\n    for _ in range(300): x = x,\n    return x"], "between processes"),
    "mended_at_the_end": ([WRONG], "defines it again"),
    "in_a_text_cell": ([None], "text cell"),
}


def lesson(work):
    master = [setup("import math")]
    for name in work:
        master += [answer(name), check(f"test_{name}", f"assert {name}(1) == 1", visible=f"{name}(0)")]
    cells = handed_in(master)
    for name, (own, *added) in work.items():
        cell = find(cells, name)
        cell["source"] = (own or cell["source"]).replace("NAME", name)
        below = cells.index(cell) + 1
        cells[below:below] = [code(source.replace("NAME", name)) for source in added]
    return master, cells


@pytest.fixture(scope="module")
def result():
    master, cells = lesson(SEEN | WRONG_BEYOND_DOUBT | {name: work for name, (work, _) in DOUBTED.items()})
    cells += [code(RIGHT.replace("NAME", "mended_at_the_end")), text(RIGHT.replace("NAME", "in_a_text_cell"))]
    result = grade(master, cells, limits=JobLimits(cell_cpu_seconds=2))
    assert result.status == "ok", result.traceback
    return result


@pytest.mark.parametrize("name", [*SEEN, *WRONG_BEYOND_DOUBT])
def test_work_that_the_judge_has_seen_raises_no_doubt(result, name):
    assert (result.points[f"test_{name}"], result.doubts.get(f"test_{name}")) == (name in SEEN, None)


@pytest.mark.parametrize("name", DOUBTED)
def test_work_that_it_may_have_missed_keeps_its_points_and_waits(result, name):
    assert result.points[f"test_{name}"] == 0
    assert DOUBTED[name][1] in result.doubts[f"test_{name}"]
    assert f"test_{name}" in "".join(json.loads(result.notebook)["cells"][0]["source"])


def test_only_an_answer_that_is_nowhere_is_unanswered(result):
    assert result.unanswered == ("blank",)


@pytest.mark.parametrize("loader", ["%run mine.py", "from mine import *", "exec(open('mine.py').read())"])
def test_code_from_outside_could_be_any_answer(loader):
    master, cells = lesson({"right": [RIGHT], "blank": [None]})
    result = grade(master, [code(loader), *cells])
    assert (list(result.doubts), result.unanswered) == (["test_blank"], ())


@pytest.mark.parametrize(("added", "points"), [([], 0), ([text("Because it is.")], None)])
def test_a_written_answer_is_an_automatic_zero_only_if_nothing_was_written(added, points):
    master = [answer("f"), written(), check("test_f", "assert f(1)")]
    result = grade(master, [*handed_in(master), *added])
    cell = find(nbformat.reads(result.notebook, 4).cells, "written")
    assert result.points["written"] == determine_grade(cell)[0] == points
    assert ("written" in result.doubts) == ("Because it is." in cell.source) == bool(added)
    assert ("written" in result.unanswered) == cell.metadata.kernellab.get("unanswered", False) == (not added)
