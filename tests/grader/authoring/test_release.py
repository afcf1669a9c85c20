import os
import shutil
from pathlib import Path

import jupytext
import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbgrader.api import Gradebook

from kernellab_grader.authoring.release import drift
from kernellab_grader.course.layout import Course
from tests.grader.tiny import LESSON, MASTER, edit, edit_notebook, kernellab, make_course, marks, refusal, snapshot

REPOSITORY = Path(__file__).parents[3]


def handed_out(course):
    return "\n".join(cell.source for cell in nbformat.read(course.handout(LESSON), 4).cells)


def test_the_committed_assignments_match_their_masters_and_leak_nothing():
    course = Course(REPOSITORY)
    assert drift(course, course.choose([])) == []


def test_students_get_stubs_and_visible_tests_only(course):
    text = handed_out(course)
    assert "    raise NotImplementedError()" in text and "YOUR ANSWER HERE" in text and "total([1, 2])" in text
    assert not any(secret in text for secret in ("running_total", "associative", "10014"))
    nbformat.validate(nbformat.read(course.handout(LESSON), 4))


def test_releasing_again_or_elsewhere_gives_the_same_bytes(course, tmp_path):
    before = snapshot(course.root)
    assert "up to date" in kernellab(course.root, "release", "--no-proof")
    assert snapshot(course.root) == before
    assert course.master(LESSON).read_text() == MASTER
    assert make_course(tmp_path / "other").handout(LESSON).read_bytes() == course.handout(LESSON).read_bytes()


def test_a_fresh_clone_releases_without_making_a_secret_or_a_gradebook(course):
    shutil.rmtree(course.private)
    course.db_file.unlink()
    course.source(LESSON).unlink()
    before = snapshot(course.root)
    kernellab(course.root, "release", "--check")
    assert snapshot(course.root) == before
    kernellab(course.root, "release", "--no-proof")
    assert course.source(LESSON).exists() and not course.secret_file.exists() and not course.db_file.exists()


def test_check_reports_drift_and_strays(course):
    edit(course.master(LESSON), "# Sums", "# Totals")
    course.handout(LESSON).with_name("answers.py").write_text("")
    report = kernellab(course.root, "release", "--check", status=1)
    assert "sums.ipynb differs" in report and "answers.py comes from no master" in report


def test_a_master_saved_on_windows_is_the_same_master(course):
    course.master(LESSON).write_bytes(b"\xef\xbb\xbf" + MASTER.replace("\n", "\r\n").encode())
    kernellab(course.root, "release", "--check")


def test_edits_to_the_notebook_reach_the_master_the_handout_and_the_gradebook(course):
    def change(cells):
        cells["prose"].source += "\n\n![a dot](attachment:dot.png)"
        cells["prose"].attachments = {"dot.png": {"image/png": "AAAA"}}
        cells["test_many"].metadata.nbgrader.points = 7
        cells["test_one"].metadata.tags = ["timed"]
        cells["total"].outputs = [nbformat.v4.new_output("stream", text="the answer is 10014")]

    edit_notebook(course.source(LESSON), change)
    course.master(LESSON).touch()  # what decides is which file changed, not which is newer
    assert "kept the edits" in kernellab(course.root, "release", "--no-proof")
    course.source(LESSON).unlink()
    kernellab(course.root, "release", "--check")
    assert '"points": 7' in course.master(LESSON).read_text() and "timed" in course.master(LESSON).read_text()
    assert "(data:image/png;base64,AAAA)" in handed_out(course)
    assert "10014" not in course.handout(LESSON).read_text()
    with Gradebook(course.db_url) as gradebook:
        assert gradebook.find_assignment(LESSON).max_score == 10


def test_a_heading_that_names_other_points_is_pointed_out(course):
    asked = "# %% [markdown]\n# ## Why? (2 points)\n\n# %% [markdown] nbgrader"
    edit(course.master(LESSON), "# %% [markdown] nbgrader", asked)
    assert "Warning" not in kernellab(course.root, "release", "--no-proof")
    edit(course.master(LESSON), '"points": 2', '"points": 4')
    assert "worth 4, but the heading above it says 'Why? (2 points)'" in kernellab(course.root, "release", "--no-proof")


def test_running_the_notebook_does_not_undo_an_edit_to_the_master(course):
    def run(cells):
        cells["total"].outputs = [nbformat.v4.new_output("stream", text="printed")]
        cells["total"].metadata.update(editable=True, slideshow={"slide_type": ""}, tags=[], scrolled=True)

    edit(course.master(LESSON), "# Sums", "# Totals")
    edit_notebook(course.source(LESSON), run)
    assert "both files" not in kernellab(course.root, "release", "--no-proof")
    assert "Totals" in handed_out(course)
    assert "Totals" in course.source(LESSON).read_text() and "printed" in course.source(LESSON).read_text()


@pytest.mark.parametrize("newer, older", [("script", "notebook"), ("notebook", "script")])
def test_when_both_files_were_edited_the_older_is_kept_aside(course, newer, older):
    paths = {"script": course.master(LESSON), "notebook": course.source(LESSON)}
    for name, path in paths.items():
        edit(path, "# Sums", f"# From the {name}")
    os.utime(paths[older], (1e9, 1e9))
    assert "both files had edits" in kernellab(course.root, "release", "--no-proof")
    assert f"From the {newer}" in handed_out(course)
    (kept,) = (course.private / "replaced").iterdir()
    assert f"From the {older}" in kept.read_text()


def test_jupyterlab_saves_both_files_of_the_pair(course):
    contents = jupytext.TextFileContentsManager(root_dir=str(course.root))
    path = course.source(LESSON).relative_to(course.root).as_posix()
    model = contents.get(path)
    model["content"].cells[-1].metadata.nbgrader.points = 6
    contents.save(model, path)
    assert '"points": 6' in course.master(LESSON).read_text()
    assert "both files" not in kernellab(course.root, "release", "--no-proof")
    assert nbformat.read(course.handout(LESSON), 4).cells[-1].metadata.nbgrader.points == 6


def test_a_lesson_made_as_a_notebook_gets_a_master(course):
    course.source("extra").parent.mkdir()
    shutil.copy(course.source(LESSON), course.source("extra"))
    kernellab(course.root, "release", "--no-proof")
    assert "running_total" in course.master("extra").read_text() and course.handout("extra").exists()


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    cell = f"\n# %% {marks('test_score', 4)}\nkl.score(Question(n=1, points_seen=2), points=4)\nplot(points=3)\n"
    return make_course(tmp_path_factory.mktemp("scored"), MASTER + cell)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(points=st.integers(0, 4000).map(lambda eighths: eighths / 8))
def test_points_in_the_code_follow_the_metadata(scored, points):
    edit_notebook(scored.source(LESSON), lambda cells: cells["test_score"].metadata.nbgrader.update(points=points))
    kernellab(scored.root, "release", "--no-proof")
    assert f"points_seen=2), points={points:g})\nplot(points=3)" in handed_out(scored)


SOLUTION_AS_A_HINT = "# running_total = 0\n# for value in values:\n#     running_total += value\n# return running_total"
FAULTS = {
    "unknown marker": ("### BEGIN HIDDEN TESTS\nassert", "### Begin hidden test\nassert", "leak"),
    "both markers misspelt": ("HIDDEN TESTS", "HIDEN TESTS", "leak"),
    "no end": ("    ### END SOLUTION\n", "", "leak"),
    "solution in the prose": ("# # Sums", SOLUTION_AS_A_HINT, "leak the solution of sums's cell 'total'"),
    "hidden case shown": ("assert total([7]) == 7", "assert total([1009, 2003, 3001, 4001]) == 10014", "hidden test"),
    "grader import": ("assert total([7]) == 7", "from kernellab_grader import hidden", "leak"),
    "solution in a plain cell": (marks("total", solution=True), "", "non-solution cell"),
    "twin ids": ('"test_one"', '"test_many"', "two cells"),
    "negative points": ('"points": 3', '"points": -3', "points"),
    "no id": ('"grade_id": "test_one", ', "", "grade_id"),
    "broken metadata": ('"points": 3,', '"points": 3', "metadata"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_master_is_refused_and_nothing_is_written(course, fault):
    old, new, cause = FAULTS[fault]
    edit(course.master(LESSON), old, new)
    before = snapshot(course.root)
    message = refusal(course.root, "release")
    assert "sums.py" in message and cause in message.partition("sums.py")[2]
    assert snapshot(course.root) == before


def test_the_secret_is_never_released(course):
    edit(course.master(LESSON), "# Sums", course.secret())
    assert "the course's secret" in refusal(course.root, "release")


def test_a_damaged_notebook_is_named(course):
    course.source(LESSON).write_text("{")
    assert "sums.ipynb" in refusal(course.root, "release")
