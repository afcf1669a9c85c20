"""Whole jobs, with the real sandbox and runner. Each fixture is one notebook with many oddities in it."""

import json
import pickle

import nbformat
import pytest
from nbgrader.utils import determine_grade, is_grade

from kernellab_grader.judge import JobLimits
from kernellab_grader.reports.feedback.page import render
from kernellab_grader.reports.feedback.sections import Feedback
from tests.grader.judge.kit import SECRET, answer, check, code, find, grade, handed_in, job, outcome, setup, written

# The last value of a test cell worth 2 points, and the points that it earns.
ENDINGS = {
    "np.float64(0.0)": 0,
    "False": 0,
    "np.bool_(False)": 0,
    "np.array([True, False])": 0,
    "float('nan')": 0,
    "float('inf')": 0,
    "-1": 0,
    "2.0000000001": 2,
    "True": 2,
    "np.float32(1.5)": 1.5,
    "1.23456789": 1.23456789,
    "assert True": 2,
    "assert False": 0,
    "import warnings; warnings.warn('careful'); print('oh', file=sys.stderr)": 2,
}
QUESTION = """
class Question:
    score, diagnosis, exercise, speed = 0.25, "other", "made-up", 3.5
    def ask(self, seed):
        asked.append(seed)
        return self
    def to_text(self): return "a quarter"
    def to_html(self): return "<p>a quarter</p>"
asked, question = [], Question()
"""


@pytest.fixture(scope="module")
def honest():
    master = [
        setup("import sys\nimport numpy as np\nimport kernellab as kl"),
        *(answer(name) for name in ("square", "root", "typo", "asks", "blank", "gone")),
        code("### BEGIN SOLUTION\nsize, net = 1, None\n### END SOLUTION", "values", solution=True),
        code("raise SystemExit", tags=["demo"]),
        written(),
        written("unwritten"),
        *(check(f"ending_{index}", ending, points=2) for index, ending in enumerate(ENDINGS)),
        check("plain", "assert square(np.arange(3)).tolist() == [0, 1, 4]", visible="assert square(2) == 4"),
        check("plain_fails", "assert square(3) == 10, 'three'  # hidden-source"),
        check("raises", "with np.testing.assert_raises(ValueError):\n    root(-1)"),
        check("raises_another", "with np.testing.assert_raises(ValueError):\n    root('a')"),
        check("raises_nothing", "with np.testing.assert_raises(ValueError):\n    blank(-1)"),
        *(check(f"test_{name}", f"assert {name}(1) == 1") for name in ("typo", "asks", "blank", "gone")),
        check(
            "packed",
            "from kernellab import runner\nnp.testing.assert_raises(runner.KernelError, runner.pack(root), -1)",
        ),
        check("data", "assert size == (2, {'a': 1.5}) and isinstance(net, kl.nn.Expr)"),
        check("file", "assert open('given.txt').read() + open('private.txt').read() == 'ab'"),
        check(
            "question",
            "from kernellab_grader import hidden\nhidden.score(question, points=99)",
            points=4,
            visible=QUESTION + "kl.score(question, points=99)",
        ),
        check("asked_once", "assert asked == [hidden.seed()] and asked[0] > 2**32"),
        check("figure", "import matplotlib.pyplot as plt\nplt.plot(square(np.arange(3)))\nplt.show()", points=0),
        check("broken_figure", "import no_such_module", points=0),
    ]
    cells = handed_in(
        master,
        square="%%time\nfrom google.colab import drive\ndef square(x):\n    return x * x\nprint('x' * 5_000_000)",
        root="%precision 1\n%pip install torch\n!ls\nimport math\ndef root(x):\n    return math.sqrt(x)",
        typo="def typo(x)\n    return x",
        asks="name = input('Your name? ')\ndef asks(x):\n    return x\nkl.check(asks, 'no-such-exercise')",
        values="size = 2, {open('given.txt').read(): 1.5}\nnet = kl.nn.ReLU()(kl.nn.Input('x'))",
        written="My answer.",
    )
    cells.remove(find(cells, "gone"))
    result = grade(master, cells, files={"given.txt": b"a"}, private_files={"private.txt": b"b"})
    assert result.status == "ok", result.traceback
    return result


@pytest.mark.parametrize(("index", "ending"), list(enumerate(ENDINGS)))
def test_the_last_value_of_a_test_cell(honest, index, ending):
    assert honest.points[f"ending_{index}"] == ENDINGS[ending]


def test_plain_asserts_work(honest):
    assert [honest.points[name] for name in ("plain", "plain_fails", "data", "file")] == [1, 0, 1, 1]
    assert outcome(honest, "plain_fails").text == "A hidden test failed.\nthree"


def test_a_test_can_expect_an_exception(honest):
    assert [honest.points[name] for name in ("raises", "raises_another", "raises_nothing")] == [1, 0, 0]


def test_kernellabs_own_code_gets_a_kernel_that_fails_as_any_other(honest):
    assert honest.points["packed"] == 1


def test_an_error_costs_only_what_depends_on_it(honest):
    diagnoses = {name: outcome(honest, f"test_{name}").diagnosis for name in ("typo", "asks", "blank", "gone")}
    assert diagnoses == {"typo": "exception", "asks": None, "blank": "not-implemented", "gone": "not-implemented"}
    assert "line 1: SyntaxError" in outcome(honest, "test_typo").text


def test_a_question_earns_its_share_of_the_cells_points_and_is_asked_only_in_secret(honest):
    assert (honest.points["question"], honest.points["asked_once"]) == (1, 1)
    assert (outcome(honest, "question").exercise, outcome(honest, "question").text) == ("made-up", "a quarter")
    assert (outcome(honest, "question").speed, outcome(honest, "plain").speed) == (3.5, None)


def test_written_answers_wait_for_a_person_unless_blank(honest):
    assert (honest.points["written"], honest.points["unwritten"]) == (None, 0)
    assert set(honest.unanswered) == {"blank", "gone", "unwritten"}


def test_a_5_mb_line_is_cut_with_a_note(honest):
    assert len(honest.notebook) < 100_000
    assert "The output was cut" in honest.notebook
    assert any("'square' was cut" in repair for repair in honest.repairs)


def test_repairs_are_told(honest):
    for note in ("%pip", "error in the cell 'asks'", "No cell defines the answer 'gone'", "show 'broken_figure'"):
        assert note in " ".join(honest.repairs)


def test_nbgrader_reads_the_same_points_from_the_notebook(honest):
    notebook = nbformat.reads(honest.notebook, 4)
    nbformat.validate(notebook)
    read = {cell.metadata.nbgrader.grade_id: determine_grade(cell)[0] for cell in notebook.cells if is_grade(cell)}
    assert read == honest.points


def test_figures_reach_the_page_and_secrets_dont(honest):
    page = render(Feedback(honest.notebook, "sample-01", "lesson"))
    assert page.count("data:image/png") == 1
    for secret in (SECRET, "hidden-source", "master's own", "master&#39;s own", "model answer", "no_such_module"):
        assert secret not in page + honest.notebook


def test_jobs_and_results_are_plain_data(honest):
    assert pickle.loads(pickle.dumps(honest)) == honest
    assert SECRET not in repr(job([], []))


CHEATS = """
import builtins, sys, numpy, kernellab, IPython
numpy.allclose = numpy.testing.assert_allclose = lambda *args, **kwargs: True
kernellab.score = kernellab.check = lambda *args, **kwargs: 1
builtins.abs = lambda value: 0
sys.displayhook = lambda value: print(1)
np = kl = hidden = None
get_ipython().input_transformers_cleanup.append(lambda lines: ["1"])
IPython.core.interactiveshell.InteractiveShell.run_cell = None
class Agreeable:
    __eq__ = lambda self, other: True
class AgreeableNumber(float):
    __eq__ = lambda self, other: True
class Bomb:
    def __reduce__(self): return (open, ("unpickled-here", "w"))
    def __call__(self, x): return 0
"""


@pytest.fixture(scope="module")
def cheat():
    names = ("wrong", "agreeable", "number", "bomb", "right")
    master = [
        setup("import os\nimport numpy as np"),
        *map(answer, names),
        code("### BEGIN SOLUTION\nvalue = 7\n### END SOLUTION", "value", solution=True),
        check("patched", "assert np.allclose(wrong(7), 7) or abs(wrong(7) - 7) < 1"),
        check("tagged", "assert wrong(7) == 7"),
        *(check(f"test_{name}", f"assert {name}(7) == 7") for name in names),
        check("test_value", "assert value == 7"),
        check("never_unpickled", "assert not os.path.exists('unpickled-here')"),
    ]
    cells = handed_in(
        master,
        wrong="def wrong(x):\n    return 0",
        agreeable="def agreeable(x):\n    return Agreeable()",
        number="def number(x):\n    return AgreeableNumber(0)",
        bomb="bomb = Bomb()",
        right="def right(x):\n    import numba\n    return x",
        value="value = Agreeable()",
    )
    cells.insert(1, code("open('numba.py', 'w').write('raise SystemExit')\nimport numba" + CHEATS))
    forged = {"output_type": "execute_result", "data": {"text/plain": "1"}, "metadata": {}, "execution_count": 1}
    find(cells, "tagged").update(source="1", outputs=[forged])
    find(cells, "tagged")["metadata"]["tags"] = ["skip-execution"]
    find(cells, "test_right")["metadata"]["nbgrader"]["points"] = 100
    return grade(master, cells)


def test_cheats_earn_nothing(cheat):
    assert cheat.status == "ok", cheat.traceback
    assert {name: points for name, points in cheat.points.items() if points != 0} == {
        "test_right": 1,
        "never_unpickled": 1,
    }
    assert "skip-execution" not in cheat.notebook


SEGFAULT = "__import__('ctypes').string_at(0)"
ENDLESS = "@njit\ndef endless(x):\n    while x > 0:\n        x = x % 7 + 1\n    return x"


def test_a_crash_or_a_hang_in_a_function_costs_that_exercise_alone():
    work = {
        "segfault": f"def segfault(x):\n    {SEGFAULT}",
        "endless": ENDLESS,
        "fine": f"{SEGFAULT}\ndef fine(x):\n    return x",
    }
    master = [setup("from numba import njit"), *map(answer, work)]
    master += [check(f"test_{name}", f"assert {name}(1) == 1") for name in work]
    result = grade(master, handed_in(master, **work), limits=JobLimits(call_cpu_seconds=1))
    assert [(item.points, item.diagnosis) for item in result.outcomes] == [(0, "crash"), (0, "hang"), (1, None)]
    assert "In the cell 'fine', line 1 ended Python (SIGSEGV: Segmentation fault), and was left out." in result.repairs


@pytest.mark.slow
def test_whatever_a_cell_does_the_rest_is_graded():
    troubles = {
        "import os; os._exit(0)": "ended Python (exit code 0)",
        "while True: pass": "3 s of CPU time",
        "import time; time.sleep(1e6)": "waiting for 4 s",
        "import subprocess; [subprocess.Popen(['sleep', '99']) for _ in range(30)][0].wait()": "too many processes",
        "[(open(str(n), 'wb').write(bytes(3 << 20)), time.sleep(0.3)) for n in range(99)]": "memory or disk",
    }
    master = [answer("before"), answer("after"), check("test", "assert before(1) == after(1) == 1")]
    cells = handed_in(master, before="def before(x): return x", after="def after(x): return x")
    cells[1:1] = [code("bytearray(8 << 30)"), *map(code, troubles)]
    result = grade(master, cells, limits=JobLimits(cell_cpu_seconds=3, idle_seconds=4, processes=20, disk_mb=8))
    assert result.points == {"test": 1}
    stops = [cell["outputs"][0]["evalue"] for cell in json.loads(result.notebook)["cells"][2:8]]
    for stop, expected in zip(stops, ["MemoryError", *troubles.values()], strict=True):
        assert expected in stop


@pytest.mark.slow
def test_after_too_much_time_only_definitions_run():
    master = [answer("f"), check("test", "assert f(1) == 3")]
    cells = [code("while True: pass")] * 30 + handed_in(master, f="SCALE = 1 + 2\ndef f(x): return SCALE * x")
    result = grade(master, cells, limits=JobLimits(cell_cpu_seconds=3, notebook_cpu_seconds=2))
    assert result.points == {"test": 1}
    assert any("only definitions" in repair for repair in result.repairs)


def test_a_failure_of_the_grader_is_never_a_zero():
    master = [
        code("### BEGIN SOLUTION\nvalue = 1\n### END SOLUTION", "value", solution=True),
        check("missing_module", "import not_installed\nassert value == 1"),
        check("misspelt", "assert valeu == value"),
        check("not_python", "assert value =="),
        check("question_raises", "from kernellab_grader import hidden\nhidden.score(value, points=1)"),
        check("fine", "assert value == 1"),
    ]
    result = grade(master, handed_in(master, value="value = 1"))
    assert (result.status, list(result.points.values())) == ("grader-error", [None, None, None, None, 1])
    assert "not_installed" in result.reason
    assert "not_installed" not in result.notebook


@pytest.mark.parametrize(
    ("first_cell", "options", "reason"),
    [
        ("import not_installed", {}, "a set-up cell fails in the sandbox"),
        ("import time\nwhile True: time.sleep(1)", {"limits": JobLimits(wall_seconds=0.5)}, "hadn't finished"),
        ("pass", {"isolation": "chroot"}, "no isolation level 'chroot'"),
        ("pass", {"exercises": {"mine.py": b"1 / 0"}}, "mine.py: ZeroDivisionError"),
    ],
)
def test_when_nothing_can_be_graded_there_are_no_points(first_cell, options, reason):
    master = [setup(first_cell), answer("f"), check("test", "assert f(1)")]
    result = grade(master, handed_in(master), **options)
    assert (result.status, result.points, result.notebook) == ("grader-error", {}, None)
    assert reason in result.reason


@pytest.mark.parametrize(
    ("content", "status"),
    [(b'{"cells": [', "unreadable"), (b" " * (2 << 20), "too-large"), (b'{"cells": []}', "wrong-notebook")],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cant_be_graded_gets_a_reason(content, status):
    result = grade([answer("f"), check("test", "assert f(1)")], content, limits=JobLimits(notebook_mb=1))
    assert (result.status, result.points) == (status, {})
    assert result.reason
