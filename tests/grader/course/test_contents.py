"""A lesson of several notebooks, with files that students get."""

import json
import os
import shutil
import subprocess
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde, GenerateAssignment, GenerateFeedback
from nbgrader.coursedir import CourseDirectory

from kernellab_grader import judge
from kernellab_grader.course import joining
from kernellab_grader.notebooks.handouts import answered, handout
from kernellab_grader.notebooks.pairs import as_files, read_master
from tests.grader import classroom, tiny
from tests.grader.judge.kit import answer, check, notebook, setup, text, written

NAMES = st.sampled_from(["lab", "one", "two", "a b"])
PICTURE = b"\x89PNG\r\n\x1a\n not a real one"


def part(name, expected):
    """Both notebooks use the same grade_ids, as nbgrader allows."""
    return notebook(
        [
            text(f"This is the notebook called {name}, which has a line of its own."),
            setup("from tools import OFFSET"),
            answer("f", f"return x + OFFSET + int(open('data/{name}.txt').read())"),
            check(
                "test_f", f"assert f(1) == {expected} + int(open('key.txt').read())", points=2, visible="assert f(1)"
            ),
            text("Why? ![A plan](plan.png)"),
            written(),
        ]
    )


LESSON = {
    "lesson.toml": 'notebooks = ["one.ipynb", "two.ipynb"]\nfiles = ["tools.py", "data", "*.png"]\n',
    "one.ipynb": part("one", 111),
    "two.ipynb": part("two", 121),
    "tools.py": "OFFSET = 100\n",
    "data/one.txt": "10",
    "data/two.txt": "20",
    "plan.png": PICTURE,
    "key.txt": "0",
    "draft.ipynb": notebook([answer("g")]),
}
HANDED_OUT = {f"lab/{name}" for name in LESSON.keys() - {"lesson.toml", "key.txt", "draft.ipynb"}}


@pytest.fixture
def lab(course, monkeypatch):
    monkeypatch.setattr(judge, "grade", classroom.grade_once)
    classroom.write_tree(course.folder("lab"), LESSON)
    tiny.kernellab(course.root, "release", "lab", "--no-proof")
    master = read_master(course, "lab")
    return as_files("lab", answered(handout(course, master), master))


@settings(max_examples=30, derandomize=True)
@given(st.dictionaries(NAMES, st.binary(), min_size=1), st.dictionaries(NAMES, st.integers(0, 3), min_size=1))
def test_joining_loses_nothing(files, sizes):
    assert joining.unpack("lab", joining.pack("lab", files)) == files
    whole = {
        name: {
            **json.loads(notebook([{**answer(f"f{index}"), "id": f"c-{index}"} for index in range(size)])),
            "nbformat_minor": 5,
        }
        for name, size in sizes.items()
    }
    assert joining.split("lab", joining.join("lab", whole)) == whole


def test_students_get_what_is_listed_and_nothing_else(course, lab, tmp_path):
    released = {str(path) for path in tiny.snapshot(course.root / "assignments") if path.parts[0] == "lab"}
    tiny.kernellab(course.root, "bundle", tmp_path / "lab.zip", "--lesson", "lab")
    bundled = {name for name in zipfile.ZipFile(tmp_path / "lab.zip").namelist() if name.startswith("lab/")}
    assert released == bundled == HANDED_OUT
    assert {str(path) for path in tiny.snapshot(course.folder("lab"))} == LESSON.keys()
    assert "matches" in tiny.kernellab(course.root, "release", "--check")

    for listed, cause in {
        'files = ["draft.ipynb"]': "draft.ipynb would leak",
        'files = ["../sums/sums.py"]': "names no file",
        'files = ["one.ipynb"]': "names no file",
        'file = ["tools.py"]': "no setting 'file'",
        'files = "tools.py"': "must be a list",
    }.items():
        (course.folder("lab") / "lesson.toml").write_text(f'notebooks = ["one.ipynb", "two.ipynb"]\n{listed}')
        assert cause in tiny.refusal(course.root, "release", "lab", "--no-proof")


def test_a_download_of_several_files_or_only_some(course, lab, tmp_path):
    download = {
        "one_101_1_one.ipynb": lab["one"],
        "one_101_2_two.ipynb": lab["two"],
        "two_102_3_work.zip": classroom.zipped({"lab/first (1).ipynb": lab["one"], "lab/one.ipynb": lab["two"]}),
        "three_103_4_two.ipynb": lab["two"],
    }
    (tmp_path / "download.zip").write_bytes(classroom.zipped(download))
    tiny.kernellab(course.root, "grade", tmp_path / "download.zip")
    out = course.results_folder
    assert tiny.scores(out) == {"101": 4, "102": 4, "103": 2}
    assert "one.ipynb wasn't handed in" in tiny.kernellab(course.root, "explain", "103")
    page = (out / "feedback/101/lab/lab.html").read_text(encoding="utf-8")
    assert "one/test_f" in page and "two/test_f" in page and page.count('src="data:image/png') == 2

    with Gradebook(course.db_url) as gradebook:
        gradebook.find_grade("written", "two", "lab", "101").manual_score = 1.5
        gradebook.db.commit()
        assert gradebook.find_submission("lab", "101").score == 5.5
    course.submitted("103", "lab", "one").write_bytes(lab["one"])  # a mend
    tiny.kernellab(course.root, "grade")
    assert tiny.scores(out) == {"101": 5.5, "102": 4, "103": 4}
    assert "wasn't handed in" not in tiny.kernellab(course.root, "explain", "103")

    (tmp_path / "again.zip").write_bytes(classroom.zipped({"one_101_5_two.ipynb": lab["two"]}))
    tiny.kernellab(course.root, "grade", tmp_path / "again.zip")
    said = tiny.rows(out)["101"]["attention"]
    assert "another attempt (one_101_1_one.ipynb" in said and "as submitted/101/lab/one.ipynb" in said

    (course.folder("lab") / "lesson.toml").write_text('notebooks = ["one.ipynb"]')
    assert "'two/written' is gone" in tiny.refusal(course.root, "release", "lab", "--no-proof")
    tiny.kernellab(course.root, "release", "lab", "--no-proof", "--drop-marks")
    (course.folder("lab") / "lesson.toml").write_text(LESSON["lesson.toml"])
    tiny.kernellab(course.root, "release", "lab", "--no-proof")
    tiny.kernellab(course.root, "grade")
    assert tiny.scores(out) == {"101": 2, "102": 4, "103": 4}
    assert tiny.rows(out)["101"]["final"] == "no"  # Their last attempt still lacks a notebook.


@pytest.mark.slow
def test_the_other_ways_to_its_points(course, lab, tmp_path):
    folder = classroom.write_tree(course.handout("lab").parent, {f"{name}.ipynb": lab[name] for name in lab})
    assert "In all: 4 of 4 automatic points, and 4 more" in tiny.kernellab(folder, "points")

    tiny.kernellab(course.root, "gradescope", "lab", tmp_path / "upload.zip")
    shutil.unpack_archive(tmp_path / "upload.zip", tmp_path / "autograder/source")
    shutil.copy(tmp_path / "autograder/source/run_autograder", tmp_path / "autograder")
    classroom.write_tree(tmp_path / "autograder/submission", {"mine.ipynb": lab["two"]})
    activated = os.environ | {"PATH": f"{tiny.BIN}{os.pathsep}{os.defpath}"}
    subprocess.run(["bash", tmp_path / "autograder/run_autograder"], env=activated, check=True)
    results = json.loads((tmp_path / "autograder/results/results.json").read_bytes())
    assert [(test["name"], test["score"]) for test in results["tests"]] == [("one/test_f", 0), ("two/test_f", 2)]
    assert "one: This notebook wasn't handed in" in results["output"]

    classroom.write_tree(course.submitted("sample-01", "lab").parent, {f"{name}.ipynb": lab[name] for name in lab})
    shutil.rmtree(folder)
    (course.folder("lab") / "draft.ipynb").unlink()
    config = course.config
    config.CourseDirectory.assignment_id = "lab"
    for command in (GenerateAssignment, Autograde, GenerateFeedback):
        command(CourseDirectory(config=config), config=config).start()
    assert {f"lab/{path}" for path in tiny.snapshot(folder)} == HANDED_OUT
    pages = tiny.snapshot(course.root / "feedback/sample-01/lab")
    assert sorted(map(str, pages)) == ["one.html", "two.html"]
    assert all(b"<strong>4</strong> / 8" in page for page in pages.values())


def test_nobody_is_graded_by_a_test_that_the_solution_fails(course, lab):
    tiny.edit(course.source("lab", "two"), "== 121", "== 122")
    classroom.write_tree(course.submitted("sample-01", "lab").parent, {"one.ipynb": lab["one"]})
    tiny.kernellab(course.root, "grade")
    row = tiny.rows(course.results_folder)["sample-01"]
    assert row["status"] == "grader-error" and "loses points in 'two/test_f'" in row["attention"]
