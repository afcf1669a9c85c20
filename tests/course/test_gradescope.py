import json
import os
import shutil
import subprocess

import pytest

from tests.course import tiny
from tests.course.tiny import BIN, LESSON, kernellab, submit


@pytest.fixture
def autograder(course, tmp_path):
    """The folder as Gradescope lays it out. This environment stands in for the one that setup.sh makes."""
    root = tmp_path / "autograder"
    kernellab(course.root, "gradescope", LESSON, tmp_path / "upload.zip")
    shutil.unpack_archive(tmp_path / "upload.zip", root / "source")
    shutil.copy(root / "source/run_autograder", root)
    (root / "submission").mkdir()
    return root


def run(root, **variables):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.defpath}"} | variables
    status = subprocess.run(["bash", root / "run_autograder"], env=environment, check=False).returncode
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


def test_an_upload_with_no_notebook_is_told_so(autograder):
    (autograder / "submission/essay.pdf").write_text("%PDF")
    status, results = run(autograder)
    assert status == 0 and results["score"] == 0 and "Upload sums.ipynb" in results["output"]


@pytest.mark.slow
def test_a_failure_of_the_grader_records_no_score(course, autograder, tmp_path):
    shutil.move(submit(course, tmp_path, "sample-01", tiny.RIGHT), autograder / "submission")
    status, results = run(autograder, KERNELLAB_ISOLATION="no-such-sandbox")
    assert status != 0 and results is None
