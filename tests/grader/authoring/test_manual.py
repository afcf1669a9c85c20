"""The walk-through of docs/exercises.md, from the page's own code blocks, and every road that its lesson then takes."""

import json
import re
import shlex
import shutil
import subprocess
import zipfile
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
import sqlalchemy
from nbclient import NotebookClient
from nbgrader.api import Gradebook
from nbgrader.validator import Validator
from traitlets.config import Config

from kernellab import exercises
from kernellab_grader.commands.sample_class import sample_notebook
from kernellab_grader.course import files
from kernellab_grader.grading import gradescope
from kernellab_grader.records.gradebook import stamp_version
from tests.grader.tiny import BIN, edit, kernellab, make_course, nbgrader, scores

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[3] / "docs/exercises.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^```\w+\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
NEW, EXERCISE, ANSWER, RELEASE, RELEASED, REFUSED, HAND_OUT_AND_GRADE, FEEDBACK = BLOCKS[:8]
LESSON = "10_leaky"
RIGHT_LINE = "value if value > 0 else slope * value"
LARGER = [(RIGHT_LINE, "max(value, slope * value)")]
BORROWS = [
    ("@njit", 'golden = njit(kl.exercises.get("leaky_relu").golden)\n\n@njit'),
    ("return out", "return golden(x, slope)"),
]


def shell(folder, block):
    """In processes of their own, as a user runs them: this one must not know the exercise."""
    output = ""
    for program, *arguments in map(shlex.split, block.splitlines()):
        run = subprocess.run([BIN / program, *arguments], cwd=folder, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
        output += run.stdout
    return output


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    course = make_course(tmp_path_factory.mktemp("manual"))
    shell(course.root, NEW)
    files.write(course.root / "exercises/leaky_relu.py", EXERCISE)
    (stub,) = re.findall(r"@njit.*END SOLUTION\n", course.master(LESSON).read_text(encoding="utf-8"), re.DOTALL)
    edit(course.master(LESSON), stub, ANSWER)
    released = shell(course.root, RELEASE)
    for student, edits in {"sample-01": LARGER, "sample-02": BORROWS}.items():
        files.write(course.submitted(student, LESSON), sample_notebook(course, LESSON, edits))
    shell(course.root, HAND_OUT_AND_GRADE)
    return SimpleNamespace(course=course, released=released, results=course.root / "results")


@pytest.fixture
def copied(walked, tmp_path, monkeypatch):
    monkeypatch.setattr(exercises, "_loaded", {})
    return shutil.copytree(walked.course.root, tmp_path / "course")


def test_the_release_says_what_the_page_says(walked):
    assert walked.released == RELEASED


def test_the_bug_is_named_in_feedback_and_in_the_class_report(walked):
    assert scores(walked.results)["sample-01"] == 5
    page = (walked.results / f"feedback/sample-01/{LESSON}/{LESSON}.html").read_text(encoding="utf-8")
    assert FEEDBACK.strip() in page and "What if the slope is above 1?" in page
    assert "unpack" not in page and "Notes from the grader" not in page
    assert "takes-the-larger" in (walked.results / "report.html").read_text(encoding="utf-8")


def test_golden_cannot_be_borrowed(walked):
    assert scores(walked.results)["sample-02"] == 0
    graded = nbformat.read(walked.course.autograded("sample-02", LESSON), 4)
    assert graded.cells[-1].metadata.kernellab.diagnosis == "borrowed"


def test_the_bundle_and_the_exchange_hand_out_one_notebook_that_checks_alone(walked, tmp_path):
    with zipfile.ZipFile(walked.course.root / "course.zip") as bundle:
        text = bundle.read(f"{LESSON}/{LESSON}.ipynb").decode()
    assert text == walked.course.handout(LESSON).read_text(encoding="utf-8")
    assert "np.where" not in text and RIGHT_LINE not in text

    notebook = nbformat.reads(text, 4)
    (answer,) = [cell for cell in notebook.cells if "NotImplementedError" in cell.source]
    answer.source = ANSWER.replace(*LARGER[0])
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    report, points = (cell.outputs[-1].data["text/plain"] for cell in notebook.cells if cell.get("outputs"))
    assert FEEDBACK.strip() in report and points == "5.0"


def test_a_bug_that_no_case_shows_stops_the_release(copied):
    edit(copied / "exercises/leaky_relu.py", "draw.signed(5, 3), 2.0", "draw.signed(5, 3), 0.5")
    assert kernellab(copied, *RELEASE.split()[1:], status=1) == REFUSED


def test_editing_the_exercise_regrades_with_the_new_cases(copied):
    edit(copied / "exercises/leaky_relu.py", '"slope 0.1", draw.signed', '"large", draw.signed')
    assert "Graded 2 " in kernellab(copied, "grade")
    assert scores(copied / "results")["sample-01"] == pytest.approx(20 / 3, abs=0.01)


def test_validate_passes_a_right_answer_outside_the_course(walked, tmp_path):
    files.write(tmp_path / "lesson.ipynb", sample_notebook(walked.course, LESSON, []))
    assert Validator(config=Config({"Execute": {"timeout": 600}})).validate(str(tmp_path / "lesson.ipynb")) == {}


def test_stock_nbgrader_gives_the_same_points(copied):
    settings = "c.CourseDirectory.source_directory = 'solutions'\nc.Execute.timeout = 600\n"
    files.write(copied / "nbgrader_config.py", "c = get_config()\n" + settings)
    (copied / "gradebook.db").unlink()
    (copied / "nbgrader_config.json").unlink()
    stamp_version(url := sqlalchemy.make_url(f"sqlite:///{copied / 'gradebook.db'}"))  # or nbgrader starts a program
    nbgrader(copied, "generate_assignment", LESSON)
    nbgrader(copied, "autograde", LESSON, "--student=sample-01", "--force")
    with Gradebook(url) as gradebook:
        assert gradebook.find_submission(LESSON, "sample-01").score == 5


def test_gradescope_gives_the_same_points(walked, tmp_path):
    kernellab(walked.course.root, "gradescope", LESSON, tmp_path / "autograder.zip")
    shutil.unpack_archive(tmp_path / "autograder.zip", tmp_path / "source")
    shutil.copytree(walked.course.submitted("sample-01", LESSON).parent, tmp_path / "submission")
    shell(tmp_path, shlex.join(["python", "-m", gradescope.__name__, str(tmp_path), LESSON, "visible"]))
    results = json.loads((tmp_path / "results/results.json").read_bytes())
    assert results["score"] == 5 and FEEDBACK.strip() in json.dumps(results["tests"])
