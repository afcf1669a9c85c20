"""nbgrader's own quickstart course, graded by plain nbgrader and then by kernellab."""

import shutil
import subprocess
from contextlib import chdir
from datetime import datetime, timedelta
from pathlib import Path

import nbformat
import pytest
import sqlalchemy
from nbgrader.api import Gradebook
from nbgrader.apps import QuickStartApp
from nbgrader.converters import Autograde, GenerateAssignment
from nbgrader.coursedir import CourseDirectory

from kernellab_grader.course import files
from kernellab_grader.course.layout import Course
from kernellab_grader.records.gradebook import stamp_version
from tests.grader import classroom, tiny

SQUARES = "def squares(n):\n    return [i * i for i in range(1, n + 1)]"
WORK = {
    "right": {
        "squares": SQUARES.replace("    return", "    if n < 1:\n        raise ValueError(n)\n    return"),
        "sum_of_squares": "def sum_of_squares(n):\n    return sum(squares(n))",
        "sum_of_squares_equation": "The sum of $i^2$.",
        "sum_of_squares_application": "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nsum_of_squares(4)",
        "part-a": "It adds the last two numbers.",
    },
    "partly": {
        "squares": SQUARES,
        "sum_of_squares": "def sum_of_squares(n):\n    return n * (n + 1) * (2 * n + 1) // 6",
    },
    "blank": {},
}


def quickstart(folder, autotest=False):
    """In this process, and without the commands that it starts: they write comments, and a gradebook elsewhere."""
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess, "call", lambda *_, **__: (folder / "old/nbgrader_config.py").touch())
        QuickStartApp(extra_args=["old"], autotest=autotest).start()
    return folder / "old"


def automatic_scores(root):
    with Gradebook(f"sqlite:///{root / 'gradebook.db'}") as gradebook:
        return {
            (notebook.student.id, notebook.name, grade.name): grade.auto_score
            for submission in gradebook.find_assignment("ps1").submissions
            for notebook in submission.notebooks
            for grade in notebook.grades
        }


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """After a week of teaching with plain nbgrader. `partly` hands in only one of the two notebooks, and is late."""
    root = quickstart(tmp_path_factory.mktemp("nbgrader"))
    with (root / "nbgrader_config.py").open("a", encoding="utf-8") as file:
        file.write("c.LateSubmissionPlugin.penalty_method = 'zero'\nc.Exchange.timezone = 'UTC'\n")
    config = Course(root).config
    config.CourseDirectory.update(root=str(root), assignment_id="ps1")
    stamp_version(sqlalchemy.make_url(f"sqlite:///{root / 'gradebook.db'}"))
    GenerateAssignment(CourseDirectory(config=config), config=config).start()
    for student, answers in WORK.items():
        for name in ("problem1", "problem2")[: 1 if student == "partly" else 2]:
            notebook = nbformat.read(root / f"release/ps1/{name}.ipynb", 4)
            notebook.cells[1].source = f'NAME = "{student}"'
            for cell in notebook.cells:
                cell.source = answers.get(cell.metadata.get("nbgrader", {}).get("grade_id"), cell.source)
            files.write(root / f"submitted/{student}/ps1/{name}.ipynb", nbformat.writes(notebook))
        files.write(
            root / f"submitted/{student}/ps1/timestamp.txt", f"2026-03-0{1 if student == 'blank' else 3} 12:00:00 UTC"
        )
    with Gradebook(f"sqlite:///{root / 'gradebook.db'}") as gradebook:
        gradebook.update_or_create_assignment("ps1", duedate=datetime(2026, 3, 2))
        gradebook.update_or_create_student("right", first_name="01", last_name="Sample")
        gradebook.update_or_create_student("absent")
        gradebook.update_or_create_submission("ps1", "right", extension=timedelta(days=2))
    Autograde(CourseDirectory(config=config), config=config).start()
    with Gradebook(f"sqlite:///{root / 'gradebook.db'}") as gradebook:
        gradebook.find_grade("part-a", "problem2", "ps1", "right").manual_score = 0.75
        gradebook.find_comment("part-a", "problem2", "ps1", "right").manual_comment = "Name the base cases."
        gradebook.find_grade("cell-938593c4a215c6cc", "problem1", "ps1", "partly").manual_score = 3
        gradebook.db.commit()
    return root


def test_ps1_is_released_and_graded_as_nbgrader_does_it(old, course):
    shutil.copytree(old / "source/ps1", course.folder("ps1"))
    shutil.copy(old / "source/header.ipynb", course.root / "solutions")
    setting = 'c.IncludeHeaderFooter.header = "solutions/header.ipynb"\n    '
    tiny.edit(course.root / "nbgrader_config.py", "c.CourseDirectory", f"{setting}c.CourseDirectory")
    (course.folder("ps1") / "answers.txt").write_text("private", encoding="utf-8")
    assert "ps1: proven. Automatic points: 3." in tiny.kernellab(course.root, "release", "ps1")
    assert tiny.snapshot(course.folder("ps1")).items() >= tiny.snapshot(old / "source/ps1").items()
    assert tiny.snapshot(course.handout("ps1").parent).keys() == tiny.snapshot(old / "release/ps1").keys()
    for name in ("problem1", "problem2"):
        ours, theirs = (
            nbformat.read(path / f"ps1/{name}.ipynb", 4) for path in (course.root / "assignments", old / "release")
        )
        assert [cell.source for cell in ours.cells] == [cell.source for cell in theirs.cells]

    tiny.kernellab(course.root, "grade", old / "submitted")
    assert automatic_scores(course.root) == automatic_scores(old)
    assert tiny.scores(course.results_folder) == {"right": 3, "partly": 1.5, "blank": 0}
    marked_by_hand = course.autograded("right", "ps1", "problem1").read_text(encoding="utf-8")
    assert '"30\\n"' in marked_by_hand and '"image/png"' in marked_by_hand and "](data:image/png" in marked_by_hand


def test_a_course_moves_with_every_grade(old, tmp_path):
    before = tiny.snapshot(old)
    said = tiny.kernellab(tmp_path, "init", "new", "--from", old)
    new = Course(tmp_path / "new")
    assert "keep nbgrader's scores: 3" in said and tiny.snapshot(old) == before
    assert tiny.snapshot(new.submitted_folder) == tiny.snapshot(old / "submitted")
    assert (new.config.Exchange.timezone, new.config.CourseDirectory.course_id) == ("UTC", "old")

    assert "Graded 0 new" in tiny.kernellab(new.root, "grade")
    # nbgrader's penalty for `partly` was the 1.5 points that there were before a person marked the task.
    assert tiny.scores(new.results_folder) == {"right": 3.75, "partly": 3, "blank": 0, "absent": "missing"}
    assert automatic_scores(new.root) == automatic_scores(old)
    assert not any(row["attention"] for row in tiny.rows(new.results_folder).values())
    page = (new.results_folder / "feedback/right/ps1/ps1.html").read_text(encoding="utf-8")
    assert "Name the base cases." in page and "Sample" in page

    tiny.kernellab(new.root, "mark", "--for", "marker-1")
    assert "No answer was found" not in (new.results_folder / "marking/marker-1.html").read_text(encoding="utf-8")
    tiny.kernellab(new.root, "export", "--late-penalty", 0)
    row = tiny.rows(new.results_folder)["partly"]
    assert (row["score"], row["final"]) == ("4.5", "no") and "another late penalty" in row["attention"]

    tiny.kernellab(new.root, "release", "--no-proof")
    ours, theirs = (
        nbformat.read(path / "ps1/problem2.ipynb", 4) for path in (new.root / "assignments", old / "release")
    )
    assert [cell.source for cell in ours.cells] == [cell.source for cell in theirs.cells]


def test_work_that_is_gone_or_was_handed_in_again(old, tmp_path):
    copy = Path(shutil.copytree(old, tmp_path / "old"))
    for folder in ("submitted/partly", "submitted/blank", "autograded/blank"):
        shutil.rmtree(copy / folder)
    tiny.edit(copy / "submitted/right/ps1/problem2.ipynb", "It adds", "It multiplies")
    assert "will grade: right in ps1" in tiny.kernellab(tmp_path, "init", "new", "--from", copy)
    tiny.kernellab(tmp_path / "new", "grade")
    rows = tiny.rows(tmp_path / "new/results")
    assert [rows[student]["score"] for student in WORK] == ["3.75", "3", "0"]
    assert "problem2/part-a was marked, and the work has changed" in rows["right"]["attention"]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("c.Autograde.exclude_overwriting = {'ps1': ['mine.py']}", "would test your copy"),
        ("c.AssignLatePenalties.plugin_class = 'late.Mine'", "policy.toml"),
        ("c.CourseDirectory.db_url = 'sqlite:///lost.db'", "lost.db"),
        ("c.CourseDirectory.source_directory = 'lost'", "no nbgrader course"),
    ],
)
def test_what_cant_move_is_named_and_nothing_is_left(old, tmp_path, setting, cause):
    shutil.copytree(old / "source", tmp_path / "old/source")
    classroom.write_tree(tmp_path, {"old/nbgrader_config.py": setting})
    assert cause in tiny.refusal(tmp_path, "init", "new", "--from", "old")
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
@pytest.mark.takes_turns(3)
def test_autotest_lines_become_tests(tmp_path, course):
    old = quickstart(tmp_path, autotest=True)
    shutil.copytree(old / "source/ps1", course.folder("ps1"))
    assert "AUTOTEST" in tiny.kernellab(course.root, "release", "ps1", status=2)
    tiny.kernellab(tmp_path, "init", "new", "--from", old)
    assert "ps1: proven" in tiny.kernellab(tmp_path / "new", "release")
