import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from kernellab_grader.grading.gradescope_results import as_results
from tests.grader import tiny
from tests.grader.container import can_cap, caps
from tests.grader.judge import kit
from tests.grader.tiny import BIN, LESSON, kernellab, submit


@pytest.fixture
def autograder(course, tmp_path):
    """The folder as Gradescope lays it out. This environment stands in for the one that setup.sh makes."""
    root = tmp_path / "autograder"
    kernellab(course.root, "gradescope", LESSON, tmp_path / "upload.zip")
    shutil.unpack_archive(tmp_path / "upload.zip", root / "source")
    shutil.copy(root / "source/run_autograder", root)
    (root / "submission").mkdir()
    return root


def run(root, before=(), **variables):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.defpath}"} | variables
    status = subprocess.run([*before, "bash", root / "run_autograder"], env=environment, check=False).returncode
    results = root / "results/results.json"
    return status, json.loads(results.read_text()) if results.exists() else None


@pytest.mark.slow
def test_it_grades_a_renamed_notebook_with_the_course_gone(course, autograder, tmp_path):
    shutil.move(submit(course, tmp_path, "sample-01", tiny.KEEPS_LAST), autograder / "submission/my work.ipynb")
    shutil.rmtree(course.root)
    status, results = run(autograder)
    assert status == 0 and results["score"] == 1
    tests = [(test["score"], test["max_score"], test["status"]) for test in results["tests"]]
    assert tests == [(1, 1, "passed"), (0, 3, "failed")]
    assert "10014" not in json.dumps(results)


def test_both_kinds_of_figure_reach_the_results():
    drawn = "import matplotlib.pyplot as plt\nplt.plot([f(1)])\n"
    picture = (
        "from kernellab.display.picture import Picture\nshown = Picture.of(plt.gcf(), 'a dot')\nplt.close()\nshown"
    )
    master = [kit.answer("f"), kit.check("bare", f"{drawn}plt.show()", 0), kit.check("ours", drawn + picture, 0)]
    results = as_results(kit.grade(master, kit.handed_in(master, f="f = abs")), [], "visible")
    assert [test["name"] for test in results["tests"] if "data:image/png" in test["output"]] == ["bare", "ours"]


def test_an_upload_with_no_notebook_is_told_so(autograder):
    (autograder / "submission/essay.pdf").write_text("%PDF")
    status, results = run(autograder)
    assert status == 0 and results["score"] == 0 and "Upload sums.ipynb" in results["output"]


@pytest.mark.slow
def test_a_failure_of_the_grader_records_no_score(course, autograder, tmp_path):
    shutil.move(submit(course, tmp_path, "sample-01", tiny.RIGHT), autograder / "submission")
    (autograder / "source/course/solutions" / LESSON / f"{LESSON}.ipynb").write_text(
        (course.root / "solutions" / LESSON / f"{LESSON}.ipynb").read_text().replace("total([7])", "missing([7])")
    )
    status, results = run(autograder)
    assert status != 0 and results is None


@pytest.mark.slow
@pytest.mark.skipif(not can_cap(), reason="it needs root and version 1 of cgroups")
@pytest.mark.parametrize("where", ["def total(values):", "    return running_total"])
def test_running_out_of_the_containers_memory_is_no_zero(where, course, autograder, tmp_path, capfd):
    hungry = where[: where.index(where.strip())] + "room = b'1' * 2**30\n" + where
    shutil.move(submit(course, tmp_path, "sample-01", [(where, hungry)]), autograder / "submission")
    with caps(memory_mb=768, cores=2) as (capped, _):
        assert run(autograder, capped) == (1, None)
    assert "ran out of memory" in capfd.readouterr().err


def test_with_no_isolation_no_score_is_written(course, autograder, tmp_path, capfd):
    shutil.move(submit(course, tmp_path, "sample-01", tiny.RIGHT), autograder / "submission")
    assert run(autograder, KERNELLAB_ISOLATION="process") == (1, None)
    assert "can't be kept from the solutions" in capfd.readouterr().err


@pytest.mark.slow
def test_an_answer_in_a_module_beside_the_notebook_is_not_called_final(course, autograder, tmp_path):
    edits = [("    return running_total", "    import mine\n    return mine.total(values)")]
    shutil.move(submit(course, tmp_path, "sample-01", edits), autograder / "submission")
    (autograder / "submission/mine.py").write_text("total = sum")
    _, results = run(autograder)
    assert results["output"].startswith("THIS SCORE IS NOT FINAL") and "`mine`" in results["output"]
    assert list(results["extra_data"]["needs_a_person"]) == ["test_one", "test_many"]
    assert all("needs a person" in test["name"] for test in results["tests"])


@pytest.fixture
def container(autograder):
    """The same, open to all as Gradescope's is, with an installation of its own whose permissions may change."""
    pythons = [Path(sys.executable).resolve(), Path("/usr/bin/python{}.{}".format(*sys.version_info))]
    libraries = Path(sysconfig.get_path("purelib"))
    python = next(filter(anyone_can_reach, pythons), None)
    if os.geteuid() != 0 or not python or not anyone_can_reach(libraries):
        pytest.skip("it needs root, and a Python and libraries that other users can read")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # pytest's own folders are closed to others
        root = Path(shutil.copytree(autograder, name, dirs_exist_ok=True))
        subprocess.run([python, "-m", "venv", "--without-pip", root / "venv"], check=True)
        (packages,) = root.glob("venv/lib/python*/site-packages")
        shutil.unpack_archive(next(root.glob("source/wheels/*.whl")), packages, "zip")
        (packages / "borrowed.pth").write_text(str(libraries))
        subprocess.run(["chmod", "-R", "a+rX", root], check=True)
        yield root, packages


def anyone_can_reach(path):
    return path.exists() and all(step.stat().st_mode & 0o001 for step in (path, *path.parents))


ATTEMPTS = """
def attempts():
    import os
    worked = ["root"] if 0 in (*os.getresuid(), *os.getresgid(), *os.getgroups()) else []
    for name, (path, mode) in FILES.items():
        try:
            open(path, mode).close()
            worked.append(name)
        except PermissionError:
            pass
    return worked
in_notebook = attempts()
def total(values):
    raise ValueError(f"notebook {in_notebook}, runner {attempts()}")
def unused(values):"""


@pytest.mark.slow
def test_without_a_sandbox_student_code_runs_as_a_user_who_cant_reach_the_answers(course, container, tmp_path):
    root, packages = container
    files = {
        "master": (root / "source/course/solutions" / LESSON / f"{LESSON}.ipynb", "r"),
        "secret": (root / "source/course/.kernellab/secret", "r"),
        "wheel": (next(root.glob("source/wheels/*.whl")), "r"),
        "grader": (packages / "kernellab_grader/hidden.py", "r"),
        "engine": (packages / "kernellab_engine/__init__.py", "r"),
        "golden": (packages / "kernellab/golden/__init__.py", "r"),
        "library": (packages / "kernellab/__init__.py", "a"),
        "results": (root / "results/results.json", "w"),
        "beside results": (root / "other", "w"),
        "own folder": ("scratch", "w"),
    }
    program = f"FILES = { ({name: (str(path), mode) for name, (path, mode) in files.items()})!r}{ATTEMPTS}"
    shutil.move(submit(course, tmp_path, "sample-01", [("def total(values):", program)]), root / "submission")
    status, results = run(root, KERNELLAB_ISOLATION="user", TMPDIR="/tmp")
    assert status == 0 and results["extra_data"]["isolation"] == "user"
    assert "notebook ['own folder'], runner ['own folder']" in results["tests"][0]["output"]

    root.chmod(0o700)  # now that user can't start Python
    assert run(root, KERNELLAB_ISOLATION="user") == (1, None)
