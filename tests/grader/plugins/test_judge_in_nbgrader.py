"""nbgrader's own commands and Formgrader, on a course with kernellab's plugins and on one without."""

import json
import os
import shutil
import socket
import subprocess
import sysconfig
import time
from types import SimpleNamespace

import pytest
import sqlalchemy
from nbgrader.api import Gradebook
from traitlets.config import Config

from kernellab.errors import KernellabError
from kernellab_grader import judge
from kernellab_grader.grading.packing import make_job
from kernellab_grader.records.gradebook import stamp_version
from tests.grader.judge.kit import SECRET, answer, check, code, find, handed_in, notebook, setup, text, written
from tests.grader.tiny import nbgrader, program

pytestmark = pytest.mark.slow

CONFIG = "c.CourseDirectory.course_id = 'course'\nc.CourseDirectory.root = {root!r}\n"
CONFIG += "c.CourseDirectory.source_directory = 'solutions'\n"
PLUGINS = "from kernellab_grader.course.config import configure\nconfigure(c, __file__, 2)\n"
EXERCISE = """
from kernellab.exercises import Case, Exercise, exact

def negate(x):
    return -x

def cases(draw):
    yield Case("vectors", draw.signed(3))
    yield Case("longer vectors", draw.signed(5))

exercise = Exercise(negate, cases, tolerance=exact)
"""
MASTER = [
    setup("from numba import njit\nimport kernellab as kl"),
    answer("negate", "return -x", head="@njit\n"),
    answer("double", "return 2 * x"),
    text("Why?"),
    written(),
    check(
        "test_negate",
        "from kernellab_grader import hidden\nhidden.score(question, points=4)  # hidden-source",
        points=4,
        visible="question = kl.questions.Kernel(negate, 'negate')\nkl.score(question, points=4)",
    ),
    check("test_double", "assert double(21) == 42  # hidden-source", points=3),
    check("careless", "from IPython.display import HTML\nHTML(str(double('text')))", points=0),
]
SCRIPT = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'><svg onload='window.ran = 1'>"
MARKDOWN = (
    f"{SCRIPT}\n\n[link](javascript:window.ran=1) $\\href{{javascript:window.ran=1}}{{x}}$ ![a](x.png)\n\n"
    f"```\n</div>\n\n{SCRIPT}\n```\n\n![b](attachment:b.svg) </textarea></div>{SCRIPT}"
)
ENVIRONMENT = {**os.environ, "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def make_course(root, master, config):
    write(root / "nbgrader_config.py", CONFIG.format(root=str(root)) + config)
    write(root / ".kernellab/secret", SECRET)
    write(root / "policy.toml", "")
    write(root / "exercises/negate.py", EXERCISE)
    write(root / "solutions/lesson/lesson.ipynb", notebook(master))
    nbgrader(root, "generate_assignment", "lesson")


def coursedir(root, **settings):
    folders = {f"{name}_directory": name for name in ("release", "submitted", "autograded")}
    return SimpleNamespace(root=root, source_directory="solutions", config=Config({"Judge": settings}), **folders)


def scores(root, student):
    with Gradebook(f"sqlite:///{root}/gradebook.db") as gradebook:
        graded = gradebook.find_submission_notebook("lesson", "lesson", student)
        return {grade.name: grade.auto_score for grade in graded.grades}


def damaged_and_full_of_scripts():
    cells = handed_in(
        MASTER,
        negate=f"@njit\ndef negate(x):\n    print({SCRIPT!r})\n    return -x",
        double=f"def double(x):\n    return {SCRIPT!r}\nprint({SCRIPT!r})\nraise ValueError({SCRIPT!r})",
        written=MARKDOWN,
    )
    find(cells, "written")["attachments"] = {"b.svg": {"image/svg+xml": SCRIPT}}
    shown = {"output_type": "display_data", "data": {"text/html": SCRIPT, "application/javascript": "window.ran = 1"}}
    cells += [
        find(cells, "negate"),
        text(MARKDOWN),
        {"cell_type": "raw", "source": SCRIPT, "metadata": {"raw_mimetype": "text/html"}},
        code(f"%%html\n{SCRIPT}") | {"outputs": [shown]},
    ]
    cells.remove(find(cells, "test_negate"))
    return b"\xef\xbb\xbf" + notebook(cells, title=SCRIPT, kernelspec={"name": SCRIPT[:30]})


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    make_course(root, MASTER, PLUGINS)
    write(root / "solutions/lesson/answers.csv", "beside the master")
    write(root / "submitted/sample-01/lesson/lesson.ipynb", "{ not JSON")
    write(root / "submitted/sample-02/lesson/lesson.ipynb", damaged_and_full_of_scripts())
    write(root / "policy.toml", 'timezone = "UTC"\nlate_penalty = 10\n[lessons.lesson]\ndue = 2027-03-05 12:00:00\n')
    write(root / "submitted/sample-02/lesson/timestamp.txt", "2027-03-05 13:00:00 UTC")
    write(root / "submitted/sample-02/lesson/numba.py", "raise SystemExit")
    write(root / "submitted/sample-02/lesson/page.html", SCRIPT)
    (root / "submitted/sample-03/lesson").mkdir(parents=True)
    (root / "submitted/sample-03/lesson/lesson.ipynb").symlink_to(root / "solutions/lesson/lesson.ipynb")
    log = nbgrader(root, "autograde", "lesson", status=1)
    assert (root / "autograded/sample-02/lesson/lesson.ipynb").exists(), log
    with Gradebook(f"sqlite:///{root}/gradebook.db") as gradebook:
        gradebook.find_grade("written", "lesson", "lesson", "sample-02").manual_score = 1.5
        gradebook.find_comment("written", "lesson", "lesson", "sample-02").manual_comment = "Say *why*."
        gradebook.db.commit()
    nbgrader(root, "generate_feedback", "lesson")
    return SimpleNamespace(root=root, log=log, page=root / "feedback/sample-02/lesson/lesson.html")


def test_autograde_grades_a_damaged_notebook_and_a_courses_own_exercise(course):
    assert scores(course.root, "sample-02") == {"test_negate": 4, "test_double": 0, "careless": 0, "written": None}
    assert "asks for the kernel" in course.log


@pytest.mark.parametrize(("student", "reason"), [("sample-01", "not valid JSON"), ("sample-03", "is a link")])
def test_what_autograde_cant_grade_is_no_zero(course, student, reason):
    assert set(scores(course.root, student).values()) == {None}
    assert reason in course.log


def test_no_other_file_reaches_formgrader_or_the_student(course):
    files = [file.name for folder in ("autograded", "feedback") for file in (course.root / folder).rglob("*.*")]
    assert sorted(files) == ["lesson.html", "lesson.ipynb", "timestamp.txt", "timestamp.txt"]


def test_feedback_keeps_the_secrets(course):
    page = course.page.read_text(encoding="utf-8")
    for secret in (SECRET, "hidden-source", "double(21)", "s own", "model answer"):
        assert secret not in page


def assert_inert(page, area):
    assert page.evaluate("window.ran") is None
    assert "<script>window.ran = 1</script>" in page.inner_text(area)
    assert page.locator(area).locator("script, svg, [onerror], [onload], a[href^='javascript'], img[src]").count() == 0


@pytest.mark.browser
def test_feedback_in_a_browser(course, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(course.page.as_uri())
    assert_inert(page, "html")
    assert requests == [course.page.as_uri()]
    assert page.inner_text(".total p").split() == ["4.6", "/", "9"]  # 4 + 1.5, less a tenth of 9
    for shown in ("Late penalty", "Say why.", "asks for the kernel", "def negate(x):", "A hidden test failed."):
        assert shown in page.inner_text("main")


@pytest.mark.browser
def test_no_script_of_a_students_runs_in_formgrader(course, page, tmp_path):
    with Gradebook(f"sqlite:///{course.root}/gradebook.db") as gradebook:
        submission = gradebook.find_submission_notebook("lesson", "lesson", "sample-02").id
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    options = ["--ip=127.0.0.1", f"--port={port}", "--port-retries=0", "--IdentityProvider.token=test", "--allow-root"]
    environment = ENVIRONMENT | {f"JUPYTER_{name}_DIR": str(tmp_path) for name in ("RUNTIME", "CONFIG", "DATA")}
    log = tmp_path / "server.log"
    with log.open("wb") as file:
        command = [*program("jupyter_server"), *options]
        server = subprocess.Popen(command, cwd=course.root, env=environment, stdout=file, stderr=file)
    try:
        while b"is running at" not in log.read_bytes():
            assert server.poll() is None, log.read_text(encoding="utf-8")
            time.sleep(0.3)
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.set_extra_http_headers({"Authorization": "token test"})
        page.goto(f"{address}/formgrader/submissions/{submission}/")
        page.wait_for_function("document.querySelector('input#test_negate').placeholder == 4", timeout=30_000)
        assert_inert(page, "#notebook")
    finally:
        server.terminate()
        server.wait()


def test_the_judge_alone_gives_what_autograde_gave(course):
    job = make_job(coursedir(course.root), "lesson", damaged_and_full_of_scripts())
    result = judge.grade(job)
    assert result.points == scores(course.root, "sample-02")
    assert json.loads(result.notebook)["metadata"]["kernellab"]["repairs"] == list(result.repairs)


@pytest.mark.parametrize("resubmitted", ["crashes", "unreadable"])
def test_old_points_never_stay_after_force(course, tmp_path, resubmitted):
    root = shutil.copytree(course.root, tmp_path / "course", symlinks=True)
    write(root / "nbgrader_config.py", CONFIG.format(root=str(root)) + PLUGINS)
    cells = handed_in(MASTER, negate="import os\nos._exit(1)", double="def double(x): return 2 * x")
    write(root / "submitted/sample-02/lesson/lesson.ipynb", notebook(cells) if resubmitted == "crashes" else "")
    nbgrader(root, "autograde", "lesson", "--student=sample-02", "--force", status=int(resubmitted == "unreadable"))
    now = scores(root, "sample-02")
    assert (now["test_negate"], now["test_double"]) == ((0, 3) if resubmitted == "crashes" else (None, None))


def test_stock_nbgrader_grades_the_same_master_with_the_same_seed(tmp_path):
    load = setup(f"kl.exercises.load({str(tmp_path / 'exercises/negate.py')!r})", "load")
    seed = check("seed", "hidden.seed() % 1000 / 1000")
    master = [MASTER[0], load, *MASTER[1:], seed]
    stamp_version(sqlalchemy.make_url(f"sqlite:///{tmp_path}/gradebook.db"))  # or nbgrader starts a program for that
    make_course(tmp_path, master, "c.Execute.timeout = 600\n")
    cells = handed_in(master, negate="@njit\ndef negate(x):\n    return -x", double="def double(x):\n    return x")
    write(tmp_path / "submitted/sample-01/lesson/lesson.ipynb", notebook(cells))
    nbgrader(tmp_path, "autograde", "lesson")
    stock = scores(tmp_path, "sample-01")
    assert (stock["test_negate"], stock["test_double"], stock["written"]) == (4, 0, 0)

    cells.remove(find(cells, "load"))
    write(tmp_path / "solutions/lesson/lesson.ipynb", notebook([*MASTER, seed]))
    assert judge.grade(make_job(coursedir(tmp_path), "lesson", notebook(cells))).points == stock


@pytest.mark.parametrize("limits", [{"cpu": 1}, {"memory_mb": "4G"}, {"processes": 0}, {"idle_seconds": float("nan")}])
def test_a_mistaken_limit_is_named(tmp_path, limits):
    write(tmp_path / "solutions/lesson/lesson.ipynb", notebook(MASTER))
    write(tmp_path / ".kernellab/secret", SECRET)
    with pytest.raises(KernellabError, match=next(iter(limits))):
        make_job(coursedir(tmp_path, limits=limits), "lesson", b"")
